/* The one declaration of each setting, which feeds the flags, the INI keys, --help and the API. */
#include "pipeline/settings/values.h"

#include "platform/base/error.h"
#include "platform/base/file.h"
#include "platform/base/hash.h"
#include "platform/base/inline.h"
#include "platform/os/clock.h"
#include "platform/os/workers.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define AT(field) offsetof(saccade_settings, field)

const saccade_settings DEFAULT_SETTINGS = {
    .raw_shift = UNSET,
    .black_level = UNSET,
    .auto_exposure = true,
    .min_score = UNSET,
    .min_head_score = UNSET,
    .heads = true,
    .nms_iou = 0.3,
    .max_faces = 5000,
    .gate_refresh_ns = NS_PER_S,
    .max_consecutive_misses = UNSET,
    .loops = 1,
    .mqtt_snapshots = true,
    .redact_with = UNSET,
    .hold = UNSET,
    .name = "cam0",
    .max_miss_rate = UNSET,
};

static const char SOURCE[] = "Source", CAMERA[] = "Camera", DETECTION[] = "Detection",
                  TIME[] = "Time", MACHINE[] = "Machine", OUTPUT[] = "Output";
static const char NETWORK[] = "Network";

/* clang-format off */
static const setting SETTINGS[] = {
    {{SOURCE, "source", "SOURCE", "the source, if the command line names none"},
     read_text, AT(source), 0, 0},
    {{SOURCE, "size", "WxH", "what to ask of a camera, or what a raw file holds"},
     read_size, AT(size), 0, 0},
    {{SOURCE, "format", "NAME", "likewise: a V4L2 fourcc (YUYV, RG10, MJPG) or FFmpeg's name"},
     read_text, AT(format), 0, 0},
    {{SOURCE, "fps", "N", "likewise: frames a second"},
     read_number, AT(fps), 0.001, 1e6},
    {{SOURCE, "stride", "BYTES", "from one row of a raw file to the next (no padding)"},
     read_int, AT(stride), 1, 1 << 20},
    {{SOURCE, "range", "auto|limited|full", "whether black is 16 or 0 (auto: as the source says)"},
     read_choice, AT(range), 0, 0},
    {{SOURCE, "rotate", "0|90|180|270", "degrees clockwise that make the picture upright (0)"},
     read_choice, AT(quarter_turns), 0, 0},
    {{SOURCE, "raw-shift", "N", "where a raw sample's lowest bit sits in its word (by board)"},
     read_int, AT(raw_shift), 0, 8},
    {{SOURCE, "black-level", "N", "a raw sample's value for black (by sensor)"},
     read_int, AT(black_level), 0, 65534},
    {{SOURCE, "gamma", "X", "applied to raw samples (by format)"},
     read_number, AT(gamma), 0.1, 10},

    {{CAMERA, "control", "NAME=VALUE", "set a control that `saccade doctor` lists; may be repeated"},
     read_control, AT(controls), 0, 0},
    {{CAMERA, "auto-exposure", "on|off", "drive a sensor that has no auto-exposure (on)"},
     read_switch, AT(auto_exposure), 0, 0},
    {{CAMERA, "capture-io", "auto|userptr|mmap|copy", "how frames reach the shared buffers (auto)"},
     read_choice, AT(capture_io), 0, 0},
    {{CAMERA, "capture-clock", "auto|driver|dequeue", "when a frame's deadline starts (auto)"},
     read_choice, AT(capture_clock), 0, 0},
    {{CAMERA, "camera-timeout", "T", "give up on a silent camera (5s) or URL (10s)"},
     read_time, AT(camera_timeout_ns), 0, 0},
    {{CAMERA, "reconnect", NULL, "keep trying a camera that is away, hangs up or goes silent"},
     read_switch, AT(reconnect), 0, 0},
    {{CAMERA, "source-ca", "FILE|any", "who may sign a camera's certificate (the system's list)"},
     read_path, AT(source_ca), 0, 0},

    {{DETECTION, "model", "FILE.onnx|none", "another model than the built-in one; none if a stage finds the boxes"},
     read_text_or_none, AT(model), 0, 0},
    {{DETECTION, "stage", "NAME=PLUGIN.so,ARGUMENT",
      "run your own stage on each frame, inside its deadline; may be repeated"},
     read_stage, AT(stages), 0, 0},
    {{DETECTION, "min-score", "X", "the lowest score of a face (the model's own, else 0.6)"},
     read_fraction, AT(min_score), 0, 0},
    {{DETECTION, "heads", "on|off", "find heads from every side too, if the model can (on)"},
     read_switch, AT(heads), 0, 0},
    {{DETECTION, "min-head-score", "X", "the lowest score of a head (the model's own)"},
     read_fraction, AT(min_head_score), 0, 0},
    {{DETECTION, "nms-iou", "X", "boxes that overlap more are one face (0.3)"},
     read_fraction, AT(nms_iou), 0, 0},
    {{DETECTION, "max-faces", "N", "keep the best N of a frame (5000)"},
     read_int, AT(max_faces), 1, SACCADE_MAX_FACES},
    {{DETECTION, "scale", "auto|X", "one pass at this scale (auto: native, plus a coarse pass)"},
     read_word_or_number, AT(scale), 1.0 / 32, 4},
    {{DETECTION, "roll", "auto|upright|any",
      "any also finds faces that lie sideways or upside down (auto: in a redacted file)"},
     read_choice, AT(roll), 0, 0},
    {{DETECTION, "binarize", "adaptive|otsu|N", "the threshold of the gate's plane (adaptive)"},
     read_word_or_int, AT(binarize), 0, 255},
    {{DETECTION, "gate", "auto|on|off", "recompute only tiles that changed (auto: on for streams)"},
     read_choice, AT(gate), 0, 0},
    {{DETECTION, "gate-refresh", "T", "the longest that a tile goes without recomputing (1s)"},
     read_time, AT(gate_refresh_ns), 0, 0},
    {{DETECTION, "gate-reach", "all|N", "recompute only N cells of each layer around a change (all)"},
     read_word_or_int, AT(gate_reach), 1, 64},
    {{DETECTION, "smooth", NULL, "steady each tracked face's box and landmarks"},
     read_switch, AT(smooth), 0, 0},
    {{DETECTION, "zone", "NAME=X,Y,X,Y,...",
      "a polygon that events name, in fractions of the frame; may be repeated"},
     read_zone, AT(zones), 0, 0},
    {{DETECTION, "line", "NAME=X1,Y1,X2,Y2",
      "count who crosses it: in is from its left to its right; may be repeated"},
     read_line, AT(lines), 0, 0},
    {{DETECTION, "ignore", "X,Y,X,Y,...", "a polygon in which no face is reported; may be repeated"},
     read_ignore, AT(ignored), 0, 0},
    {{DETECTION, "min-face", "PX", "the least height of a face to report (0)"},
     read_int, AT(min_face_px), 0, 2 * SACCADE_MAX_SIDE},
    {{DETECTION, "max-face", "PX", "the greatest height of a face to report (0: no limit)"},
     read_int, AT(max_face_px), 0, 2 * SACCADE_MAX_SIDE},

    {{TIME, "pace", "auto|recorded|none|live|FPS",
      "release replayed frames on a clock, when the last is done, or as they arrive "
      "(auto: recorded, or none where the source has no rate)"},
     read_word_or_number, AT(pace), 0.001, 1e6},
    {{TIME, "frames", "N", "stop after N frames"},
     read_count, AT(frames), 1, 1e15},
    {{TIME, "duration", "T", "stop after this long"},
     read_time, AT(duration_ns), 0, 0},
    {{TIME, "loop", "N", "play the source N times, or for ever with 0 (1)"},
     read_int, AT(loops), 0, INT_MAX},
    {{TIME, "deadline", "T", "budget from capture to result, such as 33ms (one frame period)"},
     read_time, AT(deadline_ns), 0, 0},
    {{TIME, "on-overload", "drop|degrade|queue",
      "the newest frame wins, detect at a smaller scale, or keep every frame (drop)"},
     read_choice, AT(on_overload), 0, 0},
    {{TIME, "min-scale", "X", "the lowest scale that degrade may take (a quarter of --scale)"},
     read_number, AT(min_scale), 1.0 / 32, 4},
    {{TIME, "max-miss-rate", "X", "exit 3 if late, dropped and failed frames exceed this fraction"},
     read_fraction, AT(max_miss_rate), 0, 0},
    {{TIME, "max-consecutive-misses", "N", "exit 3 if more than N frames in a row miss"},
     read_count, AT(max_consecutive_misses), 0, 1e15},

    {{MACHINE, "backend", "auto|cuda|cpu", "where to detect (auto: cuda if it works)"},
     read_choice, AT(backend), 0, 0},
    {{MACHINE, "memory", "auto|managed|pinned|device",
      "buffers that host and GPU share (auto: managed on an integrated GPU, else device)"},
     read_choice, AT(memory), 0, 0},
    {{MACHINE, "decode", "auto|gpu|cpu", "where JPEG, H.264 and HEVC are decoded (auto: where detection runs)"},
     read_choice, AT(decode), 0, 0},
    {{MACHINE, "kernels", "auto|portable|wmma",
      "portable uses no tensor cores and no AVX or NEON; wmma is Xavier's way (auto)"},
     read_choice, AT(kernels), 0, 0},
    {{MACHINE, "threads", "N", "of the CPU back end (one less than the cores, from 1 to 8)"},
     read_int, AT(threads), 1, MAX_WORKERS},
    {{MACHINE, "gpu-sms", "N", "confine the kernels to N of the GPU's SMs (all)"},
     read_int, AT(gpu_sms), 1, 1024},
    {{MACHINE, "gpu-priority", "normal|high", "of the CUDA stream (normal)"},
     read_choice, AT(gpu_high_priority), 0, 0},
    {{MACHINE, "realtime", "PRIORITY", "capture and detect under SCHED_FIFO"},
     read_int, AT(realtime_priority), 1, 98},
    {{MACHINE, "cpus", "LIST", "capture and detect on these CPUs, such as 2,4-5"},
     read_cpus, AT(cpus), 0, 0},
    {{MACHINE, "lock-memory", NULL, "keep the process's pages in RAM"},
     read_switch, AT(lock_memory), 0, 0},
    {{MACHINE, "wait", "auto|spin|sleep", "how to wait (auto: spin for the GPU, sleep for a frame)"},
     read_choice, AT(wait), 0, 0},

    {{OUTPUT, "output", "FILE", "the frame log, as JSON Lines; - for standard output"},
     read_path, AT(output), 0, 0},
    {{OUTPUT, "report", "FILE", ".json, .html or .txt; may be repeated"},
     read_report, AT(reports), 0, 0},
    {{OUTPUT, "trace", "FILE", "a timeline that Perfetto opens"},
     read_path, AT(trace), 0, 0},
    {{OUTPUT, "keep-logs", "MB", "move a log aside at a start and as it grows; keep this much (0: off)"},
     read_int, AT(keep_logs_mb), 0, 1 << 20},
    {{OUTPUT, "record", "FILE", "save the source's frames and times for replay"},
     read_path, AT(record), 0, 0},
    {{OUTPUT, "overwrite", NULL, "let a recording, a picture or a video replace any file"},
     read_switch, AT(overwrite), 0, 0},
    {{OUTPUT, "annotate", "PATH", "frames with boxes drawn: a .mp4, .mkv, .mjpeg, .jpg, .png, a folder or -"},
     read_path, AT(annotate), 0, 0},
    {{OUTPUT, "redact", "PATH", "frames with faces hidden, in the same forms; a file plays unpaced"},
     read_path, AT(redact), 0, 0},
    {{OUTPUT, "redact-with", "blur|mosaic|solid", "how faces are hidden (blur)"},
     read_choice, AT(redact_with), 0, 0},
    {{OUTPUT, "events", "FILE", "arrivals and leavings, as JSON Lines; - for standard output"},
     read_path, AT(events), 0, 0},
    {{OUTPUT, "crops", "DIR", "each visit's best face, aligned to 112x112"},
     read_path, AT(crops), 0, 0},
    {{OUTPUT, "max-crops", "N", "remove the oldest crops past N (0: no limit)"},
     read_int, AT(max_crops), 0, INT_MAX},
    {{OUTPUT, "dump", "STAGE=DIR", "write grayscale, binarize or gradient as PGM; may be repeated"},
     read_dump, AT(dumps), 0, 0},
    {{OUTPUT, "hold", "N", "frames of a source that a program may hold through the library (4)"},
     read_int, AT(hold), 0, MAX_HELD_FRAMES},

    {{NETWORK, "serve", "[HOST:]PORT", "a live page, pictures, events and metrics (127.0.0.1)"},
     read_path, AT(serve), 0, 0},
    {{NETWORK, "serve-token-file", "FILE", "its token, needed beyond loopback (SACCADE_SERVE_TOKEN)"},
     read_path, AT(serve_token_file), 0, 0},
    {{NETWORK, "serve-hosts", "NAME,...", "further host names that it answers to"},
     read_path, AT(serve_hosts), 0, 0},
    {{NETWORK, "mqtt", "URL", "publish to mqtt[s]://[USER@]HOST[:PORT][/PREFIX]"},
     read_path, AT(mqtt), 0, 0},
    {{NETWORK, "mqtt-password-file", "FILE", "the user's password (SACCADE_MQTT_PASSWORD)"},
     read_path, AT(mqtt_password_file), 0, 0},
    {{NETWORK, "mqtt-ca", "FILE", "who may sign the broker's certificate (the system's list)"},
     read_path, AT(mqtt_ca), 0, 0},
    {{NETWORK, "mqtt-cert", "FILE", "this board's certificate, for a broker that asks"},
     read_path, AT(mqtt_cert), 0, 0},
    {{NETWORK, "mqtt-key", "FILE", "that certificate's key"},
     read_path, AT(mqtt_key), 0, 0},
    {{NETWORK, "mqtt-snapshots", "on|off", "publish a picture of each arrival (on)"},
     read_switch, AT(mqtt_snapshots), 0, 0},
    {{NETWORK, "mqtt-discovery", "PREFIX|off", "where Home Assistant looks (homeassistant)"},
     read_text_or_none, AT(mqtt_discovery), 0, 0},
};
/* clang-format on */

