#ifndef SACCADE_SINKS_LIVE_RESIZE_H
#define SACCADE_SINKS_LIVE_RESIZE_H

#include "platform/base/inline.h"

#include <stdint.h>

/* Each pixel of `to`, which is unpadded, is the mean of those that it covers. A picture that gets
 * no larger may be resized in place. */
static inline void rgb_resize(const uint8_t *from, size_t stride, int width, int height,
                              uint8_t *to, int to_width, int to_height) {
    for (int y = 0; y < to_height; y++) {
        const int top = y * height / to_height;
        const int bottom = max_int((y + 1) * height / to_height, top + 1);
        for (int x = 0; x < to_width; x++) {
            const int left = x * width / to_width;
            const int right = max_int((x + 1) * width / to_width, left + 1);
            uint32_t sums[3] = {0};
            for (int row = top; row < bottom; row++)
                for (int column = left; column < right; column++)
                    for (int colour = 0; colour < 3; colour++)
                        sums[colour] += from[(size_t)row * stride + (size_t)(3 * column + colour)];
            for (int colour = 0; colour < 3; colour++)
                *to++ = (uint8_t)(sums[colour] / (uint32_t)((bottom - top) * (right - left)));
        }
    }
}

#endif
