#include "pipeline/report/render/sections.h"

#include "pipeline/report/render/plot.h"
#include "platform/base/inline.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

enum {
    FRAME_TICKS = 8,
    TAIL_POINTS = 300,
    /* Past this ratio of maximum to median, a linear axis would flatten all but the worst frame. */
    LINEAR_AXIS_RATIO = 12
};

/* Where bin `index` starts; add 0.5 for its middle. */
static double bin_x(const timeline *history, double index) {
    return index / history->bin_count;
}

static void draw_frame_ticks(const plot *area, const timeline *history) {
    const bool has_times = history->bins[history->bin_count - 1].start_ns > 0;
    const int stride = divide_up(history->bin_count, FRAME_TICKS);
    for (int index = 0; index < history->bin_count; index += stride) {
        const timeline_bin *bin = &history->bins[index];
        char frame[32];
        snprintf(frame, sizeof frame, "frame %" PRIu64, bin->first_frame);
        plot_x_tick(area, bin_x(history, index + (history->merges ? 0 : 0.5)), frame,
                    has_times ? elapsed_text((double)bin->start_ns).text : "");
    }
}

static quantity axis_duration(double value_ns) {
    const double unit_ns = value_ns >= 1e9 ? 1e9 : value_ns >= 1e6 ? 1e6 : 1e3;
    quantity label = {"0"};
    if (value_ns > 0)
        snprintf(label.text, sizeof label.text, "%.32s %s", short_text(value_ns / unit_ns).text,
                 unit_ns == 1e9   ? "s"
                 : unit_ns == 1e6 ? "ms"
                                  : "us");
    return label;
}

static quantity axis_percent(double percent) {
    quantity label;
    snprintf(label.text, sizeof label.text, "%.32s%%", short_text(percent).text);
    return label;
}

static quantity axis_whole_number(double value) {
    return value == floor(value) ? short_text(value) : (quantity){""};
}

/* NULL if there is none to draw. */
static const histogram *baseline_latency(const source_statistics *report) {
    const source_statistics *before = report->baseline.run;
    return before && before->latency.count ? &before->latency : NULL;
}

static void draw_level_line(const plot *area, const char *classes, int64_t value_ns) {
    plot_begin_line(area, classes);
    plot_line_to(area, 0, (double)value_ns, false);
    plot_line_to(area, 1, (double)value_ns, true);
    plot_end_line(area);
}

static plot latency_plot(byte_buffer *text, const source_statistics *report, double height_px) {
    const value_range deadlines = timeline_total(&report->history, SERIES_DEADLINE_NS);
    const histogram *latency = &report->latency;
    const histogram *before = baseline_latency(report);
    const double high =
        fmax(fmax((double)latency->max_ns, before ? (double)before->max_ns : 0), deadlines.max);
    const bool is_wide = high > LINEAR_AXIS_RATIO * (double)histogram_quantile(latency, 0.5);
    double low = (double)latency->min_ns;
    if (before)
        low = fmin(low, (double)before->min_ns);
    if (deadlines.count)
        low = fmin(low, deadlines.min);
    if (report->dequeue_latency.count)
        low = fmin(low, (double)report->dequeue_latency.min_ns);
    return (plot){text, height_px, is_wide ? low : 0, high * 1.02, is_wide, true, axis_duration};
}

/* The spread within each bin as a band, and a line through the means. */
static void draw_series(const plot *area, const timeline *history, series which) {
    for (int index = 0; index < history->bin_count; index++) {
        const value_range *range = &history->bins[index].values[which];
        if (range->count > 1 && range->max > range->min)
            plot_box(area, "band result", bin_x(history, index), bin_x(history, index + 1),
                     range->min, range->max);
        else if (range->count && !history->merges)
            plot_dot(area, "solid result", bin_x(history, index + 0.5), range->max);
    }
    plot_begin_line(area, "result");
    bool connected = false;
    for (int index = 0; index < history->bin_count; index++) {
        const value_range *range = &history->bins[index].values[which];
        if (range->count)
            plot_line_to(area, bin_x(history, index + 0.5), range_mean(range), connected);
        connected |= range->count > 0;
    }
    plot_end_line(area);
}

