/* Which rows of a chain's strips each block computes. */
#ifndef SACCADE_DETECT_CUDA_SHARES_H
#define SACCADE_DETECT_CUDA_SHARES_H

#include "stages/detect/cuda/jobs.h"

enum {
    MAX_SHARED_BYTES = 48 * 1024,
    STRIP_PIECES = 64
};

/* The strips lie end to end from `lead_rows` on, `strip_rows` apart, and each block takes the next
 * `block_rows`. Under the gate, the blocks instead share out the pieces of `piece_rows` that are
 * due. All of those are even, so that blocks pool alone. */
typedef struct {
    int strips, lead_rows, strip_rows;
    int block_rows;
    int piece_rows;
    int start_rows; /* what it costs a block to start on another run of pieces */
    int blocks;
} chain_shares;

/* Counted from the top of the first strip. */
HOST_DEVICE int first_row_of_block(chain_shares shares, int block) {
    return block * shares.block_rows - shares.lead_rows;
}

/* A bit for each piece of a strip. */
typedef uint64_t piece_set;

HOST_DEVICE int count_pieces(piece_set pieces) {
#ifdef __CUDA_ARCH__
    return __popcll(pieces);
#else
    return __builtin_popcountll(pieces);
#endif
}

/* Adds the gaps that cost less to compute than to skip. */
HOST_DEVICE piece_set bridge_gaps(chain_shares shares, piece_set pieces) {
    for (int rows = shares.piece_rows; rows <= shares.start_rows; rows += shares.piece_rows)
        pieces |= pieces << 1;
    for (int rows = shares.piece_rows; rows <= shares.start_rows; rows += shares.piece_rows)
        pieces &= pieces >> 1 | (piece_set)1 << (STRIP_PIECES - 1);
    return pieces;
}

/* In rows. */
HOST_DEVICE int cost_of_pieces(chain_shares shares, piece_set pieces) {
    return shares.piece_rows * count_pieces(pieces) +
           shares.start_rows * count_pieces(pieces & ~(pieces << 1));
}

/* `before` is the cost of the earlier strips' due pieces, and `total` that of all strips'. */
HOST_DEVICE bool piece_falls_to(chain_shares shares, int block, piece_set due, int piece,
                                int before, int total) {
    const int each = divide_up(total - shares.start_rows, shares.blocks);
    const int place = before + cost_of_pieces(shares, due << (STRIP_PIECES - 1 - piece)) -
                      shares.start_rows - shares.piece_rows;
    return (due >> piece & 1) && place >= block * each && place < (block + 1) * each;
}

C_LINKAGE int chain_strips(const chain_job *job);
C_LINKAGE bool chain_can_be_wide(const chain_job *job);
C_LINKAGE int chain_best_width(const chain_job *job);

/* `resident_blocks` is how many of the job's blocks an SM holds at once. */
C_LINKAGE chain_shares chain_share_out(const chain_job *job, int resident_blocks);

#endif