_Static_assert(COUNT_OF(SETTINGS) <= MAX_SETTINGS, "each setting needs a place in given");

saccade_settings *saccade_settings_create(void) {
    saccade_settings *settings = malloc(sizeof *settings);
    if (settings)
        *settings = DEFAULT_SETTINGS;
    return settings;
}

void saccade_settings_free(saccade_settings *settings) {
    if (settings)
        settings_remove_sources(settings);
    free(settings);
}

const saccade_setting_help *saccade_settings_describe(size_t index) {
    return index < COUNT_OF(SETTINGS) ? &SETTINGS[index].help : NULL;
}

const char *saccade_settings_source(const saccade_settings *settings) {
    return settings && settings->source[0] ? settings->source : NULL;
}

/* People write min_score and Min-Score too. */
static bool is_named(const char *declared, const char *name) {
    while (*declared && *declared == (*name == '_' ? '-' : tolower((unsigned char)*name)))
        declared++, name++;
    return !*declared && !*name;
}

static saccade_status find_setting(const char *name, const char *value, const setting **found,
                                   saccade_error *error) {
    if (!name || !value)
        return FAIL(error, SACCADE_ERROR_USAGE, "a setting needs a name and a value");
    for (*found = SETTINGS; *found < SETTINGS + COUNT_OF(SETTINGS); ++*found)
        if (is_named((*found)->help.name, name))
            return SACCADE_OK;
    return FAIL(error, SACCADE_ERROR_USAGE,
                "unknown setting \"%.200s\"; `saccade run --help` lists them",
                strchr(name, '@') ? "..." : name);
}

