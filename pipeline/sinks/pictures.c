#include "pipeline/sinks/pictures.h"

#include "platform/base/error.h"
#include "stages/output/encode/colour_profile.h"
#include "stages/output/redact/hide.h"

#include <string.h>

saccade_status frame_to_shown_rgb(const saccade_frame *frame, const saccade_settings *settings,
                                  byte_buffer *rgb, byte_buffer *scratch, saccade_error *error) {
    TRY(frame_to_rgb(frame, rgb, scratch, error));
    const picture shown = {.pixels = *rgb,
                           .width = frame->result.width,
                           .height = frame->result.height,
                           .layout = layout_from_format(SACCADE_FORMAT_RGB)};
    hide_masked(&shown, frame->result.frame, &frame->masks, settings_redact_style(settings));
    return SACCADE_OK;
}

saccade_status frame_to_rgb_picture(const saccade_frame *frame, picture *copy, byte_buffer *scratch,
                                    saccade_error *error) {
    copy->width = frame->result.width;
    copy->height = frame->result.height;
    copy->layout = layout_from_format(SACCADE_FORMAT_RGB);
    copy->full_range = true;
    const byte_buffer *file = &frame->picture.encoded;
    colour_profile_read(file->data, frame->result.file ? file->size : 0, &copy->profile);
    TRY(frame_to_rgb(frame, &copy->pixels, scratch, error));
    return bytes_reserve(&copy->pixels, copy->pixels.size + PICTURE_SPARE_BYTES)
               ? SACCADE_OK
               : FAIL_MEMORY(error, "a frame in colour");
}

static bool has_paired_chroma(const frame_pixels *given) {
    return given->chroma[0].data && given->layout == layout_from_format(SACCADE_FORMAT_NV12);
}

static bool has_upright_planes(const saccade_frame *frame) {
    const frame_pixels *given = &frame->picture.pixels;
    return (given->chroma[1].data || has_paired_chroma(given)) && !given->layout->red_first &&
           !frame->pool->quarter_turns && given->image.width == frame->result.width &&
           given->image.height == frame->result.height;
}

static void copy_plane(const frame_pixels *given, int index, plane to) {
    const bool is_paired = index && has_paired_chroma(given);
    const plane from = pixels_plane(given, is_paired ? 1 : index);
    for (int y = 0; y < to.height; y++) {
        if (!is_paired)
            memcpy(plane_row(to, y), plane_row(from, y), (size_t)to.width);
        for (int x = 0; is_paired && x < to.width; x++)
            plane_row(to, y)[x] = plane_row(from, y)[2 * x + index - 1];
    }
}

saccade_status frame_to_video_picture(const saccade_frame *frame, picture *copy,
                                      byte_buffer *scratch, saccade_error *error) {
    if (!has_upright_planes(frame))
        return frame_to_rgb_picture(frame, copy, scratch, error);
    const frame_pixels *given = &frame->picture.pixels;
    copy->width = given->image.width;
    copy->height = given->image.height;
    copy->layout =
        has_paired_chroma(given) ? layout_from_format(SACCADE_FORMAT_I420) : given->layout;
    copy->full_range = !image_is_limited_range(&given->image);
    const size_t size = layout_frame_bytes(copy->layout, (size_t)copy->width, copy->height);
    if (!bytes_reserve(&copy->pixels, size + PICTURE_SPARE_BYTES))
        return FAIL_MEMORY(error, "a frame of video");
    copy->pixels.size = size;
    for (int index = 0; index < picture_plane_count(copy); index++)
        copy_plane(given, index, picture_plane(copy, index));
    return SACCADE_OK;
}
