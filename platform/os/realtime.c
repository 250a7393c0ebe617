#include "platform/os/realtime.h"

#include "platform/base/error.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

thread_scheduling realtime_get(pthread_t target) {
    thread_scheduling now = {0};
    struct sched_param parameters = {0};
    pthread_getschedparam(target, &now.policy, &parameters);
    pthread_getaffinity_np(target, sizeof now.cpus, &now.cpus);
    now.priority = parameters.sched_priority;
    return now;
}

void realtime_restore(pthread_t target, const thread_scheduling *earlier) {
    pthread_setschedparam(target, earlier->policy,
                          &(struct sched_param){.sched_priority = earlier->priority});
    pthread_setaffinity_np(target, sizeof earlier->cpus, &earlier->cpus);
}

void realtime_leave(void) {
    const int policy = sched_getscheduler(0);
    if (policy == SCHED_FIFO || policy == SCHED_RR)
        pthread_setschedparam(pthread_self(), SCHED_OTHER, &(struct sched_param){0});
}

saccade_status realtime_set_fifo(pthread_t target, int priority, saccade_error *error) {
    const int failure = pthread_setschedparam(target, SCHED_FIFO,
                                              &(struct sched_param){.sched_priority = priority});
    if (!failure)
        return SACCADE_OK;
    return FAIL(
        error, SACCADE_ERROR_SYSTEM,
        "SCHED_FIFO was denied (%s). To grant it, add \"USER - rtprio 99\" to "
        "/etc/security/limits.conf and log in again, or set LimitRTPRIO=99 in the systemd unit",
        strerror(failure));
}

saccade_status realtime_set_cpus(pthread_t target, const cpu_set_t *cpus, saccade_error *error) {
    const int failure = pthread_setaffinity_np(target, sizeof *cpus, cpus);
    if (!failure)
        return SACCADE_OK;
    const thread_scheduling now = realtime_get(target);
    char allowed[128];
    cpu_list_format(&now.cpus, allowed, sizeof allowed);
    return FAIL(
        error, SACCADE_ERROR_SYSTEM,
        "the chosen CPUs were denied (%s). This process has %s: choose among those, or bring more "
        "online with another power mode",
        strerror(failure), allowed);
}

saccade_status realtime_lock_memory(saccade_error *error) {
    if (mlockall(MCL_CURRENT) == 0)
        return SACCADE_OK;
    return FAIL(error, SACCADE_ERROR_SYSTEM,
                "locking memory was denied (%s). To grant it, add \"USER - memlock unlimited\" to "
                "/etc/security/limits.conf and log in again, or set LimitMEMLOCK=infinity in the "
                "systemd unit",
                strerror(errno));
}

static bool take_cpu(const char **text, long *cpu) {
    char *rest = NULL;
    if (!isdigit((unsigned char)**text))
        return false;
    *cpu = strtol(*text, &rest, 10);
    *text = rest;
    return *cpu < CPU_SETSIZE;
}

bool cpu_list_parse(const char *text, cpu_set_t *cpus) {
    CPU_ZERO(cpus);
    for (long first = 0, last = 0; take_cpu(&text, &first); text += 1 + strspn(text + 1, " ")) {
        last = first;
        if (*text == '-' && (text++, !take_cpu(&text, &last) || last < first))
            return false;
        for (; first <= last; first++)
            CPU_SET((size_t)first, cpus);
        if (*text != ',')
            return !*text;
    }
    return false;
}

void cpu_list_format(const cpu_set_t *cpus, char *text, size_t size) {
    size_t used = 0;
    *text = '\0';
    for (size_t first = 0; first < CPU_SETSIZE && used < size; first++) {
        if (!CPU_ISSET(first, cpus))
            continue;
        size_t last = first;
        while (last + 1 < CPU_SETSIZE && CPU_ISSET(last + 1, cpus))
            last++;
        used += (size_t)snprintf(text + used, size - used, "%s%zu", used ? "," : "", first);
        if (last > first && used < size)
            used += (size_t)snprintf(text + used, size - used, "-%zu", last);
        first = last;
    }
}
