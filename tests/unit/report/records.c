#include "records.h"

#include "tests/support/check.h"
#include "tests/support/random.h"

#include <math.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

saccade_result finished_frame(uint64_t frame, int64_t latency_ns) {
    const bool late = latency_ns > 20 * MS;
    saccade_result result = {.frame = frame,
                             .status = late ? SACCADE_LATE : SACCADE_ON_TIME,
                             .cause = late ? SACCADE_CAUSE_CPU : SACCADE_CAUSE_NONE,
                             .capture_ns = (int64_t)frame * 20 * MS,
                             .deadline_ns = 20 * MS,
                             .latency_ns = latency_ns,
                             .dequeue_latency_ns = SACCADE_NOT_MEASURED,
                             .media_ns = SACCADE_NOT_MEASURED,
                             .scale = 1};
    for (int stage = 0; stage < SACCADE_STAGE_SLOTS; stage++)
        result.stage_ns[stage] = SACCADE_NOT_MEASURED;
    return result;
}

saccade_result lost_frame(uint64_t frame, saccade_outcome outcome, saccade_cause cause) {
    saccade_result result = finished_frame(frame, SACCADE_NOT_MEASURED);
    result.status = outcome;
    result.cause = cause;
    return result;
}

void add_result(saccade_report *report, saccade_result result) {
    report_add(report, &(frame_record){.result = &result});
}

saccade_report *report_of_pattern(const char *pattern) {
    saccade_report *report = report_create();
    require(report);
    for (uint64_t frame = 0; pattern[frame]; frame++) {
        if (pattern[frame] == 'D')
            add_result(report, lost_frame(frame, SACCADE_DROPPED, SACCADE_CAUSE_QUEUEING));
        else if (pattern[frame] == 'F')
            add_result(report, lost_frame(frame, SACCADE_FAILED, SACCADE_CAUSE_BAD_FRAME));
        else if (pattern[frame] != '?')
            add_result(report, finished_frame(frame, pattern[frame] == 'L' ? 30 * MS : 10 * MS));
    }
    return report;
}

static bool one_in(uint64_t *seed, int odds) {
    return random_between(seed, 1, odds) == 1;
}

/* Any bytes, and now and then enough of them to be cut. */
static const char *random_text(uint64_t *seed, char *text, int capacity) {
    const int size = random_between(seed, 0, one_in(seed, 8) ? capacity - 1 : 12);
    for (int index = 0; index < size; index++)
        text[index] = (char)random_between(seed, 1, 255);
    text[size] = 0;
    return text;
}

static saccade_result random_result(uint64_t *seed, uint64_t frame) {
    saccade_result result = finished_frame(frame, random_between(seed, 0, 24000000));
    if (one_in(seed, 6))
        result = lost_frame(frame, one_in(seed, 2) ? SACCADE_DROPPED : SACCADE_FAILED,
                            (saccade_cause)random_between(seed, 0, SACCADE_CAUSE_COUNT - 1));
    result.capture_ns += random_between(seed, -99999, 99999);
    result.width = random_between(seed, 0, 9);
    result.height = random_between(seed, 0, 9);
    result.dequeue_latency_ns = random_between(seed, -1000000, 9000000);
    result.preempted_ns = random_between(seed, -1, 1) * (int64_t)random_between(seed, 0, 999999);
    for (int stage = 0; stage < SACCADE_STAGE_COUNT; stage++)
        result.stage_ns[stage] = one_in(seed, 3) ? -1 : random_between(seed, 0, 3000000);
    result.scale = 2 + 2 * random_signed(seed);
    result.level = random_between(seed, 0, 20);
    result.active_tiles = one_in(seed, 9) ? NAN : fabsf(random_signed(seed));
    result.recomputed_tiles = random_signed(seed);
    return result;
}

void random_run(uint64_t seed, int frames, saccade_report *report, byte_buffer *log) {
    static const saccade_face FACES[2] = {{.x = -1.5F, .score = 0.75F, .id = 3}, {.width = 9}};
    static const char *const KINDS[] = {"notice", "trace_gap", "log_gap", "outage"};
    for (int frame = 0; frame < frames; frame++) {
        char file[700], detail[700], kind[200];
        saccade_result result = random_result(&seed, (uint64_t)frame);
        result.file = one_in(&seed, 2) ? random_text(&seed, file, sizeof file) : NULL;
        result.detail = one_in(&seed, 2) ? random_text(&seed, detail, sizeof detail) : NULL;
        result.faces = FACES;
        result.face_count = (size_t)random_between(&seed, 0, 2);
        const saccade_note notes[] = {
            {"<b>\x1b\xff", NULL, random_between(&seed, -1, 1) * MS},
            {"recognise", "{\"a\":\n[1]}", random_between(&seed, -1, 9999999)}};
        result.notes = notes;
        result.note_count = (size_t)random_between(&seed, 0, 2);
        board_telemetry telemetry = {1000 + 999.0 * random_signed(&seed), NAN, 1600,
                                     60.0 * random_signed(&seed),         "",  frame % 3};
        random_text(&seed, telemetry.power_mode, sizeof telemetry.power_mode);
        const run_event events[] = {{KINDS[frame % 4], random_next(&seed) % 5, result.file},
                                    {random_text(&seed, kind, sizeof kind), 0, NULL}};
        const frame_record record = {
            .result = &result,
            .run = frame ? NULL
                         : " {\"source\": \"a\xff\\\"\", \"requested_fps\":29.97,\n\"backend\":"
                           "\"cuda\",\"scheduling\":{\"cpus\":[1,2]}} ",
            .telemetry = one_in(&seed, 3) ? &telemetry : NULL,
            .events = events,
            .event_count = one_in(&seed, 4) ? (size_t)random_between(&seed, 1, 2) : 0};
        if (report)
            report_add(report, &record);
        frame_log_append(log, &record);
    }
}

