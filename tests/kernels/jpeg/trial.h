/* Decodes one JPEG with the GPU's steps and with libjpeg-turbo, and compares. */
#ifndef SACCADE_TESTS_JPEG_TRIAL_H
#define SACCADE_TESTS_JPEG_TRIAL_H

#include "stages/jpeg/luma.h"

typedef enum {
    OUTCOME_EQUAL,
    OUTCOME_DECLINED, /* by the host */
    OUTCOME_REJECTED, /* by the steps */
    OUTCOME_WRONG     /* other pixels, or pixels where libjpeg-turbo gives none */
} trial_outcome;

typedef struct {
    const jpeg_scan *packed;
    int width, height, reduce;
    plane gray; /* to fill */
} trial_input;

/* Returns false if the picture is rejected. */
typedef bool (*luma_decoder)(const trial_input *input);

bool decode_on_host(const trial_input *input);

/* One packer serves every call, as it does a camera's frames. */
trial_outcome try_picture(luma_decoder decode, const uint8_t *data, size_t size, int reduce);

#endif
