/* Gathers records into statistics. It takes from a record only what the record's log line holds,
 * rounded alike: that is why a live report and one from the log are the same. */
#include "pipeline/report/statistics.h"

#include "platform/inline.h"
#include "platform/json.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

saccade_report *report_create(void) {
    return calloc(1, sizeof(saccade_report));
}

void saccade_report_free(saccade_report *report) {
    if (!report)
        return;
    conditions_free(&report->conditions);
    conditions_free(&report->baseline.conditions);
    free(report);
}

static void begin_run(saccade_report *report, const frame_record *record) {
    report->first_frame = record->result->frame;
    report->first_capture_ns = record->result->capture_ns;
    report->starts_mid_run = !record->run && record->result->frame > 0;
    if (!record->run)
        return;
    conditions_set(&report->conditions, record->run);
    report->clock_untrusted =
        strcmp(conditions_text(&report->conditions, "clock_trusted"), "false") == 0;
}

static void count_outcome(saccade_report *report, const saccade_result *result) {
    const uint64_t expected = report->total            ? report->last_frame + 1
                              : report->starts_mid_run ? result->frame
                                                       : 0;
    if (result->frame > expected) {
        report->missing_frames += result->frame - expected;
        streaks_skip(&report->streaks, result->frame, result->frame - expected);
    }
    report->total++;
    report->outcomes[result->status]++;
    report->causes[result->cause][result->status]++;
    report->last_frame = result->frame;
    report->last_capture_ns = result->capture_ns;
    streaks_add(&report->streaks, result->frame, result->status != SACCADE_ON_TIME);
}

static void add_latency(saccade_report *report, const saccade_result *result) {
    histogram *latency = &report->latency;
    const double latency_ns = (double)result->latency_ns, count = (double)latency->count;
    if (latency->count) {
        /* Welford's update: a plain sum of squares would cancel over a long, steady run. */
        const double deviation_ns = latency_ns - latency->sum_ns / count;
        report->squared_deviation_ns2 += deviation_ns * deviation_ns * count / (count + 1);
        range_add(&report->latency_step_ns, fabs(latency_ns - (double)report->last_latency_ns));
    }
    report->last_latency_ns = result->latency_ns;
    histogram_add(latency, result->latency_ns);
    histogram_add(&report->dequeue_latency, result->dequeue_latency_ns);
    histogram_add(&report->preempted, result->preempted_ns);
    for (int stage = 0; stage < SACCADE_STAGE_COUNT; stage++)
        histogram_add(&report->stages[stage], result->stage_ns[stage]);
    if (result->deadline_ns > 0) {
        const int64_t slack_ns = result->deadline_ns - result->latency_ns;
        histogram_add(slack_ns < 0 ? &report->overrun : &report->slack, llabs(slack_ns));
    }
    range_add(&report->finish_ns, (double)result->capture_ns + latency_ns);
    notable_add_slow(&report->slowest, result);
}

static void add_share(value_range *range, float share) {
    const double rounded = json_rounded(share, SHARE_DECIMALS);
    if (rounded >= 0)
        range_add(range, rounded);
}

static void add_work(saccade_report *report, const saccade_result *result, timeline_bin *bin) {
    const int level = clamp_int(result->level, 0, REPORT_LEVELS - 1);
    report->levels[level].frames++;
    range_add(&bin->values[SERIES_LEVEL], level);
    add_share(&report->levels[level].scale, result->scale);
    add_share(&report->active_tiles, result->active_tiles);
    add_share(&report->recomputed_tiles, result->recomputed_tiles);
    if (result->width > 0 && result->height > 0) {
        range_add(&report->widths, result->width);
        range_add(&report->heights, result->height);
    }
    report->faces += result->face_count;
    report->frames_with_faces += result->face_count > 0;
}

static void add_telemetry(saccade_report *report, const frame_telemetry *telemetry,
                          timeline_bin *bin) {
    const double readings[SERIES_COUNT] = {[SERIES_CPU_MHZ] = telemetry->cpu_mhz,
                                           [SERIES_GPU_MHZ] = telemetry->gpu_mhz,
                                           [SERIES_MEMORY_MHZ] = telemetry->memory_mhz,
                                           [SERIES_TEMPERATURE_C] = telemetry->temperature_c};
    for (int which = FIRST_SENSOR_SERIES; which < SERIES_COUNT; which++)
        range_add(&bin->values[which], json_rounded(readings[which], SENSOR_DECIMALS));
    char mode[sizeof telemetry->power_mode];
    notable_copy_text(mode, sizeof mode, telemetry->power_mode);
    if (mode[0] && strcmp(mode, report->power_mode) != 0) {
        report->power_mode_changes += report->power_mode[0] != 0;
        notable_copy_text(report->power_mode, sizeof report->power_mode, mode);
    }
}

void report_add(saccade_report *report, const frame_record *record) {
    const saccade_result *result = record->result;
    if (!report->total)
        begin_run(report, record);
    count_outcome(report, result);
    timeline_bin *bin = timeline_add(&report->history, result);
    if (result->deadline_ns > 0)
        range_add(&bin->values[SERIES_DEADLINE_NS], (double)result->deadline_ns);
    if (frame_has_result(result))
        add_work(report, result, bin);
    if (frame_has_result(result) && result->latency_ns >= 0) {
        add_latency(report, result);
        range_add(&bin->values[SERIES_LATENCY_NS], (double)result->latency_ns);
    }
    if (result->status == SACCADE_FAILED)
        notable_add_first(&report->failures, result);
    if (record->telemetry)
        add_telemetry(report, record->telemetry, bin);
    for (size_t index = 0; index < record->event_count; index++) {
        notable_add_event(&report->events, result->frame, &record->events[index]);
        if (strcmp(record->events[index].kind, "clock_untrusted") == 0)
            report->clock_untrusted = true;
    }
}