void random_group_run(uint64_t seed, int frames, const char *const *names, size_t count,
                      saccade_report *report, byte_buffer *log) {
    require(count);
    uint64_t next_frames[SACCADE_MAX_SOURCES] = {0};
    for (size_t turn = 0; turn < count + (size_t)frames; turn++) {
        /* Each has a frame, and the last source's comes first. */
        const size_t source = turn < count ? count - 1 - turn : random_next(&seed) % count;
        saccade_result result = random_result(&seed, next_frames[source]++);
        result.source = names[source];
        result.source_index = source;
        result.waited_for = names[random_next(&seed) % count];
        if (result.status == SACCADE_LATE)
            result.cause = SACCADE_CAUSE_OTHER_SOURCE;
        const frame_record record = {
            .result = &result,
            .run = result.frame
                       ? NULL
                       : "{\"started_utc\":\"2026-01-02T03:04:05Z\",\"load\":{\"device\":0.5}}",
            .events = &(run_event){.kind = "unaccounted", .message = "<u>\x1b"},
            .event_count = one_in(&seed, 300),
            .names_source = true};
        if (report)
            report_add(report, &record);
        frame_log_append(log, &record);
    }
}

void assert_same_forms(const saccade_report *actual, const saccade_report *expected) {
    for (saccade_report_form form = 0; form <= SACCADE_REPORT_HTML; form++) {
        char *actual_text = saccade_report_render(actual, form);
        char *expected_text = saccade_report_render(expected, form);
        assert_string_equal(actual_text, expected_text);
        free(actual_text);
        free(expected_text);
    }
}

saccade_status load_bytes(const void *data, size_t size, saccade_report **report,
                          saccade_error *error) {
    const int descriptor = memfd_create("log", 0);
    require(write(descriptor, data, size) == (ssize_t)size);
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    const saccade_status status = saccade_report_load(path, NULL, report, error);
    close(descriptor);
    return status;
}

/* By decoding, which is not how the code under test does it. */
static bool is_clean_utf8(const uint8_t *text) {
    static const uint32_t SMALLEST[] = {0, 0x80, 0x800, 0x10000};
    while (*text) {
        uint32_t value = *text++;
        if ((value < ' ' && value != '\n') || (value >= 0x80 && value < 0xc0) || value >= 0xf8)
            return false;
        const int trailing = (value >= 0xc0) + (value >= 0xe0) + (value >= 0xf0);
        value &= trailing ? 0x3fU >> trailing : 0x7f;
        for (int index = 0; index < trailing; index++) {
            if (*text >> 6 != 2)
                return false;
            value = value << 6 | (*text++ & 0x3f);
        }
        if (value < SMALLEST[trailing] || value > 0x10ffff || value >> 11 == 0xd800 >> 11)
            return false;
    }
    return true;
}

cJSON *parse_strictly(const char *json) {
    return is_clean_utf8((const uint8_t *)json) ? cJSON_ParseWithOpts(json, NULL, true) : NULL;
}

cJSON *json_of_report(const saccade_report *report) {
    char *text = saccade_report_render(report, SACCADE_REPORT_JSON);
    require(text);
    cJSON *json = parse_strictly(text);
    free(text);
    require(json);
    return json;
}

const cJSON *item_at(const cJSON *json, const char *path) {
    while (json && *path) {
        char key[64];
        const size_t size = strcspn(path, ".");
        snprintf(key, sizeof key, "%.*s", (int)size, path);
        json = cJSON_IsArray(json) ? cJSON_GetArrayItem(json, (int)strtol(key, NULL, 10))
                                   : cJSON_GetObjectItemCaseSensitive(json, key);
        path += size + (path[size] == '.');
    }
    return json;
}

double number_at(const cJSON *json, const char *path) {
    const cJSON *item = item_at(json, path);
    if (!cJSON_IsNumber(item))
        fail_msg("%s is not a number", path);
    require(item);
    return item->valuedouble;
}

const char *string_at(const cJSON *json, const char *path) {
    const cJSON *item = item_at(json, path);
    if (!cJSON_IsString(item))
        fail_msg("%s is not a string", path);
    require(item);
    return item->valuestring;
}
