#include "tests/unit/capture/samples.h"

#include "platform/image/image.h"

#include <math.h>
#include <png.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <jpeglib.h>

enum {
    MAX_ROW_BYTES = 8192
};

uint8_t sample_level(int x, int y, int shade) {
    return (uint8_t)lround(128 + 55 * sin(x * 0.11 + shade) + 45 * sin(y * 0.07 + 0.5 * shade));
}

static void append_number(byte_buffer *bytes, uint32_t number, int size, bool big_endian) {
    for (int index = 0; index < size; index++)
        bytes_append(bytes, &(uint8_t){number >> 8 * (big_endian ? size - 1 - index : index)}, 1);
}

void sample_tiff(byte_buffer *bytes, int orientation, bool big_endian) {
    /* The header, then a directory of two entries: a width, and the orientation. */
    const uint32_t fields[][2] = {{42, 2},
                                  {8, 4},
                                  {2, 2},
                                  {0x100, 2},
                                  {4, 2},
                                  {1, 4},
                                  {6, 4},
                                  {0x112, 2},
                                  {3, 2},
                                  {1, 4},
                                  {(uint32_t)orientation, 2},
                                  {0, 2},
                                  {0, 4}};
    bytes_append_text(bytes, big_endian ? "MM" : "II");
    for (size_t index = 0; index < COUNT_OF(fields); index++)
        append_number(bytes, fields[index][0], (int)fields[index][1], big_endian);
}

static void write_extras(j_compress_ptr codec, jpeg_recipe recipe) {
    if (recipe.orientation || recipe.thumbnail) {
        byte_buffer exif = {0};
        bytes_append(&exif, "Exif\0", 6);
        sample_tiff(&exif, recipe.orientation, recipe.big_endian);
        if (recipe.thumbnail)
            sample_jpeg(&exif, (jpeg_recipe){.width = 8, .height = 8});
        jpeg_write_marker(codec, JPEG_APP0 + 1, exif.data, (unsigned)exif.size);
        bytes_free(&exif);
    }
    if (recipe.companions)
        jpeg_write_marker(codec, JPEG_APP0 + 2, (const JOCTET *)"MPF\0II*", 8);
}

void sample_jpeg(byte_buffer *bytes, jpeg_recipe recipe) {
    static const J_COLOR_SPACE STORED[] = {JCS_YCbCr, JCS_GRAYSCALE, JCS_RGB, JCS_CMYK, JCS_YCCK};
    struct jpeg_error_mgr errors;
    struct jpeg_compress_struct codec = {.err = jpeg_std_error(&errors)};
    jpeg_create_compress(&codec);
    uint8_t *data = NULL;
    unsigned long size = 0;
    jpeg_mem_dest(&codec, &data, &size);
    const int channels = recipe.colour >= SAMPLE_CMYK ? 4 : 3;
    codec.image_width = (JDIMENSION)recipe.width;
    codec.image_height = (JDIMENSION)recipe.height;
    codec.input_components = channels;
    codec.in_color_space = channels == 4 ? JCS_CMYK : JCS_RGB;
    jpeg_set_defaults(&codec);
    jpeg_set_colorspace(&codec, STORED[recipe.colour]);
    jpeg_set_quality(&codec, 95, TRUE);
    codec.optimize_coding = recipe.own_tables;
    codec.restart_in_rows = recipe.restart_rows;
    if (recipe.progressive)
        jpeg_simple_progression(&codec);
    for (int table = 0; table < 2; table++)
        codec.dc_huff_tbl_ptrs[table]->sent_table = codec.ac_huff_tbl_ptrs[table]->sent_table =
            recipe.no_tables;
    jpeg_start_compress(&codec, !recipe.no_tables);
    write_extras(&codec, recipe);
    uint8_t row[MAX_ROW_BYTES];
    for (int y = 0; y < recipe.height; y++) {
        for (int at = 0; at < recipe.width * channels; at++)
            row[at] = at % channels == 3 ? 255 : sample_level(at / channels, y, recipe.shade);
        jpeg_write_scanlines(&codec, (JSAMPROW[]){row}, 1);
    }
    jpeg_finish_compress(&codec);
    jpeg_destroy_compress(&codec);
    bytes_append(bytes, data, size);
    free(data);
}

