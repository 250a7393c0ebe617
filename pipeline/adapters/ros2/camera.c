#include "camera.h"

#include "log.h"

#include <fnmatch.h>
#include <rosidl_runtime_c/string_functions.h>
#include <sensor_msgs/msg/image.h>
#include <std_msgs/msg/string.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vision_msgs/msg/detection2_d.h>
#include <vision_msgs/msg/object_hypothesis_with_pose.h>

static const struct {
    const char *pattern;
    saccade_format format;
    saccade_range range;
} ENCODINGS[] = {
    {.pattern = "@(mono8|8UC1)", .format = SACCADE_FORMAT_GREY},
    {.pattern = "@(mono16|16UC1)", .format = SACCADE_FORMAT_GREY16},
    {.pattern = "rgb8", .format = SACCADE_FORMAT_RGB},
    {.pattern = "@(bgr8|8UC3)", .format = SACCADE_FORMAT_BGR},
    {.pattern = "rgba8", .format = SACCADE_FORMAT_RGBA},
    {.pattern = "@(bgra8|8UC4)", .format = SACCADE_FORMAT_BGRA},
    {.pattern = "@(uyvy|yuv422)", .format = SACCADE_FORMAT_UYVY},
    {.pattern = "@(yuyv|yuv422_yuy2)", .format = SACCADE_FORMAT_YUYV},
    {.pattern = "nv12", .format = SACCADE_FORMAT_NV12},
    {.pattern = "@(nv21|nv24)", .format = SACCADE_FORMAT_GREY, .range = SACCADE_RANGE_LIMITED},
    {.pattern = "bayer_????8", .format = SACCADE_FORMAT_BAYER8},
    {.pattern = "bayer_????16", .format = SACCADE_FORMAT_BAYER16},
};

#define REJECT(...) (snprintf(error->message, sizeof error->message, __VA_ARGS__), false)

/* Points `input` at a message's pixels. False, and why, if they cannot be read. */
static bool images_describe(const sensor_msgs__msg__Image *image, saccade_input *input,
                            saccade_error *error) {
    size_t index = 0;
    while (fnmatch(ENCODINGS[index].pattern, image->encoding.data, FNM_EXTMATCH) != 0)
        if (++index == sizeof ENCODINGS / sizeof *ENCODINGS)
            return REJECT("the encoding \"%.40s\" cannot be read; send mono8, rgb8 or bgr8",
                          image->encoding.data);
    const saccade_format format = ENCODINGS[index].format;
    if (image->is_bigendian &&
        (format == SACCADE_FORMAT_GREY16 || format == SACCADE_FORMAT_BAYER16))
        return REJECT("big-endian pixels cannot be read");
    if (image->width > SACCADE_MAX_SIDE || image->height > SACCADE_MAX_SIDE)
        return REJECT("an image of %ux%u is past the limit of %d a side", image->width,
                      image->height, SACCADE_MAX_SIDE);
    const size_t step = image->step, luma_bytes = step * image->height;
    if (image->data.size < luma_bytes)
        return REJECT("an image of %u rows of %zu bytes has only %zu", image->height, step,
                      image->data.size);

    *input = (saccade_input){.image = {.data = image->data.data,
                                       .width = (int)image->width,
                                       .height = (int)image->height,
                                       .stride = step,
                                       .format = format,
                                       .range = ENCODINGS[index].range}};
    if (format == SACCADE_FORMAT_NV12 && step % 2 == 0 &&
        image->data.size >= luma_bytes + step * ((image->height + 1) / 2)) {
        input->chroma[0] = image->data.data + luma_bytes;
        input->chroma_stride = step;
    }
    return true;
}

static const int64_t SECOND_NS = 1000000000;
/* A stamp further from now is on some other clock, as a bag's is without use_sim_time. */
static const int64_t OLDEST_STAMP_NS = 60 * SECOND_NS, NEWEST_STAMP_NS = -SECOND_NS;
/* The frames' own time goes on by a period where the stamps stand still, go back or leap. */
static const int64_t USUAL_PERIOD_NS = SECOND_NS / 30, LONGEST_STEP_NS = 3600 * SECOND_NS;
static const uint64_t MOST_LOST_FRAMES = 100000;

