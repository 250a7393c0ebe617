/* Turns a line of the frame log back into the record that it was written from. */
#ifndef SACCADE_REPORT_LOG_LINE_H
#define SACCADE_REPORT_LOG_LINE_H

#include "stages/output/frame_log.h"

#include <cjson/cJSON.h>

/* Start from all zeros, and reuse it for every line. */
typedef struct {
    frame_record record; /* of its faces, only the boxes are read */
    saccade_result result;
    int64_t version; /* or 0. It is set even for a wrong line, which may be of a later version. */
    board_telemetry telemetry;
    saccade_note notes[SACCADE_STAGE_SLOTS - SACCADE_STAGE_COUNT]; /* with their times alone */
    byte_buffer events, faces;
    cJSON *tree;
    char *run;
    bool wrong;
} log_line;

/* Returns NULL, or what is wrong with the line. The record lasts until the next call. Unknown
 * fields and causes are passed over. `source_index` is SIZE_MAX if the line has none. */
const char *log_line_parse(log_line *line, const char *text);

void log_line_free(log_line *line);

#endif
