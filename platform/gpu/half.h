/* IEEE half precision on the host, which C11 has no type for. */
#ifndef SACCADE_PLATFORM_HALF_H
#define SACCADE_PLATFORM_HALF_H

#include <math.h>
#include <stdint.h>

/* Rounds to the nearest, ties to even. */
static inline uint16_t half_from_float(float value) {
    const uint16_t sign = signbit(value) ? 0x8000 : 0;
    const float size = fabsf(value);
    if (!(size < 65520))
        return sign | (isnan(value) ? 0x7e00 : 0x7c00);
    const int exponent = size < 0x1p-14F ? -14 : ilogbf(size);
    return sign | (uint16_t)((exponent + 14) * 1024 + (int)rintf(ldexpf(size, 10 - exponent)));
}

static inline float half_to_float(uint16_t bits) {
    const int exponent = bits >> 10 & 31, fraction = bits & 1023;
    const float sign = bits & 0x8000 ? -1.0F : 1.0F;
    if (exponent == 31)
        return fraction ? NAN : sign * INFINITY;
    return sign * (exponent ? ldexpf((float)(1024 + fraction), exponent - 25)
                            : ldexpf((float)fraction, -24));
}

#endif
