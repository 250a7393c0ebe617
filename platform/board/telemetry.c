#include "platform/board/telemetry.h"

#include "platform/base/inline.h"
#include "platform/board/board.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum {
    MAX_CORES = 16, /* the largest Jetson has 14 */
    MAX_THERMAL_ZONES = 32,
    MAX_MONITORS = 32,
    RAILS = 3 /* of an INA3221 */
};

static double read_in(const char *root, const char *folder, const char *file) {
    char path[128];
    snprintf(path, sizeof path, "%s/%s", folder, file);
    return board_read_number(root, path);
}

board_clock telemetry_cpu_clock(const char *root) {
    board_clock clock = {NAN, NAN, NAN};
    /* A power mode may switch off cores in the middle, so a gap is not the end. */
    for (int core = 0; core < MAX_CORES; core++) {
        char folder[64];
        snprintf(folder, sizeof folder, "/sys/devices/system/cpu/cpu%d/cpufreq", core);
        const double now_mhz = read_in(root, folder, "scaling_cur_freq") / 1e3;
        if (now_mhz > 0 && !(now_mhz <= clock.now_mhz))
            clock = (board_clock){now_mhz, read_in(root, folder, "scaling_min_freq") / 1e3,
                                  read_in(root, folder, "scaling_max_freq") / 1e3};
    }
    return clock;
}

board_clock telemetry_gpu_clock(const char *root) {
    static const char *const folders[] = {
        "/sys/class/devfreq/17000000.gpu",   /* Orin, JetPack 6 */
        "/sys/class/devfreq/17000000.ga10b", /* Orin, JetPack 5 */
        "/sys/class/devfreq/gpu-gpc-0",      /* Thor */
        "/sys/class/devfreq/17000000.gv11b", /* Xavier */
        "/sys/class/devfreq/17000000.gp10b", /* TX2 */
        "/sys/class/devfreq/57000000.gpu",   /* Nano */
    };
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        const double now_mhz = read_in(root, folders[i], "cur_freq") / 1e6;
        if (!isnan(now_mhz))
            return (board_clock){now_mhz, read_in(root, folders[i], "min_freq") / 1e6,
                                 read_in(root, folders[i], "max_freq") / 1e6};
    }
    return (board_clock){NAN, NAN, NAN};
}

static double memory_mhz(const char *root) {
    static const char *const paths[] = {
        "/sys/class/devfreq/bwmgr/cur_freq",         /* Thor */
        "/sys/kernel/debug/bpmp/debug/clk/emc/rate", /* TX2, Xavier, Orin */
        "/sys/kernel/debug/clk/emc/clk_rate",        /* Nano */
    };
    double hz = NAN;
    for (size_t i = 0; i < COUNT_OF(paths) && isnan(hz); i++)
        hz = board_read_number(root, paths[i]);
    return hz / 1e6;
}

/* Other zones mislead: a Nano's PMIC always says 100 degrees, and Wi-Fi cards have zones too. */
static bool is_on_chip(const char *zone_type) {
    static const char *const parts[] = {"cpu", "gpu", "soc", "tj", "x86_pkg"};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (strcasestr(zone_type, parts[i]))
            return true;
    }
    return false;
}

static double temperature_c(const char *root) {
    double hottest = NAN;
    for (int zone = 0; zone < MAX_THERMAL_ZONES; zone++) {
        char path[64], type[32];
        snprintf(path, sizeof path, "/sys/class/thermal/thermal_zone%d/type", zone);
        if (!board_read_text(root, path, type, sizeof type))
            break;
        if (!is_on_chip(type))
            continue;
        snprintf(path, sizeof path, "/sys/class/thermal/thermal_zone%d/temp", zone);
        const double degrees = board_read_number(root, path) / 1e3;
        if (degrees > -100) /* a block that is powered down says -256 */
            hottest = fmax(hottest, degrees);
    }
    return hottest;
}