int64_t read_clock_ns(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * SECOND_NS + now.tv_nsec;
}

static bool advertise(const camera *self, const parameters *chosen, rcl_node_t *node,
                      rcl_publisher_t *publisher, const rosidl_message_type_support_t *type,
                      const char *subject) {
    char topic[2 * SACCADE_MAX_SOURCE_NAME];
    const bool is_alone = chosen->camera_count == 1;
    snprintf(topic, sizeof topic, "%s%s%s", is_alone ? "" : self->name, is_alone ? "" : "/",
             subject);
    const rcl_publisher_options_t options = rcl_publisher_get_default_options();
    return ros_did(rcl_publisher_init(publisher, node, type, topic, &options), "publish") ||
           REFUSE("the topic was %s", topic);
}

/* As in image_transport, a topic's name after remapping tells its type. */
static bool subscribe(camera *self, const parameters *chosen, rcl_node_t *node) {
    const char *topic = chosen->topics[self->index];
    char *resolved = NULL;
    if (!ros_did(rcl_node_resolve_name(node, topic, rcl_get_default_allocator(), false, false,
                                       &resolved),
                 "subscribe"))
        return REFUSE("the topic was %s", topic);
    self->is_compressed = fnmatch("*/compressed", resolved, 0) == 0;
    free(resolved);
    rcl_subscription_options_t options = rcl_subscription_get_default_options();
    if (!chosen->is_reliable)
        options.qos = rmw_qos_profile_sensor_data;
    const rosidl_message_type_support_t *type =
        self->is_compressed ? ROSIDL_GET_MSG_TYPE_SUPPORT(sensor_msgs, msg, CompressedImage)
                            : ROSIDL_GET_MSG_TYPE_SUPPORT(sensor_msgs, msg, Image);
    return ros_did(rcl_subscription_init(&self->images, node, type, topic, &options), "subscribe");
}

bool camera_open(camera *self, size_t index, const parameters *chosen, rcl_node_t *node) {
    self->index = index;
    self->name = chosen->names[index];
    pthread_mutex_init(&self->lock, NULL);
    if (!sensor_msgs__msg__Image__init(&self->image) ||
        !sensor_msgs__msg__CompressedImage__init(&self->compressed) ||
        !vision_msgs__msg__Detection2DArray__init(&self->detections) ||
        !std_msgs__msg__Header__Sequence__init(&self->headers, MOST_PENDING_HEADERS))
        return REFUSE("out of memory");
    return advertise(self, chosen, node, &self->faces,
                     ROSIDL_GET_MSG_TYPE_SUPPORT(vision_msgs, msg, Detection2DArray), "faces") &&
           advertise(self, chosen, node, &self->heads,
                     ROSIDL_GET_MSG_TYPE_SUPPORT(vision_msgs, msg, Detection2DArray), "heads") &&
           advertise(self, chosen, node, &self->visits,
                     ROSIDL_GET_MSG_TYPE_SUPPORT(std_msgs, msg, String), "visits") &&
           subscribe(self, chosen, node);
}

void camera_close(camera *self, rcl_node_t *node) {
    if (!self->name)
        return;
    ros_did(rcl_subscription_fini(&self->images, node), "unsubscribe");
    ros_did(rcl_publisher_fini(&self->faces, node), "close a topic");
    ros_did(rcl_publisher_fini(&self->heads, node), "close a topic");
    ros_did(rcl_publisher_fini(&self->visits, node), "close a topic");
    sensor_msgs__msg__Image__fini(&self->image);
    sensor_msgs__msg__CompressedImage__fini(&self->compressed);
    vision_msgs__msg__Detection2DArray__fini(&self->detections);
    std_msgs__msg__Header__Sequence__fini(&self->headers);
    pthread_mutex_destroy(&self->lock);
}

