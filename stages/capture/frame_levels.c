/* How a frame's samples become gray: what the user says, and the part of the range in use. */
#include "platform/base/error.h"
#include "stages/capture/picture/levels.h"
#include "stages/capture/source_kind.h"

level_choice source_level_choice(const source_options *options) {
    return (level_choice){.given = options->black_level >= 0 || options->gamma > 0 ||
                                   options->raw_shift >= 0,
                          .black_level = max_int(options->black_level, 0),
                          .gamma = options->gamma};
}

void source_override_levels(const source *input, saccade_image *image) {
    const source_options *options = &input->options;
    if (input->is_camera)
        return;
    if (options->range != SACCADE_RANGE_AUTO)
        image->range = options->range;
    if (!image->raw.bits)
        return;
    if (options->raw_shift >= 0 && image->raw.bits > 8 &&
        image->raw.bits + options->raw_shift <= 16)
        image->raw.shift = options->raw_shift;
    if (options->black_level >= 0 && options->black_level < (1 << image->raw.bits) - 1)
        image->raw.black_level = options->black_level;
    if (options->gamma > 0)
        image->raw.gamma = (float)options->gamma;
}

static bool is_plain_y16(const saccade_image *image) {
    return image->format == SACCADE_FORMAT_GREY16 && image->raw.bits == 16 &&
           !image->raw.black_level && (image->raw.gamma == 0 || image->raw.gamma == 1);
}

saccade_status source_stretch_levels(source *input, source_frame *frame, saccade_error *error) {
    const saccade_image given = frame->pixels.image;
    if (!is_plain_y16(&given) || frame->levels.given)
        return SACCADE_OK;
    deep_samples samples = {.data = given.data,
                            .stride = given.stride,
                            .row_samples = given.width,
                            .rows = given.height,
                            .white = UINT16_MAX};
    const level_window window = levels_choose(&samples, frame->levels);
    /* Once begun it goes on, since detection plans anew for each change of format. */
    input->stretches_levels |= !levels_are_plain(&samples, window);
    if (!input->stretches_levels)
        return SACCADE_OK;
    bytes_append(&frame->encoded, given.data, pixels_bytes(&frame->pixels));
    if (frame->encoded.failed)
        return FAIL_MEMORY(error, "a frame of 16 bits");
    samples.data = frame->encoded.data;
    frame->unstretched = (frame_pixels){.layout = frame->pixels.layout, .image = given};
    pixels_lay_out(&frame->unstretched, PIXELS_HOST, samples.data, given.stride);
    pixels_release(&frame->pixels);
    const size_t stride = (size_t)given.width;
    TRY(shared_buffer_reserve(&frame->memory, stride * (size_t)given.height, error));
    levels_apply(&samples, window, frame->memory.host, stride);
    source_frame_set_pixels(frame, layout_from_format(SACCADE_FORMAT_GREY), frame->memory.host,
                            given.width, given.height, stride);
    frame->pixels.image.range = SACCADE_RANGE_FULL;
    frame->was_deep = true;
    return SACCADE_OK;
}
