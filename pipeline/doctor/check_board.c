#include "pipeline/doctor/checks.h"

#include "platform/board.h"
#include "platform/telemetry.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void check_release(const char *root, findings *found) {
    char release[64];
    if (!board_jetpack(root, release, sizeof release))
        findings_add(found, "JetPack", SACCADE_HEALTHY, NULL,
                     "unknown: there is no /etc/nv_tegra_release, as in some containers");
    else if (strncmp(release, "JetPack 4", strlen("JetPack 4")) == 0)
        findings_add(found, "JetPack", SACCADE_IMPAIRED,
                     "flash JetPack 5 or later, if the module takes it",
                     "%s is older than Saccade supports", release);
    else
        findings_add(found, "JetPack", SACCADE_HEALTHY, NULL, "%s", release);
}

/* Ids differ from module to module, so the name has to tell: MAXN, else watts, then cores. */
static long power_rank(const char *name) {
    if (strstr(name, "MAXN"))
        return strstr(name, "SUPER") ? LONG_MAX : LONG_MAX - 1;
    long rank = 0;
    for (const char *at = strpbrk(name, "0123456789"); at; at = strpbrk(at, "0123456789")) {
        char *unit;
        const long number = strtol(at, &unit, 10) % 1000;
        if (*unit == 'W')
            rank += number * 1000;
        else if (strncmp(unit, "CORE", strlen("CORE")) == 0)
            rank += number;
        at = unit;
    }
    return rank;
}

static void check_power_mode(const char *root, findings *found) {
    power_mode_list power;
    telemetry_power_modes(root, &power);
    if (!power.current.name[0]) {
        findings_add(found, "power mode", SACCADE_IMPAIRED, "sudo nvpmodel -q  # on the host",
                     "unknown, as in a container; it may hold the board back");
        return;
    }
    const power_mode *fastest = &power.current;
    for (int i = 0; i < power.count; i++) {
        if (power_rank(power.modes[i].name) > power_rank(fastest->name))
            fastest = &power.modes[i];
    }
    if (fastest == &power.current) {
        findings_add(found, "power mode", SACCADE_HEALTHY, NULL, "%s", power.current.name);
        return;
    }
    char remedy[64];
    snprintf(remedy, sizeof remedy, "sudo nvpmodel -m %d", fastest->id);
    findings_add(found, "power mode", SACCADE_IMPAIRED, remedy,
                 "%s; %s is faster, if the supply and the cooling allow it", power.current.name,
                 fastest->name);
}

/* The module is the same, and NVIDIA's later firmware lets it run faster. */
static void check_firmware(const char *root, findings *found) {
    const bool is_orin_nano = board_is_compatible(root, "p3767-0003") ||
                              board_is_compatible(root, "p3767-0004") ||
                              board_is_compatible(root, "p3767-0005");
    if (is_orin_nano && !board_is_compatible(root, "-super"))
        findings_add(found, "firmware", SACCADE_IMPAIRED,
                     "flash JetPack 6.2 or later as jetson-orin-nano-devkit-super",
                     "not the Super configuration, whose GPU clock is 1.6 times as high");
}

static void check_current(const char *root, findings *found) {
    const double watts = telemetry_watts(root), events = telemetry_over_current_events(root);
    if (!isnan(watts))
        findings_add(found, "power", SACCADE_HEALTHY, NULL, "%.0f mW", 1e3 * watts);
    if (!isnan(events))
        findings_add(found, "over-current", events > 0 ? SACCADE_IMPAIRED : SACCADE_HEALTHY,
                     "use a stronger supply, or a power mode with a budget in watts",
                     "it has slowed the board %.0f times since the start", events);
}

static void check_clock(const char *topic, board_clock clock, bool is_jetson, findings *found) {
    if (isnan(clock.now_mhz))
        return;
    if (!(clock.min_mhz < clock.max_mhz))
        findings_add(found, topic, SACCADE_HEALTHY, NULL, "%.0f MHz", clock.now_mhz);
    else if (!is_jetson)
        findings_add(found, topic, SACCADE_HEALTHY, NULL, "%.0f MHz, of %.0f to %.0f",
                     clock.now_mhz, clock.min_mhz, clock.max_mhz);
    else
        findings_add(found, topic, SACCADE_IMPAIRED, "sudo jetson_clocks",
                     "%.0f MHz of %.0f; it may fall to %.0f between frames", clock.now_mhz,
                     clock.max_mhz, clock.min_mhz);
}

void check_board(const char *root, findings *found) {
    char name[128];
    const bool is_jetson = board_is_jetson(root);
    board_name(root, name, sizeof name);
    findings_add(found, "board", SACCADE_HEALTHY, NULL, "%s%s", name,
                 is_jetson ? "" : " (not a Jetson)");
    if (is_jetson) {
        check_release(root, found);
        check_firmware(root, found);
        check_power_mode(root, found);
        check_current(root, found);
    }
    check_clock("CPU clock", telemetry_cpu_clock(root), is_jetson, found);
    check_clock("GPU clock", telemetry_gpu_clock(root), is_jetson, found);

    board_telemetry reading;
    telemetry_read(root, &reading);
    if (!isnan(reading.memory_mhz))
        findings_add(found, "memory clock", SACCADE_HEALTHY, NULL, "%.0f MHz", reading.memory_mhz);
    else if (is_jetson)
        findings_add(found, "memory clock", SACCADE_HEALTHY, NULL, "shown only to root");
    if (!isnan(reading.temperature_c)) {
        const bool is_hot = is_jetson && reading.temperature_c >= HOT_C;
        findings_add(found, "temperature", is_hot ? SACCADE_IMPAIRED : SACCADE_HEALTHY,
                     "sudo jetson_clocks --fan", "%.0f C%s", reading.temperature_c,
                     is_hot ? "; a little more, and the board slows itself down" : "");
    }
}
