#include "pipeline/api/run_info.h"

#include "platform/base/error.h"
#include "platform/base/json.h"
#include "platform/board/board.h"

static void write_if_given(byte_buffer *json, const char *key, const char *value) {
    if (value && *value)
        json_string(json, key, value);
}

static const backend_facts *backend_of(const frame_stream *stream) {
    return &stream->context->device.shared->facts;
}

static void write_source(const frame_stream *stream, byte_buffer *json) {
    static const source_facts PUSHED = {.kind = "pushed"}, UNOPENED = {.kind = "unopened"};
    const source_facts *facts = stream->input.source ? source_describe(stream->input.source)
                                : stream->location   ? &UNOPENED
                                                     : &PUSHED;
    const int pace = stream->input.times.pace;
    write_if_given(json, "source", stream->settings.source);
    json_string(json, "source_kind", facts->kind);
    write_if_given(json, "source_mode", facts->mode);
    write_if_given(json, "capture_io", facts->io);
    json_count(json, "copies_per_frame",
               (uint64_t)facts->copies + (uint64_t)backend_of(stream)->copies);
    const char *own_clock = facts == &PUSHED    ? "caller"
                            : pace == PACE_NONE ? "taken"
                            : pace == PACE_LIVE ? "arrival"
                                                : "scheduled release";
    json_string(json, "clock", facts->clock ? facts->clock : own_clock);
    json_bool(json, "clock_trusted", !facts->clock || facts->clock_trusted);
}

static void write_machine(const frame_stream *stream, byte_buffer *json) {
    const backend_facts *facts = backend_of(stream);
    char name[256];
    board_name("", name, sizeof name);
    json_string(json, "board", name);
    if (board_jetpack("", name, sizeof name))
        json_string(json, "jetpack", name);
    json_string(json, "backend", facts->backend);
    json_string(json, "backend_reason", facts->reason);
    write_if_given(json, "gpu", facts->gpu);
    json_string(json, "decode", facts->decodes_jpeg ? "gpu" : "cpu");
    json_string(json, "kernels", facts->kernels);
    json_string(json, "memory", facts->memory);
    json_count(json, "threads", (uint64_t)facts->threads);
}

static void write_work(const frame_stream *stream, byte_buffer *json) {
    static const char *const PACES[] = {[PACE_RECORDED] = "recorded",
                                        [PACE_NONE] = "none",
                                        [PACE_LIVE] = "live",
                                        [PACE_FIXED] = "fixed"};
    static const char *const POLICIES[] = {"drop", "degrade", "queue"};
    const saccade_settings *settings = &stream->settings;
    const timetable *times = &stream->input.times;
    json_string(json, "model", settings->model[0] ? settings->model : "built-in");
    json_number(json, "min_score",
                settings->min_score < 0 ? stream->context->device.net->min_score
                                        : settings->min_score,
                SHARE_DECIMALS);
    const user_stages *user = &stream->stages.user;
    if (user->count) {
        json_open(json, "stages", '[');
        for (int index = 0; index < user->count; index++)
            json_string(json, NULL, user->blank_notes[index].stage);
        json_close(json, ']');
    }
    if (settings->scale.word)
        json_number(json, "scale", settings->scale.number, SHARE_DECIMALS);
    else
        json_string(json, "scale", "auto");
    if (settings->roll == ROLL_ANY)
        json_string(json, "roll", "any");
    json_string(json, "gate", stream->use.gate ? "on" : "off");
    json_string(json, "pace", PACES[times->pace]);
    if (times->pace_fps > 0)
        json_number(json, "requested_fps", times->pace_fps, 3);
    json_microseconds(json, "deadline_us", times->deadline_ns);
    json_string(json, "on_overload", POLICIES[settings->on_overload]);
    json_open(json, "levels", '[');
    for (int index = 0; index < stream->use.levels; index++)
        json_number(json, NULL, LEVEL_SCALES[index], 2);
    json_close(json, ']');
}

static void write_scheduling(const frame_stream *stream, const run_priority *priority,
                             byte_buffer *json) {
    static const char *const WAITS[] = {"auto", "spin", "sleep"};
    const thread_scheduling *now = &priority->now;
    char cpus[256];
    cpu_list_format(&now->cpus, cpus, sizeof cpus);
    json_open(json, "scheduling", '{');
    json_string(json, "policy",
                now->policy == SCHED_FIFO ? "fifo"
                : now->policy == SCHED_RR ? "rr"
                                          : "other");
    json_count(json, "priority", (uint64_t)now->priority);
    json_string(json, "cpus", cpus);
    json_bool(json, "memory_locked", priority->memory_locked);
    json_string(json, "gpu_priority", backend_of(stream)->gpu_high_priority ? "high" : "normal");
    json_string(json, "wait", WAITS[stream->settings.wait]);
    json_close(json, '}');
}

static void write_load(const frame_stream *stream, const run_load *load, byte_buffer *json) {
    if (stream->context->sinks.source_count == 1 || !(load->measured >> stream->lane & 1))
        return;
    json_open(json, "load", '{');
    json_number(json, "device", load->device, SHARE_DECIMALS);
    json_number(json, "share", load->shares[stream->lane], SHARE_DECIMALS);
    json_bool(json, "holds", load->held >> stream->lane & 1);
    json_close(json, '}');
}

saccade_status run_info_begin(frame_stream *stream, const run_priority *priority,
                              const run_load *load, saccade_error *error) {
    enum {
        DATES_BYTES = 128
    };
    byte_buffer *json = &stream->run_info;
    json_open(json, NULL, '{');
    json_string(json, "saccade", saccade_version());
    json_string(json, "name", stream->settings.name);
    write_source(stream, json);
    write_machine(stream, json);
    write_work(stream, json);
    write_load(stream, load, json);
    write_scheduling(stream, priority, json);
    if (json->failed || !bytes_reserve(json, json->size + DATES_BYTES))
        return FAIL_MEMORY(error, "the log");
    return SACCADE_OK;
}
