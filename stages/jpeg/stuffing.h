/* In a JPEG's bits, a zero is stuffed after each 0xff that begins no marker. */
#ifndef SACCADE_CAPTURE_JPEG_STUFFING_H
#define SACCADE_CAPTURE_JPEG_STUFFING_H

#include <stdint.h>

enum {
    MARKER = 0xff
};

/* Copies the bytes from `*from` on without their stuffed zeros, and moves both places past them.
 * `*from` is left at `end`, or at the first 0xff that no zero follows. Beyond what it copied, it
 * may spoil as much of `*to` as the input is long. */
void copy_without_stuffing(const uint8_t **from, const uint8_t *end, uint8_t **to);

#endif
