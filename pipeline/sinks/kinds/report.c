/* --report: the figures so far, as JSON, HTML or text. */
#include "pipeline/sinks/sink.h"

#include "pipeline/report/report.h"
#include "platform/error.h"
#include "platform/file.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Reports are written last, which is too late to find that they cannot be. */
static saccade_status check_writable(const char *path, saccade_error *error) {
    setting_text folder = ".";
    const char *slash = strrchr(path, '/');
    struct stat facts;
    if (slash)
        snprintf(folder, sizeof folder, "%.*s", (int)(slash - path) + 1, path);
    TRY(file_make_folder(folder, error));
    if (access(access(path, F_OK) == 0 ? path : folder, W_OK) != 0)
        return FAIL(error, SACCADE_ERROR_OUTPUT, "cannot write %s: %s", path, strerror(errno));
    if (stat(path, &facts) == 0 && S_ISDIR(facts.st_mode))
        return FAIL(error, SACCADE_ERROR_OUTPUT, "cannot write %s: it is a folder", path);
    return SACCADE_OK;
}

/* A run that had no frame leaves an earlier report alone. */
static saccade_status save_unless_empty(const saccade_report *report, const char *path,
                                        saccade_error *error) {
    for (saccade_outcome outcome = 0; outcome < SACCADE_OUTCOME_COUNT; outcome++)
        if (saccade_report_count(report, outcome))
            return saccade_report_save(report, path, error);
    return SACCADE_OK;
}

static saccade_status save(sink *self, saccade_error *error) {
    if (!self->is_shared)
        return save_unless_empty(saccade_report_of_source(self->report, self->first_source),
                                 self->target, error);
    saccade_report *served = report_copy_of(self->report, self->served);
    const saccade_status status =
        served ? save_unless_empty(served, self->target, error) : FAIL_MEMORY(error, self->target);
    saccade_report_free(served);
    return status;
}

const sink_kind REPORT_SINK = {.setting = "report",
                               .offset = offsetof(saccade_settings, reports),
                               .more_targets = MAX_REPORTS - 1,
                               .can_share = true,
                               .feed = SINK_SUMMARY,
                               .check = check_writable,
                               .flush = save,
                               .close = save};
