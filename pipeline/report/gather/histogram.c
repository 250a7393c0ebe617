#include "pipeline/report/gather/histogram.h"

#include <math.h>
#include <saccade/types.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>

static int bucket_of(int64_t value_ns) {
    const int top_bit = 63 - __builtin_clzll((uint64_t)value_ns | 1);
    const int shift = top_bit > HISTOGRAM_PRECISION_BITS ? top_bit - HISTOGRAM_PRECISION_BITS : 0;
    return (shift << HISTOGRAM_PRECISION_BITS) + (int)(value_ns >> shift);
}

static bool uses_row(const histogram *values, int row) {
    return values->used_rows >> row & 1;
}

void histogram_clear(histogram *values) {
    memset(values, 0, offsetof(histogram, rows));
}

void histogram_prepare_rows(histogram *values, uint64_t rows) {
    for (uint64_t fresh = rows & ~values->used_rows; fresh; fresh &= fresh - 1)
        memset(values->rows[__builtin_ctzll(fresh)], 0, sizeof values->rows[0]);
    values->used_rows |= rows;
}

static void add_to_totals(histogram *values, uint64_t count, int64_t min_ns, int64_t max_ns,
                          double sum_ns) {
    if (!values->count || min_ns < values->min_ns)
        values->min_ns = min_ns;
    if (max_ns > values->max_ns)
        values->max_ns = max_ns;
    values->count += count;
    values->sum_ns += sum_ns;
}

static void add_to_bucket(histogram_bucket *bucket, histogram_bucket more) {
    bucket->count += more.count;
    if (more.max_ns > bucket->max_ns)
        bucket->max_ns = more.max_ns;
}

void histogram_add(histogram *values, int64_t value_ns) {
    if (value_ns < 0)
        return;
    add_to_totals(values, 1, value_ns, value_ns, (double)value_ns);
    const int bucket = bucket_of(value_ns), row = bucket / HISTOGRAM_ROW_BUCKETS;
    histogram_prepare_rows(values, UINT64_C(1) << row);
    add_to_bucket(&values->rows[row][bucket % HISTOGRAM_ROW_BUCKETS],
                  (histogram_bucket){.count = 1, .max_ns = value_ns});
}

void histogram_merge(histogram *values, const histogram *other) {
    if (!other->count)
        return;
    add_to_totals(values, other->count, other->min_ns, other->max_ns, other->sum_ns);
    histogram_prepare_rows(values, other->used_rows);
    for (int row = 0; row < HISTOGRAM_ROWS; row++)
        for (int column = 0; uses_row(other, row) && column < HISTOGRAM_ROW_BUCKETS; column++)
            add_to_bucket(&values->rows[row][column], other->rows[row][column]);
}

uint64_t quantile_rank(double quantile, uint64_t count) {
    /* 0.07 * 100 is a hair above 7 in binary, and must not round up to 8. */
    const double rank = ceil(quantile * (double)count * (1 - 1e-14));
    return rank >= (double)count ? count : rank > 1 ? (uint64_t)rank : 1;
}

int64_t histogram_at_rank(const histogram *values, uint64_t rank) {
    if (!values->count)
        return SACCADE_NOT_MEASURED;
    if (rank <= 1)
        return values->min_ns;
    uint64_t seen = 0;
    for (int row = 0; row < HISTOGRAM_ROWS; row++) {
        for (int column = 0; uses_row(values, row) && column < HISTOGRAM_ROW_BUCKETS; column++) {
            seen += values->rows[row][column].count;
            if (seen >= rank)
                return values->rows[row][column].max_ns;
        }
    }
    return values->max_ns;
}

int64_t histogram_quantile(const histogram *values, double quantile) {
    return histogram_at_rank(values, quantile_rank(quantile, values->count));
}

int64_t histogram_mean(const histogram *values) {
    return values->count ? round_to_ns(values->sum_ns / (double)values->count)
                         : SACCADE_NOT_MEASURED;
}

int64_t round_to_ns(double value_ns) {
    return value_ns < 9e18 ? llround(value_ns) : INT64_MAX;
}
