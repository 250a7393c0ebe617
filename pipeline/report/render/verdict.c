#include "pipeline/report/render/sections.h"

#include "pipeline/report/judge/doubts.h"
#include "pipeline/report/text.h"
#include "platform/base/inline.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* docs/reports.md says more about each. */
static const char *const ADVICE[SACCADE_CAUSE_COUNT] = {
    [SACCADE_CAUSE_NONE] = "The log gives no cause that this version knows.",
    [SACCADE_CAUSE_SOURCE_LATE] =
        "Frames arrived after their release time. Check the camera's exposure and its link, or the "
        "disk or process that feeds the source; saccade doctor SOURCE tests a camera.",
    [SACCADE_CAUSE_QUEUEING] =
        "Frames came faster than they were processed. Lower --scale or the frame rate, or let "
        "--on-overload degrade choose the scale.",
    [SACCADE_CAUSE_DECODE] =
        "Decoding took too long. Take an IP camera's substream, or in its own settings lower the "
        "size or the rate, and choose H.264 or HEVC of 8 bits with no B-frames, which the hardware "
        "takes. Ask a USB camera for a raw --format such as YUYV. saccade bench --input h264 "
        "--sources N says how many fit.",
    [SACCADE_CAUSE_GPU] =
        "The GPU took too long, or failed. Lower --scale, keep --gate on, and use --gpu-priority "
        "high if this process has other GPU work. On a Jetson, check the power mode and the "
        "clocks.",
    [SACCADE_CAUSE_CPU] = "Computing on the host took too long. Lower --scale, raise --threads, or "
                          "use --backend cuda.",
    [SACCADE_CAUSE_HOST_PREEMPTED] =
        "Other work held the CPU. Use --realtime PRIORITY, give the run cores of its own with "
        "--cpus LIST, and add --lock-memory.",
    [SACCADE_CAUSE_SINK] = "The consumer of results was busy. Take results sooner, or write to a "
                           "faster disk or reader.",
    [SACCADE_CAUSE_BAD_FRAME] = "Frames were corrupt, cut short or too large. Their detail in the "
                                "log says which; check the files, or the camera's cable.",
    [SACCADE_CAUSE_STOPPED] = "The run ended while frames were waiting. Nothing needs changing.",
    [SACCADE_CAUSE_USER_STAGE] =
        "A stage of your own took too long, or failed. Its time stands under its name among the "
        "stages. "
        "Give it less to do, as with --max-faces, or lengthen the deadline.",
    [SACCADE_CAUSE_OTHER_SOURCE] = "The device was working for another source. Lower a source's "
                                   "rate or --scale, or lengthen this deadline.",
    [SACCADE_CAUSE_SOURCE_LOST] = "The source was away, its driver or the network lost frames, or "
                                  "the file has a gap. Check the "
                                  "camera's power, its cable and the link's bandwidth, or ask for "
                                  "a smaller --size or a lower --fps.",
};

saccade_cause report_main_cause(const uint64_t misses[SACCADE_CAUSE_COUNT]) {
    saccade_cause main_cause = SACCADE_CAUSE_NONE;
    for (saccade_cause cause = main_cause + 1; cause < SACCADE_CAUSE_COUNT; cause++)
        if (misses[cause] > (main_cause ? misses[main_cause] : 0))
            main_cause = cause;
    return main_cause;
}

const char *report_advice(saccade_cause cause) {
    return ADVICE[(unsigned)cause < SACCADE_CAUSE_COUNT ? cause : SACCADE_CAUSE_NONE];
}

static void write_deadline(page *out, const source_statistics *report) {
    const value_range deadlines = timeline_total(&report->history, SERIES_DEADLINE_NS);
    page_write(out, "Deadline");
    if (deadlines.count)
        page_write(out, " of %s", duration_text(deadlines.min).text);
    if (deadlines.max > deadlines.min)
        page_write(out, " to %s", duration_text(deadlines.max).text);
}