static void draw_deadline(const plot *area, const timeline *history) {
    plot_begin_line(area, "deadline");
    double drawn_ns = NAN;
    for (int index = 0; index < history->bin_count; index++) {
        const value_range *range = &history->bins[index].values[SERIES_DEADLINE_NS];
        if (!range->count || range->min == drawn_ns)
            continue;
        if (!isnan(drawn_ns))
            plot_line_to(area, bin_x(history, index), drawn_ns, true);
        plot_line_to(area, bin_x(history, index), range->min, !isnan(drawn_ns));
        drawn_ns = range->min;
    }
    if (!isnan(drawn_ns))
        plot_line_to(area, 1, drawn_ns, true);
    plot_end_line(area);
}

static void draw_hover(const plot *area, const timeline *history, int index) {
    const timeline_bin *bin = &history->bins[index];
    const value_range *latency = &bin->values[SERIES_LATENCY_NS];
    char words[400];
    snprintf(words, sizeof words, "%s from frame %" PRIu64 ": max %s, %s missed",
             frames_text(bin->frames).text, bin->first_frame,
             duration_text(latency->count ? latency->max : NAN).text,
             count_text(bin->frames - bin->outcomes[SACCADE_ON_TIME]).text);
    plot_hover(area, bin_x(history, index), bin_x(history, index + 1), words);
}

static void draw_latency(byte_buffer *text, const source_statistics *report) {
    const timeline *history = &report->history;
    plot area = latency_plot(text, report, 240);
    plot_begin(&area, "latency");
    draw_frame_ticks(&area, history);
    draw_series(&area, history, SERIES_LATENCY_NS);
    draw_deadline(&area, history);
    const histogram *before = baseline_latency(report);
    if (before) {
        draw_level_line(&area, "baseline", histogram_quantile(before, 0.5));
        draw_level_line(&area, "baseline", histogram_quantile(before, 0.99));
    }
    for (int index = 0; index < history->bin_count; index++) {
        const timeline_bin *bin = &history->bins[index];
        if (bin->outcomes[SACCADE_LATE] && bin->values[SERIES_LATENCY_NS].count)
            plot_dot(&area, "solid late", bin_x(history, index + 0.5),
                     bin->values[SERIES_LATENCY_NS].max);
        draw_hover(&area, history, index);
    }
    plot_end(&area);
}

static double percent_of_bin(const timeline_bin *bin, uint64_t frames) {
    return 100 * (double)frames / (double)bin->frames;
}

static void draw_misses(byte_buffer *text, const timeline *history, bool has_x_labels) {
    static const char *const CLASSES[SACCADE_OUTCOME_COUNT] = {[SACCADE_LATE] = "solid late",
                                                               [SACCADE_DROPPED] = "solid dropped",
                                                               [SACCADE_FAILED] = "solid failed"};
    plot area = {text, 50, 0, 0, false, has_x_labels, axis_percent};
    for (const timeline_bin *bin = history->bins; bin < history->bins + history->bin_count; bin++)
        area.high =
            fmax(area.high, percent_of_bin(bin, bin->frames - bin->outcomes[SACCADE_ON_TIME]));
    plot_begin(&area, "frames missed");
    draw_frame_ticks(&area, history);
    for (int index = 0; index < history->bin_count; index++) {
        const timeline_bin *bin = &history->bins[index];
        double bottom = 0;
        for (int outcome = SACCADE_LATE; outcome < SACCADE_OUTCOME_COUNT; outcome++) {
            const double top = bottom + percent_of_bin(bin, bin->outcomes[outcome]);
            if (bin->outcomes[outcome])
                plot_box(&area, CLASSES[outcome], bin_x(history, index), bin_x(history, index + 1),
                         bottom, top);
            bottom = top;
        }
    }
    plot_end(&area);
}

static void draw_levels(byte_buffer *text, const timeline *history) {
    const value_range levels = timeline_total(history, SERIES_LEVEL);
    if (levels.max <= 0)
        return;
    plot area = {text, 50, 0, levels.max, false, false, axis_whole_number};
    plot_begin(&area, "degrade level");
    draw_frame_ticks(&area, history);
    draw_series(&area, history, SERIES_LEVEL);
    plot_end(&area);
}

