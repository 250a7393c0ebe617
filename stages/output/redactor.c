#include "stages/output/redactor.h"

#include "platform/error.h"

enum {
    MOST_WAITING_BYTES = 256 << 20,
    LIMITED_BLACK = 16,
    NO_CHROMA = 128
};

static void hide_faces(const waiting_picture *waiting, redact_style style) {
    const picture *shown = &waiting->shown;
    if (picture_is_rgb(shown)) {
        redact_rgb(shown->pixels.data, shown->width, shown->height, &waiting->masks, style);
        return;
    }
    const uint8_t blacks[] = {shown->full_range ? 0 : LIMITED_BLACK, NO_CHROMA, NO_CHROMA};
    for (int index = 0; index < (int)COUNT_OF(blacks); index++)
        redact_plane(picture_plane(shown, index), blacks[index], &waiting->masks, style);
}

/* Its buffers go to the next picture, so that only as many are in use as wait. */
static saccade_status write_oldest(redactor *state, saccade_error *error) {
    waiting_picture oldest = state->waiting[0];
    if (!oldest.repeats) {
        hide_faces(&oldest, state->style);
        const picture spare = state->written;
        state->written = oldest.shown;
        oldest.shown = spare;
    }
    state->count--;
    memmove(state->waiting, state->waiting + 1, (size_t)state->count * sizeof oldest);
    state->waiting[state->count] = oldest;
    return state->written.width
               ? picture_writer_add(state->writer, &state->written, oldest.label, error)
               : SACCADE_OK;
}

static bool oldest_has_waited(const redactor *state) {
    const waiting_picture *oldest = &state->waiting[0];
    return state->count == MOST_WAITING_PICTURES ||
           state->masks.time_ns - oldest->masks.time_ns >= MASK_LEAD_NS ||
           (state->count > 1 &&
            oldest->shown.pixels.size * (size_t)state->count > MOST_WAITING_BYTES);
}

picture *redactor_next_picture(redactor *state) {
    return &state->waiting[state->count].shown;
}

saccade_status redactor_add(redactor *state, const saccade_result *found, picture_label label,
                            saccade_error *error) {
    masks_follow(&state->masks, found);
    for (int index = 0; index < state->count; index++)
        masks_start_early(&state->waiting[index].masks, &state->masks);
    waiting_picture *newest = &state->waiting[state->count++];
    masks_copy(&newest->masks, &state->masks);
    newest->label = label;
    newest->repeats = !state->masks.searched;
    while (state->count && (found->file || oldest_has_waited(state)))
        TRY(write_oldest(state, error));
    return SACCADE_OK;
}

saccade_status redactor_drain(redactor *state, saccade_error *error) {
    while (state->count)
        TRY(write_oldest(state, error));
    return SACCADE_OK;
}

void redactor_free(redactor *state) {
    for (int index = 0; index < MOST_WAITING_PICTURES; index++) {
        bytes_free(&state->waiting[index].shown.pixels);
        masks_free(&state->waiting[index].masks);
    }
    bytes_free(&state->written.pixels);
    masks_free(&state->masks);
}
