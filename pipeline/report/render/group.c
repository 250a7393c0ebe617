#include "pipeline/report/render/sections.h"

#include "pipeline/report/text.h"

#include <math.h>

enum {
    NAMED_SOURCES = 4, /* in the verdict */
    LISTED_WAITS = 10
};

static size_t count_with_style(const saccade_report *report, paragraph_style style) {
    size_t count = 0;
    for (size_t index = 0; index < report->count; index++)
        count += verdict_style(report_statistics(report, index)) == style;
    return count;
}

static void name_those_with_style(page *out, const saccade_report *report, paragraph_style style) {
    size_t named = 0;
    for (size_t index = 0; index < report->count; index++) {
        const source_statistics *source = report_statistics(report, index);
        if (verdict_style(source) == style && named++ < NAMED_SOURCES)
            page_write(out, "%s%s", named > 1 ? ", " : ": ", source->name);
    }
    if (named > NAMED_SOURCES)
        page_write(out, " and %zu more", named - NAMED_SOURCES);
}

static void write_verdict(page *out, const saccade_report *report) {
    const size_t missed = count_with_style(report, STYLE_MISSED);
    const size_t doubtful = count_with_style(report, STYLE_DOUBTFUL);
    const paragraph_style style = missed ? STYLE_MISSED : doubtful ? STYLE_DOUBTFUL : STYLE_HELD;
    const char *noun = report->count == 1 ? "source" : "sources";
    if (missed)
        page_write(out, "Deadlines missed on %zu of %zu %s", missed, report->count, noun);
    else if (doubtful)
        page_write(out, "No frame missed, but see the warnings on %zu of %zu %s", doubtful,
                   report->count, noun);
    else
        page_write(out, "Deadlines held on %s%zu %s", report->count > 1 ? "all " : "",
                   report->count, noun);
    if (style != STYLE_HELD)
        name_those_with_style(out, report, style);
    page_end_paragraph(out, style);
}

static void warn_of_each(page *out, const saccade_report *report,
                         void (*warn)(page *, const source_statistics *)) {
    for (size_t index = 0; index < report->count; index++) {
        const source_statistics *source = report_statistics(report, index);
        out->subject = source->name;
        warn(out, source);
    }
    out->subject = NULL;
}

static void write_source_row(page *out, const source_statistics *source) {
    saccade_cause ranked[SACCADE_CAUSE_COUNT];
    page_cells(out, source->name, count_text(source->total).text,
               fixed_text(report_source_fps(source), 1).text,
               measured_text(report_deadline_ns(source)).text,
               duration_text(report_latency_ns(source, 0.5)).text,
               duration_text(report_latency_ns(source, 0.99)).text,
               duration_text(report_latency_ns(source, 1)).text,
               percent_text(report_miss_rate(source)).text,
               rank_causes(source, ranked) ? miss_cause_name(*ranked) : "");
}

typedef struct {
    const source_statistics *source;
    const source_wait *wait;
} ranked_wait;

/* Keeps the costliest, and returns how many pairs there are in all. */
static int rank_waits(const saccade_report *report, ranked_wait ranked[LISTED_WAITS + 1]) {
    int pairs = 0;
    for (size_t index = 0; index < report->count; index++) {
        const source_statistics *source = report_statistics(report, index);
        for (const source_wait *wait = source->waits; wait < source->waits + source->wait_count;
             wait++, pairs++) {
            int place = pairs < LISTED_WAITS ? pairs : LISTED_WAITS;
            for (; place && ranked[place - 1].wait->misses < wait->misses; place--)
                ranked[place] = ranked[place - 1];
            ranked[place] = (ranked_wait){.source = source, .wait = wait};
        }
    }
    return pairs;
}

static void write_waits(page *out, const saccade_report *report) {
    ranked_wait ranked[LISTED_WAITS + 1];
    const int pairs = rank_waits(report, ranked);
    if (!pairs)
        return;
    page_heading(out, "Who waited for whom");
    page_begin_table(out, "llrb", "source|waited for|misses|of its frames");
    for (const ranked_wait *row = ranked; row - ranked < pairs && row - ranked < LISTED_WAITS;
         row++) {
        page_cells(out, row->source->name, row->wait->source, count_text(row->wait->misses).text,
                   percent_text((double)row->wait->misses / (double)row->source->total).text);
    }
    page_end_table(out);
    if (pairs > LISTED_WAITS)
        page_paragraph(out, STYLE_NOTE, "These are the costliest of %d pairs.", pairs);
}

static void write_load(page *out, const saccade_report *report) {
    for (size_t index = 0; index < report->count; index++) {
        const run_info *info = &report_statistics(report, index)->info;
        const double load = run_info_number(info, "load.device");
        if (isnan(load))
            continue;
        page_paragraph(out, STYLE_NOTE, "At the start, the sources added up to %s%% of the device.",
                       fixed_text(100 * load, 0).text);
        return;
    }
}

void section_group(page *out, const saccade_report *report) {
    write_verdict(out, report);
    if (report->count)
        section_subject(out, report_statistics(report, 0), false);
    warn_of_each(out, report, section_doubts);
    page_begin_table(out, "lrrrrrrbl", "source|frames|fps|deadline|p50|p99|max|missed|main cause");
    for (size_t index = 0; index < report->count; index++)
        write_source_row(out, report_statistics(report, index));
    page_end_table(out);
    write_load(out, report);
    warn_of_each(out, report, section_warnings);
    write_waits(out, report);
}
