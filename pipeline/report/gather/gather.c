/* Gathers records into statistics. It takes from a record only what the record's log line holds,
 * rounded alike: that is why a live report and one from the log are the same. */
#include "pipeline/report/gather/statistics.h"

#include "platform/base/inline.h"
#include "platform/base/json.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    EVENTS_KEPT_OF_A_KIND = 8 /* so that a flood of one kind does not hide the others */
};

static void set_count(miss_count *count, uint64_t value, uint64_t frame) {
    count->now = value;
    if (value > count->worst) {
        count->worst = value;
        count->worst_last_frame = frame;
    }
}

static void slide_windows(miss_streaks *streaks, uint64_t frame, bool missed) {
    for (int index = 0; index < STREAK_WINDOWS; index++) {
        const uint64_t oldest = streaks->position + STREAK_HISTORY - STREAK_WINDOW_FRAMES[index];
        miss_count *window = &streaks->windows[index];
        set_count(window, window->now + missed - streaks->history[oldest % STREAK_HISTORY], frame);
    }
    streaks->history[streaks->position++ % STREAK_HISTORY] = missed;
}

static void merge_neighbours(timeline *history) {
    for (size_t index = 0; index < TIMELINE_BINS / 2; index++) {
        timeline_bin merged = history->bins[2 * index];
        const timeline_bin *next = &history->bins[2 * index + 1];
        merged.frames += next->frames;
        for (int outcome = 0; outcome < SACCADE_OUTCOME_COUNT; outcome++)
            merged.outcomes[outcome] += next->outcomes[outcome];
        for (int which = 0; which < SERIES_COUNT; which++)
            range_merge(&merged.values[which], &next->values[which]);
        history->bins[index] = merged;
    }
    history->bin_count = TIMELINE_BINS / 2;
    history->merges++;
}

/* Counts the frame, and returns its bin for the caller to add values to. */
static timeline_bin *timeline_add(timeline *history, const saccade_result *result) {
    if (!history->bin_count || history->bins[history->bin_count - 1].frames >> history->merges) {
        if (history->bin_count == TIMELINE_BINS)
            merge_neighbours(history);
        history->bins[history->bin_count++] =
            (timeline_bin){.first_frame = result->frame, .start_ns = result->capture_ns};
    }
    timeline_bin *bin = &history->bins[history->bin_count - 1];
    bin->frames++;
    bin->outcomes[result->status]++;
    return bin;
}

static void take_run_info(source_statistics *report, const char *run) {
    run_info_set(&report->info, run);
    report->clock_untrusted |= strcmp(run_info_text(&report->info, "clock_trusted"), "false") == 0;
}

/* The frames are of unknown outcome, and come just before `next_frame`. */
static void count_missing(source_statistics *report, uint64_t next_frame, uint64_t count) {
    if (!count)
        return;
    report->missing_frames += count;
    miss_streaks *streaks = &report->streaks;
    streaks->run.now = 0;
    set_count(&streaks->possible_run, streaks->possible_run.now + count, next_frame - 1);
    for (uint64_t skipped = 0; skipped < count && skipped < STREAK_HISTORY; skipped++)
        slide_windows(streaks, next_frame - 1, false);
}

/* Only a dated run rotates its log. In an older log, `run` marks the very first line. */
static void begin_run(source_statistics *report, const frame_record *record) {
    const uint64_t frame = record->result->frame;
    report->first_frame = frame;
    report->first_capture_ns = record->result->capture_ns;
    uint64_t lost = record->run && !*run_info_text(&report->info, "started_utc") ? frame : 0;
    for (size_t index = 0; record->run && !lost && index < record->event_count; index++)
        if (strcmp(record->events[index].kind, "log_gap") == 0)
            lost = record->events[index].count < frame ? record->events[index].count : frame;
    report->starts_mid_run = frame > lost;
    count_missing(report, frame, lost);
}

static void count_wait(source_statistics *report, const char *waited_for) {
    char source[KEPT_NAME_BYTES];
    keep_text(source, sizeof source, waited_for);
    int index = 0;
    while (index < report->wait_count && strcmp(report->waits[index].source, source) != 0)
        index++;
    if (index == SACCADE_MAX_SOURCES)
        return;
    if (index == report->wait_count)
        memcpy(report->waits[report->wait_count++].source, source, strlen(source) + 1);
    report->waits[index].misses++;
}

/* SACCADE_STAGE_SLOTS if there is no room for another. */
static int slot_of_stage(source_statistics *report, const char *stage) {
    char name[KEPT_NAME_BYTES];
    keep_text(name, sizeof name, stage);
    const int slot = report_find_stage(report, name);
    if (slot == report->stage_count && slot < SACCADE_STAGE_SLOTS)
        memcpy(report->stage_facts[report->stage_count++].name, name, sizeof name);
    return slot;
}

