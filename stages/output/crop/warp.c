#include "stages/output/crop/warp.h"

enum {
    TONE_BITS = 12
};

static warp_channel channel_at(const uint8_t *data, size_t stride, int step, int shift_x,
                               int shift_y) {
    return (warp_channel){data, (int)stride, step, shift_x, shift_y};
}

/* BT.601, as every picture that Saccade draws. Without chroma the frame is gray. */
static void weigh_yuv(warp_source *source, bool limited, bool has_chroma) {
    static const float CHROMA[3][2] = {{0, 1.402F}, {-0.344136F, -0.714136F}, {1.772F, 0}};
    const float luma = limited ? 255.0F / 219 : 1, black = limited ? 16 : 0;
    const float chroma = !has_chroma ? 0 : limited ? 255.0F / 224 : 1;
    for (int colour = 0; colour < 3; colour++) {
        float *weights = source->to_rgb[colour];
        weights[0] = luma;
        weights[1] = chroma * CHROMA[colour][0];
        weights[2] = chroma * CHROMA[colour][1];
        weights[3] = -luma * black - 128 * (weights[1] + weights[2]);
    }
}

static void describe_planar(warp_source *source, const frame_pixels *pixels) {
    const pixel_layout *layout = pixels->layout;
    const bool paired = layout->format == SACCADE_FORMAT_NV12;
    weigh_yuv(source, image_is_limited_range(&pixels->image), pixels->chroma[0].data);
    for (int index = 0; pixels->chroma[0].data && index < 2; index++)
        source->channels[1 + (index ^ layout->red_first)] =
            channel_at(paired ? pixels->chroma[0].data + index : pixels->chroma[index].data,
                       pixels->chroma[paired ? 0 : index].stride, 1 + paired,
                       layout->chroma_shift_x, layout->chroma_shift_y);
}

static void describe_pairs(warp_source *source, const frame_pixels *pixels) {
    const saccade_image *image = &pixels->image;
    const int luma_at = image->format == SACCADE_FORMAT_UYVY;
    const int blue_at = 1 - luma_at + (pixels->layout->red_first ? 2 : 0);
    weigh_yuv(source, image_is_limited_range(image), image->width > 1);
    source->channels[0].data += luma_at;
    if (image->width == 1)
        return;
    source->channels[1] = channel_at(image->data + blue_at, image->stride, 4, 1, 0);
    source->channels[2] = channel_at(image->data + (blue_at ^ 2), image->stride, 4, 1, 0);
    source->last_chroma_x = (image->width & ~1) - 1;
}

static void describe_tones(warp_source *source, const saccade_image *image, uint8_t *tones) {
    source->has_words = image->format != SACCADE_FORMAT_BAYER8;
    const int bits =
        image->raw.bits ? image->raw.bits : (source->has_words ? 16 : 8) - image->raw.shift;
    const int dropped_bits = max_int(bits - TONE_BITS, 0);
    const int mask = source->sample_mask = (1 << max_int(bits - dropped_bits, 1)) - 1;
    const int black = min_int(image->raw.black_level >> dropped_bits, mask - 1);
    const float power = image->raw.gamma > 0 ? 1 / image->raw.gamma : 1;
    for (int level = 0; level <= mask; level++) {
        const float light = (float)max_int(level - black, 0) / (float)(mask - black);
        tones[level] = (uint8_t)lroundf(255 * powf(light, power));
    }
    source->sample_shift = image->raw.shift + dropped_bits;
    source->tones = tones;
}

/* Each two by two samples give one colour, with the green of the red row. */
static void describe_bayer(warp_source *source, const saccade_image *image, bayer_order order) {
    const int red_x = order == BAYER_GRBG || order == BAYER_BGGR;
    const int red_y = order == BAYER_GBRG || order == BAYER_BGGR;
    const int places[3][2] = {{red_x, red_y}, {1 - red_x, red_y}, {1 - red_x, 1 - red_y}};
    const int step = source->channels[0].step;
    for (int colour = 0; colour < 3; colour++)
        source->channels[colour] = channel_at(image->data + (ptrdiff_t)places[colour][0] * step +
                                                  (size_t)places[colour][1] * image->stride,
                                              2 * image->stride, 2 * step, 1, 1);
    source->width &= ~1;
    source->height &= ~1;
}

warp_source warp_describe(const frame_pixels *pixels, uint8_t tones[WARP_TONES]) {
    const saccade_image *image = &pixels->image;
    const bool is_pairs =
        image->format == SACCADE_FORMAT_YUYV || image->format == SACCADE_FORMAT_UYVY;
    const int step = is_pairs ? 2 : (int)format_row_bytes(image->format, 1);
    const warp_channel first = channel_at(image->data, image->stride, step, 0, 0);
    warp_source source = {.channels = {first, first, first},
                          .width = image->width,
                          .height = image->height,
                          .last_chroma_x = image->width - 1,
                          .to_rgb = {{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}}};
    switch (image->format) {
    case SACCADE_FORMAT_GREY:
    case SACCADE_FORMAT_NV12:
    case SACCADE_FORMAT_I420:
        describe_planar(&source, pixels);
        break;
    case SACCADE_FORMAT_YUYV:
    case SACCADE_FORMAT_UYVY:
        describe_pairs(&source, pixels);
        break;
    case SACCADE_FORMAT_GREY16:
    case SACCADE_FORMAT_BAYER8:
    case SACCADE_FORMAT_BAYER16:
        describe_tones(&source, image, tones);
        if (pixels->layout->order != BAYER_NONE && image->width > 1 && image->height > 1)
            describe_bayer(&source, image, pixels->layout->order);
        break;
    case SACCADE_FORMAT_BGR:
    case SACCADE_FORMAT_BGRA:
        source.channels[0].data += 2;
        source.channels[1].data += 1;
        break;
    default:
        source.channels[1].data += 1;
        source.channels[2].data += 2;
    }
    return source;
}

warp_map warp_map_whole(int width, int height, int frame_width, int frame_height) {
    const float across = (float)frame_width / (float)width,
                down = (float)frame_height / (float)height;
    return (warp_map){
        .origin = {(across - 1) / 2, (down - 1) / 2}, .across = {across, 0}, .down = {0, down}};
}

warp_map warp_map_unturn(warp_map upright, int quarter_turns, int width, int height) {
    warp_map map = upright;
    for (int turn = 0; turn < quarter_turns; turn++) {
        const float last_x = (float)(turn % 2 ? height : width) - 1;
        map = (warp_map){.origin = {map.origin[1], last_x - map.origin[0]},
                         .across = {map.across[1], -map.across[0]},
                         .down = {map.down[1], -map.down[0]}};
    }
    return map;
}

void warp_run(const warp_job *job) {
    /* A copy, which the compiler knows that no written byte can change. */
    const warp_source source = job->source;
    const int width = job->width, height = job->height;
    uint8_t *rgb = job->rgb;
    for (int index = 0; index < job->count; index++) {
        const warp_map map = job->maps[index];
        const int columns = warp_taps(map.across), rows = warp_taps(map.down);
        for (int y = 0; y < height; y++)
            for (int x = 0; x < width; x++, rgb += 3)
                warp_pixel(&source, map, columns, rows, x, y, rgb);
    }
}
