#include "stages/capture/camera/controls.h"

#include "platform/base/error.h"
#include "platform/base/inline.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Linux renamed these in 5.16, and one profile should serve every JetPack. */
static const char *const RENAMED[][2] = {
    {"exposure_auto", "auto_exposure"},
    {"exposure_absolute", "exposure_time_absolute"},
    {"exposure_auto_priority", "exposure_dynamic_framerate"},
    {"white_balance_temperature_auto", "white_balance_automatic"},
    {"focus_auto", "focus_automatic_continuous"},
};

typedef struct {
    char name[CONTROL_NAME_SIZE];
    char value[CONTROL_NAME_SIZE]; /* empty if there was no '=' */
} setting;

/* "White Balance, Automatic" becomes "white_balance_automatic". */
static void simplify_name(const char *text, size_t length, char name[CONTROL_NAME_SIZE]) {
    size_t used = 0;
    bool gap = false;
    for (size_t at = 0; at < length && text[at] && used + 2 < CONTROL_NAME_SIZE; at++) {
        const unsigned char letter = (unsigned char)text[at];
        if (isalnum(letter)) {
            if (gap && used)
                name[used++] = '_';
            name[used++] = (char)tolower(letter);
        }
        gap = !isalnum(letter);
    }
    name[used] = 0;
}

static bool names_match(const char *first, const char *second) {
    for (size_t index = 0; index < COUNT_OF(RENAMED); index++)
        for (int side = 0; side < 2; side++)
            if (strcmp(first, RENAMED[index][side]) == 0 &&
                strcmp(second, RENAMED[index][1 - side]) == 0)
                return true;
    return strcmp(first, second) == 0;
}

static bool is_menu(uint32_t type) {
    return type == V4L2_CTRL_TYPE_MENU || type == V4L2_CTRL_TYPE_INTEGER_MENU;
}

static bool holds_one_number(const struct v4l2_query_ext_ctrl *about) {
    return !(about->flags & (V4L2_CTRL_FLAG_DISABLED | V4L2_CTRL_FLAG_HAS_PAYLOAD)) &&
           about->type != V4L2_CTRL_TYPE_CTRL_CLASS && about->type != V4L2_CTRL_TYPE_STRING;
}

bool control_next(const camera_device *device, camera_control *control) {
    for (uint32_t after = control->id;;) {
        struct v4l2_query_ext_ctrl about = {.id = after | V4L2_CTRL_FLAG_NEXT_CTRL};
        if (device_call(device, VIDIOC_QUERY_EXT_CTRL, &about) != 0 || about.id <= after)
            return false;
        after = about.id;
        if (!holds_one_number(&about))
            continue;
        *control = (camera_control){
            .id = about.id,
            .type = about.type,
            .flags = about.flags,
            .minimum = about.minimum,
            .maximum = about.maximum,
            .step = about.step >= 1 && about.step <= INT64_MAX ? (int64_t)about.step : 1,
            .default_value = about.default_value,
        };
        simplify_name(about.name, sizeof about.name, control->name);
        return true;
    }
}

bool control_find(const camera_device *device, const char *name, camera_control *control) {
    *control = (camera_control){0};
    while (control_next(device, control))
        if (names_match(control->name, name))
            return true;
    *control = (camera_control){0};
    return false;
}

bool control_choice(const camera_device *device, const camera_control *control, int64_t value,
                    char name[CONTROL_NAME_SIZE]) {
    struct v4l2_querymenu choice = {.id = control->id, .index = (uint32_t)value};
    if (!is_menu(control->type) || device_call(device, VIDIOC_QUERYMENU, &choice) != 0)
        return false;
    if (control->type == V4L2_CTRL_TYPE_MENU)
        simplify_name((const char *)choice.name, sizeof choice.name, name);
    else
        snprintf(name, CONTROL_NAME_SIZE, "%lld", (long long)choice.value);
    return true;
}

int64_t control_nearest(const camera_control *control, double value) {
    const double lowest = (double)control->minimum, step = (double)control->step;
    const double stepped = lowest + round((value - lowest) / step) * step;
    if (!(stepped > lowest))
        return control->minimum;
    return stepped < (double)control->maximum ? (int64_t)stepped : control->maximum;
}

