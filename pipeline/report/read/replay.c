#include "pipeline/report/read/replay.h"

#include "pipeline/report/trace.h"
#include "platform/base/error.h"
#include "platform/base/file.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

enum {
    TRACE_CHUNK_BYTES = 1 << 16
};

#define SWAP(first, second)                                                                        \
    do {                                                                                           \
        __typeof__(first) swapped = (first);                                                       \
        (first) = (second);                                                                        \
        (second) = swapped;                                                                        \
    } while (0)

static saccade_status refuse_line(const log_replay *replay, const log_place *part,
                                  const char *fault, saccade_error *error) {
    return FAIL(error, SACCADE_ERROR_INPUT, "%s is %s: line %" PRIu64 " %s", part->name,
                replay->report && part->line_number > 1 ? "damaged" : "not a frame log",
                part->line_number, fault);
}

/* Logs come back from logrotate and from PowerShell in these shapes. */
static const char *explain_first_line(const char *text, const char *fault) {
    if (strncmp(text, "\x1f\x8b", 2) == 0)
        return "is compressed with gzip; unpack it, or give it as <(zcat FILE)";
    if (strncmp(text, "{\"event\":", strlen("{\"event\":")) == 0)
        return "is an event of a visit; read those from a pipe with --day all";
    return strncmp(text, "\xff\xfe", 2) == 0 ? "is UTF-16; save it as UTF-8" : fault;
}

static bool is_place_taken(const log_replay *replay, size_t place) {
    for (size_t index = 0; index < replay->report->count; index++)
        if (replay->sources[index].place == place)
            return true;
    return false;
}

/* Returns NULL, or what is wrong with the line. */
static const char *add_source(log_replay *replay, const char *name) {
    saccade_report *report = replay->report;
    if (report->count == SACCADE_MAX_SOURCES)
        return "names a 65th source";
    size_t place = replay->line.result.source_index;
    if (place >= SACCADE_MAX_SOURCES || is_place_taken(replay, place))
        for (place = 0; is_place_taken(replay, place);)
            place++;
    replay->sources[report->count].place = place;
    return report_add_source(report, name) ? NULL : "does not fit in memory";
}

/* Sets `index`, and makes the report at the first line. Returns NULL, or what is wrong. */
static const char *find_source(log_replay *replay, size_t *index) {
    const log_line *line = &replay->line;
    const char *source = line->result.source;
    if (!replay->report) {
        const bool is_shared = line->version ? line->version == SHARED_LOG_VERSION : source != NULL;
        replay->report = is_shared ? report_create_group(NULL, 0) : report_create();
    }
    if (!replay->report)
        return "does not fit in memory";
    if (!replay->report->is_group)
        return line->version == SHARED_LOG_VERSION ? "is of version 2, after lines of version 1"
                                                   : NULL;
    if (!source || !*source || strlen(source) > SACCADE_MAX_SOURCE_NAME)
        return "has no \"source\" of 1 to 63 bytes";
    char name[KEPT_NAME_BYTES];
    keep_text(name, sizeof name, source);
    *index = report_find_source(replay->report, name);
    return *index < replay->report->count ? NULL : add_source(replay, name);
}

static int64_t microseconds_in(const run_info *info, const char *key) {
    const double value_us = run_info_number(info, key);
    return isnan(value_us) ? 0 : llround(value_us * 1e3);
}

/* Takes the times that the line's `run` gives. False if it is another run's than the source's. */
static bool take_run(log_replay *replay, size_t index) {
    const run_info *known = &report_statistics(replay->report, index)->info;
    run_info info = {0};
    run_info_set(&info, replay->line.record.run);
    replay->sources[index].started_ns = microseconds_in(&info, "started_monotonic_us");
    replay->sources[index].deadline_ns = microseconds_in(&info, "deadline_us");
    const bool is_same =
        !known->json.size ||
        (strcmp(run_info_text(&info, "started_utc"), run_info_text(known, "started_utc")) == 0 &&
         strcmp(run_info_text(&info, "name"), run_info_text(known, "name")) == 0);
    run_info_free(&info);
    return is_same;
}

