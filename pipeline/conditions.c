/* The `run` object of the log's first line: what was really in force. */
#include "pipeline/pipeline.h"

#include "platform/board.h"
#include "platform/json.h"

static void write_if_given(byte_buffer *json, const char *key, const char *value) {
    if (value && *value)
        json_string(json, key, value);
}

static void write_source(const saccade_pipeline *pipeline, byte_buffer *json) {
    static const source_facts PUSHED = {.kind = "pushed"};
    const source_facts *facts =
        pipeline->intake.input ? source_describe(pipeline->intake.input) : &PUSHED;
    const int pace = pipeline->intake.times.pace;
    write_if_given(json, "source", pipeline->settings.source);
    json_string(json, "source_kind", facts->kind);
    write_if_given(json, "source_mode", facts->mode);
    write_if_given(json, "capture_io", facts->io);
    json_count(json, "copies_per_frame",
               (uint64_t)facts->copies + (uint64_t)engine_describe(pipeline->detector)->copies);
    const char *own_clock = facts == &PUSHED    ? "caller"
                            : pace == PACE_NONE ? "taken"
                            : pace == PACE_LIVE ? "arrival"
                                                : "scheduled release";
    json_string(json, "clock", facts->clock ? facts->clock : own_clock);
    json_bool(json, "clock_trusted", !facts->clock || facts->clock_trusted);
}

static void write_machine(const saccade_pipeline *pipeline, byte_buffer *json) {
    const engine_facts *facts = engine_describe(pipeline->detector);
    char name[256];
    board_name("", name, sizeof name);
    json_string(json, "board", name);
    if (board_jetpack("", name, sizeof name))
        json_string(json, "jetpack", name);
    json_string(json, "backend", facts->backend);
    json_string(json, "backend_reason", facts->reason);
    write_if_given(json, "gpu", facts->gpu);
    json_string(json, "kernels", facts->kernels);
    json_string(json, "memory", facts->memory);
    json_count(json, "threads", (uint64_t)facts->threads);
}

static void write_work(const saccade_pipeline *pipeline, byte_buffer *json) {
    static const char *const PACES[] = {[PACE_RECORDED] = "recorded",
                                        [PACE_NONE] = "none",
                                        [PACE_LIVE] = "live",
                                        [PACE_FIXED] = "fixed"};
    static const char *const POLICIES[] = {"drop", "degrade", "queue"};
    const saccade_settings *settings = &pipeline->settings;
    const timetable *times = &pipeline->intake.times;
    json_string(json, "model", settings->model[0] ? settings->model : "built-in");
    if (settings->scale.word)
        json_number(json, "scale", settings->scale.number, SHARE_DECIMALS);
    else
        json_string(json, "scale", "auto");
    json_string(json, "gate", pipeline->use.gate ? "on" : "off");
    json_string(json, "pace", PACES[times->pace]);
    if (times->pace_fps > 0)
        json_number(json, "requested_fps", times->pace_fps, 3);
    json_microseconds(json, "deadline_us", times->deadline_ns);
    json_string(json, "on_overload", POLICIES[settings->on_overload]);
    json_open(json, "levels", '[');
    for (int level = 0; level < pipeline->use.levels; level++)
        json_number(json, NULL, LEVEL_SCALES[level], 2);
    json_close(json, ']');
}

static void write_scheduling(const saccade_pipeline *pipeline, byte_buffer *json) {
    static const char *const WAITS[] = {"auto", "spin", "sleep"};
    const thread_scheduling *now = &pipeline->priority.now;
    char cpus[256];
    cpu_list_format(&now->cpus, cpus, sizeof cpus);
    json_open(json, "scheduling", '{');
    json_string(json, "policy",
                now->policy == SCHED_FIFO ? "fifo"
                : now->policy == SCHED_RR ? "rr"
                                          : "other");
    json_count(json, "priority", (uint64_t)now->priority);
    json_string(json, "cpus", cpus);
    json_bool(json, "memory_locked", pipeline->priority.memory_locked);
    json_string(json, "gpu_priority",
                engine_describe(pipeline->detector)->gpu_high_priority ? "high" : "normal");
    json_string(json, "wait", WAITS[pipeline->settings.wait]);
    json_close(json, '}');
}

void conditions_write(const saccade_pipeline *pipeline, byte_buffer *json) {
    json_open(json, NULL, '{');
    json_string(json, "saccade", saccade_version());
    write_source(pipeline, json);
    write_machine(pipeline, json);
    write_work(pipeline, json);
    write_scheduling(pipeline, json);
    json_close(json, '}');
}