static bool takes_path(const setting *declared) {
    const char *value = declared->help.value;
    return value && (strstr(value, "FILE") || strstr(value, "PATH") || strstr(value, "DIR"));
}

static bool may_hold_login(const char *value) {
    return text_has_url(value) || strchr(value, '@');
}

static saccade_status apply(const setting *declared, saccade_settings *settings, const char *value,
                            saccade_error *error) {
    const setting_input input = {.declared = declared,
                                 .settings = settings,
                                 .field = (char *)settings + declared->offset,
                                 .text = value};
    saccade_error takes;
    if (takes_path(declared) && text_has_url(value))
        return FAIL(error, SACCADE_ERROR_USAGE, "%s takes a path, not a URL", declared->help.name);
    if (declared->read(input, &takes) == SACCADE_OK)
        return SACCADE_OK;
    if (may_hold_login(value))
        return FAIL(error, SACCADE_ERROR_USAGE, "%s takes %s, not that URL", declared->help.name,
                    takes.message);
    return FAIL(error, SACCADE_ERROR_USAGE, "%s takes %s, not \"%.200s\"", declared->help.name,
                takes.message, value);
}

static bool may_repeat(const setting *declared) {
    return strstr(declared->help.meaning, "may be repeated") != NULL;
}

static int count_named(const saccade_settings *settings) {
    return settings->zones.count + settings->lines.count + settings->stages.count;
}

