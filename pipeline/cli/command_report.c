/* saccade report: reports on a saved frame log, and checks it against a budget or a baseline. */
#include "commands.h"
#include "flags.h"

#include <errno.h>
#include <saccade/report.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MAX_REPORTS = 16,
    NO_LIMIT = -1
};

typedef struct {
    word_list logs, baselines, reports;
    const char *trace, *day;
    bool is_of_events;
    double max_miss_rate, max_regression, min_face_match;
    int64_t max_consecutive_misses;
} report_request;

static void print_help(const flag *flags, size_t count) {
    puts("Usage: saccade report LOG... [options]\n"
         "\n"
         "Prints the report on a frame log that `saccade run --output` wrote. LOG may be - for\n"
         "standard input. Several are the parts of one rotated log, in any order.\n"
         "Given files that --events wrote, it counts visits and crossings by day, source and "
         "hour.\n");
    flags_print_help(flags, count);
    puts("\nExit status: 0 done, 1 could not read or write, 2 wrong usage, 3 a limit is broken.");
}

/* SACCADE_END once it has printed the help. */
static saccade_status read_arguments(int argc, char **argv, report_request *request,
                                     saccade_error *error) {
    const flag flags[] = {
        {NULL, "report", "FILE", "save it too, as .json, .html or .txt; may be repeated",
         "a file name, at most 16 times", flag_read_words, &request->reports},
        {NULL, "day", "DATE|latest|all", "of events, only this day, such as 2026-03-01 (all)",
         "a date, latest or all, once", flag_read_word, &request->day},
        {NULL, "trace", "FILE", "write a timeline that Perfetto opens; - for standard output",
         "a file name, once", flag_read_word, &request->trace},
        {NULL, "baseline", "LOG",
         "compare with an earlier run; repeat it for the parts of a rotated log",
         "a frame log, at most 512 times", flag_read_words, &request->baselines},
        {NULL, "max-regression", "X",
         "exit 3 if p50 or p99 latency or the miss rate is above the baseline's by more "
         "than this fraction, such as 0.1 or 10%",
         "a fraction of 0 or more, such as 0.1", flag_read_fraction, &request->max_regression},
        {NULL, "min-face-match", "X",
         "exit 3 unless this fraction of the baseline's faces is found again in the "
         "same frames",
         "a fraction from 0 to 1, such as 0.95 or 95%", flag_read_share, &request->min_face_match},
        {NULL, "max-miss-rate", "X",
         "exit 3 if late, dropped and failed frames exceed this fraction",
         "a fraction from 0 to 1, such as 0.01", flag_read_share, &request->max_miss_rate},
        {NULL, "max-consecutive-misses", "N", "exit 3 if more than N frames in a row miss",
         "a whole number of 0 or more", flag_read_count, &request->max_consecutive_misses},
    };
    const size_t count = sizeof flags / sizeof *flags;
    if (flags_want_help(argc, argv)) {
        print_help(flags, count);
        return SACCADE_END;
    }
    const flag_reader reader = {
        .command = "report", .flags = flags, .count = count, .next = argv + 1, .end = argv + argc};
    const saccade_status status = flags_parse(reader, &request->logs, error);
    request->is_of_events = request->day != NULL;
    for (size_t index = 0; index < request->logs.count; index++)
        request->is_of_events |= saccade_report_is_of_events(request->logs.items[index]) != 0;
    return status;
}

static bool is_standard_stream(const char *path) {
    return path && strcmp(path, "-") == 0;
}

static size_t count_standard_streams(const word_list *paths) {
    size_t count = 0;
    for (size_t index = 0; index < paths->count; index++)
        count += is_standard_stream(paths->items[index]);
    return count;
}

/* A second word is as often a baseline or a report without its option as a part of the log. */
static saccade_status explain_parts(saccade_error *error) {
    const saccade_error cause = *error;
    return usage_error(error,
                       "%s. Several logs must be parts of one run; to compare two, use --baseline",
                       cause.message);
}

static saccade_status check_inputs(const report_request *request, saccade_error *error) {
    const word_list *logs = &request->logs;
    if (!logs->count)
        return usage_error(error, "report needs a frame log; see saccade report --help");
    if (request->is_of_events &&
        (request->trace || request->baselines.count || request->max_miss_rate >= 0 ||
         request->max_consecutive_misses >= 0))
        return usage_error(error, "a trace, a baseline and limits need a frame log, not events");
    if (!request->baselines.count && (request->max_regression >= 0 || request->min_face_match >= 0))
        return usage_error(error, "%s needs --baseline",
                           request->max_regression >= 0 ? "--max-regression" : "--min-face-match");
    for (size_t index = 0; index < logs->count; index++)
        if (flags_is_url(logs->items[index]))
            return usage_error(error, "a log is a file, not a URL");
    if (count_standard_streams(logs) + count_standard_streams(&request->baselines) > 1)
        return usage_error(error, "only one log can be standard input");
    for (size_t index = 0; logs->count > 1 && index < logs->count; index++) {
        if (!is_standard_stream(logs->items[index]) && access(logs->items[index], F_OK) != 0) {
            usage_error(error, "cannot open %s: %s", logs->items[index], strerror(errno));
            return explain_parts(error);
        }
    }
    return SACCADE_OK;
}

