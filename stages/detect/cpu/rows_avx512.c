/* The row kernels for AVX-512: 32 registers of 16 floats. */
#include <immintrin.h>
#include <stddef.h>

typedef __m512 lanes;

#define lanes_load _mm512_loadu_ps
#define lanes_store _mm512_storeu_ps
#define lanes_spread _mm512_set1_ps
#define lanes_add _mm512_add_ps
#define lanes_larger _mm512_max_ps
#define lanes_multiply_add _mm512_fmadd_ps

/* A vector holds two groups of a cell's channels, which lie `group_step` apart. */
#define SPANS_GROUPS

static inline lanes cell_load(const float *values, ptrdiff_t group_step) {
    const __m512d low = _mm512_castps_pd(_mm512_castps256_ps512(_mm256_loadu_ps(values)));
    const __m256d high = _mm256_castps_pd(_mm256_loadu_ps(values + group_step));
    return _mm512_castpd_ps(_mm512_insertf64x4(low, high, 1));
}

static inline void cell_store(float *values, ptrdiff_t group_step, lanes vector) {
    _mm256_storeu_ps(values, _mm512_castps512_ps256(vector));
    _mm256_storeu_ps(values + group_step,
                     _mm256_castpd_ps(_mm512_extractf64x4_pd(_mm512_castps_pd(vector), 1)));
}

enum {
    LANES = 16,
    NARROW_BLOCK_CELLS = 12,
    END_BLOCK_CELLS = 0, /* a row ends in whole blocks */
    WIDE_BLOCK_SLICES = 4,
    WIDE_BLOCK_CELLS = 6
};

#define ROW_KERNELS ROWS_AVX512
#include "stages/detect/cpu/rows_vector.h"