/* Gives the user's stages their slots in `stage_ns`, after the built-in ones. */
static saccade_result with_user_stages(source_statistics *report, const saccade_result *given) {
    saccade_result result = *given;
    for (int slot = SACCADE_STAGE_COUNT; slot < SACCADE_STAGE_SLOTS; slot++)
        result.stage_ns[slot] = SACCADE_NOT_MEASURED;
    for (size_t index = 0; index < result.note_count; index++) {
        const saccade_note *note = &result.notes[index];
        const int slot =
            note->time_ns < 0 ? SACCADE_STAGE_SLOTS : slot_of_stage(report, note->stage);
        if (slot < SACCADE_STAGE_SLOTS)
            result.stage_ns[slot] = note->time_ns;
    }
    const char *blamed = frame_blamed_stage(&result);
    const int slot = blamed ? slot_of_stage(report, blamed) : SACCADE_STAGE_SLOTS;
    if (slot < SACCADE_STAGE_SLOTS)
        report->stage_facts[slot].misses++;
    return result;
}

static void count_outcome(source_statistics *report, const saccade_result *result) {
    if (report->total && result->frame > report->last_frame)
        count_missing(report, result->frame, result->frame - report->last_frame - 1);
    if (frame_waited_for(result))
        count_wait(report, result->waited_for);
    if (!report->total || result->cause != SACCADE_CAUSE_SOURCE_LOST)
        report->last_came_ns = result->capture_ns;
    report->total++;
    report->outcomes[result->status]++;
    report->causes[result->cause][result->status]++;
    report->last_frame = result->frame;
    report->last_capture_ns = result->capture_ns;
    miss_streaks *streaks = &report->streaks;
    const bool missed = result->status != SACCADE_ON_TIME;
    set_count(&streaks->run, missed ? streaks->run.now + 1 : 0, result->frame);
    set_count(&streaks->possible_run, missed ? streaks->possible_run.now + 1 : 0, result->frame);
    slide_windows(streaks, result->frame, missed);
}

static void keep_frame(worst_frame *kept, const saccade_result *result) {
    kept->frame = result->frame;
    kept->status = result->status;
    kept->cause = result->cause;
    kept->capture_ns = result->capture_ns;
    kept->latency_ns = frame_has_result(result) ? result->latency_ns : SACCADE_NOT_MEASURED;
    kept->preempted_ns = frame_has_result(result) ? result->preempted_ns : SACCADE_NOT_MEASURED;
    memcpy(kept->stage_ns, result->stage_ns, sizeof kept->stage_ns);
    keep_text(kept->file, sizeof kept->file, result->file);
    keep_text(kept->detail, sizeof kept->detail, result->detail);
}

/* Slowest first; of equals, the earliest. */
static void keep_if_slow(worst_frames *list, const saccade_result *result) {
    int place = list->count;
    while (place > 0 && list->frames[place - 1].latency_ns < result->latency_ns)
        place--;
    if (place == WORST_FRAMES)
        return;
    if (list->count < WORST_FRAMES)
        list->count++;
    memmove(list->frames + place + 1, list->frames + place,
            (size_t)(list->count - 1 - place) * sizeof list->frames[0]);
    keep_frame(&list->frames[place], result);
}

static void add_latency(source_statistics *report, const saccade_result *result) {
    histogram *latency = &report->latency;
    const double latency_ns = (double)result->latency_ns, count = (double)latency->count;
    if (latency->count) {
        /* Welford's update: a plain sum of squares would cancel over a long, steady run. */
        const double deviation_ns = latency_ns - latency->sum_ns / count;
        report->squared_deviation_ns2 += deviation_ns * deviation_ns * count / (count + 1);
        range_add(&report->latency_step_ns, fabs(latency_ns - (double)report->last_latency_ns));
    }
    report->last_latency_ns = result->latency_ns;
    histogram_add(latency, result->latency_ns);
    histogram_add(&report->dequeue_latency, result->dequeue_latency_ns);
    histogram_add(&report->preempted, result->preempted_ns);
    for (int stage = 0; stage < report->stage_count; stage++)
        histogram_add(&report->stages[stage], result->stage_ns[stage]);
    if (result->deadline_ns > 0) {
        const int64_t slack_ns = result->deadline_ns - result->latency_ns;
        histogram_add(slack_ns < 0 ? &report->overrun : &report->slack, llabs(slack_ns));
    }
    range_add(&report->finish_ns, (double)result->capture_ns + latency_ns);
    keep_if_slow(&report->slowest, result);
}