static void stamp(camera *self, const std_msgs__msg__Header *header, const int64_t *sim_time_ns,
                  saccade_input *input) {
    const int64_t stamp_ns = header->stamp.sec * SECOND_NS + header->stamp.nanosec;
    const int64_t age_ns = (sim_time_ns ? *sim_time_ns : read_clock_ns(CLOCK_REALTIME)) - stamp_ns;
    const int64_t now_ns = read_clock_ns(CLOCK_MONOTONIC);
    const bool is_plausible =
        stamp_ns && age_ns > NEWEST_STAMP_NS && age_ns < OLDEST_STAMP_NS && age_ns < now_ns;
    const int64_t captured_ns = is_plausible && age_ns > 0 ? now_ns - age_ns : now_ns;
    if (captured_ns > self->monotonic_ns)
        self->monotonic_ns = captured_ns;
    const int64_t step_ns = stamp_ns - self->last_stamp_ns;
    self->media_ns += step_ns > 0 && step_ns < LONGEST_STEP_NS ? step_ns : USUAL_PERIOD_NS;
    self->last_stamp_ns = stamp_ns;
    input->monotonic_ns = self->monotonic_ns;
    input->media_ns = self->media_ns;
    pthread_mutex_lock(&self->lock);
    self->news.has_strange_stamps |= !is_plausible;
    pthread_mutex_unlock(&self->lock);
}

/* A publisher numbers its messages, which shows those that DDS lost or the node refused. */
static uint64_t count_lost(const rmw_message_info_t *last, const rmw_message_info_t *next) {
    const uint64_t skipped =
        next->publication_sequence_number - last->publication_sequence_number - 1;
    const bool is_same_publisher =
        memcmp(last->publisher_gid.data, next->publisher_gid.data, RMW_GID_STORAGE_SIZE) == 0;
    return is_same_publisher && skipped < MOST_LOST_FRAMES ? skipped : 0;
}

static bool submit(camera *self, saccade_pipeline *pipeline, const rmw_message_info_t *origin,
                   const int64_t *sim_time_ns, saccade_error *error) {
    const std_msgs__msg__Header *header =
        self->is_compressed ? &self->compressed.header : &self->image.header;
    saccade_input input = {.encoded = self->compressed.data.data,
                           .encoded_size = self->compressed.data.size};
    if (self->is_compressed && !input.encoded_size) {
        snprintf(error->message, sizeof error->message, "a compressed image is empty");
        return false;
    }
    if (!self->is_compressed && !images_describe(&self->image, &input, error))
        return false;
    *error = (saccade_error){.status = SACCADE_AGAIN,
                             .message = "images come faster than they are detected"};
    if (self->submitted - self->published == MOST_PENDING_HEADERS)
        return false;
    std_msgs__msg__Header__copy(header,
                                &self->headers.data[self->submitted % MOST_PENDING_HEADERS]);
    stamp(self, header, sim_time_ns, &input);
    input.lost_before = count_lost(&self->last_submitted, origin);
    const saccade_status status = saccade_pipeline_submit(pipeline, self->index, &input, error);
    if (status == SACCADE_OK) {
        self->submitted++;
        self->last_submitted = *origin;
    }
    return status == SACCADE_OK || status == SACCADE_END;
}

static void note_problem(camera *self, const char *problem) {
    snprintf(self->news.problem, sizeof self->news.problem, "%.255s", problem);
}

void camera_take(camera *self, saccade_pipeline *pipeline, const int64_t *sim_time_ns) {
    void *message = self->is_compressed ? (void *)&self->compressed : (void *)&self->image;
    rmw_message_info_t origin = rmw_get_zero_initialized_message_info();
    const rcl_ret_t taken = rcl_take(&self->images, message, &origin, NULL);
    saccade_error error;
    if (taken == RCL_RET_SUBSCRIPTION_TAKE_FAILED || !ros_did(taken, "take an image") ||
        submit(self, pipeline, &origin, sim_time_ns, &error))
        return;
    pthread_mutex_lock(&self->lock);
    self->news.refused++;
    note_problem(self, error.message);
    pthread_mutex_unlock(&self->lock);
}