void section_redaction(page *out, const source_statistics *report) {
    for (const char *line = report->redaction; *line; line += strspn(line, "\n")) {
        const int size = (int)strcspn(line, "\n");
        const bool is_first = line == report->redaction;
        if (is_first && out->subject)
            page_write(out, "%s: ", out->subject);
        page_paragraph(out, is_first ? STYLE_TITLE : STYLE_PLAIN, "%.*s", size, line);
        line += size;
    }
    const uint64_t unsearched =
        report->outcomes[SACCADE_DROPPED] + report->outcomes[SACCADE_FAILED];
    if (report->redaction_replaces_verdict && unsearched)
        page_warning(out, "%s of %s could not be searched: %s dropped, %s failed.",
                     count_text(unsearched).text, frames_text(report->total).text,
                     count_text(report->outcomes[SACCADE_DROPPED]).text,
                     count_text(report->outcomes[SACCADE_FAILED]).text);
}

void section_verdict(page *out, const source_statistics *report) {
    if (!report->total) {
        page_paragraph(out, STYLE_MISSED, "No frame was seen");
        return;
    }
    const uint64_t misses = report_misses(report);
    write_deadline(out, report);
    if (misses)
        page_write(out, " missed on %s of %s (%s)", count_text(misses).text,
                   frames_text(report->total).text, percent_text(report_miss_rate(report)).text);
    else if (doubt_of_run(report).text[0])
        page_write(out, " not shown to hold, though %s did not miss",
                   frames_text(report->total).text);
    else
        page_write(out, " held on %s%s%s", report->total > 1 ? "all " : "",
                   frames_text(report->total).text, report->missing_frames ? " in the log" : "");
    if (report_degraded_frames(report))
        page_write(out, ", with %s degraded", count_text(report_degraded_frames(report)).text);
    if (report->clock_untrusted)
        page_write(out, ", counting from dequeue");
    page_end_paragraph(out, verdict_style(report));
    section_subject(out, report, true);
    section_doubts(out, report);
    section_warnings(out, report);
}

void section_subject(page *out, const source_statistics *report, bool with_source) {
    static const struct {
        const char *key, *label;
    } FACTS[] = {{"source", "Source"}, {"source_mode", "Mode"}, {"board", "Board"},
                 {"gpu", "GPU"},       {"backend", "Back end"}, {"started_utc", "Started"}};
    enum {
        FACTS_OF_SOURCE = 2
    };
    if (!out->is_html)
        return;
    int written = 0;
    for (size_t index = with_source ? 0 : FACTS_OF_SOURCE; index < COUNT_OF(FACTS); index++) {
        const char *value = run_info_text(&report->info, FACTS[index].key);
        if (*value)
            page_write(out, "%s%s: %s", written++ ? " \xc2\xb7 " : "", FACTS[index].label, value);
    }
    if (written)
        page_end_paragraph(out, STYLE_PLAIN);
}

static void write_frame_rates(page *out, const source_statistics *report) {
    const double requested = run_info_number(&report->info, "requested_fps");
    if (isnan(report_source_fps(report)))
        return;
    page_cell(out, "frame rate");
    if (requested > 0)
        page_write(out, "%s requested, ", fixed_text(requested, 2).text);
    page_cell(out, "%s from the source, %s results a second, over %s",
              fixed_text(report_source_fps(report), 2).text,
              fixed_text(report_result_fps(report), 2).text,
              elapsed_text(report_duration_ns(report)).text);
}

static void write_headline_latency(page *out, const char *label, const histogram *values) {
    if (!values->count)
        return;
    page_cell(out, "%s", label);
    page_cell(out, "p50 %s, p99 %s, p99.9 %s, max %s",
              measured_text(histogram_quantile(values, 0.5)).text,
              measured_text(histogram_quantile(values, 0.99)).text,
              measured_text(histogram_quantile(values, 0.999)).text,
              measured_text(values->max_ns).text);
}

int rank_causes(const source_statistics *report, saccade_cause *ranked) {
    int count = 0;
    for (saccade_cause cause = 0; cause < SACCADE_CAUSE_COUNT; cause++) {
        const uint64_t misses = report_cause_count(report, cause);
        if (!misses)
            continue;
        int place = count++;
        for (; place > 0 && report_cause_count(report, ranked[place - 1]) < misses; place--)
            ranked[place] = ranked[place - 1];
        ranked[place] = cause;
    }
    return count;
}

