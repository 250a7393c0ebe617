/* One source's figures so far, in fixed memory: what the page, the metrics and MQTT show. */
#ifndef SACCADE_SINKS_LIVE_TALLY_H
#define SACCADE_SINKS_LIVE_TALLY_H

#include "pipeline/settings/settings.h"
#include "stages/output/frame_log.h"

enum {
    TALLY_RECENT_FRAMES = 300,
    TALLY_LATENCY_BOUNDS = 13,
    TALLY_EVENT_KINDS = 24
};

extern const char *const DIRECTION_NAMES[2];
extern const int64_t TALLY_LATENCY_BOUNDS_NS[TALLY_LATENCY_BOUNDS];

typedef struct {
    int64_t capture_ns;
    int64_t latency_ns; /* SACCADE_NOT_MEASURED without a result */
    saccade_cause cause;
    bool missed;
} recent_frame;

typedef struct {
    const char *name;
    const saccade_settings *settings;
} source_identity;

/* One of the user's stages. */
typedef struct {
    char name[SACCADE_MAX_STAGE_NAME + 1];
    uint64_t runs;
    int64_t sum_ns, latest_ns;
} stage_tally;

/* All zeros, with an identity, is a source that has given nothing. */
typedef struct {
    source_identity source;
    uint64_t frames, outcomes[SACCADE_OUTCOME_COUNT], causes[SACCADE_CAUSE_COUNT];
    uint64_t arrivals, departures;
    uint64_t latencies_within[TALLY_LATENCY_BOUNDS]; /* results no slower than each bound */
    int64_t latency_sum_ns, deadline_ns;
    recent_frame recent[TALLY_RECENT_FRAMES]; /* a ring, by `frames` */
    struct {
        char kind[32];
        uint64_t times;
    } events[TALLY_EVENT_KINDS];
    uint64_t crossings[SACCADE_MAX_LINES][2]; /* by the settings' line, and by direction */
    stage_tally stages[SACCADE_MAX_STAGES];
    size_t stage_count;
    int64_t frame_ns; /* when the latest frame was counted, on CLOCK_MONOTONIC */
    /* Of the latest frame that had a result. */
    int64_t result_ns; /* on CLOCK_MONOTONIC; 0 before the first */
    int width, height;
    size_t faces, heads;
} source_tally;

void tally_add(source_tally *tally, const frame_record *record, int64_t now_ns);

/* How many visits are open. */
uint64_t tally_present(const source_tally *tally);

/* True if results still come. */
bool tally_is_healthy(const source_tally *tally, int64_t now_ns);

/* Writes members into an open JSON object. docs/live.md describes them. */
void tally_write_figures(byte_buffer *text, const source_tally *tally, int64_t now_ns);

/* Writes the members that only the page needs: the recent frames' latencies, and the advice. */
void tally_write_details(byte_buffer *text, const source_tally *tally);

#endif
