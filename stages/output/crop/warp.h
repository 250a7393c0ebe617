/* Samples a frame of any layout into RGB pictures that are moved, turned and scaled. The CPU and
 * the GPU run the same function for each pixel. */
#ifndef SACCADE_OUTPUT_WARP_H
#define SACCADE_OUTPUT_WARP_H

#include "platform/image/pixels.h"

#include <math.h>

enum {
    WARP_TONES = 1 << 12,
    WARP_MOST_TAPS = 8,     /* along each side of a pixel */
    WARP_MAPS_IN_A_JOB = 32 /* which travel in a kernel's arguments */
};

/* The sample of pixel x, y is at data[(y >> shift_y) * stride + (x >> shift_x) * step]. */
typedef struct {
    const uint8_t *data;
    int stride, step, shift_x, shift_y;
} warp_channel;

/* Every layout as three channels and a matrix. */
typedef struct {
    warp_channel channels[3];
    int width, height;
    int last_chroma_x;  /* an odd row of YUYV ends in half a pair */
    float to_rgb[3][4]; /* each colour's weights of the channels, and its offset */
    /* A sensor's samples go through this table; NULL for all others. */
    const uint8_t *tones;
    int sample_shift, sample_mask;
    bool has_words;
} warp_source;

/* The picture's pixel x, y comes from the frame's point origin + x * across + y * down. Whole
 * coordinates are the centres of pixels. */
typedef struct {
    float origin[2], across[2], down[2];
} warp_map;

typedef struct {
    warp_source source;
    warp_map maps[WARP_MAPS_IN_A_JOB];
    int count, width, height;
    uint8_t *rgb; /* `count` pictures, three bytes a pixel and unpadded */
} warp_job;

HOST_DEVICE int warp_sample(const warp_source *frame, warp_channel channel, int x, int y) {
    const uint8_t *sample = channel.data + ((y >> channel.shift_y) * channel.stride +
                                            (x >> channel.shift_x) * channel.step);
    if (!frame->tones)
        return *sample;
    const int word = frame->has_words ? sample[0] | sample[1] << 8 : sample[0];
    return frame->tones[word >> frame->sample_shift & frame->sample_mask];
}

/* `sums` has the three channels, and then the weight of the taps that fell inside the frame. */
HOST_DEVICE void warp_add_tap(const warp_source *frame, float x, float y, float weight,
                              float sums[4]) {
    if (!(weight > 0 && x >= 0 && y >= 0 && x < (float)frame->width && y < (float)frame->height))
        return;
    const int column = (int)x, row = (int)y, chroma_column = min_int(column, frame->last_chroma_x);
    sums[0] += weight * (float)warp_sample(frame, frame->channels[0], column, row);
    sums[1] += weight * (float)warp_sample(frame, frame->channels[1], chroma_column, row);
    sums[2] += weight * (float)warp_sample(frame, frame->channels[2], chroma_column, row);
    sums[3] += weight;
}

/* How many of the frame's pixels lie along one side of the picture's; 0 if under one and a half. */
HOST_DEVICE int warp_taps(const float step[2]) {
    const float length = sqrtf(step[0] * step[0] + step[1] * step[1]);
    return length >= 1.5F ? (int)fminf(ceilf(length - 0.01F), WARP_MOST_TAPS) : 0;
}

HOST_DEVICE void warp_add_bilinear(const warp_source *frame, float x, float y, float sums[4]) {
    const float left = floorf(x), top = floorf(y), right = x - left, below = y - top;
    warp_add_tap(frame, left, top, (1 - right) * (1 - below), sums);
    warp_add_tap(frame, left + 1, top, right * (1 - below), sums);
    warp_add_tap(frame, left, top + 1, (1 - right) * below, sums);
    warp_add_tap(frame, left + 1, top + 1, right * below, sums);
}

/* Where the picture shrinks the frame, a pixel is the mean of those it covers, or hair would alias.
 */
HOST_DEVICE void warp_add_area(const warp_source *frame, warp_map map, float x, float y,
                               int columns, int rows, float sums[4]) {
    const float column_width = 1 / (float)columns, row_height = 1 / (float)rows;
    for (int row = 0; row < rows; row++)
        for (int column = 0; column < columns; column++) {
            const float across = ((float)column + 0.5F) * column_width - 0.5F,
                        down = ((float)row + 0.5F) * row_height - 0.5F;
            warp_add_tap(frame, x + 0.5F + across * map.across[0] + down * map.down[0],
                         y + 0.5F + across * map.across[1] + down * map.down[1], 1, sums);
        }
}

/* `columns` and `rows` are the taps of the map's two steps. What lies outside the frame is black.
 */
HOST_DEVICE void warp_pixel(const warp_source *frame, warp_map map, int columns, int rows, int x,
                            int y, uint8_t *rgb) {
    const float from_x = map.origin[0] + (float)x * map.across[0] + (float)y * map.down[0],
                from_y = map.origin[1] + (float)x * map.across[1] + (float)y * map.down[1];
    float sums[4] = {0, 0, 0, 0};
    if (columns || rows)
        warp_add_area(frame, map, from_x, from_y, max_int(columns, 2), max_int(rows, 2), sums);
    else
        warp_add_bilinear(frame, from_x, from_y, sums);
    const float share = sums[3] > 0 ? 1 / sums[3] : 0;
    for (int colour = 0; colour < 3; colour++) {
        const float *weights = frame->to_rgb[colour];
        const float value = share * (weights[0] * sums[0] + weights[1] * sums[1] +
                                     weights[2] * sums[2] + weights[3] * sums[3]);
        rgb[colour] = (uint8_t)clamp_int((int)(value + 0.5F), 0, 255);
    }
}

/* No pixel is read, so they may be on the GPU. A sensor's table is left in `tones`. */
warp_source warp_describe(const frame_pixels *pixels, uint8_t tones[WARP_TONES]);

/* Maps a picture of `width` by `height` onto a whole frame. */
warp_map warp_map_whole(int width, int height, int frame_width, int frame_height);

/* From a map onto an upright frame of this size, the one onto the frame before it was turned. */
warp_map warp_map_unturn(warp_map upright, int quarter_turns, int width, int height);

void warp_run(const warp_job *job);
C_LINKAGE void warp_launch(const warp_job *job, gpu_stream stream);

#endif
