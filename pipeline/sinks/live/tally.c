#include "pipeline/sinks/live/tally.h"

#include "pipeline/report/report.h"
#include "platform/base/json.h"
#include "platform/os/clock.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LEAST_SILENCE_NS (5 * NS_PER_S)

const char *const DIRECTION_NAMES[2] = {"in", "out"};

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

static void add_stages(source_tally *tally, const saccade_result *result) {
    for (size_t index = 0; index < result->note_count; index++) {
        const saccade_note *note = &result->notes[index];
        stage_tally *stage = &tally->stages[index];
        if (index == tally->stage_count) {
            snprintf(stage->name, sizeof stage->name, "%s", note->stage);
            stage->latest_ns = SACCADE_NOT_MEASURED;
            tally->stage_count++;
        }
        if (note->time_ns >= 0) {
            stage->runs++;
            stage->sum_ns += stage->latest_ns = note->time_ns;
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
    tally->heads = result->head_count;
}

void tally_add(source_tally *tally, const frame_record *record, int64_t now_ns) {
    const saccade_result *result = record->result;
    const bool has_result = frame_has_result(result), missed = result->status != SACCADE_ON_TIME;
    tally->recent[tally->frames++ % TALLY_RECENT_FRAMES] =
        (recent_frame){.capture_ns = result->capture_ns,
                       .latency_ns = has_result ? result->latency_ns : SACCADE_NOT_MEASURED,
                       .cause = result->cause,
                       .missed = missed};
    tally->frame_ns = now_ns;
    tally->outcomes[result->status]++;
    tally->causes[result->cause] += missed;
    tally->deadline_ns = result->deadline_ns;
    if (has_result)
        add_result(tally, result, now_ns);
    add_stages(tally, result);
    for (size_t line = 0; line < result->line_count; line++) {
        tally->crossings[line][SACCADE_DIRECTION_IN] = result->lines[line].in;
        tally->crossings[line][SACCADE_DIRECTION_OUT] = result->lines[line].out;
    }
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

/* The time since the last frame counts once it is overdue, so a silent source's rates fall. */
static double recent_rate(const source_tally *tally, size_t frames, int64_t now_ns) {
    const size_t count = recent_count(tally);
    if (count < 2)
        return NAN;
    const int64_t span_ns =
        recent_at(tally, count - 1)->capture_ns - recent_at(tally, 0)->capture_ns;
    const double period_ns = (double)span_ns / (double)(count - 1);
    const double overdue_ns = fmax((double)(now_ns - tally->frame_ns - NS_PER_S) - period_ns, 0);
    return span_ns > 0 ? (double)frames * NS_PER_S / (period_ns * (double)count + overdue_ns) : NAN;
}

static saccade_cause recent_cause(const source_tally *tally) {
    uint64_t misses[SACCADE_CAUSE_COUNT] = {0};
    for (size_t index = 0; index < recent_count(tally); index++)
        misses[tally->recent[index].cause] += tally->recent[index].missed;
    return report_main_cause(misses);
}

static void write_recent(byte_buffer *text, const source_tally *tally, int64_t now_ns) {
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
    json_number(text, "fps", recent_rate(tally, count, now_ns), 2);
    json_number(text, "results_per_s", recent_rate(tally, results, now_ns), 2);
    json_number(text, "miss_rate", count ? (double)misses / (double)count : NAN, SHARE_DECIMALS);
    if (misses)
        json_string(text, "cause", saccade_cause_name(recent_cause(tally)));
    else
        json_null(text, "cause");
    json_open(text, "latency_us", '{');
    write_time(text, "p50", percentile(latencies_ns, results, 50));
    write_time(text, "p99", percentile(latencies_ns, results, 99));
    write_time(text, "max", percentile(latencies_ns, results, 100));
    json_close(text, '}');
    json_close(text, '}');
}

static void write_lines(byte_buffer *text, const source_tally *tally) {
    const line_list *list = &tally->source.settings->lines;
    json_open(text, "lines", '{');
    for (int line = 0; line < list->count; line++) {
        json_open(text, list->lines[line].name, '{');
        json_count(text, "in", tally->crossings[line][SACCADE_DIRECTION_IN]);
        json_count(text, "out", tally->crossings[line][SACCADE_DIRECTION_OUT]);
        json_close(text, '}');
    }
    json_close(text, '}');
}

void tally_write_figures(byte_buffer *text, const source_tally *tally, int64_t now_ns) {
    const bool is_healthy = tally_is_healthy(tally, now_ns);
    json_bool(text, "healthy", is_healthy);
    json_count(text, "width", (uint64_t)tally->width);
    json_count(text, "height", (uint64_t)tally->height);
    json_count(text, "faces", is_healthy ? tally->faces : 0);
    json_count(text, "heads", is_healthy ? tally->heads : 0);
    json_count(text, "present", tally_present(tally));
    json_count(text, "visits", tally->arrivals);
    write_lines(text, tally);
    json_open(text, "frames", '{');
    json_count(text, "total", tally->frames);
    for (saccade_outcome outcome = 0; outcome < SACCADE_OUTCOME_COUNT; outcome++)
        json_count(text, saccade_outcome_name(outcome), tally->outcomes[outcome]);
    json_close(text, '}');
    write_time(text, "deadline_us",
               tally->deadline_ns > 0 ? tally->deadline_ns : SACCADE_NOT_MEASURED);
    json_open(text, "stages_us", '{');
    for (size_t index = 0; index < tally->stage_count; index++)
        write_time(text, tally->stages[index].name, tally->stages[index].latest_ns);
    json_close(text, '}');
    write_recent(text, tally, now_ns);
}

void tally_write_details(byte_buffer *text, const source_tally *tally) {
    const saccade_cause cause = recent_cause(tally);
    if (cause != SACCADE_CAUSE_NONE)
        json_string(text, "advice", report_advice(cause));
    json_open(text, "history_us", '[');
    for (size_t index = 0; index < recent_count(tally); index++)
        write_time(text, NULL, recent_at(tally, index)->latency_ns);
    json_close(text, ']');
}
