#include "pipeline/doctor/bench_capacity.h"

#include "pipeline/doctor/bench_clip.h"
#include "platform/base/error.h"
#include "platform/base/inline.h"

#include <errno.h>
#include <math.h>
#include <saccade/saccade.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    USUAL_SECONDS = 3,
    USUAL_FPS = 30,
    /* One frame in so many may be the machine's bad luck. */
    NEAR_MISS = 100
};

typedef struct {
    saccade_bench_streams test;
    const char *model;
} search;

static saccade_status open_sources(const search *self, int count, saccade_settings *settings,
                                   saccade_pipeline **pipeline, saccade_error *error) {
    const saccade_bench_streams *test = &self->test;
    char duration[32], fps[32];
    snprintf(duration, sizeof duration, "%lldus", llround(1e6 * test->seconds));
    snprintf(fps, sizeof fps, "%llde-3", llround(1000 * test->fps));
    const char *const choices[][2] = {{"gate", "off"},          {"pace", "recorded"},
                                      {"duration", duration},   {"fps", fps},
                                      {"model", self->model},   {"backend", test->backend},
                                      {"memory", test->memory}, {"decode", test->decode}};
    for (size_t index = 0; index < COUNT_OF(choices); index++)
        if (choices[index][1])
            TRY(saccade_settings_set(settings, choices[index][0], choices[index][1], error));
    for (int index = 0; index < count; index++)
        TRY(saccade_settings_add_source(settings, NULL, test->video, error));
    return saccade_pipeline_open_sources(settings, pipeline, error);
}

static saccade_status count_misses(saccade_pipeline *pipeline, saccade_bench_capacity *seen,
                                   saccade_error *error) {
    const saccade_result *result;
    saccade_status status;
    while ((status = saccade_pipeline_next(pipeline, &result, error)) == SACCADE_OK) {
        if (result->status == SACCADE_FAILED)
            return FAIL(error, SACCADE_ERROR_FRAME, "%s",
                        result->detail ? result->detail : "failed");
        seen->frames++;
        seen->missed += result->status != SACCADE_ON_TIME;
        seen->fps = 1e9 / (double)result->deadline_ns;
        if (result->status == SACCADE_DROPPED)
            continue;
        seen->width = result->width;
        seen->height = result->height;
        const char *decode = result->decode && strcmp(result->decode, "gpu") == 0 ? "gpu" : "cpu";
        seen->decode = !seen->decode || strcmp(seen->decode, decode) == 0 ? decode : "both";
    }
    return status == SACCADE_END ? SACCADE_OK : status;
}

static saccade_status run_sources(const search *self, int count, saccade_bench_capacity *seen,
                                  saccade_error *error) {
    *seen = (saccade_bench_capacity){0};
    saccade_settings *settings = saccade_settings_create();
    if (!settings)
        return FAIL_MEMORY(error, "the settings");
    saccade_pipeline *pipeline = NULL;
    saccade_status status = open_sources(self, count, settings, &pipeline, error);
    saccade_settings_free(settings);
    if (status != SACCADE_OK)
        return status;
    seen->backend = strcmp(saccade_pipeline_backend(pipeline), "cuda") == 0 ? "cuda" : "cpu";
    status = count_misses(pipeline, seen, error);
    saccade_pipeline_close(pipeline);
    return status;
}

static saccade_status try_count(const search *self, int count, saccade_bench_capacity *seen,
                                saccade_error *error) {
    TRY(run_sources(self, count, seen, error));
    return seen->missed && seen->missed <= seen->frames / NEAR_MISS
               ? run_sources(self, count, seen, error)
               : SACCADE_OK;
}

/* Doubles the count until it fails, and then bisects. A count that cannot even run does not hold.
 */
static saccade_status find_most(const search *self, saccade_bench_capacity *capacity,
                                saccade_error *error) {
    const int asked = self->test.sources;
    TRY(try_count(self, asked, capacity, error));
    int holds = capacity->missed ? 0 : asked, fails = holds ? SACCADE_MAX_SOURCES + 1 : asked;
    while (fails - holds > 1) {
        const int count = fails > SACCADE_MAX_SOURCES ? min_int(2 * holds, SACCADE_MAX_SOURCES)
                                                      : (holds + fails) / 2;
        saccade_bench_capacity seen;
        const bool held = try_count(self, count, &seen, error) == SACCADE_OK && !seen.missed;
        *(held ? &holds : &fails) = count;
    }
    capacity->most_sources = holds;
    return SACCADE_OK;
}

saccade_status capacity_find(const saccade_bench_streams *test, const char *model,
                             saccade_bench_capacity *capacity, saccade_error *error) {
    search self = {.test = *test, .model = model};
    *capacity = (saccade_bench_capacity){0};
    self.test.sources = test->sources ? test->sources : 1;
    self.test.seconds = test->seconds > 0 ? test->seconds : USUAL_SECONDS;
    self.test.fps = test->fps > 0 ? test->fps : USUAL_FPS;
    const double frames = ceil(self.test.seconds * self.test.fps);
    if (self.test.sources < 1 || self.test.sources > SACCADE_MAX_SOURCES || frames > INT32_MAX ||
        !(test->video || test->codec))
        return FAIL(error, SACCADE_ERROR_USAGE,
                    "capacity needs a codec or a video, and 1 to %d sources", SACCADE_MAX_SOURCES);
    struct stat facts;
    if (test->video && (stat(test->video, &facts) != 0 || !S_ISREG(facts.st_mode)))
        return FAIL(error, SACCADE_ERROR_INPUT, "--video needs a file that exists");
    if (test->video)
        return find_most(&self, capacity, error);
    const int descriptor = memfd_create("clip", MFD_CLOEXEC);
    if (descriptor < 0)
        return FAIL(error, SACCADE_ERROR_SYSTEM, "cannot make a clip: %s", strerror(errno));
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    self.test.video = path;
    saccade_status status = bench_clip_write(path, test->codec, test->width, test->height,
                                             self.test.fps, (int)frames, error);
    if (status == SACCADE_OK)
        status = find_most(&self, capacity, error);
    close(descriptor);
    return status;
}
