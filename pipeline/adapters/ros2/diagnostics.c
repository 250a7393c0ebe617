#include "diagnostics.h"

#include "log.h"

#include <diagnostic_msgs/msg/diagnostic_array.h>
#include <diagnostic_msgs/msg/diagnostic_status.h>
#include <diagnostic_msgs/msg/key_value.h>
#include <inttypes.h>
#include <rosidl_runtime_c/string_functions.h>
#include <stdio.h>
#include <string.h>

#define LEVEL(name) diagnostic_msgs__msg__DiagnosticStatus__##name

enum {
    MOST_FIGURES = SACCADE_OUTCOME_COUNT + 4
};

bool diagnostics_open(rcl_publisher_t *publisher, rcl_node_t *node) {
    const rcl_publisher_options_t options = rcl_publisher_get_default_options();
    return ros_did(
        rcl_publisher_init(publisher, node,
                           ROSIDL_GET_MSG_TYPE_SUPPORT(diagnostic_msgs, msg, DiagnosticArray),
                           "/diagnostics", &options),
        "publish /diagnostics");
}

__attribute__((format(printf, 2, 3))) static void print_to(rosidl_runtime_c__String *string,
                                                           const char *format, ...) {
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    saccade_text_make_printable(text);
    rosidl_runtime_c__String__assign(string, text);
}

static uint8_t judge(const camera *self, const camera_news *news,
                     rosidl_runtime_c__String *message) {
    const uint64_t *outcomes = news->outcomes;
    const uint64_t misses = outcomes[SACCADE_LATE] + outcomes[SACCADE_DROPPED];
    if (news->problem[0]) {
        print_to(message, "%s", news->problem);
        return LEVEL(ERROR);
    }
    if (misses) {
        print_to(message, "%" PRIu64 " of %" PRIu64 " frames missed the deadline: %s", misses,
                 misses + outcomes[SACCADE_ON_TIME], saccade_cause_name(news->last_cause));
        return LEVEL(WARN);
    }
    if (!outcomes[SACCADE_ON_TIME]) {
        print_to(message, "no images on %s", rcl_subscription_get_topic_name(&self->images));
        return LEVEL(STALE);
    }
    print_to(message, "%s",
             news->has_strange_stamps ? "the stamps are not of this clock, so deadlines run from "
                                        "arrival; for a bag, set use_sim_time"
                                      : "on time");
    return news->has_strange_stamps ? LEVEL(WARN) : LEVEL(OK);
}

static rosidl_runtime_c__String *add_figure(diagnostic_msgs__msg__KeyValue__Sequence *figures,
                                            const char *key) {
    diagnostic_msgs__msg__KeyValue *added = &figures->data[figures->size++];
    rosidl_runtime_c__String__assign(&added->key, key);
    return &added->value;
}

static void write_figures(const camera *self, const saccade_report *report,
                          diagnostic_msgs__msg__KeyValue__Sequence *figures) {
    static const struct {
        const char *key;
        double quantile;
    } LATENCIES[] = {{"latency_p50_ms", 0.5}, {"latency_p99_ms", 0.99}, {"latency_max_ms", 1}};
    if (!diagnostic_msgs__msg__KeyValue__Sequence__init(figures, MOST_FIGURES))
        return;
    figures->size = 0;
    for (saccade_outcome outcome = 0; outcome < SACCADE_OUTCOME_COUNT; outcome++)
        print_to(add_figure(figures, saccade_outcome_name(outcome)), "%" PRIu64,
                 saccade_report_count(report, outcome));
    print_to(add_figure(figures, "refused"), "%" PRIu64, self->refused_in_all);
    for (size_t index = 0; index < sizeof LATENCIES / sizeof *LATENCIES; index++) {
        const int64_t latency_ns = saccade_report_latency_ns(report, LATENCIES[index].quantile);
        if (latency_ns != SACCADE_NOT_MEASURED)
            print_to(add_figure(figures, LATENCIES[index].key), "%.3f", (double)latency_ns / 1e6);
    }
}

void diagnostics_publish(const rcl_publisher_t *publisher, const rcl_node_t *node, camera *cameras,
                         size_t count, const saccade_pipeline *pipeline, int64_t stamp_ns) {
    diagnostic_msgs__msg__DiagnosticArray message;
    if (!diagnostic_msgs__msg__DiagnosticArray__init(&message))
        return;
    message.header.stamp.sec = (int32_t)(stamp_ns / 1000000000);
    message.header.stamp.nanosec = (uint32_t)(stamp_ns % 1000000000);
    diagnostic_msgs__msg__DiagnosticStatus__Sequence__init(&message.status, count);
    for (size_t index = 0; index < message.status.size; index++) {
        camera *self = &cameras[index];
        diagnostic_msgs__msg__DiagnosticStatus *status = &message.status.data[index];
        const camera_news news = camera_take_news(self);
        self->refused_in_all += news.refused;
        if (news.problem[0] && strcmp(news.problem, self->logged_problem) != 0)
            log_text(RCUTILS_LOG_SEVERITY_ERROR, "%s: %s", self->name,
                     (char *)memcpy(self->logged_problem, news.problem, sizeof news.problem));
        print_to(&status->name, "%s: %s", rcl_node_get_name(node), self->name);
        print_to(&status->hardware_id, "%s", saccade_pipeline_backend(pipeline));
        status->level = judge(self, &news, &status->message);
        write_figures(self, saccade_report_of_source(saccade_pipeline_report(pipeline), index),
                      &status->values);
    }
    ros_did(rcl_publish(publisher, &message, NULL), "publish /diagnostics");
    diagnostic_msgs__msg__DiagnosticArray__fini(&message);
}