static void add_share(value_range *range, float share) {
    const double rounded = json_rounded(share, SHARE_DECIMALS);
    if (rounded >= 0)
        range_add(range, rounded);
}

static void add_work(source_statistics *report, const saccade_result *result, timeline_bin *bin) {
    const int level = clamp_int(result->level, 0, REPORT_LEVELS - 1);
    report->levels[level].frames++;
    range_add(&bin->values[SERIES_LEVEL], level);
    add_share(&report->levels[level].scale, result->scale);
    add_share(&report->active_tiles, result->active_tiles);
    add_share(&report->recomputed_tiles, result->recomputed_tiles);
    if (result->width > 0 && result->height > 0) {
        range_add(&report->widths, result->width);
        range_add(&report->heights, result->height);
    }
    for (size_t index = 0; index < result->face_count; index++)
        range_add(&report->levels[level].face_height_px,
                  json_rounded(result->faces[index].height, FACE_PX_DECIMALS));
    report->faces += result->face_count;
    report->frames_with_faces += result->face_count > 0;
}

static void add_telemetry(source_statistics *report, const board_telemetry *telemetry,
                          timeline_bin *bin) {
    for (int sensor = 0; sensor < SENSOR_COUNT; sensor++)
        range_add(&bin->values[FIRST_SENSOR_SERIES + sensor],
                  json_rounded(sensor_reading(telemetry, sensor), SENSOR_DECIMALS));
    report->gpu_readings += telemetry->other_gpu_processes >= 0;
    report->shared_gpu_readings += telemetry->other_gpu_processes >= 1;
    char mode[sizeof telemetry->power_mode];
    keep_text(mode, sizeof mode, telemetry->power_mode);
    if (mode[0] && strcmp(mode, report->power_mode) != 0) {
        report->power_mode_changes += report->power_mode[0] != 0;
        keep_text(report->power_mode, sizeof report->power_mode, mode);
    }
}

static event_total *total_of_kind(event_list *list, const char *kind) {
    for (int index = 0; index < list->kind_count; index++)
        if (strcmp(list->kinds[index].kind, kind) == 0)
            return &list->kinds[index];
    if (list->kind_count < EVENT_KINDS)
        list->kind_count++;
    event_total *total = &list->kinds[list->kind_count - 1];
    keep_text(total->kind, sizeof total->kind, list->kind_count == EVENT_KINDS ? "other" : kind);
    return total;
}

static void list_event(event_list *list, uint64_t frame, const run_event *event) {
    char kind[KEPT_NAME_BYTES];
    keep_text(kind, sizeof kind, event->kind);
    event_total *total = total_of_kind(list, kind);
    list->total++;
    total->times++;
    total->frames += event->count;
    if (list->kept_count == KEPT_EVENTS || total->times > EVENTS_KEPT_OF_A_KIND)
        return;
    kept_event *kept = &list->kept[list->kept_count++];
    kept->frame = frame;
    kept->count = event->count;
    keep_text(kept->kind, sizeof kept->kind, kind);
    keep_text(kept->message, sizeof kept->message, event->message);
}

static void add_event(source_statistics *report, uint64_t frame, const run_event *event) {
    list_event(&report->events, frame, event);
    if (strcmp(event->kind, "clock_untrusted") == 0)
        report->clock_untrusted = true;
    if (strcmp(event->kind, "unaccounted") == 0 && !report->unaccounted[0])
        keep_text(report->unaccounted, sizeof report->unaccounted,
                  event->message && *event->message ? event->message : "no reason is given");
}

void statistics_add(source_statistics *report, const frame_record *record) {
    const saccade_result slotted = with_user_stages(report, record->result), *result = &slotted;
    if (record->run && !report->info.json.size)
        take_run_info(report, record->run);
    if (!report->total)
        begin_run(report, record);
    count_outcome(report, result);
    timeline_bin *bin = timeline_add(&report->history, result);
    if (result->deadline_ns > 0)
        range_add(&bin->values[SERIES_DEADLINE_NS], (double)result->deadline_ns);
    if (frame_has_result(result))
        add_work(report, result, bin);
    if (frame_has_result(result) && result->latency_ns >= 0) {
        add_latency(report, result);
        range_add(&bin->values[SERIES_LATENCY_NS], (double)result->latency_ns);
    }
    if (result->status == SACCADE_FAILED && report->failures.count < WORST_FRAMES)
        keep_frame(&report->failures.frames[report->failures.count++], result);
    if (record->telemetry)
        add_telemetry(report, record->telemetry, bin);
    for (size_t index = 0; index < record->event_count; index++)
        add_event(report, result->frame, &record->events[index]);
}
