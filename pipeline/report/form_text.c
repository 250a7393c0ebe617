/* The two forms for a terminal. */
#include "pipeline/report/forms.h"

#include "pipeline/report/sections.h"

void form_summary(byte_buffer *text, const saccade_report *report) {
    page out = {.text = text};
    if (report->is_group) {
        section_group(&out, report);
    } else {
        section_verdict(&out, report_statistics(report, 0));
        section_outline(&out, report_statistics(report, 0));
    }
    page_finish(&out);
}

static void write_source(page *out, const source_statistics *source) {
    section_verdict(out, source);
    section_outline(out, source);
    section_baseline(out, source);
    section_misses(out, source);
    section_latency(out, source);
    section_stages(out, source);
    section_worst_frames(out, source);
    section_work(out, source);
    section_events(out, source);
    section_board(out, source);
    section_run_info(out, source);
}

void form_text(byte_buffer *text, const saccade_report *report) {
    if (report->is_group)
        form_summary(text, report);
    page out = {.text = text};
    for (size_t index = 0; index < report->count; index++) {
        const source_statistics *source = report_statistics(report, index);
        if (report->is_group)
            page_begin_part(&out, source->name, true);
        write_source(&out, source);
        if (report->is_group)
            page_end_part(&out);
    }
    page_finish(&out);
}
