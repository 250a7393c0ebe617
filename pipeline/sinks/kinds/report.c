/* --report: the figures so far, as JSON, HTML or text. */
#include "pipeline/sinks/sink.h"

#include "pipeline/report/report.h"
#include "platform/base/error.h"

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
                               .flush = save,
                               .close = save};
