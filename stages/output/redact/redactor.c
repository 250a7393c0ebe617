#include "stages/output/redact/redactor.h"

#include "platform/base/error.h"
#include "stages/output/draw/annotate.h"
#include "stages/output/frame_log.h"

enum {
    /* So many gather only behind a writer that has stalled, and are for frames that it loses. */
    MOST_EARLY_BYTES = 64 << 20
};

void redactor_init(redactor *state, picture_writer *writer, redact_style style, bool draws) {
    state->writer = writer;
    state->style = style;
    state->draws = draws;
    monitor_init(&state->guard);
}

void redactor_take_early_masks(redactor *state, uint64_t frame, const byte_buffer *masks) {
    monitor_enter(&state->guard);
    const bool has_room = state->early_masks.size < MOST_EARLY_BYTES;
    for (size_t index = 0; has_room && index < masks_total(masks); index++)
        if (masks_begin(masks)[index].frame != frame)
            bytes_append(&state->early_masks, &masks_begin(masks)[index], sizeof(mask));
    monitor_leave(&state->guard);
}

static void hand_out_early_masks(redactor *state, uint64_t newest) {
    monitor_enter(&state->guard);
    mask *masks = (mask *)(void *)state->early_masks.data;
    size_t kept = 0;
    for (size_t index = 0; index < masks_total(&state->early_masks); index++) {
        for (waiting_picture *each = state->waiting; each < state->waiting + state->count; each++)
            if (each->result.frame == masks[index].frame)
                bytes_append(&each->masks, &masks[index], sizeof(mask));
        if (masks[index].frame > newest)
            masks[kept++] = masks[index];
    }
    state->early_masks.size = kept * sizeof(mask);
    for (int index = 0; index < state->count; index++)
        state->waiting[index].masks.failed |= state->early_masks.failed;
    monitor_leave(&state->guard);
}

static void replace_bytes(byte_buffer *copy, const void *data, size_t size) {
    bytes_clear(copy);
    if (size)
        bytes_append(copy, data, size);
}

static saccade_status fill_in_start(redactor *state, const picture *first, saccade_error *error) {
    picture black = {.width = first->width,
                     .height = first->height,
                     .layout = first->layout,
                     .full_range = first->full_range};
    if (!bytes_reserve(&black.pixels, first->pixels.size + PICTURE_SPARE_BYTES))
        return FAIL_MEMORY(error, "a black frame");
    hide_everything(&black);
    const picture_label *labels = (const picture_label *)(const void *)state->unfilled.data;
    saccade_status status = SACCADE_OK;
    for (size_t at = 0; status == SACCADE_OK && at < state->unfilled.size / sizeof *labels; at++)
        status = picture_writer_add(state->writer, &black, labels[at], error);
    bytes_clear(&state->unfilled);
    picture_free(&black);
    return status;
}

static void finish_picture(const redactor *state, waiting_picture *waiting) {
    saccade_result *result = &waiting->result;
    hide_masked(&waiting->shown, result->frame, &waiting->masks, state->style);
    result->faces = (const saccade_face *)(const void *)waiting->faces.data;
    result->face_count = waiting->faces.size / sizeof *result->faces;
    result->heads = (const saccade_head *)(const void *)waiting->heads.data;
    result->head_count = waiting->heads.size / sizeof *result->heads;
    if (state->draws)
        annotate_draw(waiting->shown.pixels.data, result);
}

/* Its buffers go to the next picture, so that only as many are in use as wait. */
static saccade_status write_oldest(redactor *state, saccade_error *error) {
    waiting_picture oldest = state->waiting[0];
    const picture_label label = {.frame = oldest.result.frame,
                                 .time_ns = oldest.result.media_ns,
                                 .file = state->draws ? NULL : oldest.result.file};
    if (frame_has_result(&oldest.result)) {
        finish_picture(state, &oldest);
        const picture spare = state->written;
        state->written = oldest.shown;
        oldest.shown = spare;
    }
    state->count--;
    memmove(state->waiting, state->waiting + 1, (size_t)state->count * sizeof oldest);
    state->waiting[state->count] = oldest;
    if (!state->written.width) {
        bytes_append(&state->unfilled, &label, sizeof label);
        return state->unfilled.failed ? FAIL_MEMORY(error, "the damaged frames") : SACCADE_OK;
    }
    if (state->unfilled.size)
        TRY(fill_in_start(state, &state->written, error));
    return picture_writer_add(state->writer, &state->written, label, error);
}

static bool oldest_is_settled(const redactor *state, const saccade_result *latest) {
    const saccade_result *oldest = &state->waiting[0].result;
    return state->count == MOST_OPEN_FRAMES ||
           !trails_may_reach((frame_time){oldest->frame, oldest->media_ns}, latest);
}

picture *redactor_next_picture(redactor *state) {
    return &state->waiting[state->count].shown;
}

saccade_status redactor_add(redactor *state, const saccade_result *result, const byte_buffer *masks,
                            saccade_error *error) {
    waiting_picture *newest = &state->waiting[state->count++];
    newest->result = *result;
    replace_bytes(&newest->faces, result->faces, result->face_count * sizeof *result->faces);
    replace_bytes(&newest->heads, result->heads, result->head_count * sizeof *result->heads);
    replace_bytes(&newest->masks, masks->data, masks->size);
    newest->masks.failed |= masks->failed;
    hand_out_early_masks(state, result->frame);
    while (state->count && oldest_is_settled(state, result))
        TRY(write_oldest(state, error));
    return SACCADE_OK;
}

saccade_status redactor_drain(redactor *state, saccade_error *error) {
    hand_out_early_masks(state, UINT64_MAX);
    while (state->count)
        TRY(write_oldest(state, error));
    return SACCADE_OK;
}

void redactor_free(redactor *state) {
    for (waiting_picture *each = state->waiting; each < state->waiting + MOST_OPEN_FRAMES; each++) {
        picture_free(&each->shown);
        bytes_free(&each->faces);
        bytes_free(&each->heads);
        bytes_free(&each->masks);
    }
    picture_free(&state->written);
    bytes_free(&state->early_masks);
    bytes_free(&state->unfilled);
    monitor_destroy(&state->guard);
}
