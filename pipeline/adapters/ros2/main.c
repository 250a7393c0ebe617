/* The node. Its main thread takes images and answers requests; a second one publishes results. */
#include "diagnostics.h"
#include "log.h"
#include "parameter_services.h"

#include <poll.h>
#include <rosgraph_msgs/msg/clock.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

/* As `saccade run` has them. */
enum {
    EXIT_USAGE = 2,
    EXIT_BUDGET = 3
};

typedef struct {
    rcl_context_t context;
    rcl_node_t node;
    parameters chosen;
    saccade_pipeline *pipeline;
    camera cameras[SACCADE_MAX_SOURCES];
    rcl_service_t services[PARAMETER_SERVICE_COUNT];
    rcl_publisher_t diagnostics;
    rcl_subscription_t clock;
    _Atomic int64_t sim_time_ns;
    rcl_wait_set_t waiting;
    rcl_guard_condition_t ended; /* triggered after the last result */
    saccade_error ending;
    int signals, seconds; /* descriptors */
} detector_node;

static void log_notices(detector_node *self) {
    for (const char *notice; (notice = saccade_pipeline_take_notice(self->pipeline)) != NULL;)
        log_text(RCUTILS_LOG_SEVERITY_INFO, "%s", notice);
}

static void *publish_results(void *argument) {
    detector_node *self = argument;
    struct pollfd watched[] = {
        {.fd = saccade_pipeline_descriptor(self->pipeline), .events = POLLIN},
        {.fd = self->signals, .events = POLLIN},
        {.fd = self->seconds, .events = POLLIN}};
    saccade_status status = SACCADE_AGAIN;
    while (status == SACCADE_OK || status == SACCADE_AGAIN) {
        poll(watched, sizeof watched / sizeof *watched, status == SACCADE_OK ? 0 : -1);
        const saccade_result *result;
        status = saccade_pipeline_collect(self->pipeline, &result, &self->ending);
        if (status == SACCADE_OK)
            camera_publish(&self->cameras[result->source_index], result);
        if (watched[1].revents) {
            watched[1].fd = -1;
            saccade_pipeline_stop(self->pipeline);
        }
        uint64_t ticks;
        if (watched[2].revents && read(self->seconds, &ticks, sizeof ticks) > 0)
            diagnostics_publish(&self->diagnostics, &self->node, self->cameras,
                                self->chosen.camera_count, self->pipeline,
                                self->chosen.uses_sim_time ? self->sim_time_ns
                                                           : read_clock_ns(CLOCK_REALTIME));
        log_notices(self);
    }
    self->ending.status = status;
    ros_did(rcl_trigger_guard_condition(&self->ended), "end the run");
    return NULL;
}

static bool wait_for_work(detector_node *self) {
    rcl_wait_set_t *waiting = &self->waiting;
    bool ready = ros_did(rcl_wait_set_clear(waiting), "wait") &&
                 ros_did(rcl_wait_set_add_guard_condition(waiting, &self->ended, NULL), "wait");
    for (size_t index = 0; ready && index < self->chosen.camera_count; index++)
        ready = ros_did(rcl_wait_set_add_subscription(waiting, &self->cameras[index].images, NULL),
                        "wait");
    if (ready && self->chosen.uses_sim_time)
        ready = ros_did(rcl_wait_set_add_subscription(waiting, &self->clock, NULL), "wait");
    for (size_t index = 0; ready && index < PARAMETER_SERVICE_COUNT; index++)
        ready = ros_did(rcl_wait_set_add_service(waiting, &self->services[index], NULL), "wait");
    const rcl_ret_t waited = ready ? rcl_wait(waiting, -1) : RCL_RET_OK;
    return ready && (waited == RCL_RET_TIMEOUT || ros_did(waited, "wait"));
}

/* Until the run ends. False if ROS 2 failed first. */
static bool take_images(detector_node *self) {
    const rcl_wait_set_t *waiting = &self->waiting;
    const bool uses_sim_time = self->chosen.uses_sim_time;
    while (wait_for_work(self)) {
        if (waiting->guard_conditions[0])
            return true;
        rosgraph_msgs__msg__Clock tick;
        while (uses_sim_time && rcl_take(&self->clock, &tick, NULL, NULL) == RCL_RET_OK)
            self->sim_time_ns = tick.clock.sec * INT64_C(1000000000) + tick.clock.nanosec;
        const int64_t sim_time_ns = self->sim_time_ns;
        for (size_t index = 0; index < self->chosen.camera_count; index++)
            if (waiting->subscriptions[index])
                camera_take(&self->cameras[index], self->pipeline,
                            uses_sim_time ? &sim_time_ns : NULL);
        for (size_t index = 0; index < PARAMETER_SERVICE_COUNT; index++)
            if (waiting->services[index])
                parameter_services_answer(self->services, index, &self->chosen);
    }
    return false;
}

static int exit_status_for(saccade_status status, const saccade_error *error) {
    if (status == SACCADE_END || library_did(status, error))
        return EXIT_SUCCESS;
    return status == SACCADE_ERROR_USAGE    ? EXIT_USAGE
           : status == SACCADE_ERROR_BUDGET ? EXIT_BUDGET
                                            : EXIT_FAILURE;
}

