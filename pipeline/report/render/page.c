#include "pipeline/report/render/page.h"

#include "platform/base/inline.h"
#include "platform/base/json.h"

#include <string.h>

enum {
    LINE_COLUMNS = 100,
    MAX_TABLE_COLUMNS = 12,
    MAX_PADDED_COLUMNS = 40 /* one long name must not push every row off the screen */
};

/* No script and nothing to fetch, so that the page opens anywhere and can be mailed. */
static const char HEAD[] = "<!doctype html>\n<html lang=en>\n<meta charset=utf-8>\n"
                           "<meta name=viewport content=\"width=device-width,initial-scale=1\">\n"
                           "<meta http-equiv=Content-Security-Policy "
                           "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n";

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

static void append_escaped(page *out, const char *words, size_t size) {
    static const char *const ENTITIES[] = {
        ['<'] = "&lt;", ['>'] = "&gt;", ['&'] = "&amp;", ['"'] = "&quot;"};
    for (const char *end = words + size; words < end;) {
        const size_t length = utf8_length(words);
        const char *entity =
            out->is_html && (uint8_t)*words < COUNT_OF(ENTITIES) ? ENTITIES[(uint8_t)*words] : NULL;
        if (!length || utf8_is_control(words))
            bytes_append_text(out->text, UTF8_REPLACEMENT);
        else if (entity)
            bytes_append_text(out->text, entity);
        else
            bytes_append(out->text, words, length);
        words += length ? length : 1;
    }
}

static int width_of(const char *words, size_t size) {
    int width = 0;
    for (size_t index = 0; index < size; index++)
        width += (words[index] & 0xc0) != 0x80;
    return width;
}

static const char *pending_text(const page *out) {
    return out->pending.data ? (const char *)out->pending.data : "";
}

static void clear_pending(page *out) {
    out->text->failed |= out->pending.failed;
    bytes_clear(&out->pending);
}

page page_begin(byte_buffer *text, bool is_html, const char *title) {
    if (is_html)
        bytes_printf(text, "%s<title>%s</title>\n%s", HEAD, title, STYLE);
    return (page){.text = text, .is_html = is_html};
}

void page_finish(page *out) {
    bytes_append_text(out->text, out->is_html ? "</html>\n" : "");
    clear_pending(out);
    bytes_free(&out->pending);
}

void page_heading(page *out, const char *title) {
    bytes_append_text(out->text, out->is_html ? "<h2>" : "\n");
    append_escaped(out, title, strlen(title));
    bytes_append_text(out->text, out->is_html ? "</h2>\n" : "\n");
}

void page_begin_part(page *out, const char *source, bool is_open) {
    if (out->is_html)
        bytes_printf(out->text, "<details%s><summary>", is_open ? " open" : "");
    else
        bytes_append_text(out->text, "\n\n=== Source ");
    append_escaped(out, source, strlen(source));
    bytes_append_text(out->text, out->is_html ? "</summary>\n" : " ===\n");
}

void page_end_part(page *out) {
    bytes_append_text(out->text, out->is_html ? "</details>\n" : "");
}

void page_begin_warning(page *out) {
    if (out->subject)
        page_write(out, "Warning for %s: ", out->subject);
    else
        page_write(out, "Warning: ");
}

static void append_wrapped(page *out, const char *words, int first_indent) {
    int column = 0;
    while (*words) {
        const size_t size = strcspn(words, " ");
        const int width = width_of(words, size);
        const bool wraps = column && column + 1 + width > LINE_COLUMNS;
        const int spaces = wraps ? 2 : column ? 1 : first_indent;
        bytes_printf(out->text, "%s%*s", wraps ? "\n" : "", spaces, "");
        append_escaped(out, words, size);
        column = (wraps ? 0 : column) + spaces + width;
        words += size + strspn(words + size, " ");
    }
    bytes_append_text(out->text, "\n");
}

