/* Claims about speed, beside the estimate for the board, and about heat and power. */
#include "pipeline/doctor/accept/claims.h"

#include "pipeline/doctor/checks.h"
#include "pipeline/report/gather/statistics.h"
#include "pipeline/report/text.h"
#include "platform/base/error.h"
#include "platform/board/board.h"
#include "platform/board/telemetry.h"
#include "platform/os/clock.h"
#include "platform/os/thread.h"

#include <math.h>
#include <saccade/bench.h>
#include <stdlib.h>
#include <string.h>

enum {
    CAMERA_FPS = 30,
    PARTS_OF_LOAD = 20, /* a latency, or a trial of so many sources, takes one */
    LEAST_FRAMES = 3,
    FIRST_SOURCES = 8
};

static const double FULL_HD_PIXELS = 1920 * 1080;
static const double HOST_NS = 1e6;         /* to write a frame, launch it and decode its boxes */
static const double JPEG_SHARE = 1.5;      /* of a frame's time on the GPU, with decoding */
static const double THROTTLED_SHARE = 0.9; /* of its first speed */
static const double WATTS_MARGIN = 1.1;

typedef struct {
    double least_ns, most_ns; /* NAN without an estimate */
} frame_estimate;

/* A frame's time on the GPU. docs/speed.md has the method, which no board has checked. */
static frame_estimate estimate_frame(const claim_trial *trial, bool at_idle_clock) {
    static const struct {
        int sm_version;
        double least, most; /* millions of cycles of one SM, for the built-in model at 1080p */
    } COSTS[] = {{72, 28, 46}, {87, 15, 24}};
    const board_clock clock = telemetry_gpu_clock(trial->options.root);
    const double ns_per_cost = 1e9 * trial->options.width * trial->options.height / FULL_HD_PIXELS /
                               max_int(trial->gpu.sm_count, 1);
    for (size_t index = 0; !trial->gpu_absence && !trial->options.model && index < COUNT_OF(COSTS);
         index++)
        if (COSTS[index].sm_version == trial->gpu.sm_version)
            return (frame_estimate){COSTS[index].least * ns_per_cost / clock.max_mhz,
                                    COSTS[index].most * ns_per_cost /
                                        (at_idle_clock ? clock.min_mhz : clock.max_mhz)};
    return (frame_estimate){NAN, NAN};
}

static saccade_status skip_unestimated(claim_trial *trial) {
    return claim_skip(trial, "only the built-in model on a Xavier or an Orin has an estimate");
}

static saccade_bench_case flat_out(const claim_trial *trial) {
    return (saccade_bench_case){.backend = trial->backend,
                                .memory = trial->memory,
                                .width = trial->options.width,
                                .height = trial->options.height};
}

static saccade_status run_case(const claim_trial *trial, const saccade_bench_case *test,
                               saccade_bench_figures *figures, saccade_error *error) {
    saccade_bench *bench = saccade_bench_create(trial->options.model, NULL, NULL);
    const saccade_status status =
        bench ? saccade_bench_run(bench, test, figures, error) : FAIL_MEMORY(error, "the bench");
    saccade_bench_free(bench);
    return status;
}

saccade_status try_latency(claim_trial *trial, saccade_error *error) {
    const bool is_paced = *trial->variant;
    saccade_bench_case test = flat_out(trial);
    test.fps = is_paced ? CAMERA_FPS : 0;
    /* Flat out, ten times the frames give the clocks time to rise. */
    test.frames = (uint64_t)fmax(trial->options.seconds / PARTS_OF_LOAD * CAMERA_FPS *
                                     (is_paced || trial->gpu_absence ? 1 : 10),
                                 LEAST_FRAMES);
    saccade_bench_figures figures;
    TRY(run_case(trial, &test, &figures, error));
    const frame_estimate estimate = estimate_frame(trial, is_paced);
    const int used = claim_measure(
        trial, "%dx%d on %s: p50 %s, p99 %s", figures.width, figures.height, trial->backend,
        measured_text(figures.p50_ns).text, measured_text(figures.p99_ns).text);
    if (isnan(estimate.most_ns))
        return skip_unestimated(trial);
    snprintf(trial->claim->measured + used, sizeof trial->claim->measured - (size_t)used,
             "; estimated %s to %s", duration_text(estimate.least_ns).text,
             duration_text(estimate.most_ns + HOST_NS).text);
    return (double)figures.p50_ns > estimate.most_ns + HOST_NS
               ? claim_refute(trial, "slower than estimated")
               : SACCADE_OK;
}