static bool spares_inputs(const report_request *request, const char *output, saccade_error *error) {
    const word_list *logs = &request->logs, *baselines = &request->baselines;
    for (size_t index = 0; index < logs->count + baselines->count; index++) {
        const char *input =
            index < logs->count ? logs->items[index] : baselines->items[index - logs->count];
        if (saccade_output_check(output, input, error) != SACCADE_OK)
            return false;
    }
    return true;
}

static saccade_status check_outputs(const report_request *request, saccade_error *error) {
    if (!spares_inputs(request, "-", error) || !spares_inputs(request, request->trace, error))
        return error->status;
    for (size_t index = 0; index < request->reports.count; index++) {
        const char *path = request->reports.items[index];
        if (!spares_inputs(request, path, error) ||
            saccade_report_form_of(path, &(saccade_report_form){0}, error) != SACCADE_OK)
            return error->status;
        if (saccade_output_check(request->trace, path, NULL) != SACCADE_OK)
            return usage_error(error, "%s cannot be both the report and the trace", path);
    }
    return SACCADE_OK;
}

static saccade_status print_report(const saccade_report *report, FILE *stream,
                                   saccade_error *error) {
    char *text = saccade_report_render(report, SACCADE_REPORT_TEXT);
    const bool printed = text && fputs(text, stream) >= 0 && fflush(stream) == 0;
    const int cause = errno;
    free(text);
    /* A reader such as head may leave early, and the limits must still be checked. */
    if (printed || cause == EPIPE)
        return SACCADE_OK;
    usage_error(error, "cannot print the report: %s", strerror(cause));
    return error->status = SACCADE_ERROR_OUTPUT;
}

static saccade_status load_logs(const report_request *request, saccade_report **report,
                                saccade_error *error) {
    const word_list *logs = &request->logs, *baselines = &request->baselines;
    if (request->is_of_events)
        return saccade_report_load_events(
            logs->items, logs->count,
            request->day && strcmp(request->day, "all") != 0 ? request->day : NULL, report, error);
    const saccade_status status =
        baselines->count
            ? saccade_report_load_against(logs->items, logs->count, baselines->items,
                                          baselines->count, request->trace, report, error)
            : saccade_report_load_parts(logs->items, logs->count, request->trace, report, error);
    return status == SACCADE_ERROR_USAGE && logs->count > 1 ? explain_parts(error) : status;
}

/* Says every broken limit, not only the first, but a reason that they share only once. */
static int check_limits(const report_request *request, const saccade_report *report) {
    saccade_error errors[4] = {0};
    saccade_report_check(report, request->max_miss_rate, NO_LIMIT, &errors[0]);
    saccade_report_check(report, NO_LIMIT, request->max_consecutive_misses, &errors[1]);
    if (request->max_regression >= 0)
        saccade_report_check_regression(report, request->max_regression, &errors[2]);
    if (request->min_face_match >= 0)
        saccade_report_check_face_match(report, request->min_face_match, &errors[3]);
    int status = EXIT_DONE;
    const char *said = "";
    for (size_t index = 0; index < sizeof errors / sizeof *errors; index++) {
        if (errors[index].status != SACCADE_OK && strcmp(errors[index].message, said) != 0) {
            status = exit_status_for(&errors[index]);
            said = errors[index].message;
        }
    }
    return status;
}

int command_report(int argc, char **argv) {
    const char *logs[SACCADE_MAX_LOG_PARTS], *baselines[SACCADE_MAX_LOG_PARTS],
        *reports[MAX_REPORTS];
    report_request request = {.logs = {.items = logs, .capacity = SACCADE_MAX_LOG_PARTS},
                              .baselines = {.items = baselines, .capacity = SACCADE_MAX_LOG_PARTS},
                              .reports = {.items = reports, .capacity = MAX_REPORTS},
                              .max_miss_rate = NO_LIMIT,
                              .max_regression = NO_LIMIT,
                              .min_face_match = NO_LIMIT,
                              .max_consecutive_misses = NO_LIMIT};
    saccade_error error = {0};
    saccade_status status = read_arguments(argc, argv, &request, &error);
    if (status == SACCADE_END)
        return EXIT_DONE;
    if (status != SACCADE_OK || check_inputs(&request, &error) != SACCADE_OK ||
        check_outputs(&request, &error) != SACCADE_OK)
        return exit_status_for(&error);

    saccade_report *report = NULL;
    status = load_logs(&request, &report, &error);
    for (size_t index = 0; status == SACCADE_OK && index < request.reports.count; index++)
        status = saccade_report_save(report, reports[index], &error);
    if (status == SACCADE_OK)
        status = print_report(report, is_standard_stream(request.trace) ? stderr : stdout, &error);
    const int exit_status =
        status == SACCADE_OK ? check_limits(&request, report) : exit_status_for(&error);
    saccade_report_free(report);
    return exit_status;
}
