/* The network's arithmetic on one row of cells. A cell's result never depends on where the row
 * starts, which keeps the gate exact. */
#ifndef SACCADE_DETECT_CPU_ROWS_H
#define SACCADE_DETECT_CPU_ROWS_H

#include "stages/detect/model/network.h"

enum {
    ROW_SLACK = 12, /* cells past a row's end that the stem and the pointwise kernel may touch */
    GROUP = 8
};

/* A row lies in groups of channels, each a run of its cells, so that every kernel streams. */
typedef struct {
    float *data;
    ptrdiff_t group_step;
} cell_row;

static inline float *row_value(cell_row row, ptrdiff_t x, ptrdiff_t channel) {
    const ptrdiff_t group = (ptrdiff_t)((size_t)channel / GROUP);
    return row.data + group * row.group_step + x * GROUP + (size_t)channel % GROUP;
}

static inline cell_row row_from(cell_row row, ptrdiff_t x) {
    return (cell_row){row.data + x * GROUP, row.group_step};
}

/* A tensor's row that is soon to be read or written. Tensors outgrow the caches, and the pointwise
 * kernel has the time to fetch them. */
typedef struct {
    cell_row cells;
    int channels; /* 0 for no row */
    int halvings; /* 1 if it is pooled, else 0 */
} coming_row;

enum {
    COMING_ROWS = 2
};

typedef struct {
    /* Cell x reads pixels 2x to 2x + 2 of each row. */
    void (*stem)(const network *net, float *const pixels[3], cell_row out, int count);
    void (*pointwise)(const network_unit *unit, cell_row in, cell_row out, int count,
                      const coming_row coming[COMING_ROWS]);
    /* Cell x reads cells x to x + 2 of each row. The residual's data may be NULL. */
    void (*depthwise)(const network_unit *unit, const cell_row rows[3], cell_row residual,
                      cell_row out, int count);
    /* Halves a row, and keeps the larger of that and `out` unless it is the first of its pair. */
    void (*pool)(cell_row in, cell_row out, int out_count, int channels, bool first);
    /* Those two in one, with no residual, for a row that only the pool reads. */
    void (*pooled_depthwise)(const network_unit *unit, const cell_row rows[3], cell_row out,
                             int out_count, bool first);
    /* Cell x is that of `fine` plus cell (x + odd) / 2 of `coarse`. */
    void (*add_enlarged)(cell_row fine, cell_row coarse, int odd, cell_row out, int count,
                         int channels);
} row_kernels;

/* A build has the first, and those of its processor. */
extern const row_kernels ROWS_SCALAR, ROWS_AVX2, ROWS_AVX512, ROWS_NEON;

#endif
