/* In a JPEG's bits, a zero is stuffed after each 0xff that begins no marker. */
#ifndef SACCADE_CAPTURE_JPEG_STUFFING_H
#define SACCADE_CAPTURE_JPEG_STUFFING_H

#include "platform/os/cpu.h"

#include <stdint.h>

enum {
    MARKER = 0xff
};

/* Copies the bytes from `*from` on without their stuffed zeros, and moves both places past them.
 * `*from` is left at `end`, or at the first 0xff that no zero follows. Beyond what it copied, it
 * may spoil as much of `*to` as the input is long. */
void copy_without_stuffing(instruction_set isa, const uint8_t **from, const uint8_t *end,
                           uint8_t **to);

/* Its part for AVX-512 with VBMI2. It stops within 64 bytes of a marker or the end. */
void copy_runs_avx512(const uint8_t **from, const uint8_t *end, uint8_t **to);

#endif
