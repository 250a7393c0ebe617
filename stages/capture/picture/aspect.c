#include "stages/capture/picture/aspect.h"

#include "platform/base/error.h"

#include <math.h>

/* The detector takes 4:3 PAL and NTSC, at up to 9:8, as they are. Past 4:1 the tag is damaged. */
static const double LEAST_STRETCH = 1.15, MOST_STRETCH = 4;

enum {
    FRACTION_BITS = 16,
    WEIGHT_BITS = 8
};

/* The two stored samples that a stretched one lies between. */
typedef struct {
    int first, second, weight;
} blend;

static blend blend_at(int index, int64_t step, int stored_count) {
    const int64_t centre = index * step + step / 2 - (1 << (FRACTION_BITS - 1));
    const int64_t position = centre > 0 ? centre : 0;
    const int first = (int)(position >> FRACTION_BITS);
    return (blend){.first = first,
                   .second = min_int(first + 1, stored_count - 1),
                   .weight = (int)(position >> (FRACTION_BITS - WEIGHT_BITS)) % (1 << WEIGHT_BITS)};
}

static uint8_t mix(int first, int second, int weight) {
    return (uint8_t)((first * ((1 << WEIGHT_BITS) - weight) + second * weight +
                      (1 << (WEIGHT_BITS - 1))) >>
                     WEIGHT_BITS);
}

static void widen(plane from, plane to) {
    const int64_t step = ((int64_t)from.width << FRACTION_BITS) / to.width;
    for (int y = 0; y < to.height; y++) {
        const uint8_t *stored = plane_row(from, y);
        uint8_t *row = plane_row(to, y);
        for (int x = 0; x < to.width; x++) {
            const blend at = blend_at(x, step, from.width);
            row[x] = mix(stored[at.first], stored[at.second], at.weight);
        }
    }
}

static void heighten(plane from, plane to) {
    const int64_t step = ((int64_t)from.height << FRACTION_BITS) / to.height;
    for (int y = 0; y < to.height; y++) {
        const blend at = blend_at(y, step, from.height);
        const uint8_t *above = plane_row(from, at.first), *below = plane_row(from, at.second);
        uint8_t *row = plane_row(to, y);
        for (int x = 0; x < to.width; x++)
            row[x] = mix(above[x], below[x], at.weight);
    }
}

static plane next_chroma(const pixel_layout *layout, plane luma, plane before) {
    return (plane){.data = plane_row(before, before.height),
                   .width = divide_up(luma.width, 1 << layout->chroma_shift_x),
                   .height = divide_up(luma.height, 1 << layout->chroma_shift_y),
                   .stride = layout_chroma_stride(layout, luma.stride)};
}

/* The side is even, or a video of it would need 4:4:4, which some players refuse. */
static int stretched_side(int stored, double stretch) {
    return 2 * (int)lround(stored * stretch / 2);
}

bool aspect_needs_correcting(double aspect) {
    const double stretch = aspect > 1 || aspect <= 0 ? aspect : 1 / aspect;
    return stretch >= LEAST_STRETCH && stretch <= MOST_STRETCH;
}

saccade_status aspect_correct(source_frame *frame, double aspect, byte_buffer *scratch,
                              saccade_error *error) {
    if (!aspect_needs_correcting(aspect))
        return SACCADE_OK;
    const bool wide = aspect > 1;
    const double stretch = wide ? aspect : 1 / aspect;
    const saccade_image stored = frame->pixels.image;
    const pixel_layout *layout = frame->pixels.layout;
    const int width = wide ? stretched_side(stored.width, stretch) : stored.width;
    const int height = wide ? stored.height : stretched_side(stored.height, stretch);
    TRY(image_check_size(width, height, error));
    bytes_clear(scratch);
    bytes_append(scratch, stored.data, pixels_bytes(&frame->pixels));
    if (scratch->failed)
        return FAIL_MEMORY(error, "stretching a frame");
    TRY(shared_buffer_reserve(&frame->memory, layout_frame_bytes(layout, (size_t)width, height),
                              error));
    const plane stored_luma = {.data = scratch->data,
                               .width = stored.width,
                               .height = stored.height,
                               .stride = stored.stride};
    const plane luma = {
        .data = frame->memory.host, .width = width, .height = height, .stride = (size_t)width};
    plane from = stored_luma, to = luma;
    for (int left = layout->format == SACCADE_FORMAT_I420 ? 3 : 1; left; left--) {
        (wide ? widen : heighten)(from, to);
        from = next_chroma(layout, stored_luma, from);
        to = next_chroma(layout, luma, to);
    }
    source_frame_set_pixels(frame, layout, luma.data, width, height, luma.stride);
    frame->pixels.image.range = stored.range;
    return SACCADE_OK;
}