static void append_png_bytes(png_structp codec, png_bytep data, size_t size) {
    bytes_append(png_get_io_ptr(codec), data, size);
}

void sample_png(byte_buffer *bytes, png_recipe recipe) {
    png_structp codec = png_create_write_struct(PNG_LIBPNG_VER_STRING, NULL, NULL, NULL);
    png_infop facts = png_create_info_struct(codec);
    png_set_write_fn(codec, bytes, append_png_bytes, NULL);
    png_set_IHDR(codec, facts, (png_uint_32)recipe.width, (png_uint_32)recipe.height, recipe.depth,
                 recipe.colour_type, recipe.interlaced, 0, 0);
    const bool indexed = recipe.colour_type == PNG_COLOR_TYPE_PALETTE;
    if (indexed) {
        png_color palette[256];
        for (int index = 0; index < 256; index++)
            memset(&palette[index], 255 - index, sizeof palette[index]);
        png_set_PLTE(codec, facts, palette, 256);
        png_set_tRNS(codec, facts, (png_byte[]){255}, 1, NULL);
    }
    byte_buffer exif = {0};
    sample_tiff(&exif, recipe.orientation, true);
    if (recipe.orientation)
        png_set_eXIf_1(codec, facts, (png_uint_32)exif.size, exif.data);
    png_set_gAMA_fixed(codec, facts, PNG_FP_1);
    png_write_info(codec, facts);
    const int pixel_bytes = png_get_channels(codec, facts) * recipe.depth / 8;
    const int colour_bytes =
        pixel_bytes - (recipe.colour_type & PNG_COLOR_MASK_ALPHA ? recipe.depth / 8 : 0);
    uint8_t row[MAX_ROW_BYTES];
    for (int pass = png_set_interlace_handling(codec); pass > 0; pass--)
        for (int y = 0; y < recipe.height; y++) {
            for (int at = 0; at < recipe.width * pixel_bytes; at++)
                row[at] =
                    at % pixel_bytes >= colour_bytes
                        ? 255
                        : sample_level(at / pixel_bytes, y, recipe.shade) ^ (indexed ? 255 : 0);
            png_write_row(codec, row);
        }
    png_write_end(codec, NULL);
    png_destroy_write_struct(&codec, &facts);
    bytes_free(&exif);
}

void sample_pnm(byte_buffer *bytes, int type, int width, int height, int white, int shade) {
    const int channels = type % 3 ? 1 : 3;
    bytes_printf(bytes, "P%d\n# 1 2 3\n%d\t%d # size\r\n%d\n", type, width, height, white);
    for (int y = 0; y < height; y++)
        for (int at = 0; at < width * channels; at++) {
            const int sample = (sample_level(at / channels, y, shade) * white + 127) / 255;
            if (type < 5)
                bytes_printf(bytes, "%d ", sample);
            else
                append_number(bytes, (uint32_t)sample, white > 255 ? 2 : 1, true);
        }
}

void sample_planes(byte_buffer *bytes, int width, int height, int shade, size_t extra_samples,
                   int bits) {
    const int size = bits > 8 ? 2 : 1;
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++)
            append_number(bytes, (uint32_t)sample_level(x, y, shade) << (bits - 8), size, false);
    for (size_t index = 0; index < extra_samples; index++)
        append_number(bytes, 1U << (bits - 1), size, false);
}

source_options sample_options(void) {
    return (source_options){.stop_descriptor = -1, .raw_shift = -1, .black_level = -1};
}

const char *sample_file(const byte_buffer *bytes) {
    static int descriptor = -1;
    static char path[64];
    if (descriptor < 0)
        descriptor = memfd_create("sample", 0);
    if (ftruncate(descriptor, 0) != 0 ||
        (bytes->size && pwrite(descriptor, bytes->data, bytes->size, 0) != (ssize_t)bytes->size))
        abort();
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    return path;
}

int sample_distance(const saccade_image *image, int shade) {
    const int channels = image->format == SACCADE_FORMAT_RGB ? 3 : 1;
    int distance = 0;
    for (int y = 0; y < image->height; y++)
        for (int at = 0; at < image->width * channels; at++)
            distance = max_int(distance, abs(image->data[(size_t)y * image->stride + (size_t)at] -
                                             sample_level(at / channels, y, shade)));
    return distance;
}
