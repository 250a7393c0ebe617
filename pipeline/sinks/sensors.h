/* Reads the board's clocks and temperature once a second, off the deadline path. */
#ifndef SACCADE_SINKS_SENSORS_H
#define SACCADE_SINKS_SENSORS_H

#include "platform/board/telemetry.h"
#include "platform/os/thread.h"

/* All zeros is a watch that was never started. */
typedef struct {
    const char *root;
    monitor guard;
    board_telemetry latest;
    bool fresh, closing;
    thread reader;
} sensor_watch;

/* Does nothing on a machine that gives no readings. `root` is as telemetry_read takes it. */
saccade_status sensors_start(sensor_watch *watch, const char *root, saccade_error *error);

/* Gives each reading once. */
bool sensors_take(sensor_watch *watch, board_telemetry *reading);
void sensors_stop(sensor_watch *watch);

#endif
