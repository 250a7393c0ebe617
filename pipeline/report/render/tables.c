#include "pipeline/report/render/sections.h"

#include "pipeline/report/text.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

const char *stage_label(const source_statistics *report, int stage) {
    return stage == SACCADE_STAGE_BINARIZE_GRADIENT ? "binarize+gradient (fused)"
                                                    : report->stage_facts[stage].name;
}

#define PERCENTILE_HEADINGS "mean|p50|p90|p99|p99.9|max"

static void write_percentiles(page *out, const histogram *values) {
    static const double QUANTILES[] = {0.5, 0.9, 0.99, 0.999, 1};
    page_cell(out, "%s", measured_text(histogram_mean(values)).text);
    for (size_t index = 0; index < sizeof QUANTILES / sizeof QUANTILES[0]; index++)
        page_cell(out, "%s", measured_text(histogram_quantile(values, QUANTILES[index])).text);
}

static void write_latency_row(page *out, const char *label, const histogram *values) {
    page_cell(out, "%s", label);
    write_percentiles(out, values);
}

void section_latency(page *out, const source_statistics *report) {
    if (!report->latency.count)
        return;
    page_heading(out, "Latency");
    page_begin_table(out, "lrrrrrr", "|" PERCENTILE_HEADINGS);
    write_latency_row(out, "latency", &report->latency);
    if (report->preempted.max_ns > 0)
        write_latency_row(out, "of it, preempted", &report->preempted);
    if (report->dequeue_latency.count)
        write_latency_row(out, "from dequeue", &report->dequeue_latency);
    page_end_table(out);
    const value_range *steps = &report->latency_step_ns;
    if (steps->count)
        page_paragraph(out, STYLE_PLAIN,
                       "Jitter: standard deviation %s; from one result to the next, %s on average "
                       "and %s at most.",
                       measured_text(report_jitter_ns(report)).text,
                       duration_text(range_mean(steps)).text, duration_text(steps->max).text);
    if (!isnan(report_slack_ns(report, 0)))
        page_paragraph(out, STYLE_PLAIN, "Slack before the deadline: median %s, p1 %s, least %s.",
                       duration_text(report_slack_ns(report, 0.5)).text,
                       duration_text(report_slack_ns(report, 0.01)).text,
                       duration_text(report_slack_ns(report, 0)).text);
    if (report->latency.count < 1000)
        page_paragraph(out, STYLE_NOTE, "With only %s measured, %s merely the maximum.",
                       frames_text(report->latency.count).text,
                       report->latency.count < 100 ? "p99 and p99.9 are" : "p99.9 is");
}

void section_stages(page *out, const source_statistics *report) {
    bool any_stage = false, any_on_gpu = false;
    for (int stage = 0; stage < report->stage_count; stage++)
        any_stage |= report->stages[stage].count > 0;
    if (!any_stage)
        return;
    page_heading(out, "Stages");
    page_begin_table(out, "lrrrrrrb", "|" PERCENTILE_HEADINGS "|of latency");
    for (int stage = 0; stage < report->stage_count; stage++) {
        const histogram *values = &report->stages[stage];
        if (!values->count)
            continue;
        const bool on_gpu = report_stage_is_gpu_timed(report, stage);
        any_on_gpu |= on_gpu;
        page_write(out, "%s%s", stage_label(report, stage), on_gpu ? " *" : "");
        if (values->count < report->latency.count)
            page_write(out, " (%s)", frames_text(values->count).text);
        page_end_cell(out);
        write_percentiles(out, values);
        page_cell(out, "%s%%", fixed_text(100 * report_stage_share(report, stage), 1).text);
    }
    page_end_table(out);
    if (any_on_gpu)
        page_paragraph(out, STYLE_NOTE, "* By the GPU's clock.");
}

static void write_longest_stage(page *out, const source_statistics *report,
                                const worst_frame *frame) {
    int longest = 0;
    for (int stage = 0; stage < report->stage_count; stage++)
        if (frame->stage_ns[stage] > frame->stage_ns[longest])
            longest = stage;
    if (frame->stage_ns[longest] >= 0)
        page_write(out, "%s %s", report->stage_facts[longest].name,
                   measured_text(frame->stage_ns[longest]).text);
    page_end_cell(out);
}

static void write_slowest(page *out, const source_statistics *report) {
    const worst_frames *list = &report->slowest;
    bool any_file = false;
    for (int index = 0; index < list->count; index++)
        any_file |= list->frames[index].file[0] != 0;
    page_heading(out, "Slowest frames");
    page_begin_table(out, any_file ? "rrrllrl" : "rrrllr",
                     "frame|at|latency|status|longest stage|preempted|file");
    for (const worst_frame *frame = list->frames; frame < list->frames + list->count; frame++) {
        page_cell(out, "%" PRIu64, frame->frame);
        page_cells(out, elapsed_text((double)frame->capture_ns).text,
                   measured_text(frame->latency_ns).text);
        if (frame->status == SACCADE_LATE)
            page_cell(out, "late: %s", miss_cause_name(frame->cause));
        else
            page_cell(out, "on time");
        write_longest_stage(out, report, frame);
        page_cell(out, "%s", measured_text(frame->preempted_ns).text);
        if (any_file)
            page_cell(out, "%s", frame->file);
    }
    page_end_table(out);
}

