#include "pipeline/report/gather/timeline.h"

#include <math.h>

static void range_merge(value_range *range, const value_range *other) {
    if (!other->count)
        return;
    if (!range->count || other->min < range->min)
        range->min = other->min;
    if (!range->count || other->max > range->max)
        range->max = other->max;
    range->count += other->count;
    range->sum += other->sum;
}

void range_add(value_range *range, double value) {
    if (!isnan(value))
        range_merge(range, &(value_range){1, value, value, value});
}

double range_mean(const value_range *range) {
    return range->count ? range->sum / (double)range->count : NAN;
}

static void merge_neighbours(timeline *history) {
    for (size_t index = 0; index < TIMELINE_BINS / 2; index++) {
        timeline_bin merged = history->bins[2 * index];
        const timeline_bin *next = &history->bins[2 * index + 1];
        merged.frames += next->frames;
        for (int outcome = 0; outcome < SACCADE_OUTCOME_COUNT; outcome++)
            merged.outcomes[outcome] += next->outcomes[outcome];
        for (int which = 0; which < SERIES_COUNT; which++)
            range_merge(&merged.values[which], &next->values[which]);
        history->bins[index] = merged;
    }
    history->bin_count = TIMELINE_BINS / 2;
    history->merges++;
}

timeline_bin *timeline_add(timeline *history, const saccade_result *result) {
    if (!history->bin_count || history->bins[history->bin_count - 1].frames >> history->merges) {
        if (history->bin_count == TIMELINE_BINS)
            merge_neighbours(history);
        history->bins[history->bin_count++] =
            (timeline_bin){.first_frame = result->frame, .start_ns = result->capture_ns};
    }
    timeline_bin *bin = &history->bins[history->bin_count - 1];
    bin->frames++;
    bin->outcomes[result->status]++;
    return bin;
}

value_range timeline_total(const timeline *history, series which) {
    value_range total = {0};
    for (int index = 0; index < history->bin_count; index++)
        range_merge(&total, &history->bins[index].values[which]);
    return total;
}
