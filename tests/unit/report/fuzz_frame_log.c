/* Any bytes are either refused with a reason, or give a report and a trace that are well formed. */
#include "records.h"

#include "platform/base/file.h"
#include "tests/support/fuzz.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static const char EXTREMES[] =
    "{\"frame\":0,\"status\":\"late\",\"capture_us\":-4e15,\"deadline_us\":0.001,"
    "\"latency_us\":4e15,\"stages_us\":{\"queue\":4e15,\"detect\":4e15,\"sync\":4e15},"
    "\"file\":\"\\ud83d\\ude00<u>\",\"telemetry\":{\"gpu_mhz\":4e12,\"temperature_c\":-4e12}}\n"
    "{\"frame\":4e18,\"status\":\"on_time\",\"capture_us\":4e15,\"deadline_us\":4e15,"
    "\"latency_us\":0,\"level\":2e9,\"scale\":4e12,\"events\":[{\"count\":4e18}]}\n";

bool fuzz_sample(size_t index, byte_buffer *sample) {
    if (index == 0)
        bytes_append_text(sample, EXTREMES);
    else if (index < 6)
        random_run(index, (int)index, NULL, sample);
    else if (index < 8)
        random_group_run(index, 3, (const char *[]){"a", "<u>"}, 2, NULL, sample);
    return index < 8;
}

static void require_json(const char *text) {
    /* cJSON refuses a lone surrogate, which JSON allows and which a log's `run` may pass on. */
    if (strcasestr(text, "\\ud"))
        return;
    cJSON *json = parse_strictly(text);
    if (!json)
        abort();
    cJSON_Delete(json);
}

static void check_forms(const saccade_report *report) {
    for (saccade_report_form form = SACCADE_REPORT_TEXT; form <= SACCADE_REPORT_HTML; form++) {
        char *text = saccade_report_render(report, form);
        if (!text || strchr(text, '\x1b') || (form == SACCADE_REPORT_HTML && strstr(text, "<u>")))
            abort();
        if (form == SACCADE_REPORT_JSON)
            require_json(text);
        free(text);
    }
}

void fuzz_one(const uint8_t *data, size_t size) {
    static char trace_path[64];
    if (!trace_path[0])
        snprintf(trace_path, sizeof trace_path, "/proc/self/fd/%d", memfd_create("trace", 0));
    saccade_report *report;
    saccade_error error = {0};
    if (saccade_report_load(fuzz_file(data, size), trace_path, &report, &error) != SACCADE_OK) {
        if (report || error.status != SACCADE_ERROR_INPUT || !error.message[0])
            abort();
        return;
    }
    byte_buffer trace = {0};
    if (saccade_report_set_baseline(report, report, &error) != SACCADE_OK ||
        file_read(trace_path, SIZE_MAX / 4, &trace, &error) != SACCADE_OK)
        abort();
    require_json((const char *)trace.data);
    check_forms(report);
    saccade_report_check(report, 0.5, 1, &error);
    bytes_free(&trace);
    saccade_report_free(report);
}
