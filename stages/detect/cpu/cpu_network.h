/* Runs a network on the CPU in FP32, a chain at a time, in pieces that stay in cache. */
#ifndef SACCADE_DETECT_CPU_NETWORK_H
#define SACCADE_DETECT_CPU_NETWORK_H

#include "platform/os/cpu.h"
#include "stages/detect/activity.h"
#include "stages/detect/cpu/rows.h"

enum {
    PIECE_MAX_WIDTH = 168
};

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

/* Recomputes the cells of a piece that `activity` picks. */
void cpu_chain_run_piece(const cpu_chain *work, int piece, void *scratch);

/* `box` is at most PIECE_MAX_WIDTH wide. */
void cpu_chain_run_box(const cpu_chain *work, cell_box box, void *scratch);

void cpu_find_candidates(const network *net, const cpu_tensors *tensors, const network_pass *pass);

#endif
