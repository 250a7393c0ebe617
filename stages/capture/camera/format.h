/* Asks the driver for a mode, and reads back what it really granted. */
#ifndef SACCADE_CAMERA_FORMAT_H
#define SACCADE_CAMERA_FORMAT_H

#include "stages/capture/camera/modes.h"
#include "stages/capture/picture/packed.h"

enum {
    MAX_PLANES = 3
};

typedef struct {
    uint32_t fourcc;
    const pixel_layout *layout;  /* NULL for JPEG */
    const packed_format *packed; /* or NULL; `layout` is then what it unpacks to */
    int width, height;
    double fps; /* 0 if unknown */
    saccade_range range;
    int plane_count; /* the separate buffers of one frame */
    size_t strides[MAX_PLANES];
    size_t buffer_bytes; /* what the driver needs for the first plane */
} camera_format;

/* Sets the format and the size. The driver may substitute its own. */
saccade_status format_request(const camera_device *device, const camera_mode *mode,
                              saccade_error *error);
saccade_status format_read(const camera_device *device, camera_format *format,
                           saccade_error *error);

/* Returns the rate that the driver says it has, or 0. */
double format_request_rate(const camera_device *device, double fps);

/* The least that a whole frame has in one plane's buffer. */
size_t format_plane_bytes(const camera_format *format, int plane_index);

#endif
