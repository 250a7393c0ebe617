#include "pipeline/report/render/sections.h"

#include "pipeline/report/judge/doubts.h"
#include "pipeline/report/text.h"
#include "platform/base/inline.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static const struct {
    const char *kind, *before_count, *after_count;
} LOSSES[] = {
    {"trace_gap", "the trace lacks", "its writer fell behind"},
    {"record_gap", "the recording lacks", "its writer fell behind"},
    {"visits_lost", "visits' events were not written for", "their writer fell behind"},
    {"picture_lost", "pictures were not written for", "their writer fell behind"},
};

static bool had_event(const source_statistics *report, const char *kind) {
    return report_events(report, kind).times > 0;
}

paragraph_style verdict_style(const source_statistics *report) {
    if (!report->total || report_misses(report))
        return STYLE_MISSED;
    const bool is_partial = doubt_of_run(report).text[0] || report->missing_frames ||
                            report->clock_untrusted || had_event(report, "outage") ||
                            had_event(report, "slow_source");
    const bool is_incomparable = report->baseline.run && doubt_of_baseline(report).text[0];
    return is_partial || is_incomparable || report_degraded_frames(report) ? STYLE_DOUBTFUL
                                                                           : STYLE_HELD;
}

/* A slow source's frames are no misses, and a short outage may be within a limit. */
static void warn_of_source(page *out, const source_statistics *report) {
    if (report->clock_untrusted)
        page_warning(out, "the camera's clock is not trusted, so latency runs from dequeue, not "
                          "from capture. The true latency is higher, and more frames may be late.");
    if (report_open_outage_ns(report) > 0)
        page_warning(out, "it ends in an outage: no frame came in the last %s.",
                     elapsed_text((double)report_open_outage_ns(report)).text);
    else if (had_event(report, "outage"))
        page_warning(out, "the source had an outage. The events say when.");
    if (had_event(report, "slow_source"))
        page_warning(out, "the source ran below its requested rate.");
}

static void warn_of_degrading(page *out, const source_statistics *report) {
    int deepest = REPORT_LEVELS - 1;
    while (deepest && !report->levels[deepest].frames)
        deepest--;
    if (!deepest)
        return;
    page_begin_warning(out);
    page_write(out, "%s ran degraded", frames_text(report_degraded_frames(report)).text);
    if (report->levels[deepest].scale.count)
        page_write(out, ", down to scale %s", short_text(report->levels[deepest].scale.min).text);
    const double floor_px = report_face_floor_px(report, deepest);
    if (isnan(floor_px))
        page_paragraph(out, STYLE_WARNING, ", which loses small faces.");
    else
        page_paragraph(out, STYLE_WARNING, ", which loses faces under about %s px.",
                       short_text(floor_px).text);
}

static void warn_of_log(page *out, const source_statistics *report) {
    if (report->starts_mid_run)
        page_warning(out, "the log starts at frame %" PRIu64 "%s.", report->first_frame,
                     report->info.json.size
                         ? ": it is one part of a longer run"
                         : " and lacks its first line, so the run's conditions are unknown");
    if (report->overruled_lines)
        page_warning(out,
                     "the log calls %s on time whose latency is past the deadline. They "
                     "count as late.",
                     frames_text(report->overruled_lines).text);
    if (report->untimed_lines)
        page_warning(out, "the log gives no deadline for %s, so their status is taken on trust.",
                     frames_text(report->untimed_lines).text);
    const uint64_t unlogged = report_events(report, "log_gap").frames;
    if (report->missing_frames)
        page_warning(out,
                     "the log lacks %s. No figure here includes them, and budget checks count "
                     "them as misses.",
                     frames_text(report->missing_frames).text);
    else if (unlogged)
        page_warning(out,
                     "the frame log lacks %s: its writer fell behind. This report includes them.",
                     frames_text(unlogged).text);
}

static void warn_of_outputs(page *out, const source_statistics *report) {
    for (size_t index = 0; index < COUNT_OF(LOSSES); index++) {
        const uint64_t lost = report_events(report, LOSSES[index].kind).frames;
        if (lost)
            page_warning(out, "%s %s: %s.", LOSSES[index].before_count, frames_text(lost).text,
                         LOSSES[index].after_count);
    }
}

static void list_difference(page *out, int *listed, const char *what) {
    if (!(*listed)++)
        page_begin_warning(out);
    page_write(out, "%s%s",
               *listed > 1 ? ", " : "the conditions differ from the baseline's: ", what);
}

/* A new version is what a baseline is for, and an old log lacks keys that a new one has. */
static void warn_of_differences(page *out, const source_statistics *report) {
    const source_statistics *before = report->baseline.run;
    int listed = 0;
    for (run_difference item = {0}; next_difference(report, &item);)
        if (*item.before && *item.now && strcmp(item.key, "saccade") != 0)
            list_difference(out, &listed, item.key);
    if (report->widths.count && before->widths.count &&
        (report->widths.max != before->widths.max || report->heights.max != before->heights.max))
        list_difference(out, &listed, "the frame size");
    if (listed)
        page_paragraph(out, STYLE_WARNING, ".");
}

static void warn_of_baseline(page *out, const source_statistics *report) {
    const source_statistics *before = report->baseline.run;
    if (before->faces && !report->faces && !doubt_of_baseline(report).text[0])
        page_warning(out, "the run found no face, and the baseline found %s.",
                     count_text(before->faces).text);
    warn_of_differences(out, report);
}

void section_doubts(page *out, const source_statistics *report) {
    const doubt of_run = doubt_of_run(report);
    /* With no frame, a lone verdict says so itself. */
    if (of_run.text[0] && (report->total || out->subject))
        page_warning(out, "%s. No limit can pass.", of_run.text);
    const doubt of_baseline = report->baseline.run ? doubt_of_baseline(report) : (doubt){""};
    if (of_baseline.text[0])
        page_warning(out, "%s. No limit against the baseline can pass.", of_baseline.text);
}

void section_warnings(page *out, const source_statistics *report) {
    warn_of_source(out, report);
    if (report->shared_gpu_readings && report_stage_is_gpu_timed(report, SACCADE_STAGE_DETECT))
        page_warning(out,
                     "another process had the GPU in %s of %s readings, one a second. Its turns "
                     "lengthen detect and sync.",
                     count_text(report->shared_gpu_readings).text,
                     count_text(report->gpu_readings).text);
    warn_of_degrading(out, report);
    warn_of_log(out, report);
    warn_of_outputs(out, report);
    if (report->baseline.run)
        warn_of_baseline(out, report);
}
