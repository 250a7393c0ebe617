/* A V4L2 camera as a source: its state, and the steps that its files share. */
#ifndef SACCADE_CAMERA_CAMERA_H
#define SACCADE_CAMERA_CAMERA_H

#include "stages/capture/camera/exposure.h"
#include "stages/capture/camera/identity.h"
#include "stages/capture/camera/queue.h"
#include "stages/capture/camera/timestamps.h"
#include "stages/capture/source_kind.h"
#include "stages/capture/timing/cadence.h"

typedef struct {
    source base;
    source_options options; /* without its strings */
    char *controls;
    camera_device device;
    camera_identity identity;
    camera_mode wanted, mode; /* what the user asked for, and what the driver is asked for */
    camera_format format;
    char mode_text[128];
    saccade_raw raw;
    bool auto_exposure;
    exposure_loop exposure;
    buffer_queue queue;
    timestamps stamps;
    cadence pace;
    bool reading;           /* a frame has been asked for */
    int64_t found_empty_ns; /* when the driver last had no frame for us */
    int64_t last_time_ns;
    int64_t last_earliest_ns; /* the last frame was not captured before this */
    int64_t silent_ns;        /* spent waiting since the last good frame */
    int bad_frames;           /* since the last good one */
    int implausible_stamps;   /* in a row */
    double slow_fps;          /* as last announced; 0 while it keeps its rate */
    int64_t broken_since_ns;  /* 0 while the stream runs */
    bool timed_out;           /* so only a new open may help */
} camera;

/* camera_open, with the kernel replaced. */
saccade_status camera_open_on(const camera_system *system, const char *path,
                              const source_options *options, source **opened, saccade_error *error);

/* setup.c: picks `mode`; then sets it and the controls on a device that has no buffers yet. */
saccade_status camera_choose_mode(camera *self, const char *format_name, saccade_error *error);
saccade_status camera_configure(camera *self, saccade_error *error);

/* startup.c: starts the stream, and settles the path, the clock and `raw` on its first frames. */
saccade_status camera_start(camera *self, saccade_error *error);

/* stream.c: call it each time that the driver has begun to stream. */
void camera_stream_began(camera *self);

/* How long the camera may be silent. */
int64_t camera_timeout_ns(const camera *self);

/* Waits for the next buffer. SACCADE_ERROR_FRAME means that the stream broke. */
saccade_status camera_await(camera *self, filled_buffer *filled, stamp_window *window,
                            saccade_error *error);

/* SACCADE_ERROR_FRAME if the buffer is flagged or short. Otherwise it ends the silence. */
saccade_status camera_accept(camera *self, const filled_buffer *filled, saccade_error *error);

/* The first plane of an accepted buffer that is not JPEG. Packed samples are still packed. */
saccade_image camera_view(const camera *self, const filled_buffer *filled);

/* recovery.c: mends a broken stream, waiting as long as it takes for an unplugged camera. */
saccade_status camera_recover(camera *self, saccade_error *error);

#endif
