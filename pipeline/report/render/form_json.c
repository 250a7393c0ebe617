/* The JSON report. docs/formats.md describes its fields. */
#include "pipeline/report/render/sections.h"

#include "pipeline/report/judge/doubts.h"
#include "platform/base/json.h"

#include <math.h>

enum {
    LONE_REPORT_VERSION = 1,
    GROUP_REPORT_VERSION = 2,
    RATE_DECIMALS = 9,
    TIME_DECIMALS = 3,
    PERCENTILE_COUNT = 5
};

typedef struct {
    const char *key;
    double quantile;
} percentile;

static const percentile PERCENTILES[PERCENTILE_COUNT] = {
    {"p50", 0.5}, {"p90", 0.9}, {"p99", 0.99}, {"p999", 0.999}, {"max", 1}};

static void open_section(byte_buffer *text, const char *key, char bracket) {
    json_new_line(text, 1);
    json_open(text, key, bracket);
}

static void write_measured(byte_buffer *text, const char *key, int64_t value_ns) {
    if (value_ns < 0)
        json_null(text, key);
    else
        json_microseconds(text, key, value_ns);
}

static void write_time(byte_buffer *text, const char *key, double value_ns) {
    json_number(text, key, value_ns / 1e3, TIME_DECIMALS);
}

static void write_percentiles(byte_buffer *text, const histogram *values) {
    json_count(text, "count", values->count);
    write_measured(text, "min", histogram_quantile(values, 0));
    write_measured(text, "mean", histogram_mean(values));
    for (const percentile *at = PERCENTILES; at < PERCENTILES + PERCENTILE_COUNT; at++)
        write_measured(text, at->key, histogram_quantile(values, at->quantile));
}

static void write_distribution(byte_buffer *text, const char *key, const histogram *values) {
    open_section(text, key, '{');
    write_percentiles(text, values);
    json_close(text, '}');
}

static void write_range(byte_buffer *text, const char *key, value_range range, double unit) {
    if (!range.count)
        return;
    json_open(text, key, '{');
    json_number(text, "min", range.min / unit, TIME_DECIMALS);
    json_number(text, "mean", range_mean(&range) / unit, TIME_DECIMALS);
    json_number(text, "max", range.max / unit, TIME_DECIMALS);
    json_close(text, '}');
}

static void write_outcomes(byte_buffer *text, const uint64_t *counts) {
    for (saccade_outcome outcome = 0; outcome < SACCADE_OUTCOME_COUNT; outcome++)
        json_count(text, saccade_outcome_name(outcome), counts[outcome]);
}

static void write_counts(byte_buffer *text, const uint64_t *outcomes, uint64_t total) {
    open_section(text, "frames", '{');
    json_count(text, "total", total);
    write_outcomes(text, outcomes);
    json_close(text, '}');
    json_new_line(text, 1);
    const double misses = (double)(total - outcomes[SACCADE_ON_TIME]);
    json_number(text, "miss_rate", total ? misses / (double)total : NAN, RATE_DECIMALS);
}

static void write_frames(byte_buffer *text, const source_statistics *report) {
    open_section(text, "log", '{');
    json_bool(text, "cut_short", report->cut_short);
    json_count(text, "missing_frames", report->missing_frames);
    json_bool(text, "starts_mid_run", report->starts_mid_run);
    json_count(text, "overruled_lines", report->overruled_lines);
    json_close(text, '}');
    write_counts(text, report->outcomes, report->total);
    write_measured(text, "deadline_us", report_deadline_ns(report));
    write_time(text, "duration_us", report_duration_ns(report));
    write_measured(text, "open_outage_us", report_open_outage_ns(report));
    open_section(text, "fps", '{');
    json_number(text, "requested", run_info_number(&report->info, "requested_fps"), 3);
    json_number(text, "source", report_source_fps(report), 3);
    json_number(text, "results", report_result_fps(report), 3);
    json_close(text, '}');
}

