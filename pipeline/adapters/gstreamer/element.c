#include "element.h"

#include "draw.h"
#include "orientation.h"
#include "pictures.h"
#include "properties.h"
#include "results.h"

#include <gst/base/gstbasetransform.h>
#include <saccade/nvmm.h>
#include <stdlib.h>

GST_DEBUG_CATEGORY_STATIC(category);
#define GST_CAT_DEFAULT category

enum {
    PROPERTY_DRAW = 1,
    PROPERTY_POST_MESSAGES,
    FIRST_SETTING
};

/* A longer step in the offsets is no count of frames. */
static const guint64 MOST_LOST_FRAMES = 100000;
static const gint64 USUAL_PERIOD_NS = GST_SECOND / 30;

typedef struct {
    GstBaseTransform parent;
    gint draw, post_messages; /* atomic */
    GstStructure *chosen;     /* the other properties, under the object's lock */

    /* The rest belongs to the streaming thread. */
    GstCaps *caps;
    GstVideoInfo video;
    gboolean is_nvmm, is_prepared, told_cannot_draw, has_new_tags;
    saccade_pipeline *pipeline; /* from the first buffer to the end of the stream */
    saccade_nvmm *nvmm;
    int degrees, tagged_degrees; /* by which the run turns its pictures, and by which the tag did */
    stored_boxes stored;
    GstClockTime last_running_time;
    guint64 next_offset;           /* 0 if unknown */
    gint64 media_ns, monotonic_ns; /* of the last frame; 0 before the first */
} GstSaccadeDetect;

typedef struct {
    GstBaseTransformClass parent;
} GstSaccadeDetectClass;

G_DEFINE_TYPE(GstSaccadeDetect, gst_saccade_detect, GST_TYPE_BASE_TRANSFORM)

/* Returns whether all is well. */
static gboolean post_if_error(GstSaccadeDetect *self, saccade_status status,
                              const saccade_error *error) {
    if (status == SACCADE_OK)
        return TRUE;
    const gint code = status == SACCADE_ERROR_USAGE    ? GST_RESOURCE_ERROR_SETTINGS
                      : status == SACCADE_ERROR_OUTPUT ? GST_RESOURCE_ERROR_WRITE
                                                       : GST_RESOURCE_ERROR_FAILED;
    gst_element_message_full(GST_ELEMENT(self), GST_MESSAGE_ERROR, GST_RESOURCE_ERROR, code,
                             g_utf8_make_valid(error->message, -1), NULL, __FILE__, GST_FUNCTION,
                             __LINE__);
    return FALSE;
}

static void post_notices(GstSaccadeDetect *self) {
    const char *notice;
    while ((notice = saccade_pipeline_take_notice(self->pipeline)) != NULL)
        gst_element_message_full(GST_ELEMENT(self), GST_MESSAGE_INFO, GST_LIBRARY_ERROR,
                                 GST_LIBRARY_ERROR_SETTINGS, g_utf8_make_valid(notice, -1), NULL,
                                 __FILE__, GST_FUNCTION, __LINE__);
    if (self->nvmm && (notice = saccade_nvmm_take_notice(self->nvmm)) != NULL)
        GST_ELEMENT_WARNING(self, RESOURCE, READ, ("%s", notice), (NULL));
}

static void post(GstSaccadeDetect *self, GstStructure *structure) {
    gst_element_post_message(GST_ELEMENT(self),
                             gst_message_new_element(GST_OBJECT(self), structure));
}

