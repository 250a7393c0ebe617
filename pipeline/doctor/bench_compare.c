/* Sets the cases of two bench files side by side. */
#include <saccade/bench.h>

#include "platform/base/error.h"
#include "platform/base/file.h"
#include "platform/base/inline.h"

#include <cjson/cJSON.h>
#include <math.h>
#include <saccade/report.h>
#include <string.h>

enum {
    MOST_FILE_BYTES = 64 << 20
};

static const cJSON *member(const cJSON *object, const char *key) {
    return cJSON_GetObjectItemCaseSensitive(object, key);
}

static double number_in(const cJSON *object, const char *key) {
    return cJSON_IsNumber(member(object, key)) ? member(object, key)->valuedouble : NAN;
}

static saccade_status parse(const char *text, const char *name, cJSON **file,
                            saccade_error *error) {
    *file = cJSON_Parse(text);
    if (!cJSON_IsArray(member(*file, "cases")))
        return FAIL(error, SACCADE_ERROR_INPUT, "%s is not a bench file", name);
    return number_in(*file, "version") == 1
               ? SACCADE_OK
               : FAIL(error, SACCADE_ERROR_INPUT, "%s is a bench file of a later Saccade", name);
}

static saccade_status load(const char *path, cJSON **file, saccade_error *error) {
    byte_buffer text = {0};
    saccade_status status = file_read(path, MOST_FILE_BYTES, &text, error);
    bytes_append_text(&text, "");
    if (status == SACCADE_OK)
        status = parse((const char *)text.data, path, file, error);
    bytes_free(&text);
    return status;
}

/* Cases pair by this. Where a stream was decoded is an outcome, and so is no part of it. */
static void name_case(const char *input, const cJSON *test, byte_buffer *name) {
    static const char *const KEYS[] = {"codec", "backend", "memory", "decode"};
    bytes_clear(name);
    bytes_append_text(name, input);
    for (size_t index = 0; index < COUNT_OF(KEYS); index++)
        if (cJSON_IsString(member(test, KEYS[index])))
            bytes_printf(name, " %.20s", member(test, KEYS[index])->valuestring);
    const cJSON *pace = member(test, "pace");
    bytes_printf(name, " %.0fx%.0f, pace %.20s", number_in(test, "width"),
                 number_in(test, "height"), cJSON_IsString(pace) ? pace->valuestring : "none");
    if (!name->failed)
        saccade_text_make_printable((char *)name->data);
}

static void compare_figure(byte_buffer *table, const char *label, double before, double now) {
    bytes_printf(table, "  %s %.4g -> %.4g", label, before, now);
    if (before > 0)
        bytes_printf(table, " (%+.0f%%)", 100 * (now / before - 1));
}

static void compare_case(byte_buffer *table, const cJSON *before, const cJSON *now) {
    const cJSON *then = member(member(before, "report"), "latency_us"),
                *latency = member(member(now, "report"), "latency_us");
    if (!before || !now) {
        bytes_append_text(table, before ? "  only in the baseline" : "  not in the baseline");
    } else if (cJSON_IsString(member(before, "error")) || cJSON_IsString(member(now, "error"))) {
        bytes_append_text(table, cJSON_IsString(member(now, "error"))
                                     ? "  did not run"
                                     : "  did not run in the baseline");
    } else if (!latency) {
        compare_figure(table, "most sources", number_in(before, "most_sources"),
                       number_in(now, "most_sources"));
    } else {
        compare_figure(table, "p50 ms", number_in(then, "p50") / 1e3,
                       number_in(latency, "p50") / 1e3);
        compare_figure(table, "p99 ms", number_in(then, "p99") / 1e3,
                       number_in(latency, "p99") / 1e3);
    }
    bytes_append_text(table, "\n");
}

static const cJSON *find_case(const char *input, const cJSON *cases, const byte_buffer *name) {
    byte_buffer other = {0};
    const cJSON *test;
    cJSON_ArrayForEach(test, cases) {
        name_case(input, test, &other);
        if (!other.failed && !name->failed && strcmp((char *)other.data, (char *)name->data) == 0)
            break;
    }
    bytes_free(&other);
    return test;
}

static void compare_files(const cJSON *baseline, const cJSON *file, byte_buffer *table) {
    static const char *const LISTS[][2] = {
        {"cases", "gray"}, {"mjpeg_cases", "MJPEG"}, {"capacities", "sources of"}};
    byte_buffer name = {0};
    for (size_t list = 0; list < COUNT_OF(LISTS); list++) {
        const char *input = LISTS[list][1];
        const cJSON *before = member(baseline, LISTS[list][0]), *now = member(file, LISTS[list][0]),
                    *test;
        cJSON_ArrayForEach(test, now) {
            name_case(input, test, &name);
            bytes_printf(table, "%-46s", name.failed ? "" : (char *)name.data);
            compare_case(table, find_case(input, before, &name), test);
        }
        cJSON_ArrayForEach(test, before) {
            name_case(input, test, &name);
            if (find_case(input, now, &name))
                continue;
            bytes_printf(table, "%-46s", name.failed ? "" : (char *)name.data);
            compare_case(table, test, NULL);
        }
    }
    bytes_append_text(table, "");
    bytes_free(&name);
}

saccade_status saccade_bench_compare(const char *baseline_path, const char *path, const char *text,
                                     char **table, saccade_error *error) {
    cJSON *baseline = NULL, *file = NULL;
    byte_buffer lines = {0};
    saccade_status status = load(baseline_path, &baseline, error);
    if (status == SACCADE_OK)
        status = text ? parse(text, path, &file, error) : load(path, &file, error);
    if (status == SACCADE_OK)
        compare_files(baseline, file, &lines);
    cJSON_Delete(baseline);
    cJSON_Delete(file);
    if (lines.failed) {
        bytes_free(&lines);
        status = FAIL_MEMORY(error, "a comparison");
    }
    *table = (char *)lines.data;
    return status;
}