static void write_causes(page *out, const source_statistics *report) {
    if (!report_misses(report))
        return;
    saccade_cause ranked[SACCADE_CAUSE_COUNT];
    const int count = rank_causes(report, ranked);
    page_cell(out, "causes");
    for (int place = 0; place < count; place++)
        page_write(out, "%s%s %s", place ? ", " : "", miss_cause_name(ranked[place]),
                   count_text(report_cause_count(report, ranked[place])).text);
    page_cell(out, "; longest run of misses %s", count_text(report->streaks.run.worst).text);
}

void section_outline(page *out, const source_statistics *report) {
    if (!report->total)
        return;
    page_begin_table(out, "ll", "");
    page_cell(out, "frames");
    page_cell(out, "%s on time, %s late, %s dropped, %s failed",
              count_text(report->outcomes[SACCADE_ON_TIME]).text,
              count_text(report->outcomes[SACCADE_LATE]).text,
              count_text(report->outcomes[SACCADE_DROPPED]).text,
              count_text(report->outcomes[SACCADE_FAILED]).text);
    write_headline_latency(out, "latency", &report->latency);
    write_headline_latency(out, "from dequeue", &report->dequeue_latency);
    write_frame_rates(out, report);
    write_causes(out, report);
    for (int index = 0; index < report->wait_count; index++) {
        if (!index)
            page_cell(out, "waited for");
        page_write(out, "%s%s on %s", index ? ", " : "", report->waits[index].source,
                   frames_text(report->waits[index].misses).text);
    }
    if (report->wait_count)
        page_end_cell(out);
    for (int stage = 0; stage < report->stage_count; stage++) {
        if (report->stage_facts[stage].misses) {
            page_cell(out, "your stage");
            page_cell(out, "%s made %s miss", report->stage_facts[stage].name,
                      frames_text(report->stage_facts[stage].misses).text);
        }
    }
    const uint64_t degraded = report_degraded_frames(report);
    if (degraded) {
        page_cell(out, "degraded");
        page_cell(out, "%s ran at a smaller scale", frames_text(degraded).text);
    }
    page_end_table(out);
}

static void write_clustering(page *out, const source_statistics *report) {
    const miss_count *run = &report->streaks.run;
    page_write(out, "The longest run of misses is %s, from frame %" PRIu64 ".",
               frames_text(run->worst).text, run->worst_last_frame + 1 - run->worst);
    for (int index = 0; index < STREAK_WINDOWS; index++)
        if (STREAK_WINDOW_FRAMES[index] <= report->total)
            page_write(out, "%s %s in %s", index ? "," : " Misses in the worst stretch:",
                       count_text(report->streaks.windows[index].worst).text,
                       count_text(STREAK_WINDOW_FRAMES[index]).text);
    page_paragraph(out, STYLE_PLAIN, "%s",
                   STREAK_WINDOW_FRAMES[0] <= report->total ? " frames." : "");
}

void section_misses(page *out, const source_statistics *report) {
    saccade_cause ranked[SACCADE_CAUSE_COUNT];
    const int count = rank_causes(report, ranked);
    if (!count)
        return;
    page_heading(out, "Why frames missed");
    page_begin_table(out, "lrrrb", "cause|late|dropped|failed|of misses");
    for (int place = 0; place < count; place++) {
        const saccade_cause cause = ranked[place];
        page_cell(out, "%s", miss_cause_name(cause));
        for (int outcome = SACCADE_LATE; outcome < SACCADE_OUTCOME_COUNT; outcome++)
            page_cell(out, "%s", count_text(report->causes[cause][outcome]).text);
        const double misses = (double)report_cause_count(report, cause);
        page_cell(out, "%s", percent_text(misses / (double)report_misses(report)).text);
    }
    page_end_table(out);
    write_clustering(out, report);
    page_heading(out, "What to change");
    for (int place = 0; place < count; place++)
        page_paragraph(out, STYLE_PLAIN, "%s: %s", miss_cause_name(ranked[place]),
                       ADVICE[ranked[place]]);
}
