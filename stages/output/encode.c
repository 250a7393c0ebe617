#include "stages/output/encode.h"

#include "platform/error.h"

#include <setjmp.h>
#include <stdio.h>

#include <jerror.h>
#include <jpeglib.h>
#include <png.h>

enum {
    GROWTH_BYTES = 65536
};

typedef struct {
    struct jpeg_compress_struct codec; /* first, so that callbacks can find the rest */
    struct jpeg_error_mgr errors;
    struct jpeg_destination_mgr destination;
    jmp_buf escape;
    byte_buffer *encoded;
} jpeg_writer;

static void on_error(j_common_ptr codec) {
    longjmp(((jpeg_writer *)codec)->escape, 1);
}

static void on_message(j_common_ptr codec) {
    (void)codec;
}

static void offer_room(j_compress_ptr codec) {
    byte_buffer *encoded = ((jpeg_writer *)codec)->encoded;
    if (!bytes_reserve(encoded, encoded->size + GROWTH_BYTES))
        ERREXIT1(codec, JERR_OUT_OF_MEMORY, 0);
    codec->dest->next_output_byte = encoded->data + encoded->size;
    codec->dest->free_in_buffer = encoded->capacity - encoded->size;
}

static boolean on_full(j_compress_ptr codec) {
    byte_buffer *encoded = ((jpeg_writer *)codec)->encoded;
    encoded->size = encoded->capacity;
    offer_room(codec);
    return TRUE;
}

static void on_finish(j_compress_ptr codec) {
    byte_buffer *encoded = ((jpeg_writer *)codec)->encoded;
    encoded->size = encoded->capacity - codec->dest->free_in_buffer;
}

static bool compress(jpeg_writer *writer, const uint8_t *rgb, int width, int height, int quality) {
    j_compress_ptr codec = &writer->codec;
    if (setjmp(writer->escape))
        return false;
    jpeg_create_compress(codec);
    codec->dest = &writer->destination;
    codec->input_components = 3;
    codec->in_color_space = JCS_RGB;
    codec->image_width = (JDIMENSION)width;
    codec->image_height = (JDIMENSION)height;
    jpeg_set_defaults(codec);
    jpeg_set_quality(codec, quality, TRUE);
    jpeg_start_compress(codec, TRUE);
    while (codec->next_scanline < codec->image_height) {
        JSAMPROW row = (JSAMPROW)rgb + (size_t)codec->next_scanline * codec->image_width * 3;
        jpeg_write_scanlines(codec, &row, 1);
    }
    jpeg_finish_compress(codec);
    return true;
}

saccade_status encode_jpeg(const uint8_t *rgb, int width, int height, int quality,
                           byte_buffer *encoded, saccade_error *error) {
    jpeg_writer writer = {.destination = {.init_destination = offer_room,
                                          .empty_output_buffer = on_full,
                                          .term_destination = on_finish},
                          .encoded = encoded};
    writer.codec.err = jpeg_std_error(&writer.errors);
    writer.errors.error_exit = on_error;
    writer.errors.output_message = on_message;
    bytes_clear(encoded);
    char reason[JMSG_LENGTH_MAX];
    const bool done = compress(&writer, rgb, width, height, quality);
    if (!done)
        writer.errors.format_message((j_common_ptr)&writer.codec, reason);
    jpeg_destroy_compress(&writer.codec);
    return done ? SACCADE_OK
                : FAIL(error, SACCADE_ERROR_OUTPUT, "cannot encode a JPEG: %s", reason);
}

saccade_status encode_png(const uint8_t *rgb, int width, int height, byte_buffer *encoded,
                          saccade_error *error) {
    png_image picture = {.version = PNG_IMAGE_VERSION,
                         .width = (png_uint_32)width,
                         .height = (png_uint_32)height,
                         .format = PNG_FORMAT_RGB};
    png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(picture);
    bytes_clear(encoded);
    if (!bytes_reserve(encoded, size))
        return FAIL_MEMORY(error, "a PNG");
    if (!png_image_write_to_memory(&picture, encoded->data, &size, 0, rgb, 0, NULL))
        return FAIL(error, SACCADE_ERROR_OUTPUT, "cannot encode a PNG: %s", picture.message);
    encoded->size = size;
    return SACCADE_OK;
}