static void write_failures(page *out, const worst_frames *list, uint64_t total) {
    page_heading(out, total > (uint64_t)list->count ? "First failed frames" : "Failed frames");
    page_begin_table(out, "rll", "frame|cause|detail");
    for (const worst_frame *frame = list->frames; frame < list->frames + list->count; frame++) {
        page_cell(out, "%" PRIu64, frame->frame);
        page_cell(out, "%s", miss_cause_name(frame->cause));
        if (!strstr(frame->detail, frame->file))
            page_write(out, "%s%s", frame->file, frame->detail[0] ? ": " : "");
        page_cell(out, "%s", frame->detail);
    }
    page_end_table(out);
}

void section_worst_frames(page *out, const source_statistics *report) {
    if (report->slowest.count)
        write_slowest(out, report);
    if (report->failures.count)
        write_failures(out, &report->failures, report->outcomes[SACCADE_FAILED]);
}

static void write_levels(page *out, const source_statistics *report) {
    for (int level = 0; level < REPORT_LEVELS; level++) {
        const value_range *scale = &report->levels[level].scale;
        if (!scale->count)
            continue;
        page_cell(out, "level %d", level);
        page_write(out, "%s at scale %s", frames_text(report->levels[level].frames).text,
                   short_text(scale->min).text);
        if (scale->max > scale->min)
            page_write(out, " to %s", short_text(scale->max).text);
        const value_range *heights = &report->levels[level].face_height_px;
        if (heights->count)
            page_write(out, "; smallest face found %s px", fixed_text(heights->min, 0).text);
        else
            page_write(out, "; no face found");
        if (!isnan(report_face_floor_px(report, level)))
            page_write(out, "; it finds them from about %s px",
                       short_text(report_face_floor_px(report, level)).text);
        page_end_cell(out);
    }
}

void section_work(page *out, const source_statistics *report) {
    if (!report->latency.count)
        return;
    page_heading(out, "Work done");
    page_begin_table(out, "ll", "");
    const value_range *widths = &report->widths, *heights = &report->heights;
    if (widths->count) {
        page_cell(out, "frame size");
        page_write(out, "%sx%s", short_text(widths->min).text, short_text(heights->min).text);
        if (widths->max > widths->min || heights->max > heights->min)
            page_write(out, " to %sx%s", short_text(widths->max).text,
                       short_text(heights->max).text);
        page_end_cell(out);
    }
    page_cell(out, "faces");
    page_cell(out, "%s in %s", count_text(report->faces).text,
              frames_text(report->frames_with_faces).text);
    if (report->active_tiles.count || report->recomputed_tiles.count) {
        page_cell(out, "tiles");
        page_cell(out, "%s changed and %s recomputed, on average",
                  percent_text(range_mean(&report->active_tiles)).text,
                  percent_text(range_mean(&report->recomputed_tiles)).text);
    }
    write_levels(out, report);
    page_end_table(out);
}

void section_events(page *out, const source_statistics *report) {
    const event_list *events = &report->events;
    if (!events->total)
        return;
    page_heading(out, "Events");
    page_begin_table(out, "rlrl", "frame|kind|frames|message");
    for (int index = 0; index < events->kept_count; index++) {
        const kept_event *event = &events->kept[index];
        page_cell(out, "%" PRIu64, event->frame);
        page_cells(out, event->kind, event->count ? count_text(event->count).text : "",
                   event->message);
    }
    page_end_table(out);
    if (events->total == (uint64_t)events->kept_count)
        return;
    page_write(out, "These are the first of each kind. In all:");
    for (int index = 0; index < events->kind_count; index++)
        page_write(out, "%s %s %s", index ? "," : "", events->kinds[index].kind,
                   count_text(events->kinds[index].times).text);
    page_paragraph(out, STYLE_NOTE, ".");
}

const char *sensor_label(series sensor) {
    static const char *const LABELS[SERIES_COUNT] = {[SERIES_CPU_MHZ] = "CPU clock, MHz",
                                                     [SERIES_GPU_MHZ] = "GPU clock, MHz",
                                                     [SERIES_MEMORY_MHZ] = "memory clock, MHz",
                                                     [SERIES_TEMPERATURE_C] = "temperature, C"};
    return LABELS[sensor];
}

void section_board(page *out, const source_statistics *report) {
    value_range ranges[SERIES_COUNT];
    bool any_reading = false;
    for (series sensor = FIRST_SENSOR_SERIES; sensor < SERIES_COUNT; sensor++) {
        ranges[sensor] = timeline_total(&report->history, sensor);
        any_reading |= ranges[sensor].count > 0;
    }
    if (any_reading || report->power_mode[0])
        page_heading(out, "Board");
    if (report->power_mode[0])
        page_paragraph(out, STYLE_PLAIN, "Power mode: %s%s.", report->power_mode,
                       report->power_mode_changes ? " at the end; it changed during the run" : "");
    if (!any_reading)
        return;
    page_begin_table(out, "lrrr", "|min|mean|max");
    for (series sensor = FIRST_SENSOR_SERIES; sensor < SERIES_COUNT; sensor++) {
        if (!ranges[sensor].count)
            continue;
        const int decimals = sensor == SERIES_TEMPERATURE_C;
        page_cells(out, sensor_label(sensor), fixed_text(ranges[sensor].min, decimals).text,
                   fixed_text(range_mean(&ranges[sensor]), decimals).text,
                   fixed_text(ranges[sensor].max, decimals).text);
    }
    page_end_table(out);
}

void section_run_info(page *out, const source_statistics *report) {
    if (!report->info.pairs.size)
        return;
    page_heading(out, "Conditions");
    page_begin_table(out, "ll", "");
    for (run_info_item item = {0}; run_info_next(&report->info, &item);) {
        if (*item.value) {
            page_cells(out, item.key, item.value);
        }
    }
    page_end_table(out);
}
