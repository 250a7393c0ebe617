/* Decodes a packed JPEG's luma to exactly libjpeg-turbo's pixels, or rejects it. The launches
 * depend on the picture's size alone, so one graph serves every frame. docs/internals.md has the
 * method. */
#ifndef SACCADE_CAPTURE_JPEG_LUMA_H
#define SACCADE_CAPTURE_JPEG_LUMA_H

#include "platform/base/arena.h"
#include "stages/jpeg/scan.h"

enum {
    PIECE_BITS = 576,
    PIECE_WORDS = PIECE_BITS / 32,
    DC_SUM_SHIFT = 16,
    GROUP_PIECES = 256,
    /* A group first reads the end of the group before, to be in step where its own pieces begin. */
    RUN_UP_PIECES = 16,
    OWN_PIECES = GROUP_PIECES - RUN_UP_PIECES
};

/* What is known of each piece of the bits. A state is a packed `scan_cursor`. */
typedef struct {
    uint32_t *starts, *ends; /* the states that it was last read from, and to */
    uint32_t *mcus;          /* how many end in it; then how many end before it */
    uint32_t *stale;         /* a list of those to read again */
} piece_arrays;

typedef struct __attribute__((aligned(8))) {
    uint32_t at; /* its first bit */
    uint32_t dc; /* its first symbol; above it, the sum of its piece's differences up to its own */
} block_entry;

typedef struct {
    uint32_t rejected;       /* as the job's, for the kernels that follow */
    uint32_t left_unsettled; /* by a group that ran out of rounds */
    uint32_t restarts_met, met_damage, met_last_block;
} luma_progress;

typedef struct {
    const jpeg_scan *packed; /* where the host wrote it */
    /* Cleared at the start. Set if the picture is damaged, would take too long, or has values that
     * libjpeg-turbo's own variants differ on. `gray` is then not the picture. */
    uint32_t *rejected;
    plane gray;
    int block_side; /* in `gray`: 8, or less to shrink the picture */

    /* The decoder's own, in `work`. */
    jpeg_scan *scan;
    luma_progress *progress;
    piece_arrays pieces;
    uint32_t *dc_sums; /* of the luma differences in each piece; then of those before it */
    block_entry *blocks;
    uint32_t most_pieces, most_blocks;
} jpeg_luma_job;

/* For pictures of this size, decoded at 1 / `reduce` of it: 1, 2, 4 or 8. Set `packed` after. */
jpeg_luma_job jpeg_luma_place(int width, int height, int reduce, arena *work, arena *results);

HOST_DEVICE uint32_t luma_block_count(const jpeg_luma_job *job) {
    return (uint32_t)(divide_up(job->gray.width, job->block_side) *
                      divide_up(job->gray.height, job->block_side));
}

/* The kernels' own steps, on one host thread. It is for checking them: libjpeg-turbo is faster. */
void jpeg_luma_run(const jpeg_luma_job *job);
C_LINKAGE void jpeg_luma_launch(const jpeg_luma_job *job, gpu_stream stream);

#endif
