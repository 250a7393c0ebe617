#include "pipeline/sinks/sinks.h"

#include "pipeline/report/report.h"
#include "pipeline/sinks/paths.h"
#include "platform/base/error.h"
#include "platform/base/output_guard.h"

#include <stdlib.h>
#include <string.h>

/* Some 7,000 lines with a face each, minutes of a camera. As much again may be being written. */
enum {
    TEXT_QUEUE_BYTES = 4 << 20
};

static const char PLACEHOLDER[] = "{source}";

static const char *target_in(const saccade_settings *settings, const sink_kind *kind, int index) {
    return (const char *)settings + kind->offset + sizeof(setting_text) * (size_t)index;
}

saccade_status sink_fill_in_name(const char *pattern, const char *name, setting_text target,
                                 saccade_error *error) {
    size_t used = 0;
    for (const char *rest = pattern; *rest;) {
        const bool is_name = strncmp(rest, PLACEHOLDER, strlen(PLACEHOLDER)) == 0;
        const size_t length = is_name ? strlen(name) : 1;
        if (used + length >= sizeof(setting_text))
            return FAIL(error, SACCADE_ERROR_USAGE, "with its source's name, %.200s is too long",
                        pattern);
        memcpy(target + used, is_name ? name : rest, length);
        used += length;
        rest += is_name ? strlen(PLACEHOLDER) : 1;
    }
    target[used] = '\0';
    return SACCADE_OK;
}

static bool is_for_all(const saccade_settings *for_all, const sink_kind *kind, const char *target) {
    for (int index = 0; index <= kind->more_targets; index++)
        if (strcmp(target_in(for_all, kind, index), target) == 0)
            return true;
    return false;
}

/* Joins the sink of another source that has the same target, or adds one. */
static saccade_status plan_target(run_sinks *sinks, const saccade_settings *for_all,
                                  const sink_kind *kind, int index, size_t source_index,
                                  saccade_error *error) {
    const sink_source *owner = &sinks->sources[source_index];
    setting_text target;
    TRY(sink_fill_in_name(target_in(owner->settings, kind, index), owner->name, target, error));
    planned_sink **link = &sinks->first;
    for (; *link; link = &(*link)->next) {
        sink *other = &(*link)->runner.self;
        if ((*link)->runner.kind != kind || sink_serves(other, source_index) ||
            strcmp(other->target, target) != 0)
            continue;
        if (!kind->can_share)
            return FAIL(error, SACCADE_ERROR_USAGE,
                        "--%s %s cannot hold several sources; put {source} in its name",
                        kind->setting, target);
        other->served |= UINT64_C(1) << source_index;
        other->is_shared = true;
        return SACCADE_OK;
    }
    planned_sink *added = *link = calloc(1, sizeof *added);
    if (!added)
        return FAIL_MEMORY(error, "the outputs");
    added->claim = -1;
    added->runner.kind = kind;
    added->runner.interrupted = &sinks->interrupted;
    added->runner.self =
        (sink){.target = memcpy(added->target, target, sizeof target),
               .target_index = index,
               .settings = owner->settings,
               .for_all = for_all,
               .sources = sinks->sources,
               .source_count = sinks->source_count,
               .first_source = source_index,
               .served = UINT64_C(1) << source_index,
               .is_shared = sinks->source_count > 1 && is_for_all(for_all, kind, target),
               .notices = sinks->notices,
               .report = sinks->report};
    return SACCADE_OK;
}

saccade_status sinks_plan(run_sinks *sinks, const saccade_settings *for_all, saccade_error *error) {
    const char *names[SACCADE_MAX_SOURCES];
    for (size_t index = 0; index < sinks->source_count; index++)
        names[index] = sinks->sources[index].name;
    sinks->report =
        sinks->source_count > 1 ? report_create_group(names, sinks->source_count) : report_create();
    if (!sinks->report)
        return FAIL_MEMORY(error, "the report");
    for (size_t index = 0; index < sinks->source_count; index++) {
        if (!settings_hide_faces(sinks->sources[index].settings))
            continue;
        sinks->redactions[index] = calloc(1, sizeof(source_redaction));
        if (!sinks->redactions[index])
            return FAIL_MEMORY(error, "the masks");
    }
    for (const sink_kind *const *kind = SINK_KINDS; *kind; kind++)
        for (size_t source_index = 0; source_index < sinks->source_count; source_index++)
            for (int index = 0; index <= (*kind)->more_targets; index++)
                if (*target_in(sinks->sources[source_index].settings, *kind, index))
                    TRY(plan_target(sinks, for_all, *kind, index, source_index, error));
    return SACCADE_OK;
}

