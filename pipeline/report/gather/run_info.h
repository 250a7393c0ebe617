/* What was in force during a run: the log's `run` object, whatever keys that has. */
#ifndef SACCADE_REPORT_RUN_INFO_H
#define SACCADE_REPORT_RUN_INFO_H

#include "platform/base/bytes.h"

/* All zeros is empty. */
typedef struct {
    byte_buffer json;
    byte_buffer pairs; /* key and value as text, each terminated; nested keys join with a dot */
} run_info;

typedef struct {
    const char *key, *value;
} run_info_item;

/* Stays empty unless `json` is an object. False if memory ran out. */
bool run_info_set(run_info *info, const char *json);
bool run_info_copy(run_info *copy, const run_info *info); /* into an empty one */
void run_info_free(run_info *info);

/* Steps to the next one; start from all zeros. */
bool run_info_next(const run_info *info, run_info_item *item);

/* The value as text, or "". */
const char *run_info_text(const run_info *info, const char *key);

/* NAN unless the value is a number. */
double run_info_number(const run_info *info, const char *key);

#endif
