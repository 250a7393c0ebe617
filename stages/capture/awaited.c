/* Stands in for a camera that is away at the start, as after a power cut, and then reads it. */
#include "stages/capture/awaited.h"

#include "platform/base/error.h"
#include "platform/os/clock.h"

#include <stdlib.h>
#include <string.h>

static const int64_t RETRY_NS = NS_PER_S, LOGIN_RETRY_NS = 600 * NS_PER_S;

typedef struct {
    source base;
    source_opener *open;
    source_options options;
    saccade_error refusal; /* the latest */
    char shown[300];
    int64_t away_since_ns, most_lag_ns, media_offset_ns;
} awaited_source;

bool refusal_is_of_login(const saccade_error *refusal) {
    return strstr(refusal->message, "Unauthorized") != NULL;
}

static saccade_status await_camera(awaited_source *self, saccade_error *error) {
    source *base = &self->base;
    while (!base->delegate) {
        if (!pause_unless_stopped(self->options.stop_descriptor,
                                  refusal_is_of_login(&self->refusal) ? LOGIN_RETRY_NS : RETRY_NS))
            return FAIL(error, SACCADE_END, "stopped while waiting for %s", self->shown);
        saccade_error refusal;
        const saccade_status status =
            self->open(base->name, &self->options, &base->delegate, &refusal);
        if (status != SACCADE_OK && status != SACCADE_ERROR_INPUT)
            return FAIL(error, status, "%s", refusal.message);
        /* A new reason, such as a wrong password once it has booted, is the user's to hear. */
        if (status != SACCADE_OK && strcmp(refusal.message, self->refusal.message) != 0) {
            self->refusal = refusal;
            return SACCADE_AGAIN;
        }
    }
    const source_facts *facts = &base->delegate->facts;
    if (!facts->live)
        return FAIL(error, SACCADE_ERROR_INPUT, "%s came late, and is no camera; run again",
                    self->shown);
    base->facts.fps = facts->fps;
    base->facts.start_of_frame = facts->start_of_frame;
    base->is_camera = base->delegate->is_camera;
    source_begin(base->delegate, self->most_lag_ns);
    self->media_offset_ns = clock_now_ns() - self->away_since_ns;
    event_batch_printf(&base->events, "outage", "%s is there after %.1f s%s", self->shown,
                       (double)self->media_offset_ns / NS_PER_S,
                       facts->clock_trusted ? "" : "; its clock starts after the capture");
    return SACCADE_OK;
}

static saccade_status awaited_read(source *input, source_frame *frame, saccade_error *error) {
    awaited_source *self = (awaited_source *)input;
    const saccade_status status = input->delegate     ? SACCADE_OK
                                  : input->gave_frame ? await_camera(self, error)
                                                      : SACCADE_AGAIN;
    if (status == SACCADE_AGAIN) {
        frame->media_ns = clock_now_ns() - self->away_since_ns;
        event_batch_printf(&input->events, "outage", "%.340s; trying again", self->refusal.message);
        return FAIL(error, SACCADE_ERROR_FRAME, "%s", self->refusal.message);
    }
    TRY(status);
    const saccade_status outcome = input->delegate->kind->read(input->delegate, frame, error);
    frame->media_ns += self->media_offset_ns;
    return outcome;
}

static void awaited_begin(source *input, int64_t most_lag_ns) {
    ((awaited_source *)input)->most_lag_ns = most_lag_ns;
}

static void awaited_close(source *input) {
    free(input);
}

saccade_status awaited_open(const char *name, const source_options *options, source_opener *open,
                            const saccade_error *refusal, source **opened, saccade_error *error) {
    static const source_kind KIND = {
        .read = awaited_read, .begin = awaited_begin, .close = awaited_close};
    awaited_source *self = calloc(1, sizeof *self);
    if (!self)
        return FAIL_MEMORY(error, "a camera");
    *opened = &self->base;
    self->base.kind = &KIND;
    self->base.facts = (source_facts){.kind = "camera",
                                      .live = true,
                                      .clock = "the camera's own, once it is there",
                                      .clock_trusted = true,
                                      .networked = source_is_url(name),
                                      .decode_cpu_ns = -1};
    self->open = open;
    self->options = *options;
    self->refusal = *refusal;
    self->away_since_ns = clock_now_ns();
    source_public_name(name, self->shown, sizeof self->shown);
    return SACCADE_OK;
}