/* With no caps yet, it only checks the properties. */
static gboolean begin_run(GstSaccadeDetect *self) {
    saccade_error error = {SACCADE_ERROR_SYSTEM, "out of memory"};
    GST_OBJECT_LOCK(self);
    GstStructure *chosen = gst_structure_copy(self->chosen);
    GST_OBJECT_UNLOCK(self);
    saccade_settings *settings = saccade_settings_create();
    const GstStructure *video = self->caps ? gst_caps_get_structure(self->caps, 0) : NULL;
    const gchar *rotate = gst_structure_get_string(chosen, "rotate");
    self->tagged_degrees = orientation_of(self->parent.sinkpad);
    self->degrees = rotate ? (int)strtol(rotate, NULL, 10) : self->tagged_degrees;
    saccade_status status =
        settings ? properties_apply(chosen, video, self->tagged_degrees, settings, &error)
                 : error.status;
    if (status == SACCADE_OK && video)
        status = saccade_pipeline_open(NULL, settings, &self->pipeline, &error);
    saccade_settings_free(settings);
    gst_structure_free(chosen);
    self->is_prepared = FALSE;
    self->media_ns = self->monotonic_ns = 0;
    self->last_running_time = GST_CLOCK_TIME_NONE;
    return post_if_error(self, status, &error);
}

static gboolean end_run(GstSaccadeDetect *self) {
    if (!self->pipeline)
        return TRUE;
    saccade_error error;
    const saccade_status status = saccade_pipeline_finish(self->pipeline, &error);
    size_t count = 0;
    const saccade_visit *visits = saccade_pipeline_last_visits(self->pipeline, &count);
    for (size_t index = 0; index < count && g_atomic_int_get(&self->post_messages); index++)
        post(self, results_describe_visit(&visits[index]));
    post_notices(self);
    g_clear_pointer(&self->nvmm, saccade_nvmm_close);
    g_clear_pointer(&self->pipeline, saccade_pipeline_close);
    return post_if_error(self, status, &error);
}

/* By the timestamp's age on the pipeline's clock, which may be any. A buffer that comes ahead of
 * its time, or before the clock runs, counts from now. */
static gint64 capture_time_ns(GstSaccadeDetect *self, GstClockTime running_time) {
    GstElement *element = GST_ELEMENT(self);
    const gint64 now_ns = g_get_monotonic_time() * (gint64)GST_USECOND;
    GST_OBJECT_LOCK(self);
    GstClock *clock = GST_STATE(self) == GST_STATE_PLAYING && element->clock
                          ? gst_object_ref(element->clock)
                          : NULL;
    const GstClockTime base_time = element->base_time;
    GST_OBJECT_UNLOCK(self);
    gint64 age_ns = 0;
    if (clock && GST_CLOCK_TIME_IS_VALID(running_time))
        age_ns = GST_CLOCK_DIFF(base_time + running_time, gst_clock_get_time(clock));
    g_clear_object(&clock);
    return age_ns > 0 && age_ns < now_ns ? now_ns - age_ns : now_ns;
}

/* The frames' own time goes on by a period where the timestamps are missing or go back. */
static void stamp(GstSaccadeDetect *self, GstClockTime running_time, saccade_input *input) {
    const gboolean has_step = GST_CLOCK_TIME_IS_VALID(running_time) &&
                              GST_CLOCK_TIME_IS_VALID(self->last_running_time) &&
                              running_time > self->last_running_time;
    const gint64 period_ns =
        self->video.fps_n > 0
            ? (gint64)gst_util_uint64_scale_int(GST_SECOND, self->video.fps_d, self->video.fps_n)
            : USUAL_PERIOD_NS;
    self->media_ns += has_step ? (gint64)(running_time - self->last_running_time) : period_ns;
    self->last_running_time = running_time;
    const gint64 captured_ns = capture_time_ns(self, running_time);
    self->monotonic_ns = MAX(self->monotonic_ns, captured_ns);
    input->media_ns = self->media_ns;
    input->monotonic_ns = self->monotonic_ns;
}

/* Cameras number their frames in the buffers' offsets, which shows what a leaky queue lost. */
static guint64 count_lost(GstSaccadeDetect *self, const GstBuffer *buffer) {
    const gboolean is_numbered =
        GST_BUFFER_OFFSET_IS_VALID(buffer) && buffer->offset_end == buffer->offset + 1;
    const guint64 skipped =
        is_numbered && self->next_offset ? buffer->offset - self->next_offset : 0;
    self->next_offset = is_numbered ? buffer->offset_end : 0;
    return skipped < MOST_LOST_FRAMES ? skipped : 0;
}