static void write_latency(byte_buffer *text, const source_statistics *report) {
    write_distribution(text, "latency_us", &report->latency);
    if (report->dequeue_latency.count)
        write_distribution(text, "dequeue_latency_us", &report->dequeue_latency);
    write_distribution(text, "preempted_us", &report->preempted);
    const value_range *steps = &report->latency_step_ns;
    open_section(text, "jitter_us", '{');
    write_measured(text, "stddev", report_jitter_ns(report));
    write_time(text, "mean_step", range_mean(steps));
    write_measured(text, "max_step", steps->count ? round_to_ns(steps->max) : SACCADE_NOT_MEASURED);
    json_close(text, '}');
    open_section(text, "slack_us", '{');
    write_time(text, "min", report_slack_ns(report, 0));
    write_time(text, "p1", report_slack_ns(report, 0.01));
    write_time(text, "p50", report_slack_ns(report, 0.5));
    json_close(text, '}');
}

static void write_stages(byte_buffer *text, const source_statistics *report) {
    open_section(text, "stages_us", '{');
    for (int stage = 0; stage < report->stage_count; stage++) {
        if (!report->stages[stage].count)
            continue;
        json_new_line(text, 2);
        json_open(text, report->stage_facts[stage].name, '{');
        write_percentiles(text, &report->stages[stage]);
        json_number(text, "share", report_stage_share(report, stage), SHARE_DECIMALS);
        json_string(text, "timed_by", report_stage_is_gpu_timed(report, stage) ? "gpu" : "host");
        json_bool(text, "fused", stage == SACCADE_STAGE_BINARIZE_GRADIENT);
        json_close(text, '}');
    }
    json_close(text, '}');
}

static void write_streak(byte_buffer *text, const miss_count *streak) {
    json_count(text, "misses", streak->worst);
    if (streak->worst)
        json_count(text, "last_frame", streak->worst_last_frame);
    else
        json_null(text, "last_frame");
}

static void write_misses(byte_buffer *text, const source_statistics *report) {
    open_section(text, "causes", '{');
    for (saccade_cause cause = 0; cause < SACCADE_CAUSE_COUNT; cause++)
        if (report_cause_count(report, cause))
            json_count(text, miss_cause_name(cause), report_cause_count(report, cause));
    json_close(text, '}');
    if (report->wait_count) {
        open_section(text, "waited_for", '{');
        for (int index = 0; index < report->wait_count; index++)
            json_count(text, report->waits[index].source, report->waits[index].misses);
        json_close(text, '}');
    }
    if (report_cause_count(report, SACCADE_CAUSE_USER_STAGE)) {
        open_section(text, "user_stage", '{');
        for (int stage = 0; stage < report->stage_count; stage++)
            if (report->stage_facts[stage].misses)
                json_count(text, report->stage_facts[stage].name,
                           report->stage_facts[stage].misses);
        json_close(text, '}');
    }
    open_section(text, "longest_miss_run", '{');
    write_streak(text, &report->streaks.run);
    json_close(text, '}');
    open_section(text, "worst_windows", '[');
    for (int index = 0; index < STREAK_WINDOWS; index++) {
        json_open(text, NULL, '{');
        json_count(text, "frames", STREAK_WINDOW_FRAMES[index]);
        write_streak(text, &report->streaks.windows[index]);
        json_close(text, '}');
    }
    json_close(text, ']');
}

static void write_work(byte_buffer *text, const source_statistics *report) {
    open_section(text, "work", '{');
    json_count(text, "faces", report->faces);
    json_count(text, "frames_with_faces", report->frames_with_faces);
    json_number(text, "active_tiles", range_mean(&report->active_tiles), SHARE_DECIMALS);
    json_number(text, "recomputed_tiles", range_mean(&report->recomputed_tiles), SHARE_DECIMALS);
    write_range(text, "width", report->widths, 1);
    write_range(text, "height", report->heights, 1);
    json_close(text, '}');
    open_section(text, "levels", '[');
    for (int level = 0; level < REPORT_LEVELS; level++) {
        if (!report->levels[level].frames)
            continue;
        json_open(text, NULL, '{');
        json_count(text, "level", (uint64_t)level);
        json_number(text, "scale", range_mean(&report->levels[level].scale), SHARE_DECIMALS);
        json_count(text, "frames", report->levels[level].frames);
        const value_range *heights = &report->levels[level].face_height_px;
        json_count(text, "faces", heights->count);
        json_number(text, "smallest_face_px", heights->count ? heights->min : NAN,
                    FACE_PX_DECIMALS);
        json_number(text, "face_floor_px", report_face_floor_px(report, level), 0);
        json_close(text, '}');
    }
    json_close(text, ']');
}

