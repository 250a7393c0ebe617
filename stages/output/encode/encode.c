#include "stages/output/encode/encode.h"

#include "platform/base/error.h"
#include "platform/base/output_guard.h"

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

static bool compress(jpeg_writer *writer, const picture *shown, int quality) {
    j_compress_ptr codec = &writer->codec;
    if (setjmp(writer->escape))
        return false;
    jpeg_create_compress(codec);
    codec->dest = &writer->destination;
    codec->input_components = 3;
    codec->in_color_space = JCS_RGB;
    codec->image_width = (JDIMENSION)shown->width;
    codec->image_height = (JDIMENSION)shown->height;
    jpeg_set_defaults(codec);
    jpeg_set_quality(codec, quality, TRUE);
    jpeg_start_compress(codec, TRUE);
    jpeg_write_marker(codec, JPEG_COM, (const JOCTET *)OUTPUT_MARK, sizeof OUTPUT_MARK - 1);
    if (shown->profile.size)
        jpeg_write_icc_profile(codec, shown->profile.data, (unsigned)shown->profile.size);
    while (codec->next_scanline < codec->image_height) {
        JSAMPROW row = shown->pixels.data + (size_t)codec->next_scanline * codec->image_width * 3;
        jpeg_write_scanlines(codec, &row, 1);
    }
    jpeg_finish_compress(codec);
    return true;
}

saccade_status encode_picture_jpeg(const picture *shown, int quality, byte_buffer *encoded,
                                   saccade_error *error) {
    jpeg_writer writer = {.destination = {.init_destination = offer_room,
                                          .empty_output_buffer = on_full,
                                          .term_destination = on_finish},
                          .encoded = encoded};
    writer.codec.err = jpeg_std_error(&writer.errors);
    writer.errors.error_exit = on_error;
    writer.errors.output_message = on_message;
    bytes_clear(encoded);
    char reason[JMSG_LENGTH_MAX];
    const bool done = compress(&writer, shown, quality);
    if (!done)
        writer.errors.format_message((j_common_ptr)&writer.codec, reason);
    jpeg_destroy_compress(&writer.codec);
    return done ? SACCADE_OK
                : FAIL(error, SACCADE_ERROR_OUTPUT, "cannot encode a JPEG: %s", reason);
}

static void on_png_bytes(png_structp codec, png_bytep data, size_t size) {
    bytes_append(png_get_io_ptr(codec), data, size);
}

static void on_png_flush(png_structp codec) {
    (void)codec;
}

static void on_png_error(png_structp codec, const char *reason) {
    error_write(png_get_error_ptr(codec), SACCADE_ERROR_OUTPUT, "cannot encode a PNG: %s", reason);
    png_longjmp(codec, 1);
}

static void on_png_warning(png_structp codec, const char *reason) {
    (void)codec, (void)reason;
}

static void write_png(png_structp codec, png_infop facts, const picture *shown) {
    png_set_benign_errors(codec, 1); /* so a faulty profile is left out, as viewers ignore it */
    png_set_IHDR(codec, facts, (png_uint_32)shown->width, (png_uint_32)shown->height, 8,
                 PNG_COLOR_TYPE_RGB, PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT,
                 PNG_FILTER_TYPE_DEFAULT);
    if (shown->profile.size)
        png_set_iCCP(codec, facts, "ICC", 0, shown->profile.data, (png_uint_32)shown->profile.size);
    png_set_text(codec, facts,
                 &(png_text){.compression = PNG_TEXT_COMPRESSION_NONE,
                             .key = "Software",
                             .text = OUTPUT_MARK},
                 1);
    png_write_info(codec, facts);
    for (size_t y = 0; y < (size_t)shown->height; y++)
        png_write_row(codec, shown->pixels.data + y * (size_t)shown->width * 3);
    png_write_end(codec, NULL);
}

static bool try_png(png_structp codec, png_infop facts, const picture *shown) {
    if (setjmp(png_jmpbuf(codec)))
        return false;
    write_png(codec, facts, shown);
    return true;
}

saccade_status encode_picture_png(const picture *shown, byte_buffer *encoded,
                                  saccade_error *error) {
    png_structp codec =
        png_create_write_struct(PNG_LIBPNG_VER_STRING, error, on_png_error, on_png_warning);
    png_infop facts = png_create_info_struct(codec);
    const bool has_memory = facts != NULL;
    bytes_clear(encoded);
    png_set_write_fn(codec, encoded, on_png_bytes, on_png_flush);
    const bool done = has_memory && try_png(codec, facts, shown);
    png_destroy_write_struct(&codec, &facts);
    if (!has_memory || encoded->failed)
        return FAIL_MEMORY(error, "a PNG");
    return done ? SACCADE_OK : SACCADE_ERROR_OUTPUT;
}