static bool feeds(const planned_sink *planned, sink_feed feed, size_t source_index) {
    return planned->runner.kind->feed == feed && sink_serves(&planned->runner.self, source_index);
}

int sinks_frames_held(const run_sinks *sinks, size_t source_index) {
    int frames = 0;
    for (const planned_sink *planned = sinks->first; planned; planned = planned->next)
        if (feeds(planned, SINK_FRAMES, source_index))
            frames += planned->runner.kind->queue_frames + planned->runner.kind->kept_frames;
    return frames;
}

static saccade_status check_path(const run_sinks *sinks, const planned_sink *planned,
                                 saccade_error *error) {
    TRY(paths_check(&planned->runner, error));
    for (const planned_sink *earlier = sinks->first; earlier != planned; earlier = earlier->next)
        if (!earlier->runner.kind->is_address)
            TRY(paths_check_apart(&earlier->runner, &planned->runner, error));
    return SACCADE_OK;
}

saccade_status sinks_check_paths(const run_sinks *sinks, saccade_error *error) {
    for (const planned_sink *planned = sinks->first; planned; planned = planned->next) {
        const sink_runner *runner = &planned->runner;
        if (!runner->kind->is_address)
            TRY(check_path(sinks, planned, error));
        if (runner->kind->check)
            TRY(runner->kind->check(&runner->self, error));
    }
    return SACCADE_OK;
}

saccade_status sinks_open(run_sinks *sinks, saccade_error *error) {
    for (planned_sink *planned = sinks->first; planned; planned = planned->next)
        if (!planned->runner.kind->is_address)
            TRY(paths_claim(&planned->runner, &planned->claim, error));
    for (planned_sink *planned = sinks->first; planned; planned = planned->next) {
        planned->was_opened = true;
        TRY(sink_runner_open(&planned->runner, TEXT_QUEUE_BYTES, error));
    }
    return sensors_start(&sinks->sensors, "", error);
}

void sinks_wait_for_room(run_sinks *sinks, size_t source_index) {
    for (planned_sink *planned = sinks->first; planned; planned = planned->next)
        if (sink_serves(&planned->runner.self, source_index))
            sink_runner_wait_for_room(&planned->runner, source_index);
}

void sinks_take_captured(run_sinks *sinks, const saccade_frame *frame) {
    for (planned_sink *planned = sinks->first; planned; planned = planned->next)
        if (feeds(planned, SINK_CAPTURED, frame->result.source_index))
            sink_runner_copy(&planned->runner, frame);
}

/* Each source's log has every reading, so that it is whole by itself. */
static void attach_telemetry(run_sinks *sinks, saccade_frame *frame) {
    const uint64_t own = UINT64_C(1) << frame->result.source_index;
    board_telemetry fresh;
    if (sensors_take(&sinks->sensors, &fresh)) {
        sinks->reading = fresh;
        sinks->owed_telemetry = UINT64_MAX;
    }
    frame->has_telemetry = sinks->owed_telemetry & own;
    frame->telemetry = sinks->reading;
    sinks->owed_telemetry &= ~own;
}

/* Once for all sinks, so that no picture can leave with other masks than the log has. */
static void attach_masks(run_sinks *sinks, saccade_frame *frame) {
    source_redaction *redaction = sinks->redactions[frame->result.source_index];
    if (!redaction || !frame_has_result(&frame->result))
        return;
    const saccade_result found = frame_as_found(frame);
    trails_follow(&redaction->trails, &frame->result, &found, &frame->masks);
    account_add(&redaction->account, &frame->result, &frame->masks, redaction->trails.doubt);
}