/* The later of two values wins, which for an output means that something is not written. */
static saccade_status apply_and_note_loss(const setting *declared, saccade_settings *settings,
                                          const char *value, saccade_error *error) {
    const char *fields = (const char *)settings + declared->offset, *name = declared->help.name;
    const bool is_output = declared->help.group == OUTPUT && declared->read == read_path;
    const int count = declared->read == read_dump ? DUMP_COUNT : is_output;
    const int named = count_named(settings);
    uint32_t *given = &settings->given[declared - SETTINGS];
    char before[DUMP_COUNT][200];
    for (int index = 0; index < count; index++)
        snprintf(before[index], sizeof *before, "%.199s", fields + index * sizeof(setting_text));
    TRY(apply(declared, settings, value, error));
    const uint32_t hash = (uint32_t)text_hash(value) << 1 | 1; /* 0 is for none */
    const bool differs = *given && *given != hash;
    *given = hash;
    for (int index = 0; index < count && differs; index++)
        if (*before[index] &&
            strncmp(before[index], fields + index * sizeof(setting_text), sizeof *before - 1) != 0)
            settings_add_notice(settings, "%s is given twice and takes one, so %s is not written",
                                name, before[index]);
    if (differs && !count && !may_repeat(declared))
        settings_add_notice(
            settings, "%s is given twice and takes one value, so the first is not used", name);
    const bool adds_named = declared->read == read_zone || declared->read == read_line ||
                            (declared->read == read_stage && stage_names_plugin(value));
    if (differs && adds_named && named == count_named(settings))
        settings_add_notice(settings, "a %s replaces an earlier one of the same name", name);
    return SACCADE_OK;
}

