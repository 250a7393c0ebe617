/* The list of claims, and their file and table. */
#include "pipeline/doctor/accept/claims.h"

#include "platform/base/error.h"
#include "platform/base/json.h"

#include <string.h>

enum {
    ACCEPT_VERSION = 1
};

static const char SAME_FACES[] =
    "98% of the plain C code's boxes, at IoU 0.9 and scores within 0.02";
static const char NO_STALE_FRAME[] = "no stale frame when one buffer is written again and again";
static const char NO_FAULT[] =
    "no fault and no stale frame when a buffer is written while the GPU is busy";
static const char SAME_LUMA[] = "the software decoder's luma, and at most 2 frames held back";
static const char AS_ESTIMATED[] = "a median within the estimate for this board";

static const struct {
    const char *name;
    saccade_status (*try)(claim_trial *trial, saccade_error *error);
    const char *variant;
    bool needs_gpu;
    const char *expected;
} CLAIMS[] = {
    {"machine", try_machine, "", false, "doctor finds nothing broken"},
    {"same_faces_cpu", try_same_faces, "", false, SAME_FACES},
    {"same_faces_device", try_same_faces, "device", true, SAME_FACES},
    {"same_faces_pinned", try_same_faces, "pinned", true, SAME_FACES},
    {"same_faces_managed", try_same_faces, "managed", true, SAME_FACES},
    {"reused_pinned", try_reused_buffer, "pinned", true, NO_STALE_FRAME},
    {"reused_managed", try_reused_buffer, "managed", true, NO_STALE_FRAME},
    {"busy_gpu_pinned", try_busy_gpu, "pinned", true, NO_FAULT},
    {"busy_gpu_managed", try_busy_gpu, "managed", true, NO_FAULT},
    {"exact_jpeg", try_exact_jpeg, "", true, "libjpeg-turbo's luma, bit for bit"},
    {"decoder_h264", try_video_decoder, "h264", true, SAME_LUMA},
    {"decoder_hevc", try_video_decoder, "hevc", true, SAME_LUMA},
    {"camera", try_camera, "", false, "99% of its frames on time, on a clock that can be trusted"},
    {"latency_flat_out", try_latency, "", false, AS_ESTIMATED},
    {"latency_paced", try_latency, "paced", false, AS_ESTIMATED},
    {"most_sources", try_capacity, "mjpeg", false,
     "as many MJPEG sources at 30 fps as estimated for this board"},
    {"full_load", try_full_load, "", false,
     "under 85 C, not throttled, and within the power mode's watts"},
};

int saccade_accept_describe(size_t index, saccade_claim *claim) {
    if (index >= COUNT_OF(CLAIMS))
        return false;
    *claim = (saccade_claim){.outcome = SACCADE_CLAIM_SKIPPED, .reason = "not tried"};
    snprintf(claim->claim, sizeof claim->claim, "%s", CLAIMS[index].name);
    snprintf(claim->expected, sizeof claim->expected, "%s", CLAIMS[index].expected);
    return true;
}

static saccade_status run_trial(size_t index, claim_trial *trial, saccade_error *error) {
    const bool shares_memory = !trial->gpu_absence && trial->gpu.integrated;
    if (CLAIMS[index].needs_gpu && trial->gpu_absence)
        return claim_skip(trial, "no GPU: %.400s", trial->gpu_absence);
    if (strcmp(trial->variant, "managed") == 0 && !shares_memory)
        return claim_skip(trial, "a discrete GPU does not use managed memory");
    if (!trial->settings)
        return FAIL_MEMORY(error, "the settings");
    trial->backend = trial->gpu_absence ? "cpu" : "cuda";
    trial->memory = trial->gpu_absence || shares_memory ? "auto" : "device";
    TRY(saccade_settings_set(trial->settings, "backend", trial->backend, error));
    TRY(saccade_settings_set(trial->settings, "memory", trial->memory, error));
    if (trial->options.model)
        TRY(saccade_settings_set(trial->settings, "model", trial->options.model, error));
    return CLAIMS[index].try(trial, error);
}

void saccade_accept_try(size_t index, const saccade_accept_options *options, saccade_claim *claim) {
    if (!saccade_accept_describe(index, claim))
        return;
    claim->outcome = SACCADE_CLAIM_CONFIRMED;
    claim->reason[0] = 0;
    claim_trial trial = {.options = *options,
                         .variant = CLAIMS[index].variant,
                         .claim = claim,
                         .settings = saccade_settings_create()};
    trial.options.root = options->root ? options->root : "";
    saccade_error absence, error;
    trial.gpu_absence = gpu_describe(&trial.gpu, &absence) == SACCADE_OK ? NULL : absence.message;
    if (run_trial(index, &trial, &error) != SACCADE_OK)
        (void)claim_refute(&trial, "%.500s", error.message);
    saccade_settings_free(trial.settings);
}

static const char *outcome_name(const saccade_claim *claim) {
    return claim->outcome == SACCADE_CLAIM_CONFIRMED ? "confirmed"
           : claim->outcome == SACCADE_CLAIM_SKIPPED ? "skipped"
                                                     : "refuted";
}

static void write_json(byte_buffer *text, const saccade_claim *claims, size_t count) {
    json_open(text, NULL, '{');
    json_count(text, "version", ACCEPT_VERSION);
    json_string(text, "saccade", saccade_version());
    json_open(text, "claims", '[');
    for (const saccade_claim *claim = claims; claim < claims + count; claim++) {
        json_new_line(text, 1);
        json_open(text, NULL, '{');
        json_string(text, "claim", claim->claim);
        json_string(text, "expected", claim->expected);
        json_string(text, "measured", claim->measured);
        json_string(text, "outcome", outcome_name(claim));
        json_string(text, "reason", claim->reason);
        json_close(text, '}');
    }
    bytes_append_text(text, "]}\n");
}

static void write_cell(byte_buffer *text, const char *words) {
    char shown[sizeof(saccade_claim)];
    snprintf(shown, sizeof shown, "%s", words);
    saccade_text_make_printable(shown);
    bytes_append_text(text, "| ");
    for (const char *at = shown; *at; at++)
        bytes_printf(text, strchr("|<[`*\\", *at) ? "\\%c" : "%c", *at);
    bytes_append_text(text, " ");
}

static void write_table(byte_buffer *text, const saccade_claim *claims, size_t count) {
    bytes_printf(text, "| Claim of saccade %s | Outcome | Measured | Why |\n|---|---|---|---|\n",
                 saccade_version());
    for (const saccade_claim *claim = claims; claim < claims + count; claim++) {
        write_cell(text, claim->claim);
        write_cell(text, outcome_name(claim));
        write_cell(text, claim->measured);
        write_cell(text, claim->reason);
        bytes_append_text(text, "|\n");
    }
}

char *saccade_accept_render(const saccade_claim *claims, size_t count, saccade_report_form form) {
    byte_buffer text = {0};
    (form == SACCADE_REPORT_JSON ? write_json : write_table)(&text, claims, count);
    if (text.failed)
        bytes_free(&text);
    return (char *)text.data;
}
