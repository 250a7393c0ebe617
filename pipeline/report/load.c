/* The public calls that make a report from the files of a frame log. */
#include "pipeline/report/log_parts.h"
#include "pipeline/report/replay.h"
#include "platform/error.h"
#include "platform/file.h"

#include <stdlib.h>
#include <string.h>

static saccade_status check_paths(const char *const *paths, size_t count, const char *trace_path,
                                  saccade_error *error) {
    if (!paths || !count || count > SACCADE_MAX_LOG_PARTS)
        return FAIL(error, SACCADE_ERROR_USAGE, "a log has 1 to %d parts", SACCADE_MAX_LOG_PARTS);
    for (size_t index = 0; index < count; index++) {
        if (!paths[index])
            return FAIL(error, SACCADE_ERROR_USAGE, "loading needs the path of a log");
        if (trace_path && file_is_same(strcmp(paths[index], "-") == 0 ? "/dev/stdin" : paths[index],
                                       strcmp(trace_path, "-") == 0 ? "/dev/stdout" : trace_path))
            return FAIL(error, SACCADE_ERROR_USAGE, "the trace %s would overwrite the log",
                        trace_path);
    }
    return SACCADE_OK;
}

static saccade_status read_parts(log_replay *replay, const char *const *paths, line_reader *parts,
                                 size_t count, saccade_error *error) {
    for (size_t index = 0; index < count; index++)
        TRY(line_reader_open(&parts[index], paths[index], error));
    TRY(log_parts_sort(parts, count, error));
    for (size_t index = 0; index < count; index++) {
        TRY(replay_part(replay, &parts[index], error));
        line_reader_close(&parts[index]);
    }
    if (!replay->report)
        return FAIL(error, SACCADE_ERROR_INPUT, "%s is empty: it holds no frame", parts[0].name);
    return SACCADE_OK;
}

/* Leaves the report in `replay`, or NULL after a failure. */
static saccade_status read_log(log_replay *replay, const char *const *paths, size_t count,
                               saccade_error *error) {
    line_reader *parts = calloc(count, sizeof *parts);
    if (!parts)
        return FAIL_MEMORY(error, "the parts of the log");
    saccade_status status = read_parts(replay, paths, parts, count, error);
    for (size_t index = 0; index < count; index++)
        line_reader_close(&parts[index]);
    free(parts);
    const saccade_status finished = replay_finish(replay, status == SACCADE_OK ? error : NULL);
    if (status == SACCADE_OK)
        status = finished;
    if (status != SACCADE_OK) {
        saccade_report_free(replay->report);
        replay->report = NULL;
    }
    return status;
}

static saccade_status clear_result(saccade_report **report, saccade_error *error) {
    if (!report)
        return FAIL(error, SACCADE_ERROR_USAGE, "loading needs a place for its report");
    *report = NULL;
    return SACCADE_OK;
}

saccade_status saccade_report_load_parts(const char *const *paths, size_t count,
                                         const char *trace_path, saccade_report **report,
                                         saccade_error *error) {
    TRY(clear_result(report, error));
    TRY(check_paths(paths, count, trace_path, error));
    log_replay replay = {.trace = {.path = trace_path}};
    const saccade_status status = read_log(&replay, paths, count, error);
    *report = replay.report;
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
    TRY(clear_result(report, error));
    TRY(check_paths(paths, count, trace_path, error));
    TRY(check_paths(baseline_paths, baseline_count, trace_path, error));
    face_match faces[SACCADE_MAX_SOURCES] = {0};
    log_replay before = {.baseline_faces = faces};
    saccade_status status = read_log(&before, baseline_paths, baseline_count, error);
    log_replay run = {
        .trace = {.path = trace_path}, .baseline = before.report, .baseline_faces = faces};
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
