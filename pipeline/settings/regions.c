/* Reads the shapes of "zone", "line" and "ignore". */
#include "pipeline/settings/values.h"

#include "platform/base/error.h"
#include "platform/base/number.h"

#include <string.h>

#define TAKES(error, ...) FAIL((error), SACCADE_ERROR_USAGE, __VA_ARGS__)

static const char SPACE[] = " \t";

/* An odd number of coordinates gives no corners. */
static saccade_status parse_corners(const char *text, polygon *shape, saccade_error *error) {
    int numbers = 0;
    for (bool more = true; more; numbers++) {
        double value;
        text = number_parse(text + strspn(text, SPACE), &value);
        const size_t spaces = text ? strspn(text, SPACE) : 0;
        if (!text || (text[spaces] && text[spaces] != ',' && !spaces))
            return TAKES(error, "points as X,Y,X,Y,...");
        if (value < 0 || value > 1)
            return TAKES(error, "fractions of the frame, from 0 to 1, rather than pixels");
        if (numbers == 2 * MAX_POLYGON_CORNERS)
            return TAKES(error, "up to %d corners", MAX_POLYGON_CORNERS);
        shape->corners[numbers / 2][numbers % 2] = (float)value;
        more = text[spaces];
        text += spaces + (text[spaces] == ',');
    }
    shape->count = numbers % 2 ? 0 : numbers / 2;
    return SACCADE_OK;
}

static saccade_status parse_polygon(const char *text, polygon *shape, saccade_error *error) {
    TRY(parse_corners(text, shape, error));
    if (shape->count < 3)
        return TAKES(error, "three or more corners, each as X,Y");
    return polygon_has_area(shape) ? SACCADE_OK : TAKES(error, "corners that enclose an area");
}

saccade_status read_ignore(setting_input input, saccade_error *error) {
    ignored_regions *ignored = input.field;
    polygon shape = {0};
    TRY(parse_polygon(input.text, &shape, error));
    if (ignored->count == MAX_IGNORED_REGIONS)
        return TAKES(error, "up to %d regions", MAX_IGNORED_REGIONS);
    ignored->shapes[ignored->count++] = shape;
    return SACCADE_OK;
}

/* Copies the NAME of "NAME=..." into zeros, and points `rest` past the sign. */
static saccade_status parse_name(setting_input input, char *copy, const char **rest,
                                 saccade_error *error) {
    const char *name = input.text + strspn(input.text, SPACE), *equals = strrchr(name, '=');
    size_t length = equals ? (size_t)(equals - name) : 0;
    while (length && strchr(SPACE, name[length - 1]))
        length--;
    if (!length || length > SACCADE_MAX_ZONE_NAME)
        return TAKES(error, "%s with a name of 1 to %d bytes", input.declared->help.value,
                     SACCADE_MAX_ZONE_NAME);
    memcpy(copy, name, length);
    *rest = equals + 1;
    return SACCADE_OK;
}

/* A zone or a line whose name is taken replaces the earlier one, as any other setting would. */
saccade_status read_zone(setting_input input, saccade_error *error) {
    zone_list *list = input.field;
    named_zone zone = {0};
    const char *corners = "";
    TRY(parse_name(input, zone.name, &corners, error));
    TRY(parse_polygon(corners, &zone.shape, error));
    int index = 0;
    while (index < list->count && strcmp(list->zones[index].name, zone.name) != 0)
        index++;
    if (index == SACCADE_MAX_ZONES)
        return TAKES(error, "up to %d zones", SACCADE_MAX_ZONES);
    list->zones[index] = zone;
    list->count += index == list->count;
    return SACCADE_OK;
}

saccade_status read_line(setting_input input, saccade_error *error) {
    line_list *list = input.field;
    named_line line = {0};
    polygon ends = {0};
    const char *corners = "";
    TRY(parse_name(input, line.name, &corners, error));
    TRY(parse_corners(corners, &ends, error));
    if (ends.count != 2 ||
        (ends.corners[0][0] == ends.corners[1][0] && ends.corners[0][1] == ends.corners[1][1]))
        return TAKES(error, "two different points, as NAME=X1,Y1,X2,Y2");
    memcpy(line.ends, ends.corners, sizeof line.ends);
    int index = 0;
    while (index < list->count && strcmp(list->lines[index].name, line.name) != 0)
        index++;
    if (index == SACCADE_MAX_LINES)
        return TAKES(error, "up to %d lines", SACCADE_MAX_LINES);
    list->lines[index] = line;
    list->count += index == list->count;
    return SACCADE_OK;
}