/* Latency against the deadline, with the misses and the degrade level below it. */
static void chart_timeline(byte_buffer *text, const source_statistics *report) {
    const timeline *history = &report->history;
    bytes_append_text(text, "<figure>\n");
    if (report->latency.count)
        draw_latency(text, report);
    if (report_misses(report))
        draw_misses(text, history, !report->latency.count);
    draw_levels(text, history);
    bytes_append_text(text, "<figcaption><b class=result>latency</b> <b class=deadline>deadline "
                            "(dashed)</b> ");
    if (baseline_latency(report))
        bytes_append_text(text, "<b class=baseline>baseline's p50 and p99 (dotted)</b> ");
    for (saccade_outcome outcome = SACCADE_LATE; outcome < SACCADE_OUTCOME_COUNT; outcome++)
        if (report->outcomes[outcome])
            bytes_printf(text, "<b class=%s>%s</b> ", saccade_outcome_name(outcome),
                         saccade_outcome_name(outcome));
    if (history->merges)
        bytes_printf(text, "Each column is %s: the line is their mean, the band their range.",
                     frames_text(history->bins[0].frames).text);
    bytes_append_text(text, "</figcaption></figure>\n");
}

static void draw_tail(const plot *area, const char *classes, const histogram *values,
                      double nines) {
    plot_begin_line(area, classes);
    for (int point = 0; values->count && point <= TAIL_POINTS; point++) {
        const double x = (double)point / TAIL_POINTS;
        const double quantile = point == TAIL_POINTS ? 1 : 1 - pow(10, -x * nines);
        plot_line_to(area, x, (double)histogram_quantile(values, quantile), point > 0);
    }
    plot_end_line(area);
}

static void draw_percentile_tick(const plot *area, const histogram *values, double one_in,
                                 double nines) {
    const double quantile = 1 - 1 / one_in;
    char label[64];
    snprintf(label, sizeof label, "p%s", short_text(100 * quantile).text);
    plot_x_tick(area, log10(one_in) / nines, label,
                measured_text(histogram_quantile(values, quantile)).text);
}

/* Latency by percentile, with equal room for each further nine. */
static void chart_tail(byte_buffer *text, const source_statistics *report) {
    const histogram *latency = &report->latency;
    /* Half a decade past the last frame, so that the maximum shows as a step of its own. */
    const double decades = log10((double)latency->count), nines = decades + 0.5;
    plot area = latency_plot(text, report, 190);
    bytes_append_text(text, "<figure>\n");
    plot_begin(&area, "latency by percentile");
    draw_percentile_tick(&area, latency, 2, nines);
    for (int decade = 1; decade <= decades + 0.1; decade++)
        draw_percentile_tick(&area, latency, pow(10, decade), nines);
    plot_x_tick(&area, 1, "max", measured_text(latency->max_ns).text);
    draw_tail(&area, "second", &report->dequeue_latency, nines);
    draw_tail(&area, "result", latency, nines);
    if (baseline_latency(report))
        draw_tail(&area, "baseline", baseline_latency(report), nines);
    if (report_deadline_ns(report) > 0)
        draw_level_line(&area, "deadline", report_deadline_ns(report));
    plot_end(&area);
    bytes_printf(
        text,
        "<figcaption><b class=result>latency</b> %s<b class=deadline>deadline (dashed)</b> "
        "%sDropped and failed frames have no latency, and are not in it.</figcaption>"
        "</figure>\n",
        report->dequeue_latency.count ? "<b class=second>from dequeue</b> " : "",
        baseline_latency(report) ? "<b class=baseline>baseline (dotted)</b> " : "");
}

void section_charts(page *out, const source_statistics *report) {
    if (out->is_html && report->total) {
        page_heading(out, "Latency over time");
        chart_timeline(out->text, report);
    }
    if (out->is_html && report->latency.count > 1) {
        page_heading(out, "The tail");
        chart_tail(out->text, report);
    }
}

void section_sensor_charts(page *out, const source_statistics *report) {
    for (series sensor = FIRST_SENSOR_SERIES; out->is_html && sensor < SERIES_COUNT; sensor++) {
        const value_range range = timeline_total(&report->history, sensor);
        if (!range.count)
            continue;
        plot area = {out->text, 80, range.min - 1, range.max + 1, false, true, short_text};
        bytes_append_text(out->text, "<figure>\n");
        plot_begin(&area, sensor_label(sensor));
        draw_frame_ticks(&area, &report->history);
        draw_series(&area, &report->history, sensor);
        plot_end(&area);
        bytes_append_text(out->text, "</figure>\n");
    }
}
