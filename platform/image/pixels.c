#include "platform/image/pixels.h"

#include "platform/base/error.h"

#include <string.h>

frame_pixels pixels_shape(const pixel_layout *layout, int width, int height, size_t stride) {
    const bool raw = layout->format == SACCADE_FORMAT_GREY16 || layout->order != BAYER_NONE;
    frame_pixels shape = {.layout = layout,
                          .image = {.width = width,
                                    .height = height,
                                    .format = layout->format,
                                    .raw.bits = raw ? layout->bits : 0}};
    pixels_lay_out(&shape, PIXELS_NOWHERE, NULL, stride);
    return shape;
}

int pixels_plane_count(const frame_pixels *pixels) {
    const saccade_format format = pixels->layout->format;
    return format == SACCADE_FORMAT_I420 ? 3 : format == SACCADE_FORMAT_NV12 ? 2 : 1;
}

plane pixels_plane(const frame_pixels *pixels, int index) {
    const saccade_image *image = &pixels->image;
    const size_t row_bytes = format_row_bytes(image->format, image->width);
    if (index == 0)
        return (plane){(uint8_t *)image->data, (int)row_bytes, image->height, image->stride};
    return (plane){.data = (uint8_t *)pixels->chroma[index - 1].data,
                   .width = (int)layout_chroma_stride(pixels->layout, row_bytes),
                   .height = divide_up(image->height, 1 << pixels->layout->chroma_shift_y),
                   .stride = pixels->chroma[index - 1].stride};
}

void pixels_set_plane(frame_pixels *pixels, int index, const uint8_t *data, size_t stride) {
    *(index ? &pixels->chroma[index - 1].data : &pixels->image.data) = data;
    *(index ? &pixels->chroma[index - 1].stride : &pixels->image.stride) = stride;
}

bool pixels_fit_strides(const frame_pixels *pixels) {
    for (int index = 0; index < pixels_plane_count(pixels); index++) {
        const plane rows = pixels_plane(pixels, index);
        if (rows.stride < (size_t)rows.width || rows.stride > INT32_MAX / (size_t)rows.height)
            return false;
    }
    return true;
}

void pixels_lay_out(frame_pixels *pixels, pixel_place where, const uint8_t *data, size_t stride) {
    pixels->where = where;
    for (int index = 0; index < pixels_plane_count(pixels); index++) {
        pixels_set_plane(pixels, index, data,
                         index ? layout_chroma_stride(pixels->layout, stride) : stride);
        const plane rows = pixels_plane(pixels, index);
        data = data ? plane_row(rows, rows.height) : NULL;
    }
}

size_t pixels_bytes(const frame_pixels *pixels) {
    const saccade_image *image = &pixels->image;
    return pixels->chroma[0].data ? layout_frame_bytes(pixels->layout, image->stride, image->height)
                                  : image->stride * (size_t)image->height;
}

saccade_status pixels_reserve(frame_pixels *to, const frame_pixels *like, shared_buffer *buffer,
                              size_t stride, saccade_error *error) {
    TRY(shared_buffer_reserve(buffer, layout_frame_bytes(like->layout, stride, like->image.height),
                              error));
    const bool lacks_colour = like->where != PIXELS_NOWHERE && !like->chroma[0].data;
    *to = (frame_pixels){.layout = like->layout, .image = like->image, .buffer = buffer};
    pixels_lay_out(to, PIXELS_SHARED, buffer->host, stride);
    if (lacks_colour)
        to->chroma[0].data = to->chroma[1].data = NULL;
    return SACCADE_OK;
}

/* A caller's frame need not have padding after its last row, and a recording keeps the copy's. */
static void copy_plane(plane to, plane from) {
    const size_t width = (size_t)to.width;
    if (to.stride == from.stride)
        memcpy(to.data, from.data, to.stride * (size_t)(to.height - 1));
    for (int y = to.stride == from.stride ? to.height - 1 : 0; y < to.height; y++) {
        memcpy(plane_row(to, y), plane_row(from, y), width);
        memset(plane_row(to, y) + width, 0, to.stride - width);
    }
}

saccade_status pixels_copy(frame_pixels *to, const frame_pixels *from, shared_buffer *buffer,
                           size_t stride, saccade_error *error) {
    const frame_pixels given = *from;
    TRY(pixels_reserve(to, &given, buffer, stride, error));
    for (int index = 0; index < pixels_plane_count(to) && pixels_plane(to, index).data; index++)
        copy_plane(pixels_plane(to, index), pixels_plane(&given, index));
    return SACCADE_OK;
}

size_t pixels_public_chroma(const frame_pixels *pixels, const uint8_t *chroma[2]) {
    const bool swapped = pixels_plane_count(pixels) == 3 && pixels->layout->red_first;
    chroma[swapped] = pixels->chroma[0].data;
    chroma[!swapped] = pixels->chroma[1].data;
    return chroma[0] ? pixels->chroma[0].stride : 0;
}

void pixels_release(frame_pixels *pixels) {
    if (pixels->release)
        pixels->release(pixels->owner, pixels->loan);
    *pixels = (frame_pixels){0};
}