static GstClockTime running_time_of(GstSaccadeDetect *self, GstBuffer *buffer) {
    const GstSegment *segment = &self->parent.segment;
    return segment->format == GST_FORMAT_TIME
               ? gst_segment_to_running_time(segment, GST_FORMAT_TIME, GST_BUFFER_PTS(buffer))
               : GST_CLOCK_TIME_NONE;
}

static saccade_status detect(GstSaccadeDetect *self, GstBuffer *buffer, saccade_input *input,
                             const saccade_result **result, saccade_error *error) {
    if (!self->is_prepared) {
        const saccade_status status =
            saccade_pipeline_prepare_input(self->pipeline, 0, input, error);
        if (status != SACCADE_OK)
            return status;
        self->is_prepared = TRUE;
    }
    stamp(self, running_time_of(self, buffer), input);
    input->lost_before = count_lost(self, buffer);
    const saccade_status status = saccade_pipeline_push_input(self->pipeline, input, result, error);
    if (status == SACCADE_OK)
        *result = orientation_turn_back(&self->stored, *result, self->degrees);
    return status;
}

static saccade_status fail_to_map(saccade_error *error) {
    *error = (saccade_error){SACCADE_ERROR_FRAME,
                             "a buffer cannot be mapped, or is smaller than its caps say"};
    return error->status;
}

static saccade_status detect_in_nvmm(GstSaccadeDetect *self, GstBuffer *buffer,
                                     const saccade_result **result, saccade_error *error) {
    if (g_atomic_int_get(&self->draw) && !self->told_cannot_draw) {
        self->told_cannot_draw = TRUE;
        GST_ELEMENT_WARNING(self, STREAM, FORMAT,
                            ("draw needs system memory: put nvvidconv ! video/x-raw before it"),
                            (NULL));
    }
    saccade_status status =
        self->nvmm ? SACCADE_OK : saccade_nvmm_open(self->pipeline, &self->nvmm, error);
    GstMapInfo map;
    if (status != SACCADE_OK)
        return status;
    if (!gst_buffer_map(buffer, &map, GST_MAP_READ))
        return fail_to_map(error);
    saccade_input input;
    saccade_nvmm_mapping *mapping;
    status = saccade_nvmm_map(self->nvmm, map.data, map.size, &input, &mapping, error);
    if (status == SACCADE_OK) {
        status = detect(self, buffer, &input, result, error);
        saccade_nvmm_unmap(self->nvmm, mapping);
    }
    gst_buffer_unmap(buffer, &map);
    return status;
}

static saccade_status detect_in_system_memory(GstSaccadeDetect *self, GstBuffer *buffer,
                                              const saccade_result **result, saccade_error *error) {
    GstVideoFrame frame;
    if (!gst_video_frame_map(&frame, &self->video, buffer,
                             GST_MAP_READ | GST_VIDEO_FRAME_MAP_FLAG_NO_REF))
        return fail_to_map(error);
    saccade_input input = pictures_describe(&frame);
    const saccade_status status = detect(self, buffer, &input, result, error);
    gst_video_frame_unmap(&frame);
    if (status != SACCADE_OK || !((*result)->face_count + (*result)->head_count) ||
        !g_atomic_int_get(&self->draw))
        return status;
    /* Only now, since mapping for writing copies memory that is shared. */
    if (!gst_video_frame_map(&frame, &self->video, buffer,
                             GST_MAP_READWRITE | GST_VIDEO_FRAME_MAP_FLAG_NO_REF))
        return fail_to_map(error);
    draw_boxes(&frame, *result);
    gst_video_frame_unmap(&frame);
    return SACCADE_OK;
}

