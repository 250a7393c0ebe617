#include "pipeline/sinks/live/tally.h"

#include "platform/clock.h"
#include "platform/json.h"

#include <math.h>
#include <saccade/report.h>
#include <stdlib.h>
#include <string.h>

#define LEAST_SILENCE_NS (5 * NS_PER_S)

/* With bounds just past the periods of 60 and 30 frames a second, the usual deadlines. */
const int64_t TALLY_LATENCY_BOUNDS_NS[TALLY_LATENCY_BOUNDS] = {
    500 * NS_PER_US, NS_PER_MS,       2 * NS_PER_MS,  5 * NS_PER_MS,  10 * NS_PER_MS,
    17 * NS_PER_MS,  25 * NS_PER_MS,  34 * NS_PER_MS, 50 * NS_PER_MS, 100 * NS_PER_MS,
    200 * NS_PER_MS, 500 * NS_PER_MS, NS_PER_S};

static void add_event(source_tally *tally, const char *kind) {
    for (int index = 0; index < TALLY_EVENT_KINDS; index++) {
        if (!tally->events[index].times)
            memcpy(tally->events[index].kind, kind, strnlen(kind, sizeof tally->events->kind - 1));
        if (strcmp(tally->events[index].kind, kind) == 0) {
            tally->events[index].times++;
            return;
        }
    }
}

static void add_result(source_tally *tally, const saccade_result *result, int64_t now_ns) {
    for (int bound = 0; bound < TALLY_LATENCY_BOUNDS; bound++)
        tally->latencies_within[bound] += result->latency_ns <= TALLY_LATENCY_BOUNDS_NS[bound];
    tally->latency_sum_ns += result->latency_ns;
    tally->result_ns = now_ns;
    tally->width = result->width;
    tally->height = result->height;
    tally->faces = result->face_count;
}

void tally_add(source_tally *tally, const frame_record *record, int64_t now_ns) {
    const saccade_result *result = record->result;
    const bool has_result = frame_has_result(result), missed = result->status != SACCADE_ON_TIME;
    tally->recent[tally->frames++ % TALLY_RECENT_FRAMES] =
        (recent_frame){.capture_ns = result->capture_ns,
                       .latency_ns = has_result ? result->latency_ns : SACCADE_NOT_MEASURED,
                       .missed = missed};
    tally->outcomes[result->status]++;
    tally->causes[result->cause] += missed;
    tally->deadline_ns = result->deadline_ns;
    if (has_result)
        add_result(tally, result, now_ns);
    for (size_t index = 0; index < record->event_count; index++)
        add_event(tally, record->events[index].kind);
}

uint64_t tally_present(const source_tally *tally) {
    return tally->arrivals - tally->departures;
}

/* The deadline is a frame period unless it was set, so a slow source gets longer. */
bool tally_is_healthy(const source_tally *tally, int64_t now_ns) {
    const int64_t silence_ns = now_ns - tally->result_ns;
    return tally->result_ns &&
           (silence_ns <= LEAST_SILENCE_NS || silence_ns / 3 <= tally->deadline_ns);
}

static size_t recent_count(const source_tally *tally) {
    return tally->frames < TALLY_RECENT_FRAMES ? tally->frames : TALLY_RECENT_FRAMES;
}

/* From 0, the oldest. */
static const recent_frame *recent_at(const source_tally *tally, size_t index) {
    return &tally->recent[(tally->frames - recent_count(tally) + index) % TALLY_RECENT_FRAMES];
}

static void write_time(byte_buffer *text, const char *key, int64_t value_ns) {
    if (value_ns >= 0)
        json_microseconds(text, key, value_ns);
    else
        json_null(text, key);
}

static int compare_times(const void *first, const void *second) {
    const int64_t left = *(const int64_t *)first, right = *(const int64_t *)second;
    return (left > right) - (left < right);
}

/* The nearest rank, as in reports. */
static int64_t percentile(const int64_t *sorted, size_t count, size_t percent) {
    return count ? sorted[(count * percent - 1) / 100] : SACCADE_NOT_MEASURED;
}

static double recent_fps(const source_tally *tally) {
    const size_t count = recent_count(tally);
    const int64_t span_ns =
        count ? recent_at(tally, count - 1)->capture_ns - recent_at(tally, 0)->capture_ns : 0;
    return span_ns > 0 ? (double)(count - 1) * NS_PER_S / (double)span_ns : NAN;
}

static void write_recent(byte_buffer *text, const source_tally *tally) {
    int64_t latencies_ns[TALLY_RECENT_FRAMES];
    const size_t count = recent_count(tally);
    size_t results = 0, misses = 0;
    for (size_t index = 0; index < count; index++) {
        const recent_frame *recent = recent_at(tally, index);
        misses += recent->missed;
        if (recent->latency_ns >= 0)
            latencies_ns[results++] = recent->latency_ns;
    }
    qsort(latencies_ns, results, sizeof *latencies_ns, compare_times);
    json_open(text, "recent", '{');
    json_count(text, "frames", count);
    json_number(text, "fps", recent_fps(tally), 2);
    json_number(text, "miss_rate", count ? (double)misses / (double)count : NAN, SHARE_DECIMALS);
    json_open(text, "latency_us", '{');
    write_time(text, "p50", percentile(latencies_ns, results, 50));
    write_time(text, "p99", percentile(latencies_ns, results, 99));
    write_time(text, "max", percentile(latencies_ns, results, 100));
    json_close(text, '}');
    json_close(text, '}');
}

void tally_write_figures(byte_buffer *text, const source_tally *tally, int64_t now_ns) {
    json_bool(text, "healthy", tally_is_healthy(tally, now_ns));
    json_count(text, "width", (uint64_t)tally->width);
    json_count(text, "height", (uint64_t)tally->height);
    json_count(text, "faces", tally->faces);
    json_count(text, "present", tally_present(tally));
    json_count(text, "visits", tally->arrivals);
    json_open(text, "frames", '{');
    json_count(text, "total", tally->frames);
    for (saccade_outcome outcome = 0; outcome < SACCADE_OUTCOME_COUNT; outcome++)
        json_count(text, saccade_outcome_name(outcome), tally->outcomes[outcome]);
    json_close(text, '}');
    write_time(text, "deadline_us",
               tally->deadline_ns > 0 ? tally->deadline_ns : SACCADE_NOT_MEASURED);
    write_recent(text, tally);
}

void tally_write_history(byte_buffer *text, const char *key, const source_tally *tally) {
    json_open(text, key, '[');
    for (size_t index = 0; index < recent_count(tally); index++)
        write_time(text, NULL, recent_at(tally, index)->latency_ns);
    json_close(text, ']');
}
