#include "stages/capture/picture/orientation.h"

#include "platform/base/inline.h"

#include <string.h>

enum {
    TIFF_HEADER_BYTES = 8,
    TIFF_ENTRY_BYTES = 12,
    TIFF_TYPE_LONG = 4,
    TAG_ORIENTATION = 0x0112,
    BAND_ROWS = 16
};

static uint32_t tiff_number(const uint8_t *tiff, size_t offset, size_t bytes) {
    uint32_t number = 0;
    for (size_t index = 0; index < bytes; index++)
        number = number << 8 | tiff[offset + (tiff[0] == 'M' ? index : bytes - 1 - index)];
    return number;
}

orientation orientation_from_exif(const uint8_t *tiff, size_t size) {
    static const orientation TURNS[] = {
        [2] = {false, true, false}, [3] = {false, true, true}, [4] = {false, false, true},
        [5] = {true, false, false}, [6] = {true, true, false}, [7] = {true, true, true},
        [8] = {true, false, true}};
    if (size < TIFF_HEADER_BYTES || (tiff[0] != 'M' && tiff[0] != 'I'))
        return TURNS[0];
    const size_t directory = tiff_number(tiff, 4, 4);
    if (directory > size - 2)
        return TURNS[0];
    size_t entry = directory + 2;
    for (uint32_t left = tiff_number(tiff, directory, 2); left && entry + TIFF_ENTRY_BYTES <= size;
         left--, entry += TIFF_ENTRY_BYTES)
        if (tiff_number(tiff, entry, 2) == TAG_ORIENTATION) {
            const bool wide = tiff_number(tiff, entry + 2, 2) == TIFF_TYPE_LONG;
            const uint32_t value = tiff_number(tiff, entry + 8, wide ? 4 : 2);
            return TURNS[value < COUNT_OF(TURNS) ? value : 0];
        }
    return TURNS[0];
}

upright_target orientation_target(orientation turn, uint8_t *pixels, int width, int height,
                                  size_t stride, int channels) {
    const ptrdiff_t right = turn.mirror_x ? -channels : channels;
    const ptrdiff_t down = turn.mirror_y ? -(ptrdiff_t)stride : (ptrdiff_t)stride;
    uint8_t *origin = pixels - (turn.mirror_x ? right * (width - 1) : 0) -
                      (turn.mirror_y ? down * (height - 1) : 0);
    return turn.transposed ? (upright_target){origin, down, right, height, channels}
                           : (upright_target){origin, right, down, width, channels};
}

/* Column by column through a few rows, so that a transposition writes runs and stays in cache. */
static void place_band(upright_target target, const uint8_t *rows, ptrdiff_t stride, int first,
                       int count) {
    for (ptrdiff_t x = 0; x < target.stored_width; x++)
        for (int channel = 0; channel < target.channels; channel++) {
            uint8_t *to = target.origin + x * target.step_x + first * target.step_y + channel;
            const uint8_t *from = rows + x * target.channels + channel;
            for (ptrdiff_t y = 0; y < count; y++)
                to[y * target.step_y] = from[y * stride];
        }
}

void orientation_place_rows(const upright_target *target, const uint8_t *rows, ptrdiff_t stride,
                            int first, int count) {
    if (target->step_x == target->channels)
        for (int y = 0; y < count; y++)
            memcpy(target->origin + (first + y) * target->step_y, rows + y * stride,
                   (size_t)target->stored_width * (size_t)target->channels);
    else
        for (int y = 0; y < count; y += BAND_ROWS)
            place_band(*target, rows + y * stride, stride, first + y,
                       min_int(BAND_ROWS, count - y));
}

void orientation_swap_rows(const frame_pixels *pixels) {
    for (int index = 0; index < pixels_plane_count(pixels); index++) {
        const plane samples = pixels_plane(pixels, index);
        for (int y = 0; y < samples.height / 2; y++) {
            uint8_t *upper = plane_row(samples, y);
            uint8_t *lower = plane_row(samples, samples.height - 1 - y);
            for (int x = 0; x < samples.width; x++) {
                const uint8_t kept = upper[x];
                upper[x] = lower[x];
                lower[x] = kept;
            }
        }
    }
}
