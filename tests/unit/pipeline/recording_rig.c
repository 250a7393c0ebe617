#include "tests/unit/pipeline/recording_rig.h"

#include "pipeline/sinks/runner.h"
#include "tests/support/check.h"

extern const sink_kind RECORD_SINK;

struct recording {
    saccade_settings settings;
    event_queue events;
    sink_source recorded;
    sink_runner runner;
    saccade_frame frame;
    uint64_t next_number;
};

saccade_status recording_open(const char *path, const source_facts *facts, bool waits,
                              recording **opened, saccade_error *error) {
    recording *rig = *opened = calloc(1, sizeof *rig);
    require(rig);
    event_queue_init(&rig->events);
    rig->recorded =
        (sink_source){.location = "made", .facts = facts, .events = &rig->events, .waits = waits};
    rig->runner.kind = &RECORD_SINK;
    rig->runner.self = (sink){
        .target = path, .settings = &rig->settings, .sources = &rig->recorded, .source_count = 1};
    const saccade_status status = sink_runner_open(&rig->runner, 0, error);
    if (status != SACCADE_OK)
        recording_close(rig, NULL);
    return status;
}

saccade_status recording_offer(recording *rig, const source_frame *picture, int64_t time_ns,
                               uint64_t *lost, saccade_error *error) {
    saccade_frame *frame = &rig->frame;
    (void)error;
    frame->picture = *picture;
    frame->timing =
        (frame_timing){.number = rig->next_number + picture->lost_before, .media_ns = time_ns};
    rig->next_number = frame->timing.number + 1;
    sink_runner_copy(&rig->runner, frame);
    event_queue_take_unlogged(&rig->events, &frame->events);
    *lost = frame->events.count ? frame->events.events[0].count : 0;
    return SACCADE_OK;
}

saccade_status recording_close(recording *rig, saccade_error *error) {
    const saccade_status status = sink_runner_close(&rig->runner, error);
    sink_runner_free(&rig->runner);
    event_queue_destroy(&rig->events);
    free(rig);
    return status;
}
