/* A frame in colour, for people to look at. Detection never sees these pixels. */
#include "platform/base/error.h"
#include "stages/capture/picture/picture.h"
#include "stages/capture/source.h"

#include <math.h>
#include <string.h>

enum {
    NO_CHROMA = 128,
    TONE_BITS = 12
};

static uint8_t to_byte(int value) {
    return (uint8_t)clamp_int(value, 0, 255);
}

/* BT.601, in 1/1024ths. */
static void put_yuv(uint8_t *rgb, bool limited, int luma, int blue, int red) {
    const int gray = (limited ? (luma - 16) * 1192 : luma * 1024) + 512;
    blue -= NO_CHROMA;
    red -= NO_CHROMA;
    rgb[0] = to_byte((gray + red * (limited ? 1634 : 1436)) / 1024);
    rgb[1] = to_byte((gray - blue * (limited ? 401 : 352) - red * (limited ? 832 : 731)) / 1024);
    rgb[2] = to_byte((gray + blue * (limited ? 2066 : 1815)) / 1024);
}

static const uint8_t *image_row(const saccade_image *image, int y) {
    return image->data + (size_t)y * image->stride;
}

/* Also for GREY, and for a frame that came without its chroma. */
static void convert_planar(const frame_pixels *pixels, uint8_t *rgb) {
    const saccade_image *image = &pixels->image;
    const pixel_layout *layout = pixels->layout;
    const bool limited = image_is_limited_range(image),
               paired = layout->format == SACCADE_FORMAT_NV12;
    const uint8_t *chroma[2];
    const size_t stride = pixels_public_chroma(pixels, chroma);
    if (paired && stride) {
        chroma[1] = chroma[0] + !layout->red_first;
        chroma[0] += layout->red_first;
    }
    for (int y = 0; y < image->height; y++) {
        const uint8_t *luma = image_row(image, y);
        const size_t row = stride * (size_t)(y >> layout->chroma_shift_y);
        for (int x = 0; x < image->width; x++, rgb += 3) {
            const size_t at = row + (size_t)(x >> layout->chroma_shift_x) * (paired ? 2 : 1);
            put_yuv(rgb, limited, luma[x], stride ? chroma[0][at] : NO_CHROMA,
                    stride ? chroma[1][at] : NO_CHROMA);
        }
    }
}

static void convert_pairs(const saccade_image *image, const pixel_layout *layout, uint8_t *rgb) {
    const bool limited = image_is_limited_range(image);
    const int luma_at = image->format == SACCADE_FORMAT_UYVY;
    const int blue_at = 1 - luma_at + (layout->red_first ? 2 : 0), red_at = blue_at ^ 2;
    for (int y = 0; y < image->height; y++) {
        const uint8_t *row = image_row(image, y);
        for (int x = 0; x < image->width; x++, rgb += 3) {
            /* The last pixel of an odd row may have only half a pair. */
            const int pair = min_int(x / 2, image->width / 2 - 1) * 4;
            put_yuv(rgb, limited, row[2 * x + luma_at], pair < 0 ? NO_CHROMA : row[pair + blue_at],
                    pair < 0 ? NO_CHROMA : row[pair + red_at]);
        }
    }
}

static void convert_rgb(const saccade_image *image, uint8_t *rgb) {
    const size_t step = format_row_bytes(image->format, 1);
    const int red_at =
        image->format == SACCADE_FORMAT_BGR || image->format == SACCADE_FORMAT_BGRA ? 2 : 0;
    for (int y = 0; y < image->height; y++) {
        const uint8_t *pixel = image_row(image, y);
        for (int x = 0; x < image->width; x++, pixel += step, rgb += 3) {
            rgb[0] = pixel[red_at];
            rgb[1] = pixel[1];
            rgb[2] = pixel[2 - red_at];
        }
    }
}

typedef struct {
    const saccade_image *image;
    int shift, mask;
    uint8_t tones[1 << TONE_BITS];
} sensor_curve;