static saccade_status check_sequence(log_replay *replay, size_t index, const log_place *part,
                                     saccade_error *error) {
    const source_statistics *source = report_statistics(replay->report, index);
    const uint64_t frame = replay->line.result.frame;
    const bool goes_back = source->total && frame <= source->last_frame;
    const bool is_another_run = replay->line.record.run && !take_run(replay, index);
    if (!goes_back && !is_another_run)
        return SACCADE_OK;
    if (replay->sources[index].last_part != part->name)
        return FAIL(error, SACCADE_ERROR_USAGE, "%s and %s %s", replay->sources[index].last_part,
                    part->name,
                    is_another_run ? "are of different runs or sources" : "hold the same frames");
    if (!goes_back)
        return FAIL(error, SACCADE_ERROR_INPUT,
                    "%s is not the log of one run: another starts on line %" PRIu64, part->name,
                    part->line_number);
    return FAIL(error, SACCADE_ERROR_INPUT,
                "%s is not the log of one run: on line %" PRIu64 ", frame %" PRIu64
                " follows frame %" PRIu64,
                part->name, part->line_number, frame, source->last_frame);
}

/* A line's times outrank its status, which anyone may have edited. */
static void verify_status(source_statistics *source, saccade_result *result) {
    if (result->status != SACCADE_ON_TIME)
        return;
    const bool has_latency = result->latency_ns >= 0, has_deadline = result->deadline_ns >= 0;
    if (has_latency && has_deadline && result->latency_ns > result->deadline_ns) {
        result->status = SACCADE_LATE;
        source->overruled_lines++;
    }
    const bool claims_latency = result->latency_ns != SACCADE_NOT_MEASURED;
    if (!has_latency && (claims_latency || has_deadline))
        source->unproven_lines++;
    else if (!has_latency || !has_deadline)
        source->untimed_lines++;
}

static bool match_faces(log_replay *replay, size_t index) {
    if (!replay->baseline_faces)
        return true;
    if (!replay->baseline)
        return face_match_keep(&replay->baseline_faces[index], &replay->line.result);
    replayed_source *source = &replay->sources[index];
    if (report_statistics(replay->report, index)->total == 1) {
        const size_t pair = report_baseline_source(replay->report, index, replay->baseline);
        source->faces = pair < replay->baseline->count ? &replay->baseline_faces[pair] : NULL;
    }
    return !source->faces || face_match_compare(source->faces, &replay->line.result);
}

static saccade_status flush_trace(log_replay *replay, saccade_error *error) {
    byte_buffer *text = &replay->trace;
    const saccade_status status = text->failed
                                      ? FAIL_MEMORY(error, "the trace")
                                      : file_write(replay->trace_descriptor, replay->trace_path,
                                                   text->data, text->size, error);
    bytes_clear(text);
    return status;
}

/* The first record creates the file, so that a wrong log does not cost an earlier trace. */
static saccade_status add_to_trace(log_replay *replay, saccade_error *error) {
    if (!replay->has_trace) {
        TRY(file_create(replay->trace_path, &replay->trace_descriptor, error));
        replay->has_trace = true;
        trace_begin(&replay->trace);
    }
    trace_append(&replay->trace, &replay->line.record);
    return replay->trace.size >= TRACE_CHUNK_BYTES ? flush_trace(replay, error) : SACCADE_OK;
}

