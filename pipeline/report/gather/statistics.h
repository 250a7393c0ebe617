/* All that a report knows of one source. Its size does not depend on the number of frames. */
#ifndef SACCADE_REPORT_STATISTICS_H
#define SACCADE_REPORT_STATISTICS_H

#include "pipeline/report/gather/histogram.h"
#include "pipeline/report/gather/run_info.h"
#include "pipeline/report/text.h"
#include "stages/output/frame_log.h"

#include <saccade/report.h>

enum {
    REPORT_HISTOGRAMS = 5 + SACCADE_STAGE_SLOTS,
    REPORT_LEVELS = 16, /* deeper ones count as the last */
    STREAK_WINDOWS = 3,
    STREAK_HISTORY = 1000, /* the widest window */
    KEPT_EVENTS = 32,
    EVENT_KINDS = 16,
    WORST_FRAMES = 10,
    TIMELINE_BINS = 400
};

static const uint64_t STREAK_WINDOW_FRAMES[STREAK_WINDOWS] = {10, 100, STREAK_HISTORY};

typedef enum {
    SERIES_LATENCY_NS,
    SERIES_DEADLINE_NS,
    SERIES_LEVEL,
    SERIES_CPU_MHZ,
    SERIES_GPU_MHZ,
    SERIES_MEMORY_MHZ,
    SERIES_TEMPERATURE_C,
    SERIES_COUNT,
    FIRST_SENSOR_SERIES = SERIES_CPU_MHZ
} series;

/* All zeros is empty. */
typedef struct {
    uint64_t count;
    double min, max, sum;
} value_range;

void range_merge(value_range *range, const value_range *other);
void range_add(value_range *range, double value); /* ignores NAN */
double range_mean(const value_range *range);      /* NAN when it is empty */

typedef struct {
    uint64_t first_frame;
    int64_t start_ns;
    uint64_t frames;
    uint64_t outcomes[SACCADE_OUTCOME_COUNT];
    value_range values[SERIES_COUNT];
} timeline_bin;

/* A whole run in a fixed number of bins. When they fill up, neighbours merge. Bins keep extremes,
 * so that one slow frame in a million still shows. */
typedef struct {
    int bin_count;
    int merges; /* a full bin holds 2^merges frames */
    timeline_bin bins[TIMELINE_BINS];
} timeline;

typedef struct {
    uint64_t now;
    uint64_t worst;
    uint64_t worst_last_frame; /* where `worst` was first reached */
} miss_count;

/* How misses cluster: the longest run of them, and the worst m misses in k frames. */
typedef struct {
    miss_count run;
    miss_count possible_run; /* if every frame in a gap was a miss */
    miss_count windows[STREAK_WINDOWS];
    uint64_t position;
    bool history[STREAK_HISTORY];
} miss_streaks;

typedef struct {
    char kind[KEPT_NAME_BYTES];
    uint64_t times, frames;
} event_total;

typedef struct {
    uint64_t frame, count;
    char kind[KEPT_NAME_BYTES], message[KEPT_TEXT_BYTES];
} kept_event;

/* Totals by kind, and the first few whole. */
typedef struct {
    uint64_t total;
    int kind_count, kept_count;
    event_total kinds[EVENT_KINDS];
    kept_event kept[KEPT_EVENTS];
} event_list;

typedef struct {
    uint64_t frame;
    saccade_outcome status;
    saccade_cause cause;
    int64_t capture_ns, latency_ns, preempted_ns;
    int64_t stage_ns[SACCADE_STAGE_SLOTS];
    char file[KEPT_TEXT_BYTES], detail[KEPT_TEXT_BYTES];
} worst_frame;

typedef struct {
    int count;
    worst_frame frames[WORST_FRAMES];
} worst_frames;

typedef struct {
    char source[KEPT_NAME_BYTES];
    uint64_t misses;
} source_wait;

typedef struct source_statistics source_statistics;

typedef struct {
    source_statistics *run;            /* NULL without a baseline */
    bool lacks_source;                 /* it has no source of this name, so `run` is empty */
    char lost_source[KEPT_NAME_BYTES]; /* one that only the baseline has, or empty */
    bool faces_compared;
    uint64_t faces_found_again;
} baseline_run;

