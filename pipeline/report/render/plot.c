#include "pipeline/report/render/plot.h"

#include <math.h>

static const double WIDTH_PX = 1000, LEFT_PX = 66, RIGHT_PX = 30, TOP_PX = 26;
static const double PX_PER_TICK = 40, THINNEST_PX = 2;

static double x_px(double x) {
    return LEFT_PX + x * (WIDTH_PX - LEFT_PX - RIGHT_PX);
}

static double y_px(const plot *area, double value) {
    value = fmin(fmax(value, area->low), area->high);
    const double share = area->is_logarithmic ? log(value / area->low) / log(area->high / area->low)
                                              : (value - area->low) / (area->high - area->low);
    return TOP_PX + (1 - share) * area->height_px;
}

static quantity px(double value) {
    return fixed_text(value, 1);
}

static void draw_y_tick(const plot *area, double value) {
    const double y = y_px(area, value);
    bytes_printf(area->text,
                 "<path class=grid d=\"M%s %sH%s\"/><text x=%s y=%s text-anchor=end>%s</text>\n",
                 px(x_px(0)).text, px(y).text, px(x_px(1)).text, px(LEFT_PX - 8).text,
                 px(y + 4).text, area->label(value).text);
}

/* The first of 1, 2, 5, 10, 20, ... that is at least `least`. */
static double round_step(double least) {
    const double power = pow(10, floor(log10(least)));
    return power * (least <= power ? 1 : least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10);
}

static void draw_linear_axis(plot *area) {
    const double span = fmax(area->high - area->low, fmax(fabs(area->high) * 1e-3, 1e-6));
    const double step = round_step(span / fmax(2, area->height_px / PX_PER_TICK));
    const double first = floor(area->low / step);
    const int steps = (int)fmax(1, ceil(area->high / step - 1e-9) - first);
    area->low = first * step;
    area->high = (first + steps) * step;
    for (int tick = 0; tick <= steps; tick++)
        draw_y_tick(area, (first + tick) * step);
}

static void draw_logarithmic_axis(plot *area) {
    const int first = (int)floor(log10(fmax(area->low, 1)));
    area->low = pow(10, first);
    area->high = round_step(fmax(area->high, 10 * area->low));
    for (int decade = first; pow(10, decade) < area->high * 0.99; decade++)
        draw_y_tick(area, pow(10, decade));
    draw_y_tick(area, area->high);
}

void plot_begin(plot *area, const char *title) {
    bytes_printf(area->text,
                 "<svg role=img aria-label=\"%s\" viewBox=\"0 0 %s %s\">"
                 "<text x=%s y=15>%s%s</text>\n",
                 title, px(WIDTH_PX).text,
                 px(TOP_PX + area->height_px + (area->has_x_labels ? 40 : 8)).text,
                 px(LEFT_PX).text, title, area->is_logarithmic ? " (logarithmic)" : "");
    if (area->is_logarithmic)
        draw_logarithmic_axis(area);
    else
        draw_linear_axis(area);
}

void plot_end(const plot *area) {
    bytes_append_text(area->text, "</svg>\n");
}

void plot_x_tick(const plot *area, double x, const char *label, const char *second_label) {
    const quantity at = px(x_px(x));
    const double bottom = TOP_PX + area->height_px;
    bytes_printf(area->text, "<path class=grid d=\"M%s %sV%s\"/>", at.text, px(TOP_PX).text,
                 px(bottom + 4).text);
    if (area->has_x_labels)
        bytes_printf(area->text,
                     "<g text-anchor=middle><text x=%s y=%s>%s</text><text x=%s y=%s>%s</text></g>",
                     at.text, px(bottom + 18).text, label, at.text, px(bottom + 33).text,
                     second_label);
}

static void open_rectangle(const plot *area, const char *classes, double left, double right,
                           double bottom, double top) {
    const double height = fmax(y_px(area, bottom) - y_px(area, top), THINNEST_PX);
    bytes_printf(area->text, "<rect class=\"%s\" x=%s y=%s width=%s height=%s>", classes,
                 px(x_px(left)).text, px(y_px(area, bottom) - height).text,
                 px(fmax(x_px(right) - x_px(left), THINNEST_PX)).text, px(height).text);
}

void plot_box(const plot *area, const char *classes, double left, double right, double bottom,
              double top) {
    open_rectangle(area, classes, left, right, bottom, top);
    bytes_append_text(area->text, "</rect>\n");
}

void plot_hover(const plot *area, double left, double right, const char *words) {
    open_rectangle(area, "hover", left, right, area->low, area->high);
    bytes_printf(area->text, "<title>%s</title></rect>\n", words);
}

void plot_dot(const plot *area, const char *classes, double x, double value) {
    bytes_printf(area->text, "<circle class=\"%s\" cx=%s cy=%s r=\"2.4\"/>\n", classes,
                 px(x_px(x)).text, px(y_px(area, value)).text);
}

void plot_begin_line(const plot *area, const char *classes) {
    bytes_printf(area->text, "<path class=\"line %s\" d=\"", classes);
}

void plot_line_to(const plot *area, double x, double value, bool connected) {
    bytes_printf(area->text, "%c%s %s", connected ? 'L' : 'M', px(x_px(x)).text,
                 px(y_px(area, value)).text);
}

void plot_end_line(const plot *area) {
    bytes_append_text(area->text, "\"/>\n");
}
