/* What the network's kernels are given. Weights and tensors are FP16. */
#ifndef SACCADE_DETECT_CUDA_JOBS_H
#define SACCADE_DETECT_CUDA_JOBS_H

#include "stages/detect/activity.h"

enum {
    /* A block streams down a strip of one of these widths, less a halo on each side. */
    NARROW_CELLS = 32,
    WIDE_CELLS = 48,
    NARROW_RESIDENT_WARPS = 20,   /* that an SM has registers for */
    SLICES_PER_WIDE_ENLARGER = 2, /* a loader of wide strips that adds a coarse tensor too */
    STEM_SUM_ROW = TAPS + 1,
    SLICE_CELL_BYTES = SLICE * 2,
    STEPS_PER_UNIT = 3, /* that a block takes to fill its line */
    ROLE_BITS = 4,
    PAIR_VALUES = 2 * SLICE,
    FRONT_STRIDE = 4, /* of a chain that has a front */
    FRONT_STEPS = 2,  /* that it takes before step 0 */
    PIXEL_RING_ROWS = 32,
    PIXEL_RING_MARGINS = 32 /* bytes of a row beside the strip */
};

typedef enum {
    MATRIX_PORTABLE = 0, /* half2 arithmetic, from sm_53 */
    MATRIX_WMMA,         /* Volta's tensor cores, from sm_70 */
    MATRIX_MMA,          /* tensor cores fed from registers, from sm_75 */
    MATRIX_METHOD_COUNT
} matrix_method;

/* Where MATRIX_MMA computes the middle column of depthwise taps. */
typedef enum {
    TAPS_ON_TENSOR_CORES = 0,
    TAPS_ON_HALF2,
    TAP_PLACE_COUNT
} tap_place;

typedef struct {
    uint16_t *data; /* NULL if absent */
    int width, height;
} half_tensor;

/* A pair of cells is interleaved as a tensor core's fragment is, so 16 bytes load as one. */
HOST_DEVICE int pair_index(int cell, int channel) {
    return channel / 2 * 4 + cell * 2 + channel % 2;
}

HOST_DEVICE size_t half_index(half_tensor tensor, int x, int y, int channel) {
    const size_t row = (size_t)(channel / SLICE) * tensor.height + y;
    return (row * ((tensor.width + 1) / 2) + x / 2) * PAIR_VALUES +
           pair_index(x % 2, channel % SLICE);
}

typedef struct {
    const uint16_t *pointwise; /* [out][in] */
    const uint16_t *taps;      /* [TAPS + 2][out]: depthwise, its bias, then the pointwise bias */
    half_tensor residual, output, pooled;
    int in_slices, out_slices;
    bool adds_input, relu;
} unit_job;

typedef struct {
    plane gray;           /* what the stem reads, if `stem` is not NULL */
    const uint16_t *stem; /* [TAPS + 2][channels]: the taps, the bias, then the taps' sum */
    bool stem_relu;
    unit_job front;  /* if it has taps, this unit and a pool lie between the stem and the first */
    plane gray_copy; /* if it has data, the front copies `gray` there; not under the gate */
    half_tensor fine, coarse;
    half_tensor predictions; /* the last unit's output, if the chain ends in predictions */
    unit_job units[MAX_CHAIN_UNITS];
    int unit_count;
    int width, height; /* in cells */
    int strip_cells;
    int halo; /* even, so that strips hold whole pairs */
    int sm_count;
    int loader_warps; /* or the front's */
    bool halves_last; /* two warps share the last unit's one slice */
    int warps;
    int pixel_ring, piece_sets; /* where those start in shared memory, after the units' rings */
    uint64_t roles; /* each warp's place in the order of loaders, then each unit's slices */
    cell_activity activity;
    matrix_method method;
    tap_place taps;
} chain_job;

HOST_DEVICE int cells_owned(int strip_cells, int halo) {
    return strip_cells - 2 * halo;
}

HOST_DEVICE int role_of_warp(uint64_t roles, int warp) {
    return (int)(roles >> ROLE_BITS * warp) & ((1 << ROLE_BITS) - 1);
}

/* Each unit's ring, and for MATRIX_WMMA a row of scratch for each warp. */
static inline int chain_ring_bytes(const chain_job *job, int strip_cells) {
    int slice_rows = job->method == MATRIX_WMMA ? job->warps - job->loader_warps : 0;
    for (int index = 0; index < job->unit_count; index++)
        slice_rows += ring_rows(index) * job->units[index].in_slices;
    return slice_rows * strip_cells * SLICE_CELL_BYTES;
}

static inline int chain_shared_bytes(const chain_job *job, int strip_cells) {
    return chain_ring_bytes(job, strip_cells) +
           (job->front.taps ? PIXEL_RING_ROWS * (FRONT_STRIDE * strip_cells + PIXEL_RING_MARGINS)
                            : 0);
}

typedef struct {
    const uint16_t *values[CELL_VALUES]; /* each at cell (0, 0) */
    int width, height, stride;
    int finds;
    float floor, min_score;
} predictor_job;

typedef struct {
    predictor_job predictors[MAX_PREDICTORS]; /* an unused one has no cells */
    int cell_count;
    uint32_t *counters; /* two zeros, which the kernel leaves as zeros */
    candidate_list candidates;
} candidates_job;

/* Sets the width, and the warps and roles that follow from it. */
C_LINKAGE void chain_set_width(chain_job *job, int strip_cells);

C_LINKAGE void chain_launch(const chain_job *job, gpu_stream stream);
/* For chain_launch. */
C_LINKAGE void wide_chain_launch(const chain_job *job, gpu_stream stream);
C_LINKAGE void older_chain_launch(const chain_job *job, gpu_stream stream);

C_LINKAGE void candidates_launch(const candidates_job *job, gpu_stream stream);

#endif
