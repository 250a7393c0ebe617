#include "pipeline/stream/input_source.h"

#include "pipeline/stream/input_outage.h"
#include "pipeline/stream/input_silence.h"
#include "platform/base/error.h"
#include "platform/os/clock.h"

#include <stdio.h>
#include <string.h>

enum {
    SLOTS_FOR_NEWEST = 3, /* one being detected, one waiting and one being filled */
    SLOTS_FOR_QUEUE = MAX_SLOTS - 1,
    MOST_BAD_FIRST_FRAMES = 10
};

static source_options options_from(const frame_input *input, const memory_kind *memory) {
    const saccade_settings *settings = input->settings;
    return (source_options){
        .ca = settings->source_ca[0] ? settings->source_ca : NULL,
        .decodes_on_gpu = memory && settings->decode != DECODE_CPU,
        .needs_gpu_decoder = settings->decode == DECODE_GPU,
        .measures_decoding = input->sinks->source_count > 1,
        .width = settings->size[0],
        .height = settings->size[1],
        .stride = (size_t)settings->stride,
        .format = settings->format[0] ? settings->format : NULL,
        .range = (saccade_range)settings->range,
        .fps = settings->fps,
        .stop_descriptor = input->stop_descriptor,
        .raw_shift = settings->raw_shift,
        .black_level = settings->black_level,
        .gamma = settings->gamma,
        .memory = memory,
        .needs_host_pixels = settings->record[0] != 0,
        .held_frames = input_usual_frames(input),
        .io = (capture_io)settings->capture_io,
        .clock = (capture_clock)settings->capture_clock,
        .controls = settings->controls[0] ? settings->controls : NULL,
        .manual_exposure = !settings->auto_exposure,
        .timeout_ns = settings->camera_timeout_ns,
        .reconnect = settings->reconnect,
        .live_pipe = settings->pace.word == PACE_LIVE,
    };
}

static saccade_status check_use(const frame_input *input, saccade_error *error) {
    const source_facts *facts = source_describe(input->source);
    const int pace = input->settings->pace.word;
    char message[200];
    if (input->settings->loops != 1 && !facts->rewindable)
        return FAIL(error, SACCADE_ERROR_USAGE,
                    "--loop needs a file or a folder, and %s cannot be played again",
                    input->settings->source);
    if (facts->live && pace != PACE_AUTO && pace != PACE_LIVE)
        event_queue_add(input->events, "notice", 0,
                        "a live source sets its own pace, so --pace is not used");
    const bool has_times = facts->live || facts->timestamped;
    if (pace == PACE_RECORDED && !has_times && facts->fps <= 0 && input->settings->fps <= 0)
        event_queue_add(input->events, "notice", 0,
                        "the source has no rate, so it plays at 30 fps; --fps sets another");
    if (!facts->live && input->settings->fps > 0 && facts->fps != input->settings->fps)
        event_queue_add(input->events, "notice", 0,
                        "the source has its own rate, so --fps is not used; --pace sets another");
    if (facts->skipped_files) {
        snprintf(message, sizeof message,
                 "files in the folder that are not pictures, and are left out: %zu",
                 facts->skipped_files);
        event_queue_add(input->events, "notice", 0, message);
    }
    return SACCADE_OK;
}

/* A JPEG decodes several times faster at a half, a quarter or an eighth of its size. */
static int jpeg_reduction(const saccade_settings *settings) {
    int reduce = 1;
    while (settings->scale.word != 0 && reduce < 8 && settings->scale.number * reduce * 2 <= 1)
        reduce *= 2;
    return reduce;
}

static saccade_status open_pool(frame_input *input, const memory_kind *memory,
                                saccade_error *error) {
    const saccade_settings *settings = input->settings;
    const int count = input->frames.slot_count + 1 +
                      sinks_frames_held(input->sinks, input->source_index) +
                      settings_held_frames(settings);
    TRY(frame_pool_open(&input->pool, count, memory, error));
    input->pool.returned = &input->room;
    input->pool.quarter_turns = settings->quarter_turns;
    for (int index = 0; index < count; index++)
        input->pool.frames[index].picture.reduce = jpeg_reduction(settings);
    input->prepared.kind = memory;
    return SACCADE_OK;
}