/* Only the extended calls carry Tegra's 64-bit controls. */
static int exchange(const camera_device *device, unsigned long request,
                    const camera_control *control, int64_t *value) {
    const bool wide = control->type == V4L2_CTRL_TYPE_INTEGER64;
    struct v4l2_ext_control one = {.id = control->id};
    if (wide)
        one.value64 = *value;
    else
        one.value = (int32_t)*value;
    struct v4l2_ext_controls list = {
        .ctrl_class = V4L2_CTRL_ID2CLASS(control->id), .count = 1, .controls = &one};
    const int cause = device_call(device, request, &list);
    if (!cause && control->type == V4L2_CTRL_TYPE_BITMASK)
        *value = (uint32_t)one.value;
    else if (!cause)
        *value = wide ? one.value64 : one.value;
    return cause;
}

int control_get(const camera_device *device, const camera_control *control, int64_t *value) {
    *value = control->default_value;
    return exchange(device, VIDIOC_G_EXT_CTRLS, control, value);
}

int control_set(const camera_device *device, const camera_control *control, int64_t value) {
    return exchange(device, VIDIOC_S_EXT_CTRLS, control, &value);
}

void control_rewrite(const camera_device *device, const camera_control *control) {
    int64_t value;
    if (control_get(device, control, &value) != 0)
        return;
    const double step = (double)(value > control->minimum ? -control->step : control->step);
    control_set(device, control, control_nearest(control, (double)value + step));
    control_set(device, control, value);
}

static bool next_setting(const char **rest, setting *next) {
    const char *text = *rest ? *rest + strspn(*rest, ", ") : "";
    const size_t length = strcspn(text, ","), name_length = strcspn(text, ",=");
    *rest = text + length;
    simplify_name(text, name_length, next->name);
    const size_t value_at = name_length < length ? name_length + 1 : length;
    snprintf(next->value, sizeof next->value, "%.*s", (int)(length - value_at), text + value_at);
    return length > 0;
}

static bool parse_number(const char *text, int64_t *value) {
    char *end;
    errno = 0;
    *value = strtoll(text, &end, strstr(text, "0x") ? 16 : 10);
    return end != text && !errno && !end[strspn(end, " ")];
}

static bool parse_value(const camera_device *device, const camera_control *control,
                        const char *text, int64_t *value) {
    if (parse_number(text, value))
        return true;
    char word[CONTROL_NAME_SIZE], choice[CONTROL_NAME_SIZE];
    simplify_name(text, strlen(text), word);
    if (is_menu(control->type))
        for (*value = control->minimum; *value <= control->maximum; ++*value)
            if (control_choice(device, control, *value, choice) && strcmp(choice, word) == 0)
                return true;
    *value = strcmp(word, "on") == 0 || strcmp(word, "true") == 0;
    return control->maximum <= 1 &&
           (*value || strcmp(word, "off") == 0 || strcmp(word, "false") == 0);
}

static saccade_status apply_setting(const camera_device *device, const setting *wanted,
                                    saccade_error *error) {
    camera_control control;
    if (!wanted->value[0])
        return FAIL(error, SACCADE_ERROR_USAGE, "the control %s needs a value, as in %s=1",
                    wanted->name, wanted->name);
    if (!control_find(device, wanted->name, &control))
        return FAIL(error, SACCADE_ERROR_USAGE,
                    "%s has no control called %s; `saccade doctor %s` lists those that it has",
                    device->path, wanted->name, device->path);
    int64_t value;
    if (!parse_value(device, &control, wanted->value, &value) ||
        (control.type != V4L2_CTRL_TYPE_BUTTON &&
         (value < control.minimum || value > control.maximum)))
        return FAIL(error, SACCADE_ERROR_USAGE,
                    "the control %s of %s takes %" PRId64 " to %" PRId64 ", not %s", control.name,
                    device->path, control.minimum, control.maximum, wanted->value);
    if (control.flags & V4L2_CTRL_FLAG_READ_ONLY)
        return FAIL(error, SACCADE_ERROR_USAGE, "the control %s of %s is read-only", control.name,
                    device->path);
    const int cause = control_set(device, &control, value);
    if (cause)
        return FAIL(error, SACCADE_ERROR_INPUT, "%s refuses %s=%s: %s%s", device->path,
                    control.name, wanted->value, strerror(cause),
                    control.flags & V4L2_CTRL_FLAG_INACTIVE
                        ? "; put the control that ends its automatic mode before it"
                        : "");
    return SACCADE_OK;
}

saccade_status controls_apply(const camera_device *device, const char *settings,
                              saccade_error *error) {
    for (setting wanted; next_setting(&settings, &wanted);)
        TRY(apply_setting(device, &wanted, error));
    return SACCADE_OK;
}

bool controls_mention(const char *settings, const char *name, int64_t *value) {
    bool found = false;
    for (setting given; next_setting(&settings, &given);)
        if (names_match(given.name, name))
            found = parse_number(given.value, value);
    return found;
}
