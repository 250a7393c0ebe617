#include "stages/capture/picture/packed.h"

#include <strings.h>

static const packed_format FORMATS[] = {
    {"pRAA", "RG10"}, {"pgAA", "BA10"}, {"pGAA", "GB10"}, {"pBAA", "BG10"}, {"Y10P", "Y10"},
    {"pRCC", "RG12"}, {"pgCC", "BA12"}, {"pGCC", "GB12"}, {"pBCC", "BG12"}, {"Y12P", "Y12"},
};

uint32_t packed_fourcc(const packed_format *format) {
    return FOURCC(format->fourcc[0], format->fourcc[1], format->fourcc[2], format->fourcc[3]);
}

const packed_format *packed_from_name(const char *name) {
    const packed_format *found = NULL;
    /* Two orders differ only in the case of their second letter. */
    for (size_t index = 0; index < COUNT_OF(FORMATS); index++)
        if (strcasecmp(name, FORMATS[index].fourcc) == 0 &&
            (!found || name[1] == FORMATS[index].fourcc[1]))
            found = &FORMATS[index];
    return found;
}

const packed_format *packed_from_fourcc(uint32_t fourcc) {
    for (size_t index = 0; index < COUNT_OF(FORMATS); index++)
        if (packed_fourcc(&FORMATS[index]) == fourcc)
            return &FORMATS[index];
    return NULL;
}

const pixel_layout *packed_layout(const packed_format *format) {
    saccade_range unused;
    return layout_from_name(format->unpacked_name, &unused);
}

size_t packed_row_bytes(const packed_format *format, int width) {
    const int group = 8 / (packed_layout(format)->bits - 8);
    return (size_t)divide_up(width, group) * (size_t)(group + 1);
}

static inline void unpack_row(const uint8_t *row, size_t width, size_t low_bits, uint8_t *words) {
    const size_t group = 8 / low_bits;
    for (size_t x = 0; x < width; x++) {
        const uint8_t *bytes = row + x / group * (group + 1);
        const unsigned low = bytes[group] >> (x % group * low_bits) & ((1U << low_bits) - 1);
        const unsigned sample = (unsigned)bytes[x % group] << low_bits | low;
        words[2 * x] = (uint8_t)sample;
        words[2 * x + 1] = (uint8_t)(sample >> 8);
    }
}

void packed_unpack(const packed_format *format, const uint8_t *data, size_t stride, int width,
                   int height, uint8_t *words) {
    const bool ten_bits = packed_layout(format)->bits == 10;
    /* Constant depths let the compiler turn the divisions into shifts. */
    for (int y = 0; y < height; y++, data += stride, words += 2 * (size_t)width)
        if (ten_bits)
            unpack_row(data, (size_t)width, 2, words);
        else
            unpack_row(data, (size_t)width, 4, words);
}
