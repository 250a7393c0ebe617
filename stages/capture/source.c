/* What all kinds of source share. */
#include "platform/base/error.h"
#include "platform/base/file.h"
#include "platform/os/clock.h"
#include "stages/capture/files/byte_stream.h"
#include "stages/capture/picture/picture.h"
#include "stages/capture/source_kind.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool is_standard_input(const source *input) {
    return strcmp(input->name, "-") == 0;
}

static const char *shown_name(const source *input) {
    return is_standard_input(input) ? "standard input" : input->name;
}

static source *actual(const source *input) {
    return input->delegate ? input->delegate : (source *)input;
}

bool source_is_url(const char *name) {
    return strstr(name, "://") && strncmp(name, "gst:", 4) != 0 && strncmp(name, "csi:", 4) != 0;
}

const source_facts *source_describe(const source *input) {
    return &input->facts;
}

void source_begin(source *input, int64_t most_lag_ns) {
    input->pipe_clock.started = input->pipe_clock.doubted = input->pipe_clock.stalled = false;
    if (input->kind->begin)
        input->kind->begin(input, most_lag_ns);
}

static bool is_live_pipe(const source *input) {
    return input->options.live_pipe && input->facts.piped;
}

/* A pipe keeps no times, so a frame's arrival is inferred from how long its read had to wait. */
static void time_arrival(source *input, source_frame *frame, int64_t waited_ns) {
    const frame_sighting seen = {.now_ns = clock_now_ns(),
                                 .waited_ns = waited_ns,
                                 .more_waiting = source_has_more(input),
                                 .media_ns = frame->time_ns};
    const frame_arrival arrival = arrival_add(&input->pipe_clock, seen, &input->events);
    frame->arrived_ns = arrival.time_ns;
    frame->lost_before = frame->lost_before ? frame->lost_before : arrival.lost;
}

saccade_status source_read(source *input, source_frame *frame, saccade_error *error) {
    source_frame_clear(frame);
    frame->levels = source_level_choice(&input->options);
    saccade_error unheard;
    if (!error)
        error = &unheard;
    const int64_t waited_before_ns = input->stream ? input->stream->waited_ns : 0;
    saccade_status status = input->kind->read(input, frame, error);
    if (is_live_pipe(input) && (status == SACCADE_OK || status == SACCADE_ERROR_FRAME))
        time_arrival(input, frame, input->stream->waited_ns - waited_before_ns);
    if (status == SACCADE_OK) {
        source_override_levels(input, &frame->pixels.image);
        status = source_stretch_levels(input, frame, error);
    } else if (status == SACCADE_ERROR_FRAME) {
        frame->encoding = ENCODING_NONE;
        pixels_release(&frame->pixels);
        snprintf(frame->failure, sizeof frame->failure, "%.*s", (int)sizeof frame->failure - 1,
                 error->message);
    } else if (status == SACCADE_END && !input->gave_frame && !input->facts.live &&
               !stop_is_requested(input->options.stop_descriptor)) {
        return FAIL(error, SACCADE_ERROR_INPUT, "%s holds no frames", shown_name(input));
    }
    input->gave_frame |= status != SACCADE_END;
    return status;
}

saccade_status source_decode(source *input, source_frame *frame, saccade_error *error) {
    if (frame->failure[0])
        return FAIL(error, SACCADE_ERROR_FRAME, "%s", frame->failure);
    if (frame->encoding != ENCODING_NONE) {
        TRY(picture_decode(&input->reader, &frame->encoded, frame->encoding, false, frame, error));
        source_override_levels(input, &frame->pixels.image);
    } else {
        if (actual(input)->kind->decode)
            TRY(actual(input)->kind->decode(actual(input), frame, error));
        frame->full_width = frame->pixels.image.width;
        frame->full_height = frame->pixels.image.height;
    }
    if (!input->decoded_frame)
        source_notice_unused_levels(input, frame);
    input->decoded_frame = true;
    return SACCADE_OK;
}

int source_lent_buffers(const source *input) {
    return actual(input)->lent_buffers;
}

const shared_buffer *source_buffers(const source *input, size_t *count) {
    *count = 0;
    input = actual(input);
    return input->kind->buffers ? input->kind->buffers(input, count) : NULL;
}

bool source_take_event(source *input, run_event *event) {
    if (event_batch_take(&input->events, event))
        return true;
    input = actual(input);
    return event_batch_take(&input->events, event) ||
           (input->kind->take_event && input->kind->take_event(input, event));
}

bool source_has_more(source *input) {
    input = actual(input);
    return input->kind->has_more && input->kind->has_more(input);
}

bool source_reads_file(const source *input, const char *path) {
    if (strcmp(path, "-") == 0)
        return false;
    if (input->kind->reads_file)
        return input->kind->reads_file(input, path);
    return file_is_same(is_standard_input(input) ? "/dev/stdin" : input->name, path);
}

saccade_status source_rewind(source *input, saccade_error *error) {
    if (!input->facts.rewindable || !input->kind->rewind)
        return FAIL(error, SACCADE_ERROR_USAGE, "a pipe or a live source cannot be played again");
    return input->kind->rewind(input, error);
}

void source_close(source *input) {
    if (!input)
        return;
    char *name = input->name;
    source_close(input->delegate);
    jpeg_reader_free(input->reader);
    input->kind->close(input);
    free(name);
}