struct source_statistics {
    char name[KEPT_NAME_BYTES];
    run_info info;
    baseline_run baseline;
    char unaccounted[KEPT_TEXT_BYTES]; /* the first reason that frames could not be counted */
    char redaction[2 * KEPT_TEXT_BYTES];
    bool redaction_replaces_verdict;
    bool clock_untrusted;
    bool cut_short;          /* the log ends inside a line */
    bool starts_mid_run;     /* the log is an excerpt, or a rotated part */
    size_t absent_sources;   /* that shared the log, and have no line in it */
    uint64_t missing_frames; /* numbers that the log skips; no other count includes them */
    /* Lines that say on_time: */
    uint64_t overruled_lines; /* with a latency past their deadline; they count as late */
    uint64_t unproven_lines;  /* with a deadline, but no latency */
    uint64_t untimed_lines;   /* with no deadline, so taken at their word */

    uint64_t total;
    uint64_t outcomes[SACCADE_OUTCOME_COUNT];
    uint64_t causes[SACCADE_CAUSE_COUNT][SACCADE_OUTCOME_COUNT];
    int wait_count;
    source_wait waits[SACCADE_MAX_SOURCES]; /* in order of their first miss */
    int stage_count; /* the built-in ones, then the user's as they first ran */
    struct {
        char name[KEPT_NAME_BYTES];
        uint64_t misses; /* that a user's stage caused */
    } stage_facts[SACCADE_STAGE_SLOTS];
    miss_streaks streaks;
    uint64_t first_frame, last_frame;
    int64_t first_capture_ns, last_capture_ns;
    value_range finish_ns;
    int64_t last_came_ns; /* the capture of the last frame that was not lost, else of the first */

    /* These cover the frames that have a result. */
    int64_t last_latency_ns;
    double squared_deviation_ns2;
    value_range latency_step_ns;
    value_range active_tiles, recomputed_tiles, widths, heights;
    struct {
        uint64_t frames;
        value_range scale, face_height_px;
    } levels[REPORT_LEVELS];
    uint64_t faces, frames_with_faces;

    char power_mode[KEPT_NAME_BYTES]; /* the latest */
    uint64_t power_mode_changes;
    uint64_t gpu_readings, shared_gpu_readings; /* the latter found another process on it */
    timeline history;
    worst_frames slowest, failures;
    event_list events;

    /* Last, so that all before them can be cleared and copied whole. */
    union {
        struct {
            histogram latency, dequeue_latency, preempted, stages[SACCADE_STAGE_SLOTS];
            histogram slack, overrun; /* the two signs of deadline minus latency */
        };
        histogram histograms[REPORT_HISTOGRAMS];
    };
};

/* NULL if memory ran out. */
source_statistics *statistics_create(const char *name);
void statistics_free(source_statistics *report);

/* Fills one that statistics_create just made. False without memory. */
bool statistics_copy(source_statistics *copy, const source_statistics *report);

/* gather.c. Takes records in frame order. It allocates only for the first `run`. */
void statistics_add(source_statistics *report, const frame_record *record);

/* Figures that follow from the above. A double is NAN where there is nothing to work it out from,
 * and a duration SACCADE_NOT_MEASURED. */
value_range timeline_total(const timeline *history, series which);
event_total report_events(const source_statistics *report, const char *kind);
int64_t report_open_outage_ns(const source_statistics *report); /* if it ends in one */
uint64_t report_misses(const source_statistics *report);
uint64_t report_cause_count(const source_statistics *report, saccade_cause cause);
double report_miss_rate(const source_statistics *report);
int64_t report_deadline_ns(const source_statistics *report); /* the tightest, if it varied */
int64_t report_jitter_ns(const source_statistics *report);   /* the latency's standard deviation */
double report_slack_ns(const source_statistics *report, double quantile);
double report_duration_ns(const source_statistics *report);
double report_source_fps(const source_statistics *report);
double report_result_fps(const source_statistics *report);
int report_find_stage(const source_statistics *report, const char *name); /* or `stage_count` */
double report_stage_share(const source_statistics *report, int stage);
bool report_stage_is_gpu_timed(const source_statistics *report, int stage);
uint64_t report_degraded_frames(const source_statistics *report);
double report_face_floor_px(const source_statistics *report, int level); /* what it can find */
double report_face_match(const source_statistics *report);
double report_latency_ns(const source_statistics *report, double quantile);

/* A miss always has a cause, but a log may lack it or name one from a later version. */
const char *miss_cause_name(saccade_cause cause);

#endif
