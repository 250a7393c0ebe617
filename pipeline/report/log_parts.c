#include "pipeline/report/log_parts.h"

#include "pipeline/report/log_line.h"
#include "pipeline/report/run_info.h"
#include "pipeline/report/user_text.h"
#include "platform/error.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    PREVIEW_BYTES = 1 << 16
};

typedef struct {
    char name[KEPT_NAME_BYTES];
    uint64_t frame;
} first_frame;

/* How a part begins. */
typedef struct {
    line_reader reader;
    double time_us; /* of its first frame, on the monotonic clock; 0 if it does not say */
    size_t source_count;
    first_frame sources[SACCADE_MAX_SOURCES];
    size_t earlier_parts; /* those that must come before it and are not placed yet */
    bool is_placed;
} part_start;

static const first_frame *find_source(const part_start *part, const char *name) {
    for (size_t index = 0; index < part->source_count; index++)
        if (strcmp(part->sources[index].name, name) == 0)
            return &part->sources[index];
    return NULL;
}

static void note_line(part_start *part, const log_line *line) {
    if (!part->source_count && line->record.run) {
        run_info info = {0};
        run_info_set(&info, line->record.run);
        const double started_us = run_info_number(&info, "started_monotonic_us");
        part->time_us = isnan(started_us) ? 0 : started_us + (double)line->result.capture_ns / 1e3;
        run_info_free(&info);
    }
    first_frame first = {.frame = line->result.frame};
    keep_text(first.name, sizeof first.name, line->result.source);
    if (part->source_count < SACCADE_MAX_SOURCES && !find_source(part, first.name))
        part->sources[part->source_count++] = first;
}

/* A wrong line is passed over here: loading refuses it, and says why. */
static saccade_status read_start(line_reader *reader, part_start *part, saccade_error *error) {
    line_reader preview;
    TRY(line_reader_preview(reader, PREVIEW_BYTES, &preview, error));
    part->reader = *reader;
    log_line line = {0};
    for (text_line text; line_reader_next(&preview, &text, NULL) == SACCADE_OK;)
        if (!log_line_parse(&line, text.text, text.size))
            note_line(part, &line);
    log_line_free(&line);
    return SACCADE_OK;
}

/* Frame numbers are sure. Times are not: sources' lines are written as their results come. */
static bool must_precede(const part_start *part, const part_start *other) {
    for (size_t index = 0; index < part->source_count; index++) {
        const first_frame *same = find_source(other, part->sources[index].name);
        if (same)
            return part->sources[index].frame < same->frame;
    }
    return false;
}

static part_start *take_earliest(part_start *starts, size_t count) {
    part_start *best = starts;
    for (part_start *part = starts; part < starts + count; part++) {
        const bool is_earlier =
            best->is_placed || part->earlier_parts < best->earlier_parts ||
            (part->earlier_parts == best->earlier_parts && part->time_us < best->time_us);
        if (!part->is_placed && is_earlier)
            best = part;
    }
    best->is_placed = true;
    for (part_start *part = starts; part < starts + count; part++)
        part->earlier_parts -= must_precede(best, part);
    return best;
}

saccade_status log_parts_sort(line_reader *parts, size_t count, saccade_error *error) {
    if (count < 2)
        return SACCADE_OK;
    part_start *starts = calloc(count, sizeof *starts);
    if (!starts)
        return FAIL_MEMORY(error, "the parts of the log");
    saccade_status status = SACCADE_OK;
    for (size_t index = 0; status == SACCADE_OK && index < count; index++)
        status = read_start(&parts[index], &starts[index], error);
    for (size_t index = 0; status == SACCADE_OK && index < count; index++)
        for (size_t other = 0; other < count; other++)
            starts[index].earlier_parts += must_precede(&starts[other], &starts[index]);
    for (size_t index = 0; status == SACCADE_OK && index < count; index++)
        parts[index] = take_earliest(starts, count)->reader;
    free(starts);
    return status;
}
