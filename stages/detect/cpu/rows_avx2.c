/* The row kernels for AVX2: 16 registers of 8 floats. */
#include <immintrin.h>

typedef __m256 lanes;

#define lanes_load _mm256_loadu_ps
#define lanes_store _mm256_storeu_ps
#define lanes_spread _mm256_set1_ps
#define lanes_add _mm256_add_ps
#define lanes_larger _mm256_max_ps
#define lanes_multiply_add _mm256_fmadd_ps

enum {
    LANES = 8,
    NARROW_BLOCK_CELLS = 6,
    END_BLOCK_CELLS = 4,
    WIDE_BLOCK_SLICES = 1,
    WIDE_BLOCK_CELLS = 6
};

#define ROW_KERNELS ROWS_AVX2
#include "stages/detect/cpu/rows_vector.h"
