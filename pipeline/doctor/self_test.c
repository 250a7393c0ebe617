/* Compares the fast paths with the plain C code, through the calls that any user of them makes. */
#include "pipeline/doctor/self_test.h"

#include "pipeline/doctor/checks.h"
#include "pipeline/settings/settings.h"
#include "platform/base/error.h"
#include "platform/base/inline.h"

#include <string.h>

static saccade_status open_pipeline(scene_run *run, const scene_choices *chosen,
                                    saccade_settings *settings, saccade_error *error) {
    const char *memory = strcmp(chosen->backend, "cpu") == 0 ? "auto" : chosen->memory;
    /* With no suppression: which of two near-equal boxes survives it is a matter of rounding. */
    const char *const choices[][2] = {{"backend", chosen->backend},
                                      {"kernels", chosen->kernels},
                                      {"memory", memory},
                                      {"gate", "off"},
                                      {"scale", "1"},
                                      {"nms-iou", "1"},
                                      {"min-score", AGREEMENT_DETECT_SCORE}};
    settings_copy_alone(settings, chosen->settings);
    for (size_t i = 0; i < COUNT_OF(choices); i++)
        if (choices[i][1])
            TRY(saccade_settings_set(settings, choices[i][0], choices[i][1], error));
    return saccade_pipeline_open(NULL, settings, &run->pipeline, error);
}

saccade_status scene_open(scene_run *run, const scene_choices *choices, saccade_error *error) {
    *run = (scene_run){.image = {.width = choices->width,
                                 .height = choices->height,
                                 .stride = (size_t)choices->width}};
    saccade_settings *settings = saccade_settings_create();
    const saccade_status status = settings ? open_pipeline(run, choices, settings, error)
                                           : FAIL_MEMORY(error, "the settings");
    saccade_settings_free(settings);
    TRY(status);
    TRY(saccade_pipeline_prepare(run->pipeline, &run->image, &run->gray, error));
    run->image.data = run->gray;
    saccade_doctor_draw_scene(run->gray, choices->width, choices->height, run->image.stride);
    return SACCADE_OK;
}

void scene_close(scene_run *run) {
    if (run->pipeline)
        saccade_pipeline_close(run->pipeline);
    run->pipeline = NULL;
}

void scene_mirror(scene_run *run) {
    const int width = run->image.width;
    for (int y = 0; y < run->image.height; y++) {
        uint8_t *row = run->gray + (size_t)y * run->image.stride;
        for (int x = 0; x < width / 2; x++) {
            const uint8_t left = row[x];
            row[x] = row[width - 1 - x];
            row[width - 1 - x] = left;
        }
    }
}

saccade_status scene_detect(scene_run *run, box_list *found, saccade_error *error) {
    const saccade_result *result;
    TRY(saccade_pipeline_push(run->pipeline, &run->image, 0, &result, error));
    if (result->status == SACCADE_FAILED)
        return FAIL(error, SACCADE_ERROR_FRAME, "%s", result->detail ? result->detail : "failed");
    found->count = min_int((int)result->face_count, MAX_COMPARED_BOXES);
    if (found->count)
        memcpy(found->boxes, result->faces, found->count * sizeof *found->boxes);
    return SACCADE_OK;
}

/* The second view is written over the first, which shows up a GPU that reads a stale cache. */
saccade_status scene_detect_views(const scene_choices *choices, box_list found[SCENE_VIEWS],
                                  saccade_error *error) {
    scene_run run;
    saccade_status status = scene_open(&run, choices, error);
    for (int view = 0; status == SACCADE_OK && view < SCENE_VIEWS; view++) {
        if (view)
            scene_mirror(&run);
        status = scene_detect(&run, &found[view], error);
    }
    scene_close(&run);
    return status;
}

static void compare(const scene_choices *choices, const box_list *expected, const char *name,
                    const char *remedy, findings *found) {
    box_list actual[SCENE_VIEWS];
    saccade_error error;
    if (scene_detect_views(choices, actual, &error) != SACCADE_OK) {
        findings_add(found, "self-test", SACCADE_BROKEN, remedy, "%s: %s", name, error.message);
        return;
    }
    const agreement tally = agreement_of(expected, actual, SCENE_VIEWS);
    if (!tally.compared)
        findings_add(found, "self-test", SACCADE_IMPAIRED, "saccade doctor --model FILE.onnx",
                     "%s: this model sees no face in the drawing, so nothing was compared", name);
    else if (!agreement_holds(tally))
        findings_add(found, "self-test", SACCADE_BROKEN, remedy,
                     "%s differs from the plain C code in %d of %d boxes", name, tally.unmatched,
                     tally.compared);
    else
        findings_add(found, "self-test", SACCADE_HEALTHY, NULL,
                     "%s finds the same faces as the plain C code", name);
}

saccade_health saccade_doctor_self_test(const saccade_settings *settings,
                                        saccade_finding_callback callback, void *user) {
    findings found = {.callback = callback, .user = user};
    scene_choices choices = {settings, "cpu", "portable", NULL, SCENE_WIDTH, SCENE_HEIGHT};
    box_list expected[SCENE_VIEWS];
    saccade_error error;
    if (scene_detect_views(&choices, expected, &error) != SACCADE_OK) {
        findings_add(&found, "self-test", SACCADE_BROKEN, "saccade doctor --model FILE.onnx", "%s",
                     error.message);
        return found.worst;
    }
    choices.kernels = "auto";
    compare(&choices, expected, "the CPU back end",
            "saccade run --kernels portable  # and report this", &found);
    choices.backend = "cuda";
    if (saccade_doctor_gpu_kind() != SACCADE_GPU_NONE)
        compare(&choices, expected, "the GPU",
                "saccade doctor --memory device  # if that fails too, rebuild on this machine",
                &found);
    return found.worst;
}