/* Steps to the next hardware monitor of this name; start from -1. */
static bool find_monitor(const char *root, const char *name, int *number) {
    while (++*number < MAX_MONITORS) {
        char path[64], found[32];
        snprintf(path, sizeof path, "/sys/class/hwmon/hwmon%d/name", *number);
        if (board_read_text(root, path, found, sizeof found) && strcmp(found, name) == 0)
            return true;
    }
    return false;
}

static double read_channel(const char *root, int monitor, const char *kind, int channel,
                           const char *item) {
    char path[96];
    snprintf(path, sizeof path, "/sys/class/hwmon/hwmon%d/%s%d_%s", monitor, kind, channel, item);
    return board_read_number(root, path);
}

/* NAN stands for nothing. */
static double add_readings(double sum, double more) {
    return isnan(sum) ? more : isnan(more) ? sum : sum + more;
}

double telemetry_over_current_events(const char *root) {
    double events = NAN;
    for (int monitor = -1; find_monitor(root, "soctherm_oc", &monitor);)
        for (int alarm = 1; alarm <= 3; alarm++)
            events = add_readings(events, read_channel(root, monitor, "oc", alarm, "event_cnt"));
    return events;
}

/* Thor, and the small modules, measure their input. An AGX has only its rails, of which the
 * memory's lies within another. */
double telemetry_watts(const char *root) {
    int monitor = -1;
    if (find_monitor(root, "ina238", &monitor))
        return read_channel(root, monitor, "power", 1, "input") / 1e6;
    double sum = NAN;
    for (monitor = -1; find_monitor(root, "ina3221", &monitor);) {
        for (int rail = 1; rail <= RAILS; rail++) {
            char path[64], label[32];
            snprintf(path, sizeof path, "/sys/class/hwmon/hwmon%d/in%d_label", monitor, rail);
            board_read_text(root, path, label, sizeof label);
            const double watts = read_channel(root, monitor, "in", rail, "input") *
                                 read_channel(root, monitor, "curr", rail, "input") / 1e6;
            if (strcmp(label, "VDD_IN") == 0)
                return watts;
            if (!strstr(label, "VDDQ_VDD2"))
                sum = add_readings(sum, watts);
        }
    }
    return sum;
}

void telemetry_power_modes(const char *root, power_mode_list *list) {
    char text[32768], *rest;
    *list = (power_mode_list){.current.id = -1};
    board_read_text(root, "/var/lib/nvpmodel/status", text, sizeof text);
    if (sscanf(text, "pmode:%4d", &list->current.id) == 1)
        snprintf(list->current.name, sizeof list->current.name, "mode %d", list->current.id);

    board_read_text(root, "/etc/nvpmodel.conf", text, sizeof text);
    for (char *line = strtok_r(text, "\n", &rest); line && list->count < MAX_POWER_MODES;
         line = strtok_r(NULL, "\n", &rest)) {
        power_mode mode;
        if (sscanf(line, " < POWER_MODEL ID=%4d NAME=%31[^ >]", &mode.id, mode.name) != 2)
            continue;
        list->modes[list->count++] = mode;
        if (mode.id == list->current.id)
            list->current = mode;
    }
}

bool telemetry_read(const char *root, board_telemetry *reading) {
    power_mode_list power;
    telemetry_power_modes(root, &power);
    *reading =
        (board_telemetry){.cpu_mhz = telemetry_cpu_clock(root).now_mhz,
                          .gpu_mhz = telemetry_gpu_clock(root).now_mhz,
                          .memory_mhz = memory_mhz(root),
                          .temperature_c = temperature_c(root),
                          .other_gpu_processes = *root ? NAN : telemetry_other_gpu_processes()};
    snprintf(reading->power_mode, sizeof reading->power_mode, "%s", power.current.name);
    return !isnan(reading->cpu_mhz) || !isnan(reading->gpu_mhz) || !isnan(reading->memory_mhz) ||
           !isnan(reading->temperature_c) || reading->power_mode[0] ||
           !isnan(reading->other_gpu_processes);
}