static void write_worst_frame(byte_buffer *text, const source_statistics *report,
                              const worst_frame *frame) {
    json_open(text, NULL, '{');
    json_count(text, "frame", frame->frame);
    if (frame->file[0])
        json_string(text, "file", frame->file);
    json_string(text, "status", saccade_outcome_name(frame->status));
    if (frame->status != SACCADE_ON_TIME)
        json_string(text, "cause", miss_cause_name(frame->cause));
    if (frame->detail[0])
        json_string(text, "detail", frame->detail);
    json_microseconds(text, "capture_us", frame->capture_ns);
    write_measured(text, "latency_us", frame->latency_ns);
    write_measured(text, "preempted_us", frame->preempted_ns);
    json_open(text, "stages_us", '{');
    for (int stage = 0; stage < report->stage_count; stage++)
        if (frame->stage_ns[stage] >= 0)
            json_microseconds(text, report->stage_facts[stage].name, frame->stage_ns[stage]);
    json_close(text, '}');
    json_close(text, '}');
}

static void write_frame_list(byte_buffer *text, const source_statistics *report, const char *key,
                             const worst_frames *list) {
    open_section(text, key, '[');
    for (int index = 0; index < list->count; index++) {
        json_new_line(text, 2);
        write_worst_frame(text, report, &list->frames[index]);
    }
    json_close(text, ']');
}

static void write_events(byte_buffer *text, const event_list *events) {
    open_section(text, "event_totals", '[');
    for (int index = 0; index < events->kind_count; index++) {
        json_open(text, NULL, '{');
        json_string(text, "kind", events->kinds[index].kind);
        json_count(text, "times", events->kinds[index].times);
        json_count(text, "count", events->kinds[index].frames);
        json_close(text, '}');
    }
    json_close(text, ']');
    open_section(text, "events", '[');
    for (int index = 0; index < events->kept_count; index++) {
        const kept_event *event = &events->kept[index];
        json_new_line(text, 2);
        json_open(text, NULL, '{');
        json_count(text, "frame", event->frame);
        json_string(text, "kind", event->kind);
        json_count(text, "count", event->count);
        json_string(text, "message", event->message);
        json_close(text, '}');
    }
    json_close(text, ']');
}

static void write_telemetry(byte_buffer *text, const source_statistics *report) {
    open_section(text, "telemetry", '{');
    if (report->gpu_readings)
        json_number(text, "gpu_shared",
                    (double)report->shared_gpu_readings / (double)report->gpu_readings,
                    SHARE_DECIMALS);
    if (report->power_mode[0]) {
        json_string(text, "power_mode", report->power_mode);
        json_count(text, "power_mode_changes", report->power_mode_changes);
    }
    for (series which = FIRST_SENSOR_SERIES; which < SERIES_COUNT; which++)
        write_range(text, SENSOR_KEYS[which - FIRST_SENSOR_SERIES],
                    timeline_total(&report->history, which), 1);
    json_close(text, '}');
}

static void write_timeline(byte_buffer *text, const timeline *history) {
    open_section(text, "timeline", '[');
    for (int index = 0; index < history->bin_count; index++) {
        const timeline_bin *bin = &history->bins[index];
        json_new_line(text, 2);
        json_open(text, NULL, '{');
        json_count(text, "frame", bin->first_frame);
        json_microseconds(text, "capture_us", bin->start_ns);
        write_outcomes(text, bin->outcomes);
        write_range(text, "latency_us", bin->values[SERIES_LATENCY_NS], 1e3);
        for (series which = FIRST_SENSOR_SERIES; which < SERIES_COUNT; which++)
            write_range(text, SENSOR_KEYS[which - FIRST_SENSOR_SERIES], bin->values[which], 1);
        json_close(text, '}');
    }
    json_close(text, ']');
}

