/* The formats, sizes and rates that a camera offers, and which of them to ask for. */
#ifndef SACCADE_CAMERA_MODES_H
#define SACCADE_CAMERA_MODES_H

#include "platform/image/image.h"
#include "stages/capture/camera/device.h"

enum {
    DEFAULT_FPS = 30,
    MAX_MODE_RATES = 32
};

typedef struct {
    uint32_t fourcc;
    int width, height;
    double fps;     /* 0 if unknown */
    int size_index; /* in the driver's list; -1 if the size is not from one */
} camera_mode;

/* One entry of the driver's lists. */
typedef struct {
    uint32_t fourcc;
    int size_index;                     /* -1 unless the size is a single one */
    struct v4l2_frmsize_stepwise sizes; /* zeros if the driver does not say */
    double rates[MAX_MODE_RATES];       /* at the largest size */
    int rate_count;
    bool rates_are_range; /* any rate from the first to the second */
} mode_offer;

void modes_visit(const camera_device *device, void (*visit)(const mode_offer *offer, void *context),
                 void *context);

/* Zeros in `wanted` leave the choice open, as does a `size_index` of -1. */
saccade_status modes_choose(const camera_device *device, camera_mode wanted, camera_mode *chosen,
                            saccade_error *error);

bool fourcc_is_jpeg(uint32_t fourcc);

/* NULL for JPEG, and for formats that cannot be read. */
const pixel_layout *fourcc_layout(uint32_t fourcc);

/* Takes what --format takes. */
bool fourcc_from_name(const char *name, uint32_t *fourcc);

typedef struct {
    char text[5];
} fourcc_name;
fourcc_name fourcc_to_name(uint32_t fourcc);

#endif