static saccade_status take_record(log_replay *replay, size_t index, saccade_error *error) {
    frame_record *record = &replay->line.record;
    saccade_result *result = &replay->line.result;
    replayed_source *source = &replay->sources[index];
    source_statistics *statistics = report_statistics(replay->report, index);
    if (result->deadline_ns < 0 && source->deadline_ns > 0)
        result->deadline_ns = source->deadline_ns;
    if (record->source_count > replay->source_count)
        replay->source_count = record->source_count;
    verify_status(statistics, result);
    statistics_add(statistics, record);
    if (!match_faces(replay, index))
        return FAIL_MEMORY(error, "the baseline's faces");

    record->names_source = replay->report->is_group;
    record->run = statistics->total == 1 ? "{}" : NULL; /* an excerpt's tracks need names too */
    result->source_index = source->place;
    result->monotonic_ns = source->started_ns + result->capture_ns;
    return replay->trace_path ? add_to_trace(replay, error) : SACCADE_OK;
}

static saccade_status take_line(log_replay *replay, const log_place *part, bool is_last,
                                saccade_error *error) {
    const char *text = replay->text, *end = text + strlen(text);
    const bool is_open = end == text || end[-1] != '\n';
    const char *fault = is_open && !is_last ? "is longer than 64 MiB, or is not text"
                                            : log_line_parse(&replay->line, text);
    if (replay->line.version > SHARED_LOG_VERSION)
        return FAIL(error, SACCADE_ERROR_INPUT,
                    "%s is a frame log of version %" PRId64
                    ", and this saccade reads up to version %d: use a newer saccade",
                    part->name, replay->line.version, SHARED_LOG_VERSION);
    const bool is_unfinished = fault && is_last && replay->line.wrong;
    replay->is_cut_short =
        is_unfinished && replay->report && (part->line_number > 1 || *text == '{');
    if (replay->is_cut_short)
        return SACCADE_OK;
    if (is_unfinished && *text == '{')
        fault = "is cut short";
    else if (fault && part->line_number == 1)
        fault = explain_first_line(text, fault);
    size_t index = 0;
    if (fault || (fault = find_source(replay, &index)))
        return refuse_line(replay, part, fault, error);
    TRY(check_sequence(replay, index, part, error));
    replay->sources[index].last_part = part->name;
    return take_record(replay, index, error);
}

saccade_status replay_lines(log_replay *replay, FILE *file, log_place *part, saccade_error *error) {
    /* Not getline, which has no limit. */
    for (const char *text; (text = fgets(replay->text, MAX_LOG_LINE_BYTES, file));) {
        part->line_number++;
        if (text[strspn(text, " \t\r")] != '\n')
            TRY(take_line(replay, part, feof(file), error));
    }
    return ferror(file)
               ? FAIL(error, SACCADE_ERROR_INPUT, "cannot read %s: %s", part->name, strerror(errno))
               : SACCADE_OK;
}

/* Into the run's own order. The faces kept for each source move with it. */
static void sort_sources(log_replay *replay) {
    saccade_report *report = replay->report;
    for (size_t sorted = 1; sorted < report->count; sorted++) {
        for (size_t at = sorted; at && replay->sources[at].place < replay->sources[at - 1].place;
             at--) {
            SWAP(replay->sources[at], replay->sources[at - 1]);
            SWAP(report->sources[at], report->sources[at - 1]);
            if (replay->baseline_faces && !replay->baseline)
                SWAP(replay->baseline_faces[at], replay->baseline_faces[at - 1]);
        }
    }
}

saccade_status replay_finish(log_replay *replay, saccade_error *error) {
    log_line_free(&replay->line);
    if (replay->report)
        sort_sources(replay);
    for (size_t index = 0; replay->report && index < replay->report->count; index++) {
        source_statistics *source = report_statistics(replay->report, index);
        source->cut_short = replay->is_cut_short;
        if (replay->source_count > replay->report->count)
            source->absent_sources = replay->source_count - replay->report->count;
    }
    if (!replay->has_trace)
        return SACCADE_OK;
    trace_end(&replay->trace);
    const saccade_status status = flush_trace(replay, error);
    bytes_free(&replay->trace);
    if (close(replay->trace_descriptor) != 0 && status == SACCADE_OK)
        return FAIL(error, SACCADE_ERROR_OUTPUT, "cannot write %s: %s", replay->trace_path,
                    strerror(errno));
    return status;
}
