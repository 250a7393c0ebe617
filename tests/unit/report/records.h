/* Made-up runs for the report's tests, and ways to look into what comes of them. */
#ifndef SACCADE_TESTS_REPORT_RECORDS_H
#define SACCADE_TESTS_REPORT_RECORDS_H

#include "pipeline/report/report.h"

#include <cjson/cJSON.h>

#define MS INT64_C(1000000)

/* Frame `frame` of a run at 50 frames a second with a deadline of 20 ms: on time, or else late. */
saccade_result finished_frame(uint64_t frame, int64_t latency_ns);
saccade_result lost_frame(uint64_t frame, saccade_outcome outcome, saccade_cause cause);

void add_result(saccade_report *report, saccade_result result);

/* A frame for each letter: '.' on time, 'L' late, 'D' dropped, 'F' failed, '?' left out. */
saccade_report *report_of_pattern(const char *pattern);

/* Gives the same random records, with every field in use, to `report` and to `log`. */
void random_run(uint64_t seed, int frames, saccade_report *report, byte_buffer *log);

/* The same for a group whose sources, these names, take turns at random. */
void random_group_run(uint64_t seed, int frames, const char *const *names, size_t count,
                      saccade_report *report, byte_buffer *log);

/* Loads `size` bytes as a frame log. */
saccade_status load_bytes(const void *data, size_t size, saccade_report **report,
                          saccade_error *error);

void assert_same_forms(const saccade_report *actual, const saccade_report *expected);

/* cJSON lets control characters and broken UTF-8 through; this does not. NULL if invalid. */
cJSON *parse_strictly(const char *json);

cJSON *json_of_report(const saccade_report *report);

/* `path` is keys and array indexes joined by dots. All but the first fail the test if absent. */
const cJSON *item_at(const cJSON *json, const char *path);
double number_at(const cJSON *json, const char *path);
const char *string_at(const cJSON *json, const char *path);

#define assert_number(json, path, expected)                                                        \
    do {                                                                                           \
        const double found = number_at((json), (path)), wanted = (double)(expected);               \
        if (!(found > wanted - 6e-4 && found < wanted + 6e-4))                                     \
            fail_msg("%s is %.4f, not %.4f", (path), found, wanted);                               \
    } while (0)

#endif