saccade_status input_open(frame_input *input, const char *location, const memory_kind *memory,
                          saccade_error *error) {
    const saccade_settings *settings = input->settings;
    backlog *frames = &input->frames;
    input->is_pushed = !location;
    input->times = timetable_make(settings, NULL);
    frames->newest_wins = settings->on_overload != OVERLOAD_QUEUE;
    frames->slot_count = frames->newest_wins ? SLOTS_FOR_NEWEST : SLOTS_FOR_QUEUE;
    frames->source_can_wait = true;
    TRY(open_pool(input, memory, error));
    if (!location)
        return SACCADE_OK;
    const source_options options = options_from(input, memory);
    input_limit_first_wait(input, location);
    TRY(input_explain_first_wait(input, source_open(location, &options, &input->source, error),
                                 error));
    TRY(check_use(input, error));
    const source_facts *facts = source_describe(input->source);
    input->times = timetable_make(settings, facts);
    /* A URL's packets wait in its own queue, and keep their times of arrival. */
    frames->source_can_wait = !facts->live || (facts->networked && !frames->newest_wins);
    if (input->times.pace == PACE_NONE)
        frames->slot_count = 1;
    return SACCADE_OK;
}

saccade_status input_read(frame_input *input, saccade_frame *frame, saccade_error *error) {
    saccade_status status = input_read_watched(input, &frame->picture, error);
    const bool loop_had_frames = input->times.next_frame > input->loop_first_frame;
    if (status == SACCADE_END && !input->stopping && loop_had_frames &&
        ++input->loops_done != input->settings->loops) {
        TRY(source_rewind(input->source, error));
        timetable_begin_loop(&input->times);
        input->loop_first_frame = input->times.next_frame;
        status = source_read(input->source, &frame->picture, error);
    }
    input->read_met_outage = false;
    for (run_event event; source_take_event(input->source, &event);) {
        /* With no frame to come, it needs a line of its own. */
        if (status == SACCADE_END && input->began && strcmp(event.kind, "unaccounted") == 0)
            input_add_unaccounted(input, event.message);
        else
            event_queue_add(input->events, event.kind, 0, event.message);
        input->read_met_outage |= strcmp(event.kind, "outage") == 0;
    }
    return status == SACCADE_END ? FAIL(error, SACCADE_END, "the run is over") : status;
}

/* Warming up reads the pixels at once. */
static saccade_status await_cuda(frame_input *input, saccade_frame *frame, saccade_error *error) {
    TRY(input_follow_cuda(input, frame, error));
    while (!external_is_ready(&frame->picture.pixels))
        sched_yield();
    return SACCADE_OK;
}

saccade_status input_prime(frame_input *input, saccade_frame **first, saccade_error *error) {
    saccade_frame *frame = input->primed = input_take_slot(input);
    saccade_error *outcome = &input->primed_outcome;
    /* A camera's frames before the clock starts are not part of the run, so bad ones can go. */
    int tries = source_describe(input->source)->live ? MOST_BAD_FIRST_FRAMES : 1;
    input_limit_first_wait(input, NULL);
    for (*first = NULL; !*first && !input->read_met_outage && tries > 0; tries--) {
        outcome->status =
            input_explain_first_wait(input, input_read(input, frame, outcome), outcome);
        input->primed_ns = clock_now_ns();
        if (outcome->status == SACCADE_END && !input->stopping)
            return FAIL(error, SACCADE_ERROR_INPUT, "%s has no frames", input->settings->source);
        if (outcome->status != SACCADE_OK && outcome->status != SACCADE_ERROR_FRAME)
            return FAIL(error, outcome->status, "%s", outcome->message);
        if (outcome->status == SACCADE_OK &&
            source_decode(input->source, &frame->picture, NULL) == SACCADE_OK)
            *first = frame;
        input->read_met_outage &= !*first;
        if (*first && frame->picture.pixels.where == PIXELS_CUDA)
            TRY(await_cuda(input, frame, error));
    }
    return SACCADE_OK;
}