static void write_run_info(byte_buffer *text, const run_info *info) {
    json_verbatim(text, "run", info->json.size ? (const char *)info->json.data : "{}");
}

static void write_doubt(byte_buffer *text, doubt reason) {
    if (reason.text[0])
        json_string(text, "doubt", reason.text);
    else
        json_null(text, "doubt");
}

static void write_baseline(byte_buffer *text, const source_statistics *report) {
    const source_statistics *before = report->baseline.run;
    open_section(text, "baseline", '{');
    write_doubt(text, doubt_of_baseline(report));
    json_count(text, "frames", before->total);
    json_number(text, "miss_rate", report_miss_rate(before), RATE_DECIMALS);
    json_count(text, "longest_miss_run", before->streaks.run.worst);
    json_open(text, "latency_us", '{');
    for (const percentile *at = PERCENTILES; at < PERCENTILES + PERCENTILE_COUNT; at++)
        write_time(text, at->key, report_latency_ns(before, at->quantile));
    json_close(text, '}');
    json_count(text, "faces", before->faces);
    json_number(text, "face_match", report_face_match(report), RATE_DECIMALS);
    json_open(text, "differences", '[');
    for (run_difference item = {0}; next_difference(report, &item);)
        json_string(text, NULL, item.key);
    json_close(text, ']');
    write_run_info(text, &before->info);
    json_close(text, '}');
}

static void write_source(byte_buffer *text, const char *key, const source_statistics *report) {
    json_open(text, key, '{');
    json_count(text, "version", LONE_REPORT_VERSION);
    json_bool(text, "clock_trusted", !report->clock_untrusted);
    write_doubt(text, doubt_of_run(report));
    if (report->redaction[0])
        json_string(text, "redaction", report->redaction);
    write_frames(text, report);
    write_latency(text, report);
    write_stages(text, report);
    write_misses(text, report);
    write_work(text, report);
    json_new_line(text, 1);
    write_run_info(text, &report->info);
    if (report->baseline.run)
        write_baseline(text, report);
    write_telemetry(text, report);
    write_events(text, &report->events);
    write_frame_list(text, report, "worst_frames", &report->slowest);
    write_frame_list(text, report, "failed_frames", &report->failures);
    write_timeline(text, &report->history);
    json_close(text, '}');
}

static void write_totals(byte_buffer *text, const saccade_report *report) {
    uint64_t outcomes[SACCADE_OUTCOME_COUNT], total = 0;
    for (saccade_outcome outcome = 0; outcome < SACCADE_OUTCOME_COUNT; outcome++)
        total += outcomes[outcome] = saccade_report_count(report, outcome);
    write_counts(text, outcomes, total);
    open_section(text, "latency_us", '{');
    for (const percentile *at = PERCENTILES; at < PERCENTILES + PERCENTILE_COUNT; at++)
        write_measured(text, at->key, saccade_report_latency_ns(report, at->quantile));
    json_close(text, '}');
}

static void write_group(byte_buffer *text, const saccade_report *report) {
    json_open(text, NULL, '{');
    json_count(text, "version", GROUP_REPORT_VERSION);
    write_totals(text, report);
    open_section(text, "sources", '{');
    for (size_t index = 0; index < report->count; index++) {
        const source_statistics *source = report_statistics(report, index);
        json_new_line(text, 0);
        write_source(text, source->name, source);
    }
    json_close(text, '}');
    json_close(text, '}');
}

void json_report(byte_buffer *text, const saccade_report *report) {
    if (report->visits)
        json_visit_history(text, NULL, report->visits);
    else if (report->is_group)
        write_group(text, report);
    else
        write_source(text, NULL, report_statistics(report, 0));
    bytes_append_text(text, "\n");
}
