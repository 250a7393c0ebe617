/* The row kernels for NEON: 32 registers of 4 floats. */
#include <arm_neon.h>

typedef float32x4_t lanes;

#define lanes_load vld1q_f32
#define lanes_store vst1q_f32
#define lanes_spread vdupq_n_f32
#define lanes_add vaddq_f32
#define lanes_larger vmaxq_f32
#define lanes_multiply_add(a, b, sum) vfmaq_f32(sum, a, b)

/* A multiply-add can take its factor from any lane, so one load serves four input channels. */
#define FACTORS_BY_LANE

enum {
    LANES = 4,
    NARROW_BLOCK_CELLS = 5,
    END_BLOCK_CELLS = 0, /* a row ends in whole blocks */
    WIDE_BLOCK_SLICES = 1,
    WIDE_BLOCK_CELLS = 5
};

#define ROW_KERNELS ROWS_NEON
#include "stages/detect/cpu/rows_vector.h"