saccade_status try_capacity(claim_trial *trial, saccade_error *error) {
    const double period_ns = 1e9 / CAMERA_FPS, frame_ns = estimate_frame(trial, false).most_ns;
    const int estimated =
        isnan(frame_ns)
            ? -1
            : (int)fmin((period_ns - HOST_NS) / (JPEG_SHARE * frame_ns), SACCADE_MAX_SOURCES);
    const saccade_bench_streams streams = {.codec = trial->variant,
                                           .width = trial->options.width,
                                           .height = trial->options.height,
                                           .fps = CAMERA_FPS,
                                           .seconds = trial->options.seconds / PARTS_OF_LOAD,
                                           .sources = clamp_int(estimated, 1, FIRST_SOURCES),
                                           .backend = trial->backend,
                                           .memory = trial->memory};
    saccade_bench_capacity capacity;
    saccade_bench *bench = saccade_bench_create(trial->options.model, NULL, NULL);
    const saccade_status status =
        bench ? saccade_bench_find_capacity(bench, &streams, &capacity, error)
              : FAIL_MEMORY(error, "the bench");
    saccade_bench_free(bench);
    if (status == SACCADE_ERROR_INPUT)
        return claim_skip(trial, "no clip to play: %.400s", error->message);
    TRY(status);
    const int most = capacity.most_sources;
    if (estimated < 0) {
        claim_measure(trial, "%d of %dx%d", most, streams.width, streams.height);
        return skip_unestimated(trial);
    }
    claim_measure(trial, "%d of %dx%d; estimated at least %d", most, streams.width, streams.height,
                  estimated);
    return most < estimated ? claim_refute(trial, "fewer than estimated") : SACCADE_OK;
}

/* The board's sensors, read from a thread of their own while it works. */
typedef struct {
    const char *root;
    monitor guard;
    bool closing;
    thread reader;
    value_range temperature_c, watts;
    board_telemetry latest;
} load_watch;

static void *watch_sensors(void *argument) {
    load_watch *watch = argument;
    monitor_enter(&watch->guard);
    do {
        telemetry_read(watch->root, &watch->latest);
        range_add(&watch->temperature_c, watch->latest.temperature_c);
        range_add(&watch->watts, telemetry_watts(watch->root));
        monitor_wait_until(&watch->guard, clock_now_ns() + NS_PER_S / 2);
    } while (!watch->closing);
    monitor_leave(&watch->guard);
    return NULL;
}

/* Gives the median latency of the first case, and of the last. */
static saccade_status keep_loaded(const claim_trial *trial, double medians_ns[2],
                                  saccade_error *error) {
    const int64_t end_ns = clock_now_ns() + (int64_t)(trial->options.seconds * NS_PER_S);
    saccade_bench_case test = flat_out(trial);
    saccade_bench_figures figures;
    test.frames = LEAST_FRAMES;
    TRY(run_case(trial, &test, &figures, error));
    test.frames = (uint64_t)fmax(
        trial->options.seconds * NS_PER_S / 4 / (double)(figures.p50_ns + 1), LEAST_FRAMES);
    for (int cases = 0; cases < 2 || clock_now_ns() < end_ns; cases++) {
        TRY(run_case(trial, &test, &figures, error));
        medians_ns[cases > 0] = (double)figures.p50_ns;
    }
    return SACCADE_OK;
}

/* Of a mode such as "15W" or "MODE_20W_6CORE"; NAN for MAXN, which has none. */
static double budget_watts(const char *mode) {
    const char *digits = strpbrk(mode, "0123456789");
    char *unit = NULL;
    const long watts = digits ? strtol(digits, &unit, 10) : 0;
    return unit && *unit == 'W' ? (double)watts : NAN;
}

saccade_status try_full_load(claim_trial *trial, saccade_error *error) {
    load_watch watch = {.root = trial->options.root};
    if (!board_is_jetson(watch.root) || !telemetry_read(watch.root, &watch.latest) ||
        isnan(watch.latest.temperature_c))
        return claim_skip(trial, "there are no sensors of a Jetson to read");
    const double events_before = telemetry_over_current_events(watch.root);
    double medians_ns[2];
    monitor_init(&watch.guard);
    saccade_status status =
        thread_start(&watch.reader, "saccade-sensors", watch_sensors, &watch, error);
    if (status == SACCADE_OK) {
        status = keep_loaded(trial, medians_ns, error);
        thread_close(&watch.reader, &watch.guard, &watch.closing);
    }
    monitor_destroy(&watch.guard);
    TRY(status);
    const double events = telemetry_over_current_events(watch.root) - events_before,
                 watts = range_mean(&watch.watts);
    claim_measure(trial,
                  "up to %s C; %s W; over-current events: %s; p50 %s at first, and %s at last",
                  fixed_text(watch.temperature_c.max, 0).text, fixed_text(watts, 1).text,
                  fixed_text(events, 0).text, duration_text(medians_ns[0]).text,
                  duration_text(medians_ns[1]).text);
    if (watch.temperature_c.max >= HOT_C)
        return claim_refute(trial, "too hot; see to the fan");
    if (events > 0)
        return claim_refute(trial, "throttled for drawing too much current");
    if (watts > WATTS_MARGIN * budget_watts(watch.latest.power_mode))
        return claim_refute(trial, "more than the power mode %s allows", watch.latest.power_mode);
    return medians_ns[0] < THROTTLED_SHARE * medians_ns[1]
               ? claim_refute(trial, "it slowed down under load")
               : SACCADE_OK;
}
