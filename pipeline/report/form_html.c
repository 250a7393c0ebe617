/* One page with no script and nothing to fetch, so that it opens anywhere and can be mailed. */
#include "pipeline/report/forms.h"

#include "pipeline/report/charts.h"
#include "pipeline/report/sections.h"

static const char HEAD[] = "<!doctype html>\n<html lang=en>\n<meta charset=utf-8>\n"
                           "<meta name=viewport content=\"width=device-width,initial-scale=1\">\n"
                           "<meta http-equiv=Content-Security-Policy "
                           "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
                           "<title>Saccade deadline report</title>\n";

/* Blue, orange and purple stay apart for colour-blind readers. */
static const char STYLE[] =
    "<style>\n"
    ":root{color-scheme:light dark;--page:#fff;--ink:#1c2430;--faint:#5d6877;--rule:#e1e5ea;"
    "--held:#17753c;--missed:#c22f2f;--result:#2468b4;--late:#dd7a00;--dropped:#8b4fc0;"
    "--doubtful:#a85a00}\n"
    "@media(prefers-color-scheme:dark){:root{--page:#14181e;--ink:#e2e7ee;--faint:#98a3b2;"
    "--rule:#2d343e;--held:#5cc987;--missed:#ff7b72;--result:#66a8f0;--late:#f5a53a;"
    "--dropped:#bd8cf0;--doubtful:#f5a53a}}\n"
    "body{max-width:1000px;margin:28px auto;padding:0 16px;background:var(--page);"
    "color:var(--ink);font:15px/1.5 system-ui,sans-serif}\n"
    "h1{margin:0 0 14px;padding-left:14px;border-left:6px solid;font-size:25px;line-height:1.35}\n"
    "h1.held{color:var(--held)}h1.missed{color:var(--missed)}"
    "h1.doubtful{color:var(--doubtful)}\n"
    "details{border-top:1px solid var(--rule)}details[open]{padding-bottom:24px}"
    "details h1{font-size:19px}\n"
    "summary{padding:8px 0;font-size:17px;font-weight:600;cursor:pointer;overflow-wrap:anywhere}\n"
    "h2{margin:30px 0 8px;font-size:18px}p{margin:8px 0;overflow-wrap:anywhere}\n"
    ".note{color:var(--faint);font-size:13px}\n"
    ".warning{padding:8px 14px;border:1px solid var(--late);border-left-width:6px}\n"
    ".table,figure{margin:0;overflow-x:auto}\n"
    "table{border-collapse:collapse;font-size:14px;font-variant-numeric:tabular-nums}\n"
    "td,th{padding:3px 20px 3px 0;border-bottom:1px solid var(--rule);white-space:nowrap;"
    "vertical-align:top}\n"
    "th{color:var(--faint);font-weight:500}.l{text-align:left}.r,.b{text-align:right}\n"
    "td.l:last-child{min-width:12em;white-space:normal;overflow-wrap:anywhere}\n"
    "th.b{text-align:left}.b span{display:inline-block;width:130px;margin-left:8px;"
    "overflow:hidden;background:var(--rule)}\n"
    ".b i{display:block;height:10px;background:var(--result)}\n"
    "svg{display:block;width:100%;min-width:720px;font-size:12px}text{fill:var(--faint)}\n"
    ".grid{stroke:var(--rule)}.hover{fill:transparent}.hover:hover{fill:#8884}\n"
    ".result{--mark:var(--result)}.late{--mark:var(--late)}.dropped{--mark:var(--dropped)}"
    ".failed,.deadline{--mark:var(--missed)}.second{--mark:var(--faint)}"
    ".baseline{--mark:var(--ink)}\n"
    ".solid{fill:var(--mark)}.band{fill:var(--mark);opacity:.3}\n"
    ".line{fill:none;stroke:var(--mark);stroke-width:1.6;stroke-linejoin:round;"
    "stroke-linecap:round}.line.deadline{stroke-dasharray:6 5}"
    ".line.baseline{stroke-dasharray:1 4}\n"
    "figcaption{color:var(--faint);font-size:13px}\n"
    "figcaption b{margin-right:16px;font-weight:400;white-space:nowrap}\n"
    "figcaption b:before{content:'';display:inline-block;width:10px;height:10px;margin-right:5px;"
    "background:var(--mark)}\n"
    "</style>\n";

static void write_charts(page *out, const source_statistics *report) {
    if (report->total) {
        page_heading(out, "Latency over time");
        chart_timeline(out->text, report);
    }
    if (report->latency.count > 1) {
        page_heading(out, "The tail");
        chart_tail(out->text, report);
    }
}

static void write_source(page *out, const source_statistics *source) {
    section_verdict(out, source);
    section_outline(out, source);
    section_baseline(out, source);
    write_charts(out, source);
    section_misses(out, source);
    section_latency(out, source);
    section_stages(out, source);
    section_worst_frames(out, source);
    section_work(out, source);
    section_events(out, source);
    section_board(out, source);
    for (series sensor = FIRST_SENSOR_SERIES; sensor < SERIES_COUNT; sensor++)
        chart_series(out->text, &source->history, sensor, sensor_label(sensor));
    section_run_info(out, source);
}

static void write_group(page *out, const saccade_report *report) {
    section_group(out, report);
    page_heading(out, "Each source");
    size_t opened = 0;
    for (size_t index = 0; index < report->count; index++) {
        const source_statistics *source = report_statistics(report, index);
        const bool is_first_in_trouble = verdict_style(source) != STYLE_HELD && !opened++;
        page_begin_part(out, source->name, is_first_in_trouble);
        write_source(out, source);
        page_end_part(out);
    }
}

void form_html(byte_buffer *text, const saccade_report *report) {
    bytes_append_text(text, HEAD);
    bytes_append_text(text, STYLE);
    page out = {.text = text, .is_html = true};
    if (report->is_group)
        write_group(&out, report);
    else
        write_source(&out, report_statistics(report, 0));
    page_finish(&out);
    bytes_append_text(text, "</html>\n");
}