void page_end_paragraph(page *out, paragraph_style style) {
    static const char *const TAGS[] = {[STYLE_PLAIN] = "p",
                                       [STYLE_NOTE] = "p class=note",
                                       [STYLE_WARNING] = "p class=warning",
                                       [STYLE_TITLE] = "h1",
                                       [STYLE_HELD] = "h1 class=held",
                                       [STYLE_DOUBTFUL] = "h1 class=doubtful",
                                       [STYLE_MISSED] = "h1 class=missed"};
    if (out->is_html) {
        bytes_printf(out->text, "<%s>", TAGS[style]);
        append_escaped(out, pending_text(out), out->pending.size);
        bytes_printf(out->text, "</%.*s>\n", (int)strcspn(TAGS[style], " "), TAGS[style]);
    } else {
        append_wrapped(out, pending_text(out), style == STYLE_PLAIN || style == STYLE_NOTE ? 2 : 0);
    }
    clear_pending(out);
}

void page_end_cell(page *out) {
    bytes_append(&out->pending, "", 1);
}

void page_add_cells(page *out, const char *const *cells) {
    for (; *cells; cells++)
        bytes_append(&out->pending, *cells, strlen(*cells) + 1);
}

void page_begin_table(page *out, const char *columns, const char *headings) {
    out->columns = columns;
    for (size_t column = 0; columns[column]; column++) {
        const size_t size = strcspn(headings, "|");
        page_cell(out, "%.*s", (int)size, headings);
        headings += size + (headings[size] == '|');
    }
}

typedef struct {
    const char *first, *end;
    size_t column_count;
    bool has_headings;
} table_cells;

static const char *next_cell(const char *cell) {
    return cell + strlen(cell) + 1;
}

static void append_html_cell(page *out, const char *cell, char kind, bool is_heading) {
    const char *tag = is_heading ? "th" : "td";
    bytes_printf(out->text, "<%s class=%c>", tag, kind);
    append_escaped(out, cell, strlen(cell));
    const size_t digits = strspn(cell, "0123456789.");
    if (kind == 'b' && digits && cell[digits] == '%')
        bytes_printf(out->text, "<span><i style=\"width:%.*s%%\"></i></span>", (int)digits, cell);
    bytes_printf(out->text, "</%s>", tag);
}

static void append_html_table(page *out, table_cells table) {
    bytes_append_text(out->text, "<div class=table><table>\n");
    size_t index = 0;
    for (const char *cell = table.first; cell < table.end; cell = next_cell(cell), index++) {
        const size_t column = index % table.column_count;
        if (column == 0)
            bytes_append_text(out->text, "<tr>");
        append_html_cell(out, cell, out->columns[column],
                         table.has_headings && index < table.column_count);
        if (column == table.column_count - 1)
            bytes_append_text(out->text, "</tr>\n");
    }
    bytes_append_text(out->text, "</table></div>\n");
}

static void append_text_table(page *out, table_cells table) {
    int widths[MAX_TABLE_COLUMNS] = {0};
    size_t index = 0;
    for (const char *cell = table.first; cell < table.end; cell = next_cell(cell), index++) {
        int *width = &widths[index % table.column_count];
        *width = clamp_int(width_of(cell, strlen(cell)), *width, MAX_PADDED_COLUMNS);
    }
    int spaces_due = 0; /* held back, so that no line ends in spaces */
    index = 0;
    for (const char *cell = table.first; cell < table.end; cell = next_cell(cell), index++) {
        const size_t column = index % table.column_count;
        const int padding = max_int(widths[column] - width_of(cell, strlen(cell)), 0);
        const bool is_left = out->columns[column] == 'l';
        spaces_due += widths[column] ? 2 + (is_left ? 0 : padding) : 0;
        if (*cell) {
            bytes_printf(out->text, "%*s", spaces_due, "");
            append_escaped(out, cell, strlen(cell));
            spaces_due = 0;
        }
        spaces_due += is_left ? padding : 0;
        if (column == table.column_count - 1) {
            bytes_append_text(out->text, "\n");
            spaces_due = 0;
        }
    }
}

void page_end_table(page *out) {
    table_cells table = {pending_text(out), pending_text(out) + out->pending.size,
                         strlen(out->columns), false};
    if (!out->pending.failed && table.column_count && table.column_count <= MAX_TABLE_COLUMNS) {
        for (size_t column = 0; column < table.column_count; column++)
            table.has_headings |= table.first[column] != 0;
        if (!table.has_headings)
            table.first += table.column_count;
        (out->is_html ? append_html_table : append_text_table)(out, table);
    }
    clear_pending(out);
}