static const sink_runner *find_crops(const run_sinks *sinks, size_t source_index) {
    for (const planned_sink *planned = sinks->first; planned; planned = planned->next)
        if (planned->runner.kind->writes == WRITES_CROPS &&
            sink_serves(&planned->runner.self, source_index))
            return &planned->runner;
    return NULL;
}

const char *sinks_crop_folder(const run_sinks *sinks, size_t source_index) {
    const sink_runner *crops = find_crops(sinks, source_index);
    return crops ? crops->self.target : NULL;
}

bool sinks_deliver(run_sinks *sinks, saccade_frame *frame) {
    const size_t source_index = frame->result.source_index;
    attach_telemetry(sinks, frame);
    attach_masks(sinks, frame);
    event_queue_take_unlogged(sinks->sources[source_index].events, &frame->events);
    for (planned_sink *planned = sinks->first; planned; planned = planned->next)
        if (sink_serves(&planned->runner.self, source_index))
            sink_runner_prepare(&planned->runner, frame);
    const frame_record record =
        frame_as_record(frame, sinks->source_count > 1, frame->result.frame == 0);
    report_add(sinks->report, &record);
    for (planned_sink *planned = sinks->first; planned; planned = planned->next)
        if (sink_serves(&planned->runner.self, source_index))
            sink_runner_deliver(&planned->runner, frame);
    const sink_runner *crops = frame->crops.size ? find_crops(sinks, source_index) : NULL;
    return !crops || crops->shares[source_index].takes_next;
}

void sinks_deliver_last_visits(run_sinks *sinks, size_t source_index, const saccade_visit *visits,
                               size_t count) {
    for (planned_sink *planned = sinks->first; planned; planned = planned->next)
        if (sink_serves(&planned->runner.self, source_index))
            sink_runner_deliver_last_visits(&planned->runner, visits, count);
}

bool sinks_have_failed(const run_sinks *sinks) {
    for (const planned_sink *planned = sinks->first; planned; planned = planned->next)
        if (planned->runner.failed)
            return true;
    return false;
}

void sinks_flush(run_sinks *sinks) {
    for (planned_sink *planned = sinks->first; planned; planned = planned->next)
        sink_runner_flush(&planned->runner);
}

/* Nobody who redacts a file waits for its frames, unless they say so with a deadline or a limit. */
static void report_redaction(run_sinks *sinks, size_t source_index) {
    const sink_source *owner = &sinks->sources[source_index];
    const saccade_settings *settings = owner->settings;
    source_redaction *redaction = sinks->redactions[source_index];
    if (!redaction || !redaction->account.frames)
        return;
    const bool is_timed = !owner->waits || settings->deadline_ns || settings->max_miss_rate >= 0 ||
                          settings->max_consecutive_misses >= 0;
    byte_buffer text = {0};
    account_describe(&redaction->account, &text);
    if (!text.failed)
        report_set_redaction(sinks->report, source_index, (const char *)text.data, !is_timed);
    bytes_free(&text);
}

saccade_status sinks_close(run_sinks *sinks, saccade_error *error) {
    saccade_status first = SACCADE_OK;
    sensors_stop(&sinks->sensors);
    for (size_t index = 0; index < sinks->source_count; index++)
        report_redaction(sinks, index);
    for (planned_sink *planned = sinks->first; planned; planned = planned->next) {
        saccade_error *told = first == SACCADE_OK ? error : NULL;
        const saccade_status status =
            planned->was_opened ? sink_runner_close(&planned->runner, told) : SACCADE_OK;
        output_unclaim(&planned->claim);
        first = first == SACCADE_OK ? status : first;
    }
    return first;
}

void sinks_free(run_sinks *sinks) {
    for (planned_sink *planned; (planned = sinks->first); free(planned)) {
        sinks->first = planned->next;
        if (planned->was_opened)
            sink_runner_free(&planned->runner);
    }
    for (size_t index = 0; index < sinks->source_count; index++) {
        if (sinks->redactions[index])
            trails_free(&sinks->redactions[index]->trails);
        free(sinks->redactions[index]);
    }
    saccade_report_free(sinks->report);
}
