/* PNG through libpng. Samples are taken as stored: no gamma is applied, and alpha is ignored. */
#include "platform/base/error.h"
#include "platform/image/image.h"
#include "stages/capture/picture/levels.h"
#include "stages/capture/picture/picture.h"

#include <png.h>
#include <stdlib.h>
#include <string.h>

enum {
    SIGNATURE_BYTES = 8,
    CHUNK_FRAME_BYTES = 12 /* length, type and checksum */
};

bool png_starts_at(const uint8_t *data, size_t size) {
    return size >= SIGNATURE_BYTES && memcmp(data, "\x89PNG\r\n\x1a\n", SIGNATURE_BYTES) == 0;
}

static bool is_chunk_header(const uint8_t *chunk) {
    for (int index = 4; index < 8; index++)
        if ((chunk[index] | 0x20) < 'a' || (chunk[index] | 0x20) > 'z')
            return false;
    return png_get_uint_32(chunk) <= PICTURE_MAX_BYTES;
}

bool png_walk_to_end(picture_walk *walk, const uint8_t *data, size_t size) {
    if (!walk->offset)
        walk->offset = SIGNATURE_BYTES;
    while (walk->offset + CHUNK_FRAME_BYTES <= size) {
        const uint8_t *chunk = data + walk->offset;
        if (!is_chunk_header(chunk)) {
            /* A chunk was cut short, so the next picture may have begun inside it. */
            const size_t next = 1 + picture_find_start(ENCODING_PNG, data + 1, size - 1);
            walk->offset = next < walk->offset ? next : walk->offset;
            return true;
        }
        const size_t length = png_get_uint_32(chunk);
        if (walk->offset + CHUNK_FRAME_BYTES + length > size)
            return false;
        walk->offset += CHUNK_FRAME_BYTES + length;
        if (memcmp(chunk + 4, "IHDR", 4) == 0 && length >= 8) {
            walk->width = (int)(png_get_uint_32(chunk + 8) & INT32_MAX);
            walk->height = (int)(png_get_uint_32(chunk + 12) & INT32_MAX);
        }
        if (memcmp(chunk + 4, "IEND", 4) == 0)
            return true;
    }
    return false;
}

typedef struct {
    png_structp codec;
    png_infop facts;
    const uint8_t *data;
    size_t left;
    uint8_t *stored; /* the picture before it is narrowed or turned, if it must be */
    saccade_error *error;
} png_reader;

static void on_error(png_structp codec, png_const_charp reason) {
    const png_reader *reader = png_get_error_ptr(codec);
    error_write(reader->error, SACCADE_ERROR_FRAME, "bad PNG: %s", reason);
    png_longjmp(codec, 1);
}

static void on_warning(png_structp codec, png_const_charp reason) {
    (void)codec;
    (void)reason;
}

static void on_read(png_structp codec, png_bytep target, size_t size) {
    png_reader *reader = png_get_io_ptr(codec);
    if (size > reader->left)
        png_error(codec, "it is cut short");
    memcpy(target, reader->data, size);
    reader->data += size;
    reader->left -= size;
}

static orientation find_orientation(const png_reader *reader) {
#ifdef PNG_eXIf_SUPPORTED
    png_uint_32 size;
    png_bytep exif;
    if (png_get_eXIf_1(reader->codec, reader->facts, &size, &exif))
        return orientation_from_exif(exif, size);
#endif
    (void)reader;
    return (orientation){0};
}

static void read_rows(png_structp codec, int passes, uint8_t *rows, size_t stride, int height) {
    for (int pass = 0; pass < passes; pass++)
        for (int y = 0; y < height; y++)
            png_read_row(codec, rows + (size_t)y * stride, NULL);
}

static saccade_status read_picture(png_reader *reader, source_frame *frame, saccade_error *error) {
    png_structp codec = reader->codec;
    png_set_read_fn(codec, reader, on_read);
    /* So that the check below, with its clearer message, is the one that refuses. */
    png_set_user_limits(codec, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    /* Text and profiles are of no use here, and may inflate to megabytes each. */
    png_set_keep_unknown_chunks(codec, PNG_HANDLE_CHUNK_NEVER,
                                (png_const_bytep) "zTXt\0iTXt\0tEXt\0iCCP", 4);
    png_read_info(codec, reader->facts);
    const int width = (int)png_get_image_width(codec, reader->facts);
    const int height = (int)png_get_image_height(codec, reader->facts);
    TRY(image_check_size(width, height, error));
    png_set_expand(codec);
    png_set_background(codec, &(png_color_16){0}, PNG_BACKGROUND_GAMMA_SCREEN, 0, 1);
    const int passes = png_set_interlace_handling(codec);
    png_read_update_info(codec, reader->facts);

    const int channels = png_get_channels(codec, reader->facts);
    const orientation turn = find_orientation(reader);
    const bool deep = png_get_bit_depth(codec, reader->facts) == 16;
    if (!deep && orientation_is_upright(turn)) {
        TRY(picture_reserve(frame, width, height, channels, error));
        read_rows(codec, passes, frame->memory.host, frame->pixels.image.stride, height);
        return SACCADE_OK;
    }
    const size_t stride = png_get_rowbytes(codec, reader->facts);
    reader->stored = malloc(stride * (size_t)height);
    if (!reader->stored)
        return FAIL_MEMORY(error, "a PNG");
    read_rows(codec, passes, reader->stored, stride, height);
    const deep_samples samples = {.data = reader->stored,
                                  .stride = stride,
                                  .row_samples = width * channels,
                                  .rows = height,
                                  .white = UINT16_MAX,
                                  .big_endian = true};
    if (deep)
        levels_narrow(&samples, frame, reader->stored, stride);
    const stored_picture stored = {.rows = reader->stored,
                                   .stride = (ptrdiff_t)stride,
                                   .width = width,
                                   .height = height,
                                   .channels = channels,
                                   .turn = turn};
    return picture_place(frame, &stored, error);
}

static saccade_status read_guarded(png_reader *reader, source_frame *frame) {
    if (setjmp(png_jmpbuf(reader->codec)))
        return SACCADE_ERROR_FRAME;
    return read_picture(reader, frame, reader->error);
}

saccade_status png_decode(const uint8_t *data, size_t size, source_frame *frame,
                          saccade_error *error) {
    png_reader reader = {.data = data, .left = size, .error = error};
    reader.codec = png_create_read_struct(PNG_LIBPNG_VER_STRING, &reader, on_error, on_warning);
    reader.facts = png_create_info_struct(reader.codec);
    const saccade_status status =
        reader.facts ? read_guarded(&reader, frame) : FAIL_MEMORY(error, "the PNG decoder");
    png_destroy_read_struct(&reader.codec, &reader.facts, NULL);
    free(reader.stored);
    return status;
}
