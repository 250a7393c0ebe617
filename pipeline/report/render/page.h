/* Headings, paragraphs and tables, as text for a terminal or as HTML. Whatever passes through here
 * is escaped, so that a file name can be neither markup nor a terminal command. */
#ifndef SACCADE_REPORT_PAGE_H
#define SACCADE_REPORT_PAGE_H

#include "platform/base/bytes.h"

typedef enum {
    STYLE_PLAIN,
    STYLE_NOTE,
    STYLE_WARNING,
    STYLE_TITLE,
    STYLE_HELD, /* the verdicts, from best to worst */
    STYLE_DOUBTFUL,
    STYLE_MISSED
} paragraph_style;

typedef struct {
    byte_buffer *text;
    bool is_html;
    const char *subject; /* NULL, or the source that warnings name */
    const char *columns;
    byte_buffer pending; /* a paragraph, or a table's cells with a terminator after each */
} page;

/* `title` is not escaped. */
page page_begin(byte_buffer *text, bool is_html, const char *title);

/* Frees what the page holds, and passes a lack of memory on to `text`. */
void page_finish(page *out);

void page_heading(page *out, const char *title);

/* One source's part of the page. In HTML it folds. */
void page_begin_part(page *out, const char *source, bool is_open);
void page_end_part(page *out);

/* Adds words to the paragraph or the cell being written; the macros below finish one. */
#define page_write(out, ...) bytes_printf(&(out)->pending, __VA_ARGS__)

void page_end_paragraph(page *out, paragraph_style style);
#define page_paragraph(out, style, ...)                                                            \
    (page_write((out), __VA_ARGS__), page_end_paragraph((out), (style)))

#define page_warning(out, ...)                                                                     \
    (page_begin_warning(out), page_paragraph((out), STYLE_WARNING, __VA_ARGS__))
void page_begin_warning(page *out);

/* `columns` has a letter for each: l aligns left, r right, and b draws its percentage as a bar too.
 * `headings` are separated by '|', and may be empty. Cells follow in reading order. */
void page_begin_table(page *out, const char *columns, const char *headings);
void page_end_cell(page *out);
#define page_cell(out, ...) (page_write((out), __VA_ARGS__), page_end_cell(out))
void page_add_cells(page *out, const char *const *cells); /* up to a NULL */
#define page_cells(out, ...) page_add_cells((out), (const char *const[]){__VA_ARGS__, NULL})
void page_end_table(page *out);

#endif
