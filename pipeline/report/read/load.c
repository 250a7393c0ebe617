/* The public calls that make a report from the files of a frame log, or of events. */
#include "pipeline/report/read/replay.h"
#include "platform/base/error.h"
#include "platform/base/file.h"
#include "platform/base/output_guard.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    HEAD_BYTES = 1 << 16,
    LISTED_VISITS = 20
};

/* One file of a rotated log. Their names do not give their order: one scheme counts up into the
 * past, and another adds a date. Their first lines do. */
typedef struct {
    log_place place;
    FILE *file;
    byte_buffer head; /* the lines that were read to place it, since a pipe cannot go back */
    double time_us;   /* of its first frame, on the monotonic clock; 0 if it does not say */
    size_t source_count;
    struct {
        char name[KEPT_NAME_BYTES];
        uint64_t first_frame;
    } sources[SACCADE_MAX_SOURCES];
    size_t earlier_parts; /* those that must come before it and are not read yet */
    bool is_read;
} log_part;

static size_t find_source(const log_part *part, const char *name) {
    size_t index = 0;
    while (index < part->source_count && strcmp(part->sources[index].name, name) != 0)
        index++;
    return index;
}

static void note_line(log_part *part, const log_line *line) {
    run_info info = {0};
    if (!part->source_count && line->record.run && run_info_set(&info, line->record.run)) {
        const double started_us = run_info_number(&info, "started_monotonic_us");
        part->time_us = isnan(started_us) ? 0 : started_us + (double)line->result.capture_ns / 1e3;
    }
    run_info_free(&info);
    if (part->source_count == SACCADE_MAX_SOURCES)
        return;
    char *name = part->sources[part->source_count].name;
    keep_text(name, KEPT_NAME_BYTES, line->result.source);
    if (find_source(part, name) == part->source_count)
        part->sources[part->source_count++].first_frame = line->result.frame;
}

/* A wrong line is passed over here: replaying refuses it, and says why. */
static saccade_status read_head(log_replay *replay, log_part *part, saccade_error *error) {
    byte_buffer *head = &part->head;
    bytes_append(head, replay->text, fread(replay->text, 1, HEAD_BYTES, part->file));
    if (fgets(replay->text, MAX_LOG_LINE_BYTES, part->file))
        bytes_append_text(head, replay->text);
    if (head->failed)
        return FAIL_MEMORY(error, part->place.name);
    FILE *lines = head->size ? fmemopen(head->data, head->size, "r") : NULL;
    while (lines && fgets(replay->text, MAX_LOG_LINE_BYTES, lines))
        if (!log_line_parse(&replay->line, replay->text))
            note_line(part, &replay->line);
    if (lines)
        fclose(lines);
    return SACCADE_OK;
}

/* Frame numbers are sure. Times are not: sources' lines are written as their results come. */
static bool must_precede(const log_part *part, const log_part *other) {
    for (size_t index = 0; index < part->source_count; index++) {
        const size_t same = find_source(other, part->sources[index].name);
        if (same < other->source_count)
            return part->sources[index].first_frame < other->sources[same].first_frame;
    }
    return false;
}

static log_part *take_earliest(log_part *parts, size_t count) {
    log_part *best = parts;
    for (log_part *part = parts; part < parts + count; part++) {
        const bool is_earlier =
            best->is_read || part->earlier_parts < best->earlier_parts ||
            (part->earlier_parts == best->earlier_parts && part->time_us < best->time_us);
        if (!part->is_read && is_earlier)
            best = part;
    }
    best->is_read = true;
    for (log_part *part = parts; part < parts + count; part++)
        part->earlier_parts -= must_precede(best, part);
    return best;
}

static saccade_status replay_part(log_replay *replay, log_part *part, saccade_error *error) {
    if (part->head.size) {
        FILE *head = fmemopen(part->head.data, part->head.size, "r");
        if (!head)
            return FAIL_MEMORY(error, part->place.name);
        const saccade_status status = replay_lines(replay, head, &part->place, error);
        fclose(head);
        TRY(status);
    }
    return replay_lines(replay, part->file, &part->place, error);
}

static saccade_status read_parts(log_replay *replay, const char *const *paths, log_part *parts,
                                 size_t count, saccade_error *error) {
    for (size_t index = 0; index < count; index++) {
        const bool is_input = strcmp(paths[index], "-") == 0;
        parts[index].place.name = is_input ? "standard input" : paths[index];
        if (!(parts[index].file = is_input ? stdin : fopen(paths[index], "re")))
            return FAIL(error, SACCADE_ERROR_INPUT, "cannot open %s: %s", paths[index],
                        strerror(errno));
        if (count > 1)
            TRY(read_head(replay, &parts[index], error));
    }
    for (size_t index = 0; index < count; index++)
        for (size_t other = 0; other < count; other++)
            parts[index].earlier_parts += must_precede(&parts[other], &parts[index]);
    for (size_t index = 0; index < count; index++)
        TRY(replay_part(replay, take_earliest(parts, count), error));
    if (!replay->report)
        return FAIL(error, SACCADE_ERROR_INPUT, "%s is empty: it holds no frame",
                    parts->place.name);
    return SACCADE_OK;
}