static void post_result(GstSaccadeDetect *self, GstBuffer *buffer, const saccade_result *result) {
    GstStructure *described = results_describe(result);
    gst_structure_set(described, "timestamp", G_TYPE_UINT64, GST_BUFFER_PTS(buffer), "running-time",
                      G_TYPE_UINT64, self->last_running_time, NULL);
    post(self, described);
    for (size_t index = 0; index < result->visit_count; index++)
        post(self, results_describe_visit(&result->visits[index]));
    for (size_t index = 0; index < result->crossing_count; index++)
        post(self, results_describe_crossing(&result->crossings[index]));
}

static void check_orientation(GstSaccadeDetect *self) {
    const int degrees = orientation_of(self->parent.sinkpad);
    if (degrees != self->tagged_degrees && degrees != self->degrees)
        GST_ELEMENT_WARNING(self, STREAM, FORMAT,
                            ("the video's orientation changed, and a run keeps its first: put "
                             "videoflip video-direction=auto before the element"),
                            (NULL));
    self->tagged_degrees = degrees;
    self->has_new_tags = FALSE;
}

static GstFlowReturn transform_in_place(GstBaseTransform *base, GstBuffer *buffer) {
    GstSaccadeDetect *self = (GstSaccadeDetect *)base;
    if (GST_BUFFER_FLAG_IS_SET(buffer, GST_BUFFER_FLAG_GAP) && !gst_buffer_get_size(buffer))
        return GST_FLOW_OK;
    if (!self->caps)
        return GST_FLOW_NOT_NEGOTIATED;
    if (!self->pipeline && !begin_run(self))
        return GST_FLOW_ERROR;
    if (self->has_new_tags)
        check_orientation(self);
    saccade_error error;
    const saccade_result *result = NULL;
    const saccade_status status = self->is_nvmm
                                      ? detect_in_nvmm(self, buffer, &result, &error)
                                      : detect_in_system_memory(self, buffer, &result, &error);
    post_notices(self);
    if (status == SACCADE_END) /* by the limits of an INI file */
        return GST_FLOW_EOS;
    if (!post_if_error(self, status, &error))
        return GST_FLOW_ERROR;
    results_attach(buffer, result);
    if (g_atomic_int_get(&self->post_messages))
        post_result(self, buffer, result);
    return GST_FLOW_OK;
}

/* A buffer that is shared, as after a tee, is copied to take the regions. The copy of an NVMM
 * buffer only names its surface, which its pool would fill again. */
static GstFlowReturn prepare_output_buffer(GstBaseTransform *base, GstBuffer *in, GstBuffer **out) {
    const GstFlowReturn flow = GST_BASE_TRANSFORM_CLASS(gst_saccade_detect_parent_class)
                                   ->prepare_output_buffer(base, in, out);
    if (flow == GST_FLOW_OK && *out != in && ((GstSaccadeDetect *)base)->is_nvmm)
        gst_buffer_add_parent_buffer_meta(*out, in);
    return flow;
}

static gboolean set_caps(GstBaseTransform *base, GstCaps *in, GstCaps *out) {
    GstSaccadeDetect *self = (GstSaccadeDetect *)base;
    (void)out;
    if (!gst_video_info_from_caps(&self->video, in))
        return FALSE;
    gst_caps_replace(&self->caps, in);
    self->is_nvmm = gst_caps_features_contains(gst_caps_get_features(in, 0), "memory:NVMM");
    self->is_prepared = FALSE;
    if (self->nvmm)
        saccade_nvmm_forget(self->nvmm);
    return TRUE;
}

static gboolean sink_event(GstBaseTransform *base, GstEvent *event) {
    GstSaccadeDetect *self = (GstSaccadeDetect *)base;
    if (GST_EVENT_TYPE(event) == GST_EVENT_EOS) {
        end_run(self);
    } else if (GST_EVENT_TYPE(event) == GST_EVENT_FLUSH_STOP) {
        self->next_offset = 0;
        self->last_running_time = GST_CLOCK_TIME_NONE;
    }
    self->has_new_tags |= GST_EVENT_TYPE(event) == GST_EVENT_TAG;
    return GST_BASE_TRANSFORM_CLASS(gst_saccade_detect_parent_class)->sink_event(base, event);
}

static gboolean start(GstBaseTransform *base) {
    return begin_run((GstSaccadeDetect *)base);
}

