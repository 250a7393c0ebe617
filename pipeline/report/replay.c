#include "pipeline/report/replay.h"

#include "platform/error.h"
#include "platform/inline.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#define SWAP(first, second)                                                                        \
    do {                                                                                           \
        __typeof__(first) swapped = (first);                                                       \
        (first) = (second);                                                                        \
        (second) = swapped;                                                                        \
    } while (0)

static saccade_status refuse_line(const log_replay *replay, const line_reader *part,
                                  const char *fault, saccade_error *error) {
    return FAIL(error, SACCADE_ERROR_INPUT, "%s is %s: line %" PRIu64 " %s", part->name,
                replay->report && part->line_number > 1 ? "damaged" : "not a frame log",
                part->line_number, fault);
}

/* Logs come back from logrotate and from PowerShell in these shapes. */
static const char *explain_first_line(text_line text, const char *fault) {
    static const struct {
        const char *start, *fault;
    } SHAPES[] = {{"\x1f\x8b", "is compressed with gzip; unpack it, or give it as <(zcat FILE)"},
                  {"\xff\xfe", "is UTF-16; save it as UTF-8"}};
    for (size_t index = 0; index < COUNT_OF(SHAPES); index++)
        if (strncmp(text.text, SHAPES[index].start, strlen(SHAPES[index].start)) == 0)
            return SHAPES[index].fault;
    return fault;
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

static bool starts_another_run(const source_statistics *source, const char *run) {
    static const char *const KEYS[] = {"started_utc", "name"};
    if (!run || !source->info.json.size)
        return false;
    run_info info = {0};
    run_info_set(&info, run);
    bool differs = false;
    for (size_t index = 0; index < COUNT_OF(KEYS); index++)
        differs |= strcmp(run_info_text(&info, KEYS[index]),
                          run_info_text(&source->info, KEYS[index])) != 0;
    run_info_free(&info);
    return differs;
}

static saccade_status check_sequence(const log_replay *replay, size_t index,
                                     const line_reader *part, saccade_error *error) {
    const source_statistics *source = report_statistics(replay->report, index);
    const uint64_t frame = replay->line.result.frame;
    const bool goes_back = source->total && frame <= source->last_frame;
    const bool is_another_run = starts_another_run(source, replay->line.record.run);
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

static int64_t microseconds_in(const run_info *info, const char *key) {
    const double value_us = run_info_number(info, key);
    return isnan(value_us) ? 0 : llround(value_us * 1e3);
}

static void take_run(replayed_source *source, const char *run) {
    run_info info = {0};
    run_info_set(&info, run);
    source->started_ns = microseconds_in(&info, "started_monotonic_us");
    source->deadline_ns = microseconds_in(&info, "deadline_us");
    run_info_free(&info);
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

static saccade_status take_record(log_replay *replay, size_t index, saccade_error *error) {
    frame_record *record = &replay->line.record;
    saccade_result *result = &replay->line.result;
    replayed_source *source = &replay->sources[index];
    source_statistics *statistics = report_statistics(replay->report, index);
    if (record->run)
        take_run(source, record->run);
    if (result->deadline_ns < 0 && source->deadline_ns > 0)
        result->deadline_ns = source->deadline_ns;
    verify_status(statistics, result);
    statistics_add(statistics, record);
    if (!match_faces(replay, index))
        return FAIL_MEMORY(error, "the baseline's faces");

    record->names_source = replay->report->is_group;
    record->run = statistics->total == 1 ? "{}" : NULL; /* an excerpt's tracks need names too */
    result->source_index = source->place;
    result->monotonic_ns = source->started_ns + result->capture_ns;
    return trace_file_add(&replay->trace, record, error);
}

static saccade_status take_line(log_replay *replay, const line_reader *part, text_line text,
                                saccade_error *error) {
    const char *fault = log_line_parse(&replay->line, text.text, text.size);
    if (replay->line.version > SHARED_LOG_VERSION)
        return FAIL(error, SACCADE_ERROR_INPUT,
                    "%s is a frame log of version %" PRId64
                    ", and this saccade reads up to version %d: use a newer saccade",
                    part->name, replay->line.version, SHARED_LOG_VERSION);
    const bool is_unfinished = fault && !text.has_newline && replay->line.wrong;
    replay->is_cut_short =
        is_unfinished && replay->report && (part->line_number > 1 || text.text[0] == '{');
    if (replay->is_cut_short)
        return SACCADE_OK;
    if (is_unfinished && text.text[0] == '{')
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

saccade_status replay_part(log_replay *replay, line_reader *part, saccade_error *error) {
    saccade_status status;
    for (text_line text; (status = line_reader_next(part, &text, error)) == SACCADE_OK;)
        TRY(take_line(replay, part, text, error));
    return status == SACCADE_END ? SACCADE_OK : status;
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
    for (size_t index = 0; replay->report && index < replay->report->count; index++)
        report_statistics(replay->report, index)->cut_short = replay->is_cut_short;
    return trace_file_close(&replay->trace, error);
}
