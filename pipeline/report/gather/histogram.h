/* Percentiles of any number of durations in fixed memory. A percentile is always a value that was
 * added: never below the exact one, and less than 0.8% above it. */
#ifndef SACCADE_REPORT_HISTOGRAM_H
#define SACCADE_REPORT_HISTOGRAM_H

#include <stdint.h>

enum {
    HISTOGRAM_PRECISION_BITS = 7,
    HISTOGRAM_ROW_BUCKETS = 1 << HISTOGRAM_PRECISION_BITS, /* a row covers one doubling */
    HISTOGRAM_ROWS = 64 - HISTOGRAM_PRECISION_BITS
};

typedef struct {
    uint64_t count;
    int64_t max_ns;
} histogram_bucket;

/* A row is neither read nor written until a value falls in it, so most take no real memory. */
typedef struct {
    uint64_t count;
    int64_t min_ns, max_ns;
    double sum_ns;
    uint64_t used_rows; /* a bit for each */
    histogram_bucket rows[HISTOGRAM_ROWS][HISTOGRAM_ROW_BUCKETS];
} histogram;

/* Makes any memory an empty histogram. */
void histogram_clear(histogram *values);

/* Touches these rows now, so that filling them later takes no page fault. */
void histogram_prepare_rows(histogram *values, uint64_t rows);

void histogram_merge(histogram *values, const histogram *other);

/* Ignores a negative value, which stands for one that was not measured. */
void histogram_add(histogram *values, int64_t value_ns);

/* The nearest rank: the smallest, from 1, that `quantile` of `count` values do not exceed. */
uint64_t quantile_rank(double quantile, uint64_t count);

/* These give SACCADE_NOT_MEASURED when it is empty. */
int64_t histogram_at_rank(const histogram *values, uint64_t rank);
int64_t histogram_quantile(const histogram *values, double quantile);
int64_t histogram_mean(const histogram *values);

/* Rounds a duration that is not negative, without overflow. */
int64_t round_to_ns(double value_ns);

#endif