static gboolean stop(GstBaseTransform *base) {
    GstSaccadeDetect *self = (GstSaccadeDetect *)base;
    end_run(self);
    gst_caps_replace(&self->caps, NULL);
    orientation_free(&self->stored);
    return TRUE;
}

static gint *switch_of(GstSaccadeDetect *self, guint id) {
    return id == PROPERTY_DRAW ? &self->draw : &self->post_messages;
}

static void set_property(GObject *object, guint id, const GValue *value, GParamSpec *spec) {
    GstSaccadeDetect *self = (GstSaccadeDetect *)object;
    GST_OBJECT_LOCK(self);
    if (id < FIRST_SETTING)
        g_atomic_int_set(switch_of(self, id), g_value_get_boolean(value));
    else
        gst_structure_set_value(self->chosen, spec->name, value);
    GST_OBJECT_UNLOCK(self);
}

static void get_property(GObject *object, guint id, GValue *value, GParamSpec *spec) {
    GstSaccadeDetect *self = (GstSaccadeDetect *)object;
    GST_OBJECT_LOCK(self);
    if (id < FIRST_SETTING)
        g_value_set_boolean(value, g_atomic_int_get(switch_of(self, id)));
    else if (gst_structure_has_field(self->chosen, spec->name))
        g_value_copy(gst_structure_get_value(self->chosen, spec->name), value);
    GST_OBJECT_UNLOCK(self);
}

static void finalize(GObject *object) {
    gst_structure_free(((GstSaccadeDetect *)object)->chosen);
    G_OBJECT_CLASS(gst_saccade_detect_parent_class)->finalize(object);
}

static void gst_saccade_detect_init(GstSaccadeDetect *self) {
    self->post_messages = TRUE;
    self->chosen = gst_structure_new_empty("properties");
}

static void gst_saccade_detect_class_init(GstSaccadeDetectClass *own_class) {
    GST_DEBUG_CATEGORY_INIT(category, "saccadedetect", 0, "Face detection");
    GObjectClass *object_class = G_OBJECT_CLASS(own_class);
    object_class->set_property = set_property;
    object_class->get_property = get_property;
    object_class->finalize = finalize;
    const GParamFlags at_any_time = G_PARAM_READWRITE | GST_PARAM_MUTABLE_PLAYING;
    g_object_class_install_property(object_class, PROPERTY_DRAW,
                                    g_param_spec_boolean("draw", NULL,
                                                         "draw boxes and landmarks on the video",
                                                         FALSE, at_any_time));
    g_object_class_install_property(
        object_class, PROPERTY_POST_MESSAGES,
        g_param_spec_boolean("post-messages", NULL, "post a message for each frame and each event",
                             TRUE, at_any_time));
    properties_install(object_class, FIRST_SETTING);

    GstElementClass *element_class = GST_ELEMENT_CLASS(own_class);
    gst_element_class_set_static_metadata(
        element_class, "Saccade face detector", "Filter/Analyzer/Video",
        "Finds the faces and heads in each frame, under a deadline", "The Saccade authors");
    GstCaps *caps = pictures_caps();
    GST_MINI_OBJECT_FLAG_SET(caps, GST_MINI_OBJECT_FLAG_MAY_BE_LEAKED);
    gst_element_class_add_pad_template(
        element_class, gst_pad_template_new("sink", GST_PAD_SINK, GST_PAD_ALWAYS, caps));
    gst_element_class_add_pad_template(
        element_class, gst_pad_template_new("src", GST_PAD_SRC, GST_PAD_ALWAYS, caps));
    gst_caps_unref(caps);

    GstBaseTransformClass *transform_class = GST_BASE_TRANSFORM_CLASS(own_class);
    transform_class->start = start;
    transform_class->stop = stop;
    transform_class->set_caps = set_caps;
    transform_class->sink_event = sink_event;
    transform_class->prepare_output_buffer = prepare_output_buffer;
    transform_class->transform_ip = transform_in_place;
}
