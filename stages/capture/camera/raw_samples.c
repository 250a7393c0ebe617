#include "stages/capture/camera/raw_samples.h"

#include "platform/base/inline.h"

enum {
    GRID_COLUMNS = 24,
    GRID_ROWS = 16,
    GRID_SAMPLES = GRID_COLUMNS * GRID_ROWS * 4,
    CONVINCING_CHANGES = 200
};

/* Each point of the grid is two by two samples, to take in every colour of a mosaic. */
static uint32_t grid_word(const saccade_image *image, int index) {
    const int column = index / 4 % GRID_COLUMNS, row = index / 4 / GRID_COLUMNS;
    const int left = (2 * column + 1) * image->width / (2 * GRID_COLUMNS);
    const int top = (2 * row + 1) * image->height / (2 * GRID_ROWS);
    const size_t x = (size_t)min_int(left + index % 2, image->width - 1);
    const size_t y = (size_t)min_int(top + index / 2 % 2, image->height - 1);
    const uint8_t *line = image->data + y * image->stride;
    return image->raw.bits > 8 ? line[2 * x] | (uint32_t)line[2 * x + 1] << 8 : line[x];
}

void shift_evidence_add(shift_evidence *evidence, const saccade_image *image) {
    const int bits = image->raw.bits;
    uint32_t previous = grid_word(image, 0);
    for (int index = 0; index < GRID_SAMPLES; index++) {
        const uint32_t word = grid_word(image, index);
        for (int shift = 0; shift + bits <= 16; shift++) {
            const uint32_t below = word & ((1U << shift) - 1);
            if (word >> (shift + bits))
                evidence->too_small |= 1U << shift;
            if (below && below != word >> bits)
                evidence->too_large |= 1U << shift;
        }
        evidence->changes += word != previous;
        previous = word;
    }
}

int shift_evidence_verdict(const shift_evidence *evidence, int bits, int expected, bool padded) {
    const uint32_t ruled_out = evidence->too_small | evidence->too_large;
    int largest_fit = 16 - bits;
    while (largest_fit >= 0 && ruled_out >> largest_fit & 1)
        largest_fit--;
    if (largest_fit < 0) {
        /* The low bits follow no known rule, so only the high ones tell. */
        while (evidence->too_small >> expected & 1)
            expected++;
        return expected;
    }
    /* Noise keeps a sample's lowest bit busy, so no shift above the true one fits for long. */
    if (ruled_out >> expected & 1 || (padded && evidence->changes >= CONVINCING_CHANGES))
        return largest_fit;
    return expected;
}

double raw_brightness(const saccade_image *image) {
    const saccade_raw *raw = &image->raw;
    const uint32_t white = (1U << raw->bits) - 1;
    double sum = 0;
    for (int index = 0; index < GRID_SAMPLES; index++)
        sum += grid_word(image, index) >> raw->shift & white;
    const double light = sum / GRID_SAMPLES - raw->black_level;
    return light > 0 ? light / (white - (uint32_t)raw->black_level) : 0;
}
