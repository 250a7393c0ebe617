/* A scripted stand-in for the kernel: V4L2 drivers, /proc, /sys and a clock that only waits move.
 */
#ifndef SACCADE_TESTS_FAKE_DRIVER_H
#define SACCADE_TESTS_FAKE_DRIVER_H

#include "platform/os/clock.h"
#include "stages/capture/camera/device.h"

typedef struct {
    uint32_t fourcc; /* 0 ends the list */
    uint32_t width, height;
    uint32_t rates[3];
} fake_mode;

typedef struct {
    uint32_t id; /* in rising order; 0 ends the list */
    uint32_t type;
    const char *name;
    int64_t minimum, maximum, default_value, value;
    int64_t in_sensor; /* what the hardware has, which on Tegra need not be `value` */
} fake_control;

/* What becomes of one frame. All zeros is a good one. */
typedef struct {
    bool lost, flagged, breaks_stream;
    uint32_t bytes;
    int64_t stamp_error_ns;
} fake_fate;

typedef struct {
    uint8_t *data;
    bool queued, filled, mapped;
    struct v4l2_buffer about;
    uint64_t turn;
} fake_buffer;

typedef struct {
    /* The script. */
    int number;
    const char *driver, *card, *bus;
    uint32_t capabilities, buffer_flags;
    bool tegra;
    fake_mode modes[8];
    fake_control controls[12];
    int open_error, format_error, stream_error, userptr_request_error, userptr_queue_error;
    uint32_t substitute_fourcc, row_padding, most_buffers, quantization;
    bool silent, all_flagged, no_stamps;
    bool hangs_when_unplugged;
    int64_t stamp_offset_ns;
    int64_t slowed_period_ns;
    int64_t unplug_ns, replug_ns; /* 0 for never */
    int replug_number;
    const char *replug_bus;
    int raw_shift;
    bool raw_repeats_top_bits;
    double light; /* sample units for each microsecond, at the lowest gain */
    const uint8_t *jpeg;
    uint32_t jpeg_bytes;
    fake_fate fates[256]; /* by `frame_count` */
    /* The state. */
    int descriptor; /* the one that has the buffers */
    bool unplugged, streaming, broken;
    int plugs;
    struct v4l2_pix_format format;
    uint32_t fps, memory, buffer_count, sequence;
    fake_buffer buffers[VIDEO_MAX_FRAME];
    int frame_count;
    int64_t frame_start_ns;
} fake_camera;

typedef struct {
    fake_camera cameras[3];
    int camera_count;
    int64_t now_ns, stop_ns;
    int64_t raw_ahead_ns, counter_ahead_ns; /* of the monotonic clock; no counter if 0 */
    uint64_t calls, waits;
    int open_descriptors, mappings;
    char root[64];
} fake_world;

extern fake_world world;
extern const camera_system FAKE_SYSTEM;

fake_control *fake_find_control(fake_camera *camera, const char *name);
int64_t fake_period_ns(fake_camera *camera);

/* fake_controls.c */
int fake_control_call(fake_camera *camera, unsigned long request, void *argument);
void fake_start_sensor(fake_camera *camera);

/* fake_formats.c */
int fake_format_call(fake_camera *camera, unsigned long request, void *argument);
void fake_update_stride(fake_camera *camera);

/* Byte frames have the frame's count in their first byte, and each other byte's column in it.
 * Raw frames have a noisy gray that follows the light, the exposure and the gain. */
void fake_paint(fake_camera *camera, uint8_t *data);

#endif
