#include "stages/capture/picture/levels.h"

#include "platform/base/inline.h"

#include <math.h>

enum {
    GRID_SIDE = 64,
    /* Of the grid's samples at each end: a sensor's dead and hot pixels. */
    OUTLIERS = 2,
    SMALL_PART = 16, /* of the range, such as 12 bits of 16 */
    LEAST_SPREAD = 16,
    LEAST_SAMPLES = 1024,
    LEAST_WHITE = 4095,
    WINDOW_STEPS = 16
};

static int sample_at(const deep_samples *samples, int x, int y) {
    const uint8_t *word = samples->data + (size_t)y * samples->stride + 2 * (size_t)x;
    return word[samples->big_endian] | word[!samples->big_endian] << 8;
}

/* Keeps `lowest` in rising order. */
static void keep_if_low(int lowest[OUTLIERS + 1], int value) {
    for (int rank = 0; rank <= OUTLIERS; rank++)
        if (value < lowest[rank]) {
            const int displaced = lowest[rank];
            lowest[rank] = value;
            value = displaced;
        }
}

static level_window find_used_range(const deep_samples *samples) {
    int lowest[OUTLIERS + 1], negated_highest[OUTLIERS + 1];
    for (int rank = 0; rank <= OUTLIERS; rank++)
        lowest[rank] = negated_highest[rank] = INT32_MAX;
    for (int y = 0; y < samples->rows; y += divide_up(samples->rows, GRID_SIDE))
        for (int x = 0; x < samples->row_samples; x += divide_up(samples->row_samples, GRID_SIDE)) {
            keep_if_low(lowest, sample_at(samples, x, y));
            keep_if_low(negated_highest, -sample_at(samples, x, y));
        }
    return (level_window){
        .black = lowest[OUTLIERS], .white = -negated_highest[OUTLIERS], .gamma = 1};
}

level_window levels_choose(const deep_samples *samples, level_choice choice) {
    const level_window whole = {.black =
                                    choice.black_level < samples->white ? choice.black_level : 0,
                                .white = samples->white,
                                .gamma = choice.gamma > 0 ? choice.gamma : 1};
    if (choice.given || samples->white < LEAST_WHITE ||
        (int64_t)samples->row_samples * samples->rows < LEAST_SAMPLES)
        return whole;
    const level_window used = find_used_range(samples);
    const int spread = used.white - used.black;
    if (spread < LEAST_SPREAD || spread > samples->white / SMALL_PART)
        return whole;
    /* Coarse steps keep noise from changing the brightness of every frame. */
    int step = 1;
    while (step * WINDOW_STEPS < spread)
        step *= 2;
    return (level_window){.black = used.black / step * step,
                          .white = min_int(round_up(used.white, step), samples->white),
                          .gamma = 1};
}

void levels_apply(const deep_samples *samples, level_window window, uint8_t *bytes, size_t stride) {
    uint8_t tones[UINT16_MAX + 1];
    const int span = window.white - window.black;
    const float power = (float)(1 / window.gamma);
    for (int level = 0; level <= span; level++)
        tones[level] =
            (uint8_t)(power == 1 ? (level * 255 + span / 2) / span
                                 : lroundf(255 * powf((float)level / (float)span, power)));
    for (int y = 0; y < samples->rows; y++)
        for (int x = 0; x < samples->row_samples; x++)
            bytes[(size_t)y * stride + (size_t)x] =
                tones[clamp_int(sample_at(samples, x, y) - window.black, 0, span)];
}

void levels_narrow(const deep_samples *samples, source_frame *frame, uint8_t *bytes,
                   size_t stride) {
    levels_apply(samples, levels_choose(samples, frame->levels), bytes, stride);
    frame->was_deep = true;
}
