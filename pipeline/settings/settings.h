/* Every setting's value. table.c declares their names. */
#ifndef SACCADE_PIPELINE_SETTINGS_H
#define SACCADE_PIPELINE_SETTINGS_H

#include "pipeline/settings/user_stages.h"
#include "stages/output/redact/style.h"
#include "stages/people/regions.h"

#include <limits.h>
#include <saccade/saccade.h>
#include <sched.h>
#include <stdbool.h>

enum {
    MAX_REPORTS = 8,
    MAX_SETTINGS = 128,
    MAX_SETTING_NOTICES = 12,
    SETTING_NOTICE_BYTES = 400,
    USUAL_HELD_FRAMES = 4,
    MAX_HELD_FRAMES = 128,
    UNSET = -1
};

/* Each in the order of its words in the table. */
enum {
    BACKEND_AUTO,
    BACKEND_CUDA,
    BACKEND_CPU
};
enum {
    MEMORY_AUTO,
    MEMORY_MANAGED,
    MEMORY_PINNED,
    MEMORY_DEVICE
};
enum {
    DECODE_AUTO,
    DECODE_GPU,
    DECODE_CPU
};
enum {
    KERNELS_AUTO,
    KERNELS_PORTABLE,
    KERNELS_WMMA
};
enum {
    CHOICE_AUTO,
    CHOICE_ON,
    CHOICE_OFF
};
enum {
    ROLL_AUTO,
    ROLL_UPRIGHT,
    ROLL_ANY
};
enum {
    OVERLOAD_DROP,
    OVERLOAD_DEGRADE,
    OVERLOAD_QUEUE
};
enum {
    WAIT_AUTO,
    WAIT_SPIN,
    WAIT_SLEEP
};
enum {
    PACE_AUTO,
    PACE_RECORDED,
    PACE_NONE,
    PACE_LIVE,
    PACE_FIXED
};
typedef enum {
    DUMP_GRAYSCALE,
    DUMP_BINARIZE,
    DUMP_GRADIENT,
    DUMP_COUNT
} dump_stage;

/* Empty if unset. */
typedef char setting_text[PATH_MAX];

/* One of a setting's words, or a number, which counts as the word after the last. */
typedef struct {
    int word;
    double number;
} word_or_number;

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): its fields are grouped by subject */
struct saccade_settings {
    setting_text source, format, controls;
    int size[2], stride, range, raw_shift, black_level, quarter_turns;
    double fps, gamma;
    int capture_io, capture_clock;
    bool auto_exposure;
    int64_t camera_timeout_ns;
    bool reconnect;
    setting_text source_ca;

    setting_text model;
    user_stage_list stages;
    double min_score, min_head_score, nms_iou;
    bool heads;
    int max_faces, gate;
    int64_t gate_refresh_ns;
    word_or_number gate_reach, scale, binarize;
    int roll;
    bool smooth;
    zone_list zones;
    line_list lines;
    ignored_regions ignored;
    int min_face_px, max_face_px;

    word_or_number pace;
    int64_t frames, duration_ns, deadline_ns, max_consecutive_misses;
    int loops, on_overload, hold;
    double max_miss_rate, min_scale;

    int backend, memory, decode, kernels, threads, gpu_sms;
    int realtime_priority, gpu_high_priority, wait;
    cpu_set_t cpus;
    bool lock_memory;

    setting_text output, trace, record, annotate, dumps[DUMP_COUNT], reports[MAX_REPORTS];
    int report_count;
    bool overwrite, mqtt_snapshots;
    setting_text events, crops, redact;
    int max_crops, keep_logs_mb;
    int redact_with; /* a redact_style, or UNSET */

    setting_text serve, serve_token_file, serve_hosts;
    setting_text mqtt, mqtt_password_file, mqtt_ca, mqtt_cert, mqtt_key, mqtt_discovery;

    setting_text config; /* the files that were loaded, a line each, which no output may replace */
    bool reports_from_config; /* so that the first flag replaces them */
    uint32_t
        given[MAX_SETTINGS]; /* by its row: its value's hash, since a file began or ended; or 0 */
    char notices[MAX_SETTING_NOTICES][SETTING_NOTICE_BYTES]; /* of what was set to no effect */
    int notice_count;

    char name[SACCADE_MAX_SOURCE_NAME + 1]; /* of the source that these are for */
    int source_count;
    saccade_settings *sources[SACCADE_MAX_SOURCES]; /* owned; each has no sources itself */
};

extern const saccade_settings DEFAULT_SETTINGS;
extern const char *const DUMP_NAMES[DUMP_COUNT];

/* Leaves out the sources that were added, so the copy needs no freeing. NULL gives the defaults. */
void settings_copy_alone(saccade_settings *copy, const saccade_settings *settings);

/* Adds a notice of each setting that has no effect without another. */
void settings_note_unused(saccade_settings *own);

/* True if some output hides faces. */
static inline bool settings_hide_faces(const saccade_settings *settings) {
    return settings->redact[0] || settings->redact_with != UNSET;
}

static inline redact_style settings_redact_style(const saccade_settings *settings) {
    return settings->redact_with == UNSET ? REDACT_BLUR : (redact_style)settings->redact_with;
}

static inline int settings_held_frames(const saccade_settings *settings) {
    return settings->hold == UNSET ? USUAL_HELD_FRAMES : settings->hold;
}

#endif
