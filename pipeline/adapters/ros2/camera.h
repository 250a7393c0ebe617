/* One image topic, and the topics on which its results go out. One thread takes its images, and
 * another publishes. */
#ifndef SACCADE_ROS_CAMERA_H
#define SACCADE_ROS_CAMERA_H

#include "parameters.h"

#include <pthread.h>
#include <sensor_msgs/msg/compressed_image.h>
#include <sensor_msgs/msg/image.h>
#include <std_msgs/msg/header.h>
#include <stdatomic.h>
#include <vision_msgs/msg/detection2_d_array.h>

enum {
    MOST_PENDING_HEADERS = 256
};

/* What the diagnostics say of the time since their last message. */
typedef struct {
    uint64_t outcomes[SACCADE_OUTCOME_COUNT];
    saccade_cause last_cause;
    uint64_t refused;        /* images that never became frames */
    bool has_strange_stamps; /* so deadlines run from arrival */
    char problem[256];       /* with the last image that was refused or failed */
} camera_news;

/* All zeros is a closed one. */
typedef struct {
    size_t index;
    const char *name;
    bool is_compressed;
    rcl_subscription_t images;
    rcl_publisher_t faces, heads, visits;

    /* The taking thread's. */
    sensor_msgs__msg__Image image;
    sensor_msgs__msg__CompressedImage compressed;
    int64_t last_stamp_ns, media_ns, monotonic_ns;
    rmw_message_info_t last_submitted;

    /* The publishing thread's. */
    vision_msgs__msg__Detection2DArray detections;
    uint64_t refused_in_all;
    char logged_problem[256];

    /* The headers of the frames in the library, in a ring. */
    std_msgs__msg__Header__Sequence headers;
    _Atomic uint64_t submitted, published;
    pthread_mutex_t lock;
    camera_news news; /* under the lock */
} camera;

/* Close it even if this fails. */
bool camera_open(camera *self, size_t index, const parameters *chosen, rcl_node_t *node);
void camera_close(camera *self, rcl_node_t *node);

/* Submits an image that waits. `sim_time_ns` is NULL if headers are stamped by the wall clock. */
void camera_take(camera *self, saccade_pipeline *pipeline, const int64_t *sim_time_ns);

void camera_publish(camera *self, const saccade_result *result);
void camera_publish_visit(camera *self, const saccade_visit *visit);

camera_news camera_take_news(camera *self);

int64_t read_clock_ns(clockid_t clock);

#endif
