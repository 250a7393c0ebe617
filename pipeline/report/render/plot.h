/* Axes and marks in inline SVG. Positions along x run from 0 to 1; those along y are values. The
 * classes are form_html.c's. Labels are not escaped, so they must be the program's own. */
#ifndef SACCADE_REPORT_PLOT_H
#define SACCADE_REPORT_PLOT_H

#include "pipeline/report/text.h"
#include "platform/base/bytes.h"

typedef struct {
    byte_buffer *text;
    double height_px;
    double low, high;
    bool is_logarithmic;
    bool has_x_labels;
    quantity (*label)(double value);
} plot;

/* Widens `low` and `high` to round values, and draws the y axis. */
void plot_begin(plot *area, const char *title);
void plot_end(const plot *area);

void plot_x_tick(const plot *area, double x, const char *label, const char *second_label);
void plot_box(const plot *area, const char *classes, double left, double right, double bottom,
              double top);
void plot_dot(const plot *area, const char *classes, double x, double value);

/* A column that shows `words` under the pointer. */
void plot_hover(const plot *area, double left, double right, const char *words);

void plot_begin_line(const plot *area, const char *classes);
void plot_line_to(const plot *area, double x, double value, bool connected);
void plot_end_line(const plot *area);

#endif
