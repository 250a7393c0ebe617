/* The public calls that render and save a report, and the order of its sections. */
#include "pipeline/report/render/sections.h"

#include "pipeline/report/judge/doubts.h"
#include "platform/base/error.h"
#include "platform/base/file.h"
#include "platform/base/inline.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

static void write_source(page *out, const source_statistics *source, saccade_report_form form) {
    static void (*const DETAILS[])(page *, const source_statistics *) = {
        section_baseline, section_charts,        section_misses,  section_latency,
        section_stages,   section_worst_frames,  section_work,    section_events,
        section_board,    section_sensor_charts, section_run_info};
    section_verdict(out, source);
    section_outline(out, source);
    for (size_t index = 0; form != SACCADE_REPORT_SUMMARY && index < COUNT_OF(DETAILS); index++)
        DETAILS[index](out, source);
}

static void write_group(page *out, const saccade_report *report, saccade_report_form form) {
    section_group(out, report);
    if (out->is_html)
        page_heading(out, "Each source");
    for (size_t index = 0, opened = 0; form != SACCADE_REPORT_SUMMARY && index < report->count;
         index++) {
        const source_statistics *source = report_statistics(report, index);
        const bool is_first_in_trouble = verdict_style(source) != STYLE_HELD && !opened++;
        page_begin_part(out, source->name, is_first_in_trouble);
        write_source(out, source, form);
        page_end_part(out);
    }
}

static void write_page(byte_buffer *text, const saccade_report *report, saccade_report_form form) {
    page out = page_begin(text, form == SACCADE_REPORT_HTML,
                          report->visits ? "Saccade visits" : "Saccade deadline report");
    bool has_verdict = form != SACCADE_REPORT_SUMMARY || !report->count;
    for (size_t index = 0; index < report->count; index++) {
        const source_statistics *source = report_statistics(report, index);
        out.subject = report->is_group ? source->name : NULL;
        section_redaction(&out, source);
        has_verdict |= !source->redaction_replaces_verdict || doubt_of_run(source).text[0];
    }
    out.subject = NULL;
    if (report->visits)
        section_visits(&out, report->visits, form == SACCADE_REPORT_SUMMARY);
    else if (has_verdict && report->is_group)
        write_group(&out, report, form);
    else if (has_verdict)
        write_source(&out, report_statistics(report, 0), form);
    page_finish(&out);
}

char *saccade_report_render(const saccade_report *report, saccade_report_form form) {
    saccade_report *snapshot =
        report && (unsigned)form <= SACCADE_REPORT_HTML ? report_snapshot(report) : NULL;
    if (!snapshot)
        return NULL;
    byte_buffer text = {0};
    if (form == SACCADE_REPORT_JSON)
        json_report(&text, report->visits ? report : snapshot);
    else
        write_page(&text, report->visits ? report : snapshot, form);
    saccade_report_free(snapshot);
    if (text.failed)
        bytes_free(&text);
    return (char *)text.data;
}

saccade_status saccade_report_form_of(const char *path, saccade_report_form *form,
                                      saccade_error *error) {
    static const char *const ENDINGS[] = {[SACCADE_REPORT_TEXT] = ".txt",
                                          [SACCADE_REPORT_JSON] = ".json",
                                          [SACCADE_REPORT_HTML] = ".html"};
    if (!path || !form)
        return FAIL(error, SACCADE_ERROR_USAGE, "a report needs a path");
    const char *ending = strrchr(path, '.');
    for (*form = SACCADE_REPORT_TEXT; ending && *form <= SACCADE_REPORT_HTML; ++*form)
        if (strcasecmp(ending, ENDINGS[*form]) == 0)
            return SACCADE_OK;
    return FAIL(error, SACCADE_ERROR_USAGE,
                "the name of the report %s must end in .json, .html or .txt", path);
}

saccade_status report_check_path(const char *path, saccade_error *error) {
    saccade_report_form form;
    return saccade_report_form_of(path, &form, error);
}

saccade_status saccade_report_save(const saccade_report *report, const char *path,
                                   saccade_error *error) {
    if (!report)
        return FAIL(error, SACCADE_ERROR_USAGE, "there is no report to save");
    saccade_report_form form;
    TRY(saccade_report_form_of(path, &form, error));
    char *text = saccade_report_render(report, form);
    if (!text)
        return FAIL_MEMORY(error, path);
    const saccade_status status = file_save(path, text, strlen(text), error);
    free(text);
    return status;
}