saccade_status saccade_settings_set(saccade_settings *settings, const char *name, const char *value,
                                    saccade_error *error) {
    const setting *declared;
    TRY(find_setting(settings ? name : NULL, value, &declared, error));
    TRY(apply_and_note_loss(declared, settings, value, error));
    if (declared->offset == AT(source) && settings->source_count) {
        if (settings->config[0])
            settings_add_notice(
                settings,
                "a later source replaces the config file's sections, and the settings in them");
        settings_remove_sources(settings);
    }
    for (int index = 0; index < settings->source_count; index++)
        TRY(apply(declared, settings->sources[index], value, error));
    return SACCADE_OK;
}

saccade_status saccade_settings_set_for(saccade_settings *settings, const char *source_name,
                                        const char *name, const char *value, saccade_error *error) {
    const setting *declared;
    TRY(find_setting(name, value, &declared, error));
    saccade_settings *own =
        settings && source_name ? settings_find_source(settings, source_name) : NULL;
    if (!own)
        return FAIL(error, SACCADE_ERROR_USAGE, "no source named \"%.100s\" was added",
                    source_name ? source_name : "");
    if (declared->help.group == MACHINE || declared->offset == AT(model))
        return FAIL(error, SACCADE_ERROR_USAGE,
                    "%s is for the whole run, so it cannot be set for the source %s alone",
                    declared->help.name, source_name);
    return apply_and_note_loss(declared, own, value, error);
}
