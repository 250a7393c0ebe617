/* A whole run in a fixed number of bins. When they fill up, neighbours merge. Bins keep extremes,
 * so that one slow frame in a million still shows. */
#ifndef SACCADE_REPORT_TIMELINE_H
#define SACCADE_REPORT_TIMELINE_H

#include <saccade/types.h>

enum {
    TIMELINE_BINS = 400
};

typedef enum {
    SERIES_LATENCY_NS,
    SERIES_DEADLINE_NS,
    SERIES_LEVEL,
    SERIES_CPU_MHZ,
    SERIES_GPU_MHZ,
    SERIES_MEMORY_MHZ,
    SERIES_TEMPERATURE_C,
    SERIES_COUNT,
    FIRST_SENSOR_SERIES = SERIES_CPU_MHZ
} series;

/* All zeros is empty. */
typedef struct {
    uint64_t count;
    double min, max, sum;
} value_range;

/* Ignores NAN. */
void range_add(value_range *range, double value);

/* NAN when it is empty. */
double range_mean(const value_range *range);

typedef struct {
    uint64_t first_frame;
    int64_t start_ns;
    uint64_t frames;
    uint64_t outcomes[SACCADE_OUTCOME_COUNT];
    value_range values[SERIES_COUNT];
} timeline_bin;

/* All zeros is empty. */
typedef struct {
    int bin_count;
    int merges; /* a full bin holds 2^merges frames */
    timeline_bin bins[TIMELINE_BINS];
} timeline;

/* Counts the frame, and returns its bin for the caller to add values to. */
timeline_bin *timeline_add(timeline *history, const saccade_result *result);

value_range timeline_total(const timeline *history, series which);

#endif
