#include "stages/capture/frame.h"

#include "platform/base/error.h"

saccade_status source_frame_set_encoded(source_frame *frame, frame_encoding encoding,
                                        const void *data, size_t size, saccade_error *error) {
    bytes_clear(&frame->encoded);
    bytes_append(&frame->encoded, data, size);
    if (frame->encoded.failed)
        return FAIL_MEMORY(error, "a compressed frame");
    frame->encoding = encoding;
    frame->pixels.where = PIXELS_ENCODED;
    return SACCADE_OK;
}

void source_frame_set_pixels(source_frame *frame, const pixel_layout *layout, const uint8_t *data,
                             int width, int height, size_t stride) {
    frame->pixels = pixels_shape(layout, width, height, stride);
    frame->pixels.buffer = &frame->memory;
    pixels_lay_out(&frame->pixels, PIXELS_SHARED, data, stride);
}

const uint8_t *source_frame_bytes(const source_frame *frame, size_t *size) {
    if (frame->encoding != ENCODING_NONE) {
        *size = frame->encoded.size;
        return frame->encoded.data;
    }
    *size = pixels_are_on_host(&frame->pixels) ? pixels_bytes(&frame->pixels) : 0;
    return *size ? frame->pixels.image.data : NULL;
}

source_frame source_frame_as_given(const source_frame *frame) {
    source_frame given = *frame;
    if (frame->unstretched.where)
        given.pixels = frame->unstretched;
    return given;
}

saccade_status source_frame_copy(source_frame *copy, const source_frame *frame,
                                 saccade_error *error) {
    const source_frame before = *copy;
    *copy = *frame;
    copy->memory = before.memory;
    copy->encoded = before.encoded;
    copy->pixels = (frame_pixels){0};
    copy->encoding = ENCODING_NONE;
    if (frame->encoding != ENCODING_NONE || frame->unstretched.where)
        TRY(source_frame_set_encoded(copy, frame->encoding, frame->encoded.data,
                                     frame->encoded.size, error));
    if (frame->unstretched.where)
        copy->unstretched.image.data = copy->encoded.data;
    if (frame->encoding != ENCODING_NONE || !pixels_are_on_host(&frame->pixels))
        return SACCADE_OK;
    return pixels_copy(&copy->pixels, &frame->pixels, &copy->memory, frame->pixels.image.stride,
                       error);
}

void source_frame_clear(source_frame *frame) {
    pixels_release(&frame->pixels);
    bytes_clear(&frame->encoded);
    *frame = (source_frame){.memory = frame->memory,
                            .encoded = frame->encoded,
                            .reduce = frame->reduce,
                            .gpu_takes_jpeg = frame->gpu_takes_jpeg,
                            .time_ns = SACCADE_NOT_MEASURED,
                            .dequeued_ns = SACCADE_NOT_MEASURED};
}

void source_frame_free(source_frame *frame) {
    pixels_release(&frame->pixels);
    shared_buffer_free(&frame->memory);
    bytes_free(&frame->encoded);
    *frame = (source_frame){.memory = frame->memory};
}