/* Leaves the report in `replay`, or NULL after a failure. */
static saccade_status read_log(log_replay *replay, const char *const *paths, size_t count,
                               saccade_error *error) {
    log_part *parts = calloc(count, sizeof *parts);
    replay->text = malloc(MAX_LOG_LINE_BYTES);
    saccade_status status = parts && replay->text ? read_parts(replay, paths, parts, count, error)
                                                  : FAIL_MEMORY(error, "the log");
    for (size_t index = 0; parts && index < count; index++) {
        if (parts[index].file && parts[index].file != stdin)
            fclose(parts[index].file);
        bytes_free(&parts[index].head);
    }
    free(parts);
    free(replay->text);
    const saccade_status finished = replay_finish(replay, status == SACCADE_OK ? error : NULL);
    if (status != SACCADE_OK || (status = finished) != SACCADE_OK) {
        saccade_report_free(replay->report);
        replay->report = NULL;
    }
    return status;
}

saccade_status saccade_output_check(const char *output, const char *input, saccade_error *error) {
    if (!output)
        return SACCADE_OK;
    const bool is_printed = file_is_standard_output(output);
    if (input && (output_is_input(output, input) || (!is_printed && file_is_same(output, input))))
        return FAIL(error, SACCADE_ERROR_USAGE, "%s would overwrite %s",
                    is_printed ? "standard output" : output,
                    strcmp(input, "-") == 0 ? "standard input" : input);
    if (output_check_replaceable(output, MAY_REPLACE_TEXT, NULL) != SACCADE_OK)
        return FAIL(error, SACCADE_ERROR_USAGE, "%s exists, and is no text: choose another name",
                    output);
    return SACCADE_OK;
}

static saccade_status check_arguments(const char *const *paths, size_t count,
                                      const char *trace_path, saccade_report **report,
                                      saccade_error *error) {
    if (!report)
        return FAIL(error, SACCADE_ERROR_USAGE, "loading needs a place for its report");
    *report = NULL;
    if (!paths || !count || count > SACCADE_MAX_LOG_PARTS)
        return FAIL(error, SACCADE_ERROR_USAGE, "a log has 1 to %d parts", SACCADE_MAX_LOG_PARTS);
    for (size_t index = 0; index < count; index++) {
        if (!paths[index])
            return FAIL(error, SACCADE_ERROR_USAGE, "loading needs the path of a log");
        TRY(saccade_output_check(trace_path, paths[index], error));
    }
    return SACCADE_OK;
}

saccade_status saccade_report_load_parts(const char *const *paths, size_t count,
                                         const char *trace_path, saccade_report **report,
                                         saccade_error *error) {
    TRY(check_arguments(paths, count, trace_path, report, error));
    log_replay replay = {.trace_path = trace_path};
    const saccade_status status = read_log(&replay, paths, count, error);
    *report = replay.report;
    return status;
}

saccade_status saccade_report_load_events(const char *const *paths, size_t count, const char *day,
                                          saccade_report **report, saccade_error *error) {
    TRY(check_arguments(paths, count, NULL, report, error));
    saccade_report *made = report_create_group(NULL, 0);
    const history_query query = {
        .paths = paths, .path_count = count, .day = day, .max_visits = LISTED_VISITS};
    const saccade_status status = made && (made->visits = malloc(sizeof *made->visits))
                                      ? visit_history_read(&query, made->visits, error)
                                      : FAIL_MEMORY(error, "the events");
    if (status == SACCADE_OK)
        *report = made;
    else
        saccade_report_free(made);
    return status;
}

saccade_status saccade_report_load(const char *log_path, const char *trace_path,
                                   saccade_report **report, saccade_error *error) {
    return saccade_report_load_parts(&log_path, 1, trace_path, report, error);
}

static saccade_status attach_baseline(log_replay *run, saccade_error *error) {
    TRY(saccade_report_set_baseline(run->report, run->baseline, error));
    for (size_t index = 0; index < run->report->count; index++) {
        baseline_run *baseline = &report_statistics(run->report, index)->baseline;
        const face_match *faces = run->sources[index].faces;
        baseline->faces_compared = true;
        baseline->faces_found_again = faces ? faces->found_again : 0;
    }
    return SACCADE_OK;
}

saccade_status saccade_report_load_against(const char *const *paths, size_t count,
                                           const char *const *baseline_paths, size_t baseline_count,
                                           const char *trace_path, saccade_report **report,
                                           saccade_error *error) {
    TRY(check_arguments(paths, count, trace_path, report, error));
    TRY(check_arguments(baseline_paths, baseline_count, trace_path, report, error));
    face_match faces[SACCADE_MAX_SOURCES] = {0};
    log_replay before = {.baseline_faces = faces};
    saccade_status status = read_log(&before, baseline_paths, baseline_count, error);
    log_replay run = {.trace_path = trace_path, .baseline = before.report, .baseline_faces = faces};
    if (status == SACCADE_OK)
        status = read_log(&run, paths, count, error);
    if (status == SACCADE_OK)
        status = attach_baseline(&run, error);
    if (status == SACCADE_OK)
        *report = run.report;
    else
        saccade_report_free(run.report);
    saccade_report_free(before.report);
    for (size_t index = 0; index < SACCADE_MAX_SOURCES; index++)
        face_match_free(&faces[index]);
    return status;
}
