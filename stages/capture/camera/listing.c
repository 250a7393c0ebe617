#include "stages/capture/camera/listing.h"

#include "platform/base/error.h"
#include "stages/capture/camera/controls.h"
#include "stages/capture/camera/modes.h"

#include <inttypes.h>

enum {
    MAX_LISTED_CHOICES = 64
};

typedef struct {
    byte_buffer *text;
    byte_buffer unreadable;
} mode_listing;

static void list_mode(const mode_offer *offer, void *context) {
    mode_listing *listing = context;
    byte_buffer *text = listing->text;
    const struct v4l2_frmsize_stepwise *sizes = &offer->sizes;
    if (!fourcc_is_jpeg(offer->fourcc) && !fourcc_layout(offer->fourcc)) {
        if (offer->size_index <= 0)
            bytes_printf(&listing->unreadable, " %s", fourcc_to_name(offer->fourcc).text);
        return;
    }
    bytes_printf(text, "  %-4s ", fourcc_to_name(offer->fourcc).text);
    if (!sizes->max_width)
        bytes_append_text(text, "sizes not listed");
    else if (offer->size_index >= 0)
        bytes_printf(text, "%ux%u", sizes->max_width, sizes->max_height);
    else
        bytes_printf(text, "%ux%u to %ux%u", sizes->min_width, sizes->min_height, sizes->max_width,
                     sizes->max_height);
    const char *between = offer->rates_are_range ? " to " : ", ";
    for (int index = 0; index < offer->rate_count; index++)
        bytes_printf(text, "%s%.4g", index ? between : " at ", offer->rates[index]);
    bytes_append_text(text, offer->rate_count ? " fps\n" : "\n");
}

static void list_modes(const camera_device *device, byte_buffer *text) {
    mode_listing listing = {.text = text};
    bytes_append_text(text, "Modes (--format, --size, --fps):\n");
    modes_visit(device, list_mode, &listing);
    if (listing.unreadable.size)
        bytes_printf(text, "  Offered but not readable:%s\n", (char *)listing.unreadable.data);
    bytes_free(&listing.unreadable);
    camera_mode usual;
    saccade_error why_not;
    if (modes_choose(device, (camera_mode){.size_index = -1}, &usual, &why_not) == SACCADE_OK)
        bytes_printf(text, "With no options: %dx%d %s\n", usual.width, usual.height,
                     fourcc_to_name(usual.fourcc).text);
    else
        bytes_printf(text, "%s\n", why_not.message);
}

static void list_control(const camera_device *device, const camera_control *control,
                         byte_buffer *text) {
    bytes_printf(text, "  %s", control->name);
    if (control->type == V4L2_CTRL_TYPE_BUTTON) {
        bytes_append_text(text, " (a button: set it to 1)\n");
        return;
    }
    int64_t value;
    if (control_get(device, control, &value) == 0)
        bytes_printf(text, " = %" PRId64, value);
    bytes_printf(text, " (%" PRId64 " to %" PRId64 ", default %" PRId64 "%s%s)", control->minimum,
                 control->maximum, control->default_value,
                 control->flags & V4L2_CTRL_FLAG_READ_ONLY ? ", read-only" : "",
                 control->flags & V4L2_CTRL_FLAG_INACTIVE ? ", inactive" : "");
    char choice[CONTROL_NAME_SIZE];
    for (value = 0; control->type == V4L2_CTRL_TYPE_MENU && value <= control->maximum; value++)
        if (value < MAX_LISTED_CHOICES && control_choice(device, control, value, choice))
            bytes_printf(text, " %" PRId64 ":%s", value, choice);
    bytes_append_text(text, "\n");
}

saccade_status camera_list(const camera_system *system, const char *path, byte_buffer *text,
                           saccade_error *error) {
    camera_device device;
    TRY(device_open(&device, system, path, error));
    bytes_printf(text, "%s: %s (driver %s on %s, %s)\n", path, device.card, device.driver,
                 device.bus, device_is_multiplanar(&device) ? "multi-planar" : "single-planar");
    list_modes(&device, text);
    bytes_append_text(text, "Controls (--control NAME=VALUE):\n");
    camera_control control = {0};
    while (control_next(&device, &control))
        list_control(&device, &control, text);
    if (!control.id)
        bytes_append_text(text, "  none\n");
    device_close(&device);
    return text->failed ? FAIL_MEMORY(error, "the camera's listing") : SACCADE_OK;
}
