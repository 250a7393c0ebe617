#include "pipeline/report/render/sections.h"

#include "pipeline/report/judge/doubts.h"
#include "pipeline/report/text.h"
#include "platform/base/inline.h"

#include <math.h>

static void write_comparison(page *out, double before, double now, quantity (*format)(double),
                             quantity (*change)(double, double)) {
    page_cells(out, format(before).text, format(now).text, change(before, now).text);
}

static void compare_counts(page *out, const char *label, uint64_t before, uint64_t now) {
    page_cells(out, label, count_text(before).text, count_text(now).text);
    if (now == before)
        page_cell(out, "same");
    else
        page_cell(out, "%c%s", now > before ? '+' : '-',
                  count_text(now > before ? now - before : before - now).text);
}

static double stage_median_ns(const source_statistics *report, const char *name) {
    const int stage = report_find_stage(report, name);
    const bool ran = stage < report->stage_count && report->stages[stage].count;
    return ran ? (double)histogram_quantile(&report->stages[stage], 0.5) : NAN;
}

static void compare_stages(page *out, const source_statistics *report) {
    for (int stage = 0; stage < report->stage_count; stage++) {
        const char *name = report->stage_facts[stage].name;
        const double before_ns = stage_median_ns(report->baseline.run, name);
        const double now_ns = stage_median_ns(report, name);
        if (!(before_ns > 0 || now_ns > 0))
            continue;
        page_cell(out, "%s p50", stage_label(report, stage));
        write_comparison(out, before_ns, now_ns, duration_text, duration_change_text);
    }
}

static void compare_figures(page *out, const source_statistics *report) {
    static const double QUANTILES[] = {0.5, 0.99, 0.999, 1};
    const source_statistics *before = report->baseline.run;
    page_begin_table(out, "lrrr", "|baseline|this run|change");
    compare_counts(out, "frames", before->total, report->total);
    compare_counts(out, "faces", before->faces, report->faces);
    for (const double *at = QUANTILES; at < QUANTILES + COUNT_OF(QUANTILES); at++) {
        page_cell(out, *at < 1 ? "latency p%s" : "latency max", short_text(100 * *at).text);
        write_comparison(out, report_latency_ns(before, *at), report_latency_ns(report, *at),
                         duration_text, duration_change_text);
    }
    page_cell(out, "miss rate");
    write_comparison(out, report_miss_rate(before), report_miss_rate(report), percent_text,
                     points_change_text);
    compare_counts(out, "longest run of misses", before->streaks.run.worst,
                   report->streaks.run.worst);
    compare_stages(out, report);
    page_end_table(out);
}

void section_baseline(page *out, const source_statistics *report) {
    const source_statistics *before = report->baseline.run;
    if (!before || report->baseline.lacks_source)
        return;
    page_heading(out, "Against the baseline");
    compare_figures(out, report);
    if (!isnan(report_face_match(report)))
        page_paragraph(out, STYLE_PLAIN, "Faces found again in the same frame: %s of %s (%s).",
                       count_text(report->baseline.faces_found_again).text,
                       count_text(before->faces).text,
                       percent_text(report_face_match(report)).text);
    if (doubt_of_run(before).text[0] || before->missing_frames || before->starts_mid_run)
        page_paragraph(out, STYLE_NOTE, "The baseline's log lacks part of its run.");
    if (*run_info_text(&before->info, "started_utc"))
        page_paragraph(out, STYLE_NOTE, "The baseline started at %s.",
                       run_info_text(&before->info, "started_utc"));
    for (run_difference item = {0}; next_difference(report, &item);)
        page_paragraph(out, STYLE_NOTE, "Conditions differ: %s was %s, and is %s.", item.key,
                       *item.before ? item.before : "not given",
                       *item.now ? item.now : "not given");
}
