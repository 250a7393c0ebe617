/* Any INI file is either refused with a message, or leaves settings within their ranges. */
#include "pipeline/settings/values.h"

#include "platform/base/inline.h"
#include "tests/support/fuzz.h"

#include <stdlib.h>
#include <string.h>

bool fuzz_sample(size_t index, byte_buffer *sample) {
    static const char *const SAMPLES[] = {
        "version = 1\n[camera]\nsource = /dev/video0 ; why\nsize = 1280x720\nfps = 30000/1001\n",
        "\xef\xbb\xbf# note\r\n  deadline: 33 ms\r\noutput = \"a ; b\"\r\nmax_miss_rate=1%\r\n",
        "cpus = 0,2-3\ncontrol = a=1\nreport = 'r.json'\ndump = gradient=d\nscale = 0.5\nloop=3",
        "version=2\nloop=2\n[source a]\nsource=~/a\n[source \"b c\"]\ndeadline=1s\noutput={source}",
    };
    if (index < COUNT_OF(SAMPLES))
        bytes_append_text(sample, SAMPLES[index]);
    return index < COUNT_OF(SAMPLES);
}

void fuzz_one(const uint8_t *data, size_t size) {
    static saccade_settings settings;
    saccade_error error = {0};
    memcpy(&settings, &DEFAULT_SETTINGS, sizeof settings);
    const bool sound =
        saccade_settings_load(&settings, fuzz_file(data, size), &error) == SACCADE_OK
            ? settings.deadline_ns >= 0 && settings.loops >= 0 && settings.max_miss_rate <= 1 &&
                  settings.report_count <= MAX_REPORTS && settings.size[0] <= SACCADE_MAX_SIDE
            : error.message[0] && !settings.source[0] && !settings.deadline_ns &&
                  !settings.source_count;
    settings_remove_sources(&settings);
    if (!sound)
        abort();
}
