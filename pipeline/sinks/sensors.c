#include "pipeline/sinks/sensors.h"

#include "platform/os/clock.h"
#include "platform/os/realtime.h"

static void *read_until_stopped(void *argument) {
    sensor_watch *watch = argument;
    realtime_leave();
    monitor_enter(&watch->guard);
    while (!watch->closing) {
        monitor_wait_until(&watch->guard, clock_now_ns() + NS_PER_S);
        if (watch->closing)
            break;
        monitor_leave(&watch->guard);
        board_telemetry reading;
        const bool given = telemetry_read(watch->root, &reading);
        monitor_enter(&watch->guard);
        if (given)
            watch->latest = reading;
        watch->fresh |= given;
    }
    monitor_leave(&watch->guard);
    return NULL;
}

saccade_status sensors_start(sensor_watch *watch, const char *root, saccade_error *error) {
    watch->root = root;
    watch->fresh = telemetry_read(root, &watch->latest);
    if (!watch->fresh)
        return SACCADE_OK;
    monitor_init(&watch->guard);
    return thread_start(&watch->reader, "saccade-sensors", read_until_stopped, watch, error);
}

bool sensors_take(sensor_watch *watch, board_telemetry *reading) {
    if (!watch->reader.started)
        return false;
    monitor_enter(&watch->guard);
    const bool fresh = watch->fresh;
    *reading = watch->latest;
    watch->fresh = false;
    monitor_leave(&watch->guard);
    return fresh;
}

void sensors_stop(sensor_watch *watch) {
    if (!watch->reader.started)
        return;
    thread_close(&watch->reader, &watch->guard, &watch->closing);
    monitor_destroy(&watch->guard);
}
