/* Which rows of a chain's strips each block computes. */
#ifndef SACCADE_DETECT_CUDA_SHARES_H
#define SACCADE_DETECT_CUDA_SHARES_H

#include "stages/detect/cuda/jobs.h"

/* The strips lie end to end, `strip_rows` apart, and each block takes the next `block_rows`. Both
 * are even, so that blocks pool alone. */
typedef struct {
    int strips, strip_rows;
    int block_rows; /* 0 if the blocks share out the rows that the gate leaves to do */
    int gap_rows;   /* for that, what it costs a block to start on another strip; even */
    int blocks;
} chain_shares;

typedef struct {
    int first, end;
} row_span;

/* A block's equal share of the rows that are `due` in each strip, with the strips end to end. */
HOST_DEVICE row_span share_of_due_rows(chain_shares shares, const row_span *due, int block) {
    int total = 0;
    for (int strip = 0; strip < shares.strips; strip++)
        if (due[strip].end > due[strip].first)
            total += round_up(due[strip].end - due[strip].first, 2) + shares.gap_rows;
    const int each = round_up(divide_up(max_int(total - shares.gap_rows, 0), shares.blocks), 2);
    row_span share = {0, 0};
    for (int strip = 0, before = block * each; strip < shares.strips; strip++) {
        const int rows = due[strip].end - due[strip].first;
        const int from = max_int(before, 0), to = min_int(before + each, rows);
        const int origin = strip * shares.strip_rows + due[strip].first;
        if (from < to) {
            share.first = share.end ? share.first : origin + from;
            share.end = origin + to;
        }
        before -= rows > 0 ? round_up(rows, 2) + shares.gap_rows : 0;
    }
    return share;
}

C_LINKAGE bool chain_can_be_wide(const chain_job *job);
C_LINKAGE int chain_best_width(const chain_job *job);

/* `resident_blocks` is how many of the job's blocks an SM holds at once. */
C_LINKAGE chain_shares chain_share_out(const chain_job *job, int resident_blocks);

#endif
