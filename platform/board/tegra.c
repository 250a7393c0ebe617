#include "platform/board/tegra.h"

#include "platform/base/inline.h"
#include "platform/os/clock.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const tegra_soc SOCS[] = {
    {"nvidia,tegra210", "Nano", 0},    {"nvidia,tegra186", "TX2", 14},
    {"nvidia,tegra194", "Xavier", 15}, {"nvidia,tegra234", "Orin", 16},
    {"nvidia,tegra264", "Thor", 16},
};

/* Allocates nothing, since the clock offset is read between frames. */
static size_t read_small_file(const char *root, const char *name, char *text, size_t capacity) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s%s", root, name);
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    const ssize_t got = descriptor < 0 ? 0 : read(descriptor, text, capacity - 1);
    if (descriptor >= 0)
        close(descriptor);
    const size_t size = got > 0 ? (size_t)got : 0;
    text[size] = 0;
    return size;
}

const tegra_soc *tegra_find_soc(const char *root) {
    char names[1024];
    const size_t size = read_small_file(root, "/proc/device-tree/compatible", names, sizeof names);
    for (const char *name = names; name < names + size; name += strlen(name) + 1)
        for (size_t index = 0; index < COUNT_OF(SOCS); index++)
            if (strncmp(name, SOCS[index].compatible, strlen(SOCS[index].compatible)) == 0)
                return &SOCS[index];
    return NULL;
}

static int64_t read_counter_ns(void) {
#ifdef __aarch64__
    int64_t hertz, ticks;
    __asm__ volatile("mrs %0, cntfrq_el0" : "=r"(hertz));
    __asm__ volatile("isb; mrs %0, cntvct_el0" : "=r"(ticks));
    if (hertz > 0)
        return ticks / hertz * NS_PER_S + ticks % hertz * NS_PER_S / hertz;
#endif
    return 0;
}

tegra_clocks tegra_read_clocks(void) {
    /* Being preempted between two readings would pass for an offset: keep the tightest try. */
    tegra_clocks best = {0};
    int64_t best_span_ns = INT64_MAX;
    for (int tries = 0; tries < 3; tries++) {
        const int64_t before_ns = clock_now_ns();
        struct timespec raw;
        clock_gettime(CLOCK_MONOTONIC_RAW, &raw);
        const int64_t counter_ns = read_counter_ns();
        const int64_t span_ns = clock_now_ns() - before_ns;
        if (span_ns < best_span_ns) {
            best_span_ns = span_ns;
            best = (tegra_clocks){before_ns, raw.tv_sec * NS_PER_S + raw.tv_nsec, counter_ns};
        }
    }
    return best;
}

bool tegra_offset_from_sysfs(const char *root, tegra_clocks now, int64_t *offset_ns) {
    char text[32], *end;
    read_small_file(root, "/sys/devices/system/clocksource/clocksource0/offset_ns", text,
                    sizeof text);
    const int64_t from_raw_ns = strtoll(text, &end, 10);
    if (end == text || from_raw_ns > INT64_MAX / 4 || from_raw_ns < INT64_MIN / 4)
        return false;
    /* The kernel gives the offset from the unslewed clock. */
    *offset_ns = from_raw_ns + now.raw_ns - now.monotonic_ns;
    return true;
}

bool tegra_offset_from_counter(tegra_clocks now, int64_t *offset_ns) {
    if (now.counter_ns)
        *offset_ns = now.counter_ns - now.monotonic_ns;
    return now.counter_ns != 0;
}
