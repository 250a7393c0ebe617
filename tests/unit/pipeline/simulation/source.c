/* A source that follows its scenario. A frame's pixels are its number. */
#include "world.h"

#include "platform/base/error.h"
#include "stages/capture/source_kind.h"

typedef struct {
    source base;
    const scenario *script;
    int index, next_frame;
} scripted_source;

static const frame_input *input_of(const scripted_source *self) {
    return &world.pipeline->streams[self->index].input;
}

static int64_t due_ns(const scripted_source *self, int frame) {
    return NS_PER_MS * (self->script->first_frame_ms + (int64_t)frame * self->script->period_ms);
}

static saccade_status fill(source_frame *frame, uint64_t number, saccade_error *error) {
    TRY(shared_buffer_reserve(&frame->memory, sizeof number, error));
    source_frame_set_pixels(frame, layout_from_format(SACCADE_FORMAT_GREY),
                            memcpy(frame->memory.host, &number, sizeof number), sizeof number, 1,
                            sizeof number);
    return SACCADE_OK;
}

static saccade_status read_frame(source *base, source_frame *frame, saccade_error *error) {
    scripted_source *self = (scripted_source *)base;
    const scenario *script = self->script;
    const frame_input *input = input_of(self);
    if (script->camera && !input->clock_started) {
        frame->time_ns = frame->dequeued_ns = clock_now_ns() - NS_PER_MS;
        return fill(frame, UINT64_MAX, error);
    }
    for (; script->fates[self->next_frame].lost; self->next_frame++)
        frame->lost_before++;
    const int number = self->next_frame++;
    const frame_fate *fate = &script->fates[number];
    const int64_t captured_ns = input->times.start_ns + due_ns(self, number);
    if (script->camera || fate->bytes_late_ms)
        virtual_sleep_until(captured_ns + NS_PER_MS * (fate->bytes_late_ms + script->readout_ms));
    virtual_oversleep(NS_PER_MS * fate->overslept_ms);
    frame->time_ns = script->camera ? captured_ns : due_ns(self, number);
    if (script->camera)
        frame->dequeued_ns = clock_now_ns();
    if (fate->unplugged)
        return FAIL(error, SACCADE_ERROR_INPUT, "it was unplugged");
    if (fate->corrupt)
        return FAIL(error, SACCADE_ERROR_FRAME, "it is corrupt");
    return fill(frame, (uint64_t)number, error);
}

static saccade_status decode_frame(source *base, source_frame *frame, saccade_error *error) {
    const scripted_source *self = (scripted_source *)base;
    const int64_t takes_ns = NS_PER_MS * self->script->decode_ms;
    (void)frame, (void)error;
    virtual_add_cpu_time(takes_ns);
    if (input_of(self)->clock_started)
        virtual_sleep_until(clock_now_ns() + takes_ns);
    return SACCADE_OK;
}

static bool has_more(source *base) {
    const scripted_source *self = (scripted_source *)base;
    return clock_now_ns() >= input_of(self)->times.start_ns + due_ns(self, self->next_frame) +
                                 NS_PER_MS * self->script->readout_ms;
}

static void close_source(source *base) {
    free(base);
}

/* `name` is the scenario's place. */
STAND_IN(saccade_status, source_open,
         (const char *name, const source_options *options, source **opened, saccade_error *error)) {
    static const source_kind SCRIPTED = {
        .read = read_frame, .decode = decode_frame, .has_more = has_more, .close = close_source};
    scripted_source *self = calloc(1, sizeof *self);
    (void)error;
    require(self);
    self->index = (int)strtol(name, NULL, 10);
    const scenario *script = self->script = &world.scripts[self->index];
    const int period_ms = script->stated_period_ms ? script->stated_period_ms : script->period_ms;
    self->base = (source){.kind = &SCRIPTED,
                          .facts = {.kind = "scripted",
                                    .fps = 1000.0 / period_ms,
                                    .timestamped = !script->camera,
                                    .live = script->camera},
                          .name = strdup(name),
                          .options = *options};
    *opened = &self->base;
    return SACCADE_OK;
}
