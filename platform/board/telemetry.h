/* Clocks, temperature and power mode, from sysfs. `root` is "" on a real machine.
 * Each call reads many files: keep it off the deadline path. */
#ifndef SACCADE_PLATFORM_TELEMETRY_H
#define SACCADE_PLATFORM_TELEMETRY_H

#include <stdbool.h>

/* NAN or empty where the machine does not say. Before Thor, only root sees the memory clock. */
typedef struct {
    double cpu_mhz, gpu_mhz, memory_mhz, temperature_c;
    char power_mode[32];
    double other_gpu_processes;
} board_telemetry;

/* The fastest core's clock and the hottest sensor on the chip. False if nothing is given. */
bool telemetry_read(const char *root, board_telemetry *reading);

/* How many other processes compute on the GPU. NAN unless this one uses CUDA and the driver tells.
 */
double telemetry_other_gpu_processes(void);

/* How often the chip has slowed itself for drawing too much current, since it started; or NAN. */
double telemetry_over_current_events(const char *root);

/* What the module draws, or NAN. */
double telemetry_watts(const char *root);

/* A clock, and the range that its governor may move it in. NAN where not given. */
typedef struct {
    double now_mhz, min_mhz, max_mhz;
} board_clock;

board_clock telemetry_cpu_clock(const char *root);
board_clock telemetry_gpu_clock(const char *root);

enum {
    MAX_POWER_MODES = 16
};

typedef struct {
    int id;
    char name[32];
} power_mode;

typedef struct {
    power_mode modes[MAX_POWER_MODES];
    int count;
    power_mode current; /* an id of -1 and no name if unknown */
} power_mode_list;

/* The modes that nvpmodel offers, and the one in force. */
void telemetry_power_modes(const char *root, power_mode_list *list);

#endif
