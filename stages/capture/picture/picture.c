#include "stages/capture/picture/picture.h"

#include "platform/base/error.h"
#include "platform/image/image.h"

enum {
    ROW_ALIGNMENT = 32 /* so that kernels can use their widest loads */
};

frame_encoding picture_encoding(const uint8_t *data, size_t size) {
    if (jpeg_starts_at(data, size))
        return ENCODING_JPEG;
    if (png_starts_at(data, size))
        return ENCODING_PNG;
    return pnm_starts_at(data, size) ? ENCODING_PNM : header_encoding(data, size);
}

const char *picture_kind_name(frame_encoding encoding) {
    static const char *const NAMES[] = {
        [ENCODING_NONE] = "raw", [ENCODING_JPEG] = "JPEG", [ENCODING_PNG] = "PNG",
        [ENCODING_PNM] = "PNM",  [ENCODING_WEBP] = "WebP", [ENCODING_TIFF] = "TIFF",
        [ENCODING_BMP] = "BMP",  [ENCODING_AVIF] = "AVIF", [ENCODING_HEIC] = "HEIC"};
    return NAMES[encoding];
}

size_t picture_find_start(frame_encoding encoding, const uint8_t *data, size_t size) {
    if (encoding == ENCODING_JPEG)
        return jpeg_find_start(data, size);
    size_t start = 0;
    while (start < size && picture_encoding(data + start, size - start) != encoding)
        start++;
    return start;
}

bool picture_walk_to_end(picture_walk *walk, frame_encoding encoding, const uint8_t *data,
                         size_t size) {
    if (encoding == ENCODING_JPEG)
        return jpeg_walk_to_end(walk, data, size);
    if (encoding == ENCODING_PNG)
        return png_walk_to_end(walk, data, size);
    return encoding == ENCODING_PNM ? pnm_walk_to_end(walk, data, size)
                                    : header_walk_to_end(walk, encoding, data, size);
}

saccade_status picture_decode(jpeg_reader **reader, const byte_buffer *encoded,
                              frame_encoding encoding, bool colour, source_frame *frame,
                              saccade_error *error) {
    switch (encoding) {
    case ENCODING_JPEG:
        return jpeg_decode(reader, encoded->data, encoded->size, colour, frame, error);
    case ENCODING_PNG:
        return png_decode(encoded->data, encoded->size, frame, error);
    case ENCODING_PNM:
        return pnm_decode(encoded->data, encoded->size, frame, error);
    case ENCODING_TIFF:
        return tiff_decode(encoded, frame, error);
    case ENCODING_AVIF:
    case ENCODING_HEIC:
        return heif_decode(encoded, encoding, frame, error);
    default:
        return still_decode(encoded, encoding, frame, error);
    }
}

void picture_flatten(uint8_t *rows, size_t stride, int width, int height) {
    for (int y = 0; y < height; y++, rows += stride)
        for (size_t x = 0; x < (size_t)width; x++) {
            const int alpha = rows[4 * x + 3];
            for (size_t channel = 0; channel < 3; channel++)
                rows[3 * x + channel] = (uint8_t)((rows[4 * x + channel] * alpha + 127) / 255);
        }
}

saccade_status picture_place(source_frame *frame, const stored_picture *stored,
                             saccade_error *error) {
    const bool transposed = stored->turn.transposed;
    TRY(picture_reserve(frame, transposed ? stored->height : stored->width,
                        transposed ? stored->width : stored->height, stored->channels, error));
    const saccade_image *image = &frame->pixels.image;
    const upright_target target =
        orientation_target(stored->turn, frame->memory.host, image->width, image->height,
                           image->stride, stored->channels);
    orientation_place_rows(&target, stored->rows, stored->stride, 0, stored->height);
    return SACCADE_OK;
}

frame_pixels picture_shape(int width, int height, int channels) {
    frame_pixels shape =
        pixels_shape(layout_from_format(channels == 1 ? SACCADE_FORMAT_GREY : SACCADE_FORMAT_RGB),
                     width, height, round_up_size((size_t)width * (size_t)channels, ROW_ALIGNMENT));
    shape.image.range = SACCADE_RANGE_FULL;
    return shape;
}

saccade_status picture_reserve(source_frame *frame, int width, int height, int channels,
                               saccade_error *error) {
    const frame_pixels shape = picture_shape(width, height, channels);
    frame->full_width = width;
    frame->full_height = height;
    return pixels_reserve(&frame->pixels, &shape, &frame->memory, shape.image.stride, error);
}
