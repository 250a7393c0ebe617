/* A fuzz target defines these two. Ordinary builds run it on seeded mutations of its samples;
 * with -DSACCADE_FUZZ=ON, libFuzzer starts from the same samples. It aborts to report a fault. */
#ifndef SACCADE_TESTS_FUZZ_H
#define SACCADE_TESTS_FUZZ_H

#include "platform/base/bytes.h"

/* Appends valid input number `index` to `sample`, or returns false past the last. */
bool fuzz_sample(size_t index, byte_buffer *sample);

void fuzz_one(const uint8_t *data, size_t size);

/* A path that reads as these bytes, until the next call. */
const char *fuzz_file(const uint8_t *data, size_t size);

#endif
