/* Deadline reports, from a pipeline or from a saved frame log. A report covers one source
 * or several. Any thread may use it, also while its pipeline runs. */
#ifndef SACCADE_REPORT_H
#define SACCADE_REPORT_H

#include <saccade/types.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct saccade_report saccade_report;

/* The words that logs and reports use, such as "on_time". */
SACCADE_API const char *saccade_outcome_name(saccade_outcome outcome);
SACCADE_API const char *saccade_cause_name(saccade_cause cause);
SACCADE_API const char *saccade_stage_name(saccade_stage stage);

/* Overwrites control characters, and bytes that are not UTF-8, with '?'. Names, paths and messages
 * may hold any bytes, which would otherwise drive the terminal that shows them. */
SACCADE_API void saccade_text_make_printable(char *text);

/* Reads a frame log; "-" is standard input. Unless `trace_path` is NULL, it also writes the log's
 * Perfetto trace there. Free the report with saccade_report_free. */
SACCADE_API saccade_status saccade_report_load(const char *log_path, const char *trace_path,
                                               saccade_report **report, saccade_error *error);

/* The same for the parts of a rotated log, in any order. SACCADE_ERROR_USAGE if they are not parts
 * of one run. */
#define SACCADE_MAX_LOG_PARTS 512
SACCADE_API saccade_status saccade_report_load_parts(const char *const *paths, size_t count,
                                                     const char *trace_path,
                                                     saccade_report **report, saccade_error *error);

/* The same, with another log as the baseline. It also compares their faces, frame by frame. */
SACCADE_API saccade_status saccade_report_load_against(
    const char *const *paths, size_t count, const char *const *baseline_paths,
    size_t baseline_count, const char *trace_path, saccade_report **report, saccade_error *error);

/* Summarises the visits and crossings in files of events, by day, source and hour of this machine's
 * time zone. `day` is such as "2026-03-01", "latest", or NULL for all. The report has no frames: it
 * can be rendered and saved. */
SACCADE_API saccade_status saccade_report_load_events(const char *const *paths, size_t count,
                                                      const char *day, saccade_report **report,
                                                      saccade_error *error);

/* Not 0 if `path` is a regular file of events. */
SACCADE_API int saccade_report_is_of_events(const char *path);

/* An error if writing text to `output` would replace a picture, a video, or the file `input`, by
 * whatever path or link. "-" is a standard stream, and either may be NULL. */
SACCADE_API saccade_status saccade_output_check(const char *output, const char *input,
                                                saccade_error *error);

SACCADE_API void saccade_report_free(saccade_report *report);

/* The name and the report of one source live as long as `report`: do not free them. NULL past the
 * last. A source's report is of version 1; for a run of one source it is `report` itself. */
SACCADE_API size_t saccade_report_source_count(const saccade_report *report);
SACCADE_API const char *saccade_report_source_name(const saccade_report *report, size_t index);
SACCADE_API const saccade_report *saccade_report_of_source(const saccade_report *report,
                                                           size_t index);

/* This and the latency cover all sources. */
SACCADE_API uint64_t saccade_report_count(const saccade_report *report, saccade_outcome outcome);

/* The latency at a quantile from 0 to 1, where 1 is the exact maximum; or SACCADE_NOT_MEASURED. */
SACCADE_API int64_t saccade_report_latency_ns(const saccade_report *report, double quantile);

typedef enum saccade_report_form {
    SACCADE_REPORT_SUMMARY = 0, /* a few lines of text */
    SACCADE_REPORT_TEXT,
    SACCADE_REPORT_JSON,
    SACCADE_REPORT_HTML
} saccade_report_form;

/* A string for the caller to free(), or NULL if memory ran out. */
SACCADE_API char *saccade_report_render(const saccade_report *report, saccade_report_form form);

/* The form that a path's ending names, or SACCADE_ERROR_USAGE. */
SACCADE_API saccade_status saccade_report_form_of(const char *path, saccade_report_form *form,
                                                  saccade_error *error);

/* The path's ending chooses the form: .json, .html or .txt. */
SACCADE_API saccade_status saccade_report_save(const saccade_report *report, const char *path,
                                               saccade_error *error);

/* Each check holds every source to its limit, and its message names the first that fails. What
 * cannot be shown to hold fails; docs/reports.md lists the cases. */

/* SACCADE_ERROR_BUDGET, and why, if late, dropped and failed frames pass either limit. A negative
 * limit is not checked. */
SACCADE_API saccade_status saccade_report_check(const saccade_report *report, double max_miss_rate,
                                                int64_t max_consecutive_misses,
                                                saccade_error *error);

/* Adds a comparison with an earlier run to every form. Sources pair by name. `baseline` may be
 * freed afterwards. */
SACCADE_API saccade_status saccade_report_set_baseline(saccade_report *report,
                                                       const saccade_report *baseline,
                                                       saccade_error *error);

/* SACCADE_ERROR_BUDGET, and why, if p50 latency, p99 latency or the miss rate is above the
 * baseline's by more than `max_regression` of it (0.1 is 10%). The miss rate must also have risen
 * by more than 0.01. */
SACCADE_API saccade_status saccade_report_check_regression(const saccade_report *report,
                                                           double max_regression,
                                                           saccade_error *error);

/* SACCADE_ERROR_BUDGET, and why, unless this share of the baseline's faces (0 to 1) is found again
 * in the same frames. It needs a report from saccade_report_load_against. */
SACCADE_API saccade_status saccade_report_check_face_match(const saccade_report *report,
                                                           double min_face_match,
                                                           saccade_error *error);

#ifdef __cplusplus
}
#endif

#endif
