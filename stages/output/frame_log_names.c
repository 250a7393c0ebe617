/* The words of the log's format. Scripts rely on them, so they never change. */
#include <saccade/report.h>

static const char *const OUTCOMES[SACCADE_OUTCOME_COUNT] = {
    [SACCADE_ON_TIME] = "on_time",
    [SACCADE_LATE] = "late",
    [SACCADE_DROPPED] = "dropped",
    [SACCADE_FAILED] = "failed",
};

static const char *const CAUSES[SACCADE_CAUSE_COUNT] = {
    [SACCADE_CAUSE_NONE] = "none",
    [SACCADE_CAUSE_SOURCE_LATE] = "source_late",
    [SACCADE_CAUSE_QUEUEING] = "queueing",
    [SACCADE_CAUSE_DECODE] = "decode",
    [SACCADE_CAUSE_GPU] = "gpu",
    [SACCADE_CAUSE_CPU] = "cpu",
    [SACCADE_CAUSE_HOST_PREEMPTED] = "host_preempted",
    [SACCADE_CAUSE_SINK] = "sink",
    [SACCADE_CAUSE_BAD_FRAME] = "bad_frame",
    [SACCADE_CAUSE_STOPPED] = "stopped",
    [SACCADE_CAUSE_SOURCE_LOST] = "source_lost",
    [SACCADE_CAUSE_OTHER_SOURCE] = "other_source",
    [SACCADE_CAUSE_USER_STAGE] = "user_stage",
};

static const char *const STAGES[SACCADE_STAGE_COUNT] = {
    [SACCADE_STAGE_SOURCE] = "source",
    [SACCADE_STAGE_CAPTURE] = "capture",
    [SACCADE_STAGE_QUEUE] = "queue",
    [SACCADE_STAGE_PLAN] = "plan",
    [SACCADE_STAGE_UPLOAD] = "upload",
    [SACCADE_STAGE_GRAYSCALE] = "grayscale",
    [SACCADE_STAGE_BINARIZE] = "binarize",
    [SACCADE_STAGE_GRADIENT] = "gradient",
    [SACCADE_STAGE_BINARIZE_GRADIENT] = "binarize_gradient",
    [SACCADE_STAGE_DETECT] = "detect",
    [SACCADE_STAGE_SYNC] = "sync",
    [SACCADE_STAGE_BOXES] = "boxes",
};

static const char *look_up(const char *const *names, unsigned count, unsigned index) {
    return index < count && names[index] ? names[index] : "unknown";
}

const char *saccade_outcome_name(saccade_outcome outcome) {
    return look_up(OUTCOMES, SACCADE_OUTCOME_COUNT, outcome);
}

const char *saccade_cause_name(saccade_cause cause) {
    return look_up(CAUSES, SACCADE_CAUSE_COUNT, cause);
}

const char *saccade_stage_name(saccade_stage stage) {
    return look_up(STAGES, SACCADE_STAGE_COUNT, stage);
}
