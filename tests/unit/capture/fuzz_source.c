/* Every parser behind source_open but FFmpeg's: JPEG markers, EXIF, PNG chunks, PNM and Y4M. */
#include "platform/image/image.h"
#include "tests/support/fuzz.h"
#include "tests/unit/capture/samples.h"

#include <png.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_COLOURED_PIXELS = 1 << 16
};

bool fuzz_sample(size_t index, byte_buffer *sample) {
    static const int PNM_TYPES[] = {2, 3, 5, 6};
    const int variant = (int)index % 4;
    if (index == 1)
        bytes_append_text(sample, "--edge\r\n\r\n");
    if (index / 4 == 3)
        bytes_printf(sample, "YUV4MPEG2 W6 H4 F25:1 C%s\n", variant % 2 ? "420p10" : "420jpeg");
    for (int shade = 0; shade <= variant && index < 16; shade++) {
        if (index / 4 == 0)
            sample_jpeg(sample,
                        (jpeg_recipe){17, 9, shade, (sample_colour)variant,
                                      .progressive = variant == 2, .no_tables = variant == 1,
                                      .thumbnail = variant == 0, .orientation = 2 * variant + 2});
        if (index / 4 == 1)
            sample_png(sample, (png_recipe){7, 5, shade, PNG_COLOR_TYPE_RGBA, 8, variant, 6});
        if (index / 4 == 2)
            sample_pnm(sample, PNM_TYPES[variant], 3, 2, 254 + variant, shade);
        if (index / 4 == 3) {
            bytes_append_text(sample, "FRAME\n");
            sample_planes(sample, 6, 4, shade, 12, variant % 2 ? 10 : 8);
        }
    }
    return index < 16;
}

static void check_frame(const source_frame *frame) {
    const saccade_image *image = &frame->pixels.image;
    if (image_check_size(image->width, image->height, NULL) != SACCADE_OK ||
        image_luma_bytes(image) > frame->memory.capacity)
        abort();
    byte_buffer rgb = {0};
    if (image->width * image->height <= MAX_COLOURED_PIXELS)
        source_frame_to_rgb(frame, &rgb, NULL);
    bytes_free(&rgb);
}

void fuzz_one(const uint8_t *data, size_t size) {
    source_options options = sample_options();
    options.format = "MJPG";
    source *input;
    if (source_open(fuzz_file(data, size), &options, &input, NULL) != SACCADE_OK)
        return;
    source_frame frame = {.reduce = 1 << size % 4};
    for (size_t count = 0;; count++) {
        source_has_more(input);
        const saccade_status status = source_read(input, &frame, NULL);
        if (status != SACCADE_OK && status != SACCADE_ERROR_FRAME)
            break;
        /* Every frame uses up some of the input. */
        if (count > size)
            abort();
        if (status == SACCADE_OK && source_decode(input, &frame, NULL) == SACCADE_OK)
            check_frame(&frame);
    }
    source_frame_free(&frame);
    source_close(input);
}
