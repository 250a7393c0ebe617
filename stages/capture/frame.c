/* Filling, copying and freeing a source_frame. */
#include "platform/error.h"
#include "stages/capture/source_kind.h"

#include <string.h>

saccade_status source_frame_set_encoded(source_frame *frame, frame_encoding encoding,
                                        const void *data, size_t size, saccade_error *error) {
    bytes_clear(&frame->encoded);
    bytes_append(&frame->encoded, data, size);
    if (frame->encoded.failed)
        return FAIL_MEMORY(error, "a compressed frame");
    frame->encoding = encoding;
    return SACCADE_OK;
}

void source_frame_set_pixels(source_frame *frame, const pixel_layout *layout, const uint8_t *data,
                             int width, int height, size_t stride) {
    const bool raw = layout->format == SACCADE_FORMAT_GREY16 || layout->order != BAYER_NONE;
    frame->image = (saccade_image){.data = data,
                                   .width = width,
                                   .height = height,
                                   .stride = stride,
                                   .format = layout->format,
                                   .raw.bits = raw ? layout->bits : 0};
    frame->fourcc = layout_fourcc(layout);
    frame->size = layout_frame_bytes(layout, stride, height);
}

const pixel_layout *source_frame_layout(const source_frame *frame) {
    const pixel_layout *layout = layout_from_fourcc(frame->fourcc);
    return layout && layout->format == frame->image.format
               ? layout
               : layout_from_format(frame->image.format);
}

const uint8_t *source_frame_bytes(const source_frame *frame, size_t *size) {
    const saccade_image *image = &frame->image;
    if (frame->encoding != ENCODING_NONE) {
        *size = frame->encoded.size;
        return frame->encoded.data;
    }
    *size = image->data ? frame->size : 0;
    if (image->data && !*size) {
        const pixel_layout *layout = source_frame_layout(frame);
        /* A caller's own frame need not have padding after its last row. */
        *size = layout_chroma_stride(layout, image->stride)
                    ? layout_frame_bytes(layout, image->stride, image->height)
                    : image_luma_bytes(image);
    }
    return image->data;
}

source_frame source_frame_as_given(const source_frame *frame) {
    source_frame given = *frame;
    if (frame->unstretched.data) {
        given.image = frame->unstretched;
        given.fourcc = 0;
        given.size = frame->encoded.size;
    }
    return given;
}

saccade_status source_frame_copy(source_frame *copy, const source_frame *frame,
                                 saccade_error *error) {
    size_t size;
    const uint8_t *data = source_frame_bytes(frame, &size);
    const source_frame before = *copy;
    *copy = *frame;
    copy->pixels = before.pixels;
    copy->encoded = before.encoded;
    copy->borrowed = NULL;
    copy->image.data = NULL;
    copy->encoding = ENCODING_NONE;
    if (frame->encoding != ENCODING_NONE)
        return source_frame_set_encoded(copy, frame->encoding, data, size, error);
    if (!size)
        return SACCADE_OK;
    if (frame->unstretched.data) {
        TRY(source_frame_set_encoded(copy, ENCODING_NONE, frame->encoded.data, frame->encoded.size,
                                     error));
        copy->unstretched.data = copy->encoded.data;
    }
    TRY(shared_buffer_reserve(&copy->pixels, size, error));
    copy->image.data = memcpy(copy->pixels.host, data, size);
    copy->size = size;
    return SACCADE_OK;
}

void source_frame_free(source_frame *frame) {
    shared_buffer_free(&frame->pixels);
    bytes_free(&frame->encoded);
    *frame = (source_frame){.pixels = frame->pixels};
}
