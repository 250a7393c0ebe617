#include "pipeline/doctor/checks.h"

#include "platform/board/board.h"
#include "platform/board/telemetry.h"
#include "platform/os/cpu.h"

#include <errno.h>
#include <limits.h>
#include <linux/capability.h>
#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

void findings_add(findings *found, const char *topic, saccade_health health, const char *remedy,
                  const char *format, ...) {
    char text[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    if (health > found->worst)
        found->worst = health;
    const saccade_finding finding = {topic, health, text, health ? remedy : NULL};
    if (found->callback)
        found->callback(&finding, found->user);
}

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

/* 0 if this user may open the node, else an errno. */
static int node_problem_at(const char *root, const char *node) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/dev/%s", root, node);
    return access(path, R_OK | W_OK) == 0 ? 0 : errno;
}

/* From JetPack 6 on, CUDA also opens the render node, which has a group of its own. */
static int driver_node_problem(const char *root, bool is_jetson) {
    if (is_jetson && node_problem_at(root, "dri/renderD128") == EACCES)
        return EACCES;
    return node_problem_at(root, is_jetson ? "nvmap" : "nvidiactl");
}

static const char *remedy_for_absence(const gpu_facts *gpu, bool is_jetson, int node_problem) {
    if (!gpu->runtime_version)
        return is_jetson
                   ? "sudo apt install nvidia-jetpack && toolchains/build all -DSACCADE_CUDA=ON"
                   : "toolchains/build all -DSACCADE_CUDA=ON  # once CUDA is installed";
    if (node_problem == EACCES)
        return is_jetson ? "sudo usermod -aG video,render $USER  # then log in again"
                         : "sudo usermod -aG video $USER  # then log in again";
    if (gpu->driver_version && gpu->driver_version < gpu->runtime_version)
        return "build with the CUDA toolkit that matches the driver, or update the driver";
    if (is_jetson)
        return "sudo apt install --reinstall nvidia-l4t-cuda  # in a container: --runtime nvidia";
    return "unset CUDA_VISIBLE_DEVICES; nvidia-smi  # to see what the driver says";
}

static void explain_absence(const char *root, const gpu_facts *gpu, const char *absence,
                            findings *found) {
    const bool is_jetson = board_is_jetson(root);
    const int node_problem = driver_node_problem(root, is_jetson);
    const bool has_gpu = is_jetson || node_problem != ENOENT;
    findings_add(found, "GPU", has_gpu ? SACCADE_BROKEN : SACCADE_HEALTHY,
                 remedy_for_absence(gpu, is_jetson, node_problem), "%s (%s), so the CPU detects",
                 has_gpu ? "cannot be used" : "none", absence);
}

static const char *yes_or_no(bool value) {
    return value ? "yes" : "no";
}

void check_gpu(const char *root, const gpu_facts *gpu, const char *absence, findings *found) {
    if (absence) {
        explain_absence(root, gpu, absence, found);
        return;
    }
    findings_add(found, "GPU", SACCADE_HEALTHY, NULL, "%s, sm_%d, %d SMs, %s", gpu->name,
                 gpu->sm_version, gpu->sm_count, gpu->integrated ? "integrated" : "discrete");
    findings_add(found, "CUDA", SACCADE_HEALTHY, NULL, "driver %d.%d, built with %d.%d",
                 gpu->driver_version / 1000, gpu->driver_version % 1000 / 10,
                 gpu->runtime_version / 1000, gpu->runtime_version % 1000 / 10);
    findings_add(found, "GPU memory", SACCADE_HEALTHY, NULL,
                 "managed: %s; concurrent managed access: %s; host registration: %s",
                 yes_or_no(gpu->managed_memory), yes_or_no(gpu->concurrent_managed_access),
                 yes_or_no(gpu->host_register));
    const double others = telemetry_other_gpu_processes();
    if (others > 0)
        findings_add(found, "GPU sharing", SACCADE_IMPAIRED, "nvidia-smi  # lists them",
                     "other processes compute on it, and their turns delay frames: %.0f", others);
}

#define GRANT_LIMIT(limit)                                                                         \
    "echo \"$USER - " limit "\" | sudo tee -a /etc/security/limits.d/saccade.conf"                 \
    "  # then log in again"

static bool has_capability(int capability) {
    char status[8192];
    board_read_text("", "/proc/self/status", status, sizeof status);
    const char *line = strstr(status, "CapEff:");
    return line && strtoull(line + strlen("CapEff:"), NULL, 16) >> capability & 1;
}

static int64_t allowance(int resource, int lifting_capability) {
    struct rlimit limit = {0};
    getrlimit(resource, &limit);
    if (has_capability(lifting_capability) || limit.rlim_cur > INT64_MAX)
        return INT64_MAX;
    return (int64_t)limit.rlim_cur;
}

static void *try_real_time(void *granted) {
    const struct sched_param lowest = {.sched_priority = 1};
    *(bool *)granted = pthread_setschedparam(pthread_self(), SCHED_FIFO, &lowest) == 0;
    return NULL;
}

/* On a thread of its own, so that the caller's scheduling stays as it is. */
static bool real_time_is_granted(void) {
    bool granted = false;
    pthread_t thread;
    if (pthread_create(&thread, NULL, try_real_time, &granted) == 0)
        pthread_join(thread, NULL);
    return granted;
}

scheduling_rights scheduling_rights_read(void) {
    const int64_t allowed = allowance(RLIMIT_RTPRIO, CAP_SYS_NICE);
    const int highest = sched_get_priority_max(SCHED_FIFO);
    return (scheduling_rights){.highest_priority = allowed < highest ? (int)allowed : highest,
                               .priority_refused = allowed > 0 && !real_time_is_granted(),
                               .lockable_bytes = allowance(RLIMIT_MEMLOCK, CAP_IPC_LOCK),
                               .usable_cores = cpu_usable_cores()};
}

void check_scheduling(scheduling_rights rights, findings *found) {
    findings_add(found, "CPU", SACCADE_HEALTHY, NULL, "%d usable core%s, %s", rights.usable_cores,
                 rights.usable_cores == 1 ? "" : "s", isa_name(cpu_best_isa()));

    if (rights.priority_refused)
        findings_add(found, "real time", SACCADE_IMPAIRED,
                     "sudo sysctl kernel.sched_rt_runtime_us=-1  # on the host",
                     "SCHED_FIFO is refused within the limits, as in a control group that has no "
                     "real-time share");
    else if (!rights.highest_priority)
        findings_add(found, "real time", SACCADE_IMPAIRED, GRANT_LIMIT("rtprio 99"),
                     "SCHED_FIFO is not allowed, so other programs can delay a frame");
    else
        findings_add(found, "real time", SACCADE_HEALTHY, NULL,
                     "SCHED_FIFO is allowed, up to priority %d", rights.highest_priority);

    if (rights.lockable_bytes == INT64_MAX)
        findings_add(found, "locked memory", SACCADE_HEALTHY, NULL, "unlimited");
    else
        findings_add(found, "locked memory", SACCADE_IMPAIRED, GRANT_LIMIT("memlock unlimited"),
                     "limited to %lld KiB, so a page fault can delay a frame",
                     (long long)(rights.lockable_bytes / 1024));
}
