/* A seeded random network and picture, and what plain arithmetic says of every tensor. */
#ifndef SACCADE_TESTS_TRIAL_H
#define SACCADE_TESTS_TRIAL_H

#include "stages/detect/candidate.h"

/* Cell by cell, row by row. */
typedef struct {
    float *data;
    int width, height, channels;
} plain_tensor;

static inline float *tensor_cell(const plain_tensor *tensor, int x, int y) {
    return tensor->data + ((size_t)y * tensor->width + x) * tensor->channels;
}

typedef struct {
    uint64_t seed;
    network *net;
    plane gray;
    tile_activity changed; /* the tiles that trial_change_tiles last redrew */
    plain_tensor expected[MAX_TENSORS];
} trial;

trial *trial_create(uint64_t seed, int largest_side);
void trial_free(trial *test);

/* Redraws a few tiles of the picture. `expected` is out of date afterwards. */
void trial_change_tiles(trial *test);

/* The largest difference from what is expected, as a share of the tensor's largest value. */
double trial_error(const trial *test, int tensor, const float *values);

/* A threshold at which some cells of a trial's predictors are cold, and some warm. */
#define TRIAL_HIGH_SCORE 0.99F

/* Copies a tensor out of one back end's run. The caller frees its data. */
typedef plain_tensor tensor_reader(const trial *test, const void *run, int tensor);

/* Fails unless the gated run has the whole run's values in every cell of each chain's output that
 * is near a changed tile or was warm before. Returns how many others differ. */
int trial_count_stale(const trial *test, tensor_reader *copy_out, const void *before,
                      const void *gated, const void *whole);

#endif