static void sensor_curve_prepare(sensor_curve *curve, const saccade_image *image) {
    const int word_bits = image->format == SACCADE_FORMAT_BAYER8 ? 8 : 16;
    const int bits = image->raw.bits ? image->raw.bits : word_bits - image->raw.shift;
    const int dropped_bits = max_int(bits - TONE_BITS, 0);
    curve->image = image;
    curve->shift = image->raw.shift + dropped_bits;
    curve->mask = (1 << (bits - dropped_bits)) - 1;
    const int black = min_int(image->raw.black_level >> dropped_bits, curve->mask - 1);
    const float power = image->raw.gamma > 0 ? 1 / image->raw.gamma : 1;
    for (int level = 0; level <= curve->mask; level++) {
        const float light = (float)max_int(level - black, 0) / (float)(curve->mask - black);
        curve->tones[level] = (uint8_t)lroundf(255 * powf(light, power));
    }
}

/* Past an odd edge, it takes the last sample of the same colour. */
static uint8_t sensor_tone(const sensor_curve *curve, int x, int y) {
    const saccade_image *image = curve->image;
    const uint8_t *row = image_row(image, y < image->height ? y : max_int(y - 2, 0));
    const size_t at = (size_t)(x < image->width ? x : max_int(x - 2, 0));
    const int word =
        image->format == SACCADE_FORMAT_BAYER8 ? row[at] : row[2 * at] | row[2 * at + 1] << 8;
    return curve->tones[word >> curve->shift & curve->mask];
}

static void convert_sensor(const saccade_image *image, bayer_order order, uint8_t *rgb) {
    sensor_curve curve;
    sensor_curve_prepare(&curve, image);
    const int red_x = order == BAYER_GRBG || order == BAYER_BGGR;
    const int red_y = order == BAYER_GBRG || order == BAYER_BGGR;
    for (int y = 0; y < image->height; y++)
        for (int x = 0; x < image->width; x++, rgb += 3) {
            if (order == BAYER_NONE) {
                memset(rgb, sensor_tone(&curve, x, y), 3);
                continue;
            }
            const int left = x & ~1, top = y & ~1;
            rgb[0] = sensor_tone(&curve, left + red_x, top + red_y);
            rgb[1] = sensor_tone(&curve, left + (red_x ^ ((y & 1) == red_y)), y);
            rgb[2] = sensor_tone(&curve, left + 1 - red_x, top + 1 - red_y);
        }
}

static saccade_status convert(const source_frame *frame, byte_buffer *rgb, saccade_error *error) {
    const saccade_image *image = &frame->pixels.image;
    if (!pixels_are_on_host(&frame->pixels))
        return FAIL(error, SACCADE_ERROR_FRAME, "the frame has no pixels");
    const size_t rgb_size = (size_t)image->width * (size_t)image->height * 3;
    if (!bytes_reserve(rgb, rgb_size))
        return FAIL_MEMORY(error, "a frame in colour");
    rgb->size = rgb_size;
    const pixel_layout *layout = frame->pixels.layout;
    switch (image->format) {
    case SACCADE_FORMAT_GREY:
    case SACCADE_FORMAT_NV12:
    case SACCADE_FORMAT_I420:
        convert_planar(&frame->pixels, rgb->data);
        break;
    case SACCADE_FORMAT_YUYV:
    case SACCADE_FORMAT_UYVY:
        convert_pairs(image, layout, rgb->data);
        break;
    case SACCADE_FORMAT_GREY16:
    case SACCADE_FORMAT_BAYER8:
    case SACCADE_FORMAT_BAYER16:
        convert_sensor(image, layout->order, rgb->data);
        break;
    default:
        convert_rgb(image, rgb->data);
    }
    return SACCADE_OK;
}

saccade_status source_frame_to_rgb(const source_frame *frame, byte_buffer *rgb,
                                   saccade_error *error) {
    bytes_clear(rgb);
    if (frame->encoding == ENCODING_NONE)
        return convert(frame, rgb, error);
    source_frame coloured = {.levels = frame->levels};
    jpeg_reader *reader = NULL;
    saccade_status status =
        picture_decode(&reader, &frame->encoded, frame->encoding, true, &coloured, error);
    if (status == SACCADE_OK)
        status = convert(&coloured, rgb, error);
    jpeg_reader_free(reader);
    source_frame_free(&coloured);
    return status;
}
