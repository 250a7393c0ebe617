#include "pipeline/doctor/checks.h"

#include "platform/board.h"
#include "platform/cpu.h"

#include <linux/capability.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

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