static int open_pipeline(detector_node *self) {
    saccade_error error;
    saccade_settings *settings = saccade_settings_create();
    int status = settings && parameters_read(&self->chosen, &self->context, &self->node) &&
                         parameters_apply(&self->chosen, settings)
                     ? EXIT_SUCCESS
                     : EXIT_USAGE;
    if (status == EXIT_SUCCESS)
        status = exit_status_for(saccade_pipeline_open_sources(settings, &self->pipeline, &error),
                                 &error);
    saccade_settings_free(settings);
    return status == EXIT_SUCCESS
               ? exit_status_for(saccade_pipeline_start(self->pipeline, &error), &error)
               : status;
}

static bool connect_topics(detector_node *self) {
    for (size_t index = 0; index < self->chosen.camera_count; index++)
        if (!camera_open(&self->cameras[index], index, &self->chosen, &self->node))
            return false;
    rcl_subscription_options_t options = rcl_subscription_get_default_options();
    options.qos = rmw_qos_profile_sensor_data;
    const rosidl_message_type_support_t *clock =
        ROSIDL_GET_MSG_TYPE_SUPPORT(rosgraph_msgs, msg, Clock);
    if (self->chosen.uses_sim_time &&
        !ros_did(rcl_subscription_init(&self->clock, &self->node, clock, "/clock", &options),
                 "subscribe to /clock"))
        return false;
    return diagnostics_open(&self->diagnostics, &self->node) &&
           parameter_services_open(self->services, &self->node) &&
           ros_did(rcl_guard_condition_init(&self->ended, &self->context,
                                            rcl_guard_condition_get_default_options()),
                   "wait") &&
           ros_did(rcl_wait_set_init(
                       &self->waiting, self->chosen.camera_count + self->chosen.uses_sim_time, 1, 0,
                       0, PARAMETER_SERVICE_COUNT, 0, &self->context, rcl_get_default_allocator()),
                   "wait");
}

static void disconnect_topics(detector_node *self) {
    ros_did(rcl_wait_set_fini(&self->waiting), "stop waiting");
    ros_did(rcl_guard_condition_fini(&self->ended), "stop waiting");
    ros_did(rcl_subscription_fini(&self->clock, &self->node), "unsubscribe");
    ros_did(rcl_publisher_fini(&self->diagnostics, &self->node), "close /diagnostics");
    parameter_services_close(self->services, &self->node);
    for (size_t index = 0; index < self->chosen.camera_count; index++)
        camera_close(&self->cameras[index], &self->node);
}

static int detect_until_stopped(detector_node *self) {
    const struct itimerspec every_second = {.it_interval.tv_sec = 1, .it_value.tv_sec = 1};
    pthread_t publisher;
    self->seconds = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    if (self->signals < 0 || timerfd_settime(self->seconds, 0, &every_second, NULL) != 0 ||
        pthread_create(&publisher, NULL, publish_results, self) != 0) {
        log_text(RCUTILS_LOG_SEVERITY_ERROR, "out of threads or descriptors");
        return EXIT_FAILURE;
    }
    const bool ended_by_itself = take_images(self);
    saccade_pipeline_stop(self->pipeline);
    pthread_join(publisher, NULL);

    saccade_error error;
    const int ending = exit_status_for(self->ending.status, &self->ending);
    const int verdict = exit_status_for(saccade_pipeline_finish(self->pipeline, &error), &error);
    size_t count = 0;
    const saccade_visit *visits = saccade_pipeline_last_visits(self->pipeline, &count);
    for (size_t index = 0; index < count; index++)
        camera_publish_visit(&self->cameras[visits[index].source_index], &visits[index]);
    log_notices(self);
    return !ended_by_itself ? EXIT_FAILURE : ending != EXIT_SUCCESS ? ending : verdict;
}

static int run_node(detector_node *self) {
    const rcl_node_options_t options = rcl_node_get_default_options();
    if (!ros_did(rcl_node_init(&self->node, "saccade", "", &self->context, &options),
                 "make the node"))
        return EXIT_FAILURE;
    log_attach(&self->node);
    int status = open_pipeline(self);
    if (status == EXIT_SUCCESS)
        status = connect_topics(self) ? detect_until_stopped(self) : EXIT_FAILURE;
    disconnect_topics(self);
    saccade_pipeline_close(self->pipeline);
    parameters_free(&self->chosen);
    log_detach(&self->node);
    ros_did(rcl_node_fini(&self->node), "close the node");
    return status;
}

/* Before any thread starts, so that every one leaves these signals to the descriptor. */
static int catch_signals(void) {
    sigset_t stops;
    sigemptyset(&stops);
    sigaddset(&stops, SIGINT);
    sigaddset(&stops, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &stops, NULL);
    return signalfd(-1, &stops, SFD_CLOEXEC);
}

int main(int argc, char **argv) {
    static detector_node self; /* rcl takes all zeros for an object that is not yet made */
    self.signals = catch_signals();
    rcl_init_options_t options = rcl_get_zero_initialized_init_options();
    if (!ros_did(rcl_init_options_init(&options, rcl_get_default_allocator()), "start") ||
        !ros_did(rcl_init(argc, (const char *const *)argv, &options, &self.context), "start"))
        return EXIT_USAGE;
    const int status = log_open(&self.context) ? run_node(&self) : EXIT_FAILURE;
    log_close();
    ros_did(rcl_shutdown(&self.context), "shut down");
    ros_did(rcl_context_fini(&self.context), "shut down");
    ros_did(rcl_init_options_fini(&options), "shut down");
    return status;
}