static void write_detection(saccade_head box, const char *class_id,
                            const std_msgs__msg__Header *header,
                            vision_msgs__msg__Detection2D *detection) {
    std_msgs__msg__Header__copy(header, &detection->header);
    detection->bbox.center.position.x = box.x + box.width / 2;
    detection->bbox.center.position.y = box.y + box.height / 2;
    detection->bbox.size_x = box.width;
    detection->bbox.size_y = box.height;
    char id[16] = "";
    if (box.id)
        snprintf(id, sizeof id, "%u", box.id);
    rosidl_runtime_c__String__assign(&detection->id, id);
    if (!detection->results.size &&
        !vision_msgs__msg__ObjectHypothesisWithPose__Sequence__init(&detection->results, 1))
        return;
    rosidl_runtime_c__String__assign(&detection->results.data->hypothesis.class_id, class_id);
    detection->results.data->hypothesis.score = box.score;
}

static saccade_head box_of(const saccade_face *face) {
    return (saccade_head){face->x, face->y, face->width, face->height, face->score, face->id};
}

static void publish_boxes(camera *self, const saccade_result *result, bool of_heads) {
    vision_msgs__msg__Detection2D__Sequence *list = &self->detections.detections;
    const size_t count = of_heads ? result->head_count : result->face_count;
    if (list->capacity < count) {
        vision_msgs__msg__Detection2D__Sequence__fini(list);
        if (!vision_msgs__msg__Detection2D__Sequence__init(list, count))
            return;
    }
    list->size = count;
    const std_msgs__msg__Header *header =
        &self->headers.data[self->published % MOST_PENDING_HEADERS];
    std_msgs__msg__Header__copy(header, &self->detections.header);
    for (size_t index = 0; index < count; index++)
        write_detection(of_heads ? result->heads[index] : box_of(&result->faces[index]),
                        of_heads ? "head" : "face", header, &list->data[index]);
    ros_did(rcl_publish(of_heads ? &self->heads : &self->faces, &self->detections, NULL),
            "publish the boxes");
}

/* It frees `json`, which is NULL if memory ran out. */
static void publish_event(camera *self, char *json, size_t size) {
    const std_msgs__msg__String line = {.data = {.data = json, .size = size, .capacity = size + 1}};
    if (json && size && strlen(json) == size)
        ros_did(rcl_publish(&self->visits, &line, NULL), "publish an event");
    free(json);
}

void camera_publish_visit(camera *self, const saccade_visit *visit) {
    const size_t size = saccade_visit_json(visit, NULL, 0);
    char *json = malloc(size + 1);
    if (json)
        saccade_visit_json(visit, json, size + 1);
    publish_event(self, json, size);
}

static void publish_crossing(camera *self, const saccade_crossing *crossing) {
    const size_t size = saccade_crossing_json(crossing, NULL, 0);
    char *json = malloc(size + 1);
    if (json)
        saccade_crossing_json(crossing, json, size + 1);
    publish_event(self, json, size);
}

/* A frame without a result publishes nothing: an empty list would say that nobody is there. */
void camera_publish(camera *self, const saccade_result *result) {
    if (result->status == SACCADE_ON_TIME || result->status == SACCADE_LATE) {
        publish_boxes(self, result, false);
        if (result->heads)
            publish_boxes(self, result, true);
    }
    self->published += result->cause != SACCADE_CAUSE_SOURCE_LOST;
    for (size_t index = 0; index < result->visit_count; index++)
        camera_publish_visit(self, &result->visits[index]);
    for (size_t index = 0; index < result->crossing_count; index++)
        publish_crossing(self, &result->crossings[index]);
    pthread_mutex_lock(&self->lock);
    self->news.outcomes[result->status]++;
    if (result->status != SACCADE_ON_TIME)
        self->news.last_cause = result->cause;
    if (result->status == SACCADE_FAILED && result->detail)
        note_problem(self, result->detail);
    pthread_mutex_unlock(&self->lock);
}

camera_news camera_take_news(camera *self) {
    pthread_mutex_lock(&self->lock);
    const camera_news news = self->news;
    self->news = (camera_news){0};
    pthread_mutex_unlock(&self->lock);
    return news;
}
