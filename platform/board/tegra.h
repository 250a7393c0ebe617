/* Which Tegra this is, and how far its timestamp counter (the TSC) is from CLOCK_MONOTONIC.
 * `root` goes before every path: "" on a real machine. */
#ifndef SACCADE_PLATFORM_TEGRA_H
#define SACCADE_PLATFORM_TEGRA_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const char *compatible; /* in the device tree */
    const char *name;
    /* Raw samples are aligned to the top of this many bits of their word; 0: to its bottom. */
    int raw_word_bits;
} tegra_soc;

/* NULL if this is no Tegra that is known here. */
const tegra_soc *tegra_find_soc(const char *root);

/* The clocks at one instant. */
typedef struct {
    int64_t monotonic_ns;
    int64_t raw_ns;     /* CLOCK_MONOTONIC_RAW, which NTP does not slew */
    int64_t counter_ns; /* Arm's generic timer, which is the TSC on a Tegra; else 0 */
} tegra_clocks;

tegra_clocks tegra_read_clocks(void);

/* Two ways to learn TSC minus CLOCK_MONOTONIC. It drifts, so ask again every so often. */
bool tegra_offset_from_sysfs(const char *root, tegra_clocks now, int64_t *offset_ns);
bool tegra_offset_from_counter(tegra_clocks now, int64_t *offset_ns);

#endif
