/* Runs a network on the CPU in FP32, a chain at a time, in pieces that stay in cache. */
#ifndef SACCADE_DETECT_CPU_NETWORK_H
#define SACCADE_DETECT_CPU_NETWORK_H

#include "platform/os/cpu.h"
#include "stages/detect/activity.h"
#include "stages/detect/cpu/cell_set.h"
#include "stages/detect/cpu/rows.h"

enum {
    PIECE_MAX_WIDTH = 168,
    PIECE_MARGIN = MAX_CHAIN_UNITS /* a piece's rows and sets start this far to its left */
};
_Static_assert(PIECE_MAX_WIDTH + 2 * PIECE_MARGIN <= SET_CELLS, "a set holds a row of a piece");

/* Rows as cell_row has them. */
typedef struct {
    float *data;
    int width, height, channels;
} float_tensor;

typedef struct {
    float_tensor tensors[MAX_TENSORS];
} cpu_tensors;

/* Cells from (left, top) to just before (right, bottom). Only the tensor's edge may be odd. */
typedef struct {
    int left, top, right, bottom;
} cell_box;

/* A chain's work on one frame, as pieces that threads can take in any order. */
typedef struct {
    const network *net;
    const cpu_tensors *tensors;
    plane gray;
    instruction_set isa;
    network_chain chain;
    cell_activity activity;
    int width, height;
    int piece_width, piece_height;
    int piece_count;
} cpu_chain;

static inline cell_row tensor_row(const float_tensor *tensor, int x, int y) {
    const ptrdiff_t width = tensor->width;
    return row_from((cell_row){tensor->data + y * width * tensor->channels, width * GROUP}, x);
}

void cpu_tensors_place(cpu_tensors *placed, const network *net, int width, int height, arena *work);

/* What each thread needs for itself. It must start as zeros. */
size_t cpu_scratch_bytes(const network *net);

cpu_chain cpu_chain_of(const network *net, const cpu_tensors *tensors, const network_pass *pass,
                       int chain, instruction_set isa, int threads);

cell_box cpu_piece_box(const cpu_chain *work, int piece);

/* The cells that `activity` picks in the piece's two rows from `y`, which is even. They come in
 * pairs, for the sake of pools. */
cell_set cpu_due_cells(const cpu_chain *work, cell_box piece, int y);

/* Recomputes the cells of a piece that `activity` picks. */
void cpu_chain_run_piece(const cpu_chain *work, int piece, void *scratch);

void cpu_find_candidates(const network *net, const cpu_tensors *tensors, const network_pass *pass);

#endif
