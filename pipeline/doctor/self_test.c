/* Compares the fast paths with the plain C code, through the calls that any user of them makes. */
#include <saccade/doctor.h>

#include "pipeline/doctor/agreement.h"
#include "pipeline/doctor/checks.h"
#include "pipeline/settings/settings.h"
#include "platform/error.h"
#include "platform/inline.h"

#include <stdlib.h>
#include <string.h>

enum {
    WIDTH = 512,
    HEIGHT = 384,
    FRAMES = 2
};

typedef struct {
    saccade_settings settings;
    box_list expected[FRAMES], actual[FRAMES];
} self_test;

static void mirror(uint8_t *gray) {
    for (uint8_t *row = gray; row < gray + (size_t)WIDTH * HEIGHT; row += WIDTH) {
        for (int x = 0; x < WIDTH / 2; x++) {
            const uint8_t left = row[x];
            row[x] = row[WIDTH - 1 - x];
            row[WIDTH - 1 - x] = left;
        }
    }
}

/* The second frame is the first mirrored in place, which shows up a GPU that reads a stale cache.
 */
static saccade_status push_frames(saccade_pipeline *pipeline, box_list *lists,
                                  saccade_error *error) {
    saccade_image image = {.width = WIDTH, .height = HEIGHT, .stride = WIDTH};
    uint8_t *gray;
    TRY(saccade_pipeline_prepare(pipeline, &image, &gray, error));
    image.data = gray;
    saccade_doctor_draw_scene(gray, WIDTH, HEIGHT, WIDTH);
    for (box_list *list = lists; list < lists + FRAMES; list++) {
        const saccade_result *result;
        TRY(saccade_pipeline_push(pipeline, &image, 0, &result, error));
        if (result->status == SACCADE_FAILED)
            return FAIL(error, SACCADE_ERROR_FRAME, "%s",
                        result->detail ? result->detail : "failed");
        list->count = min_int((int)result->face_count, MAX_COMPARED_BOXES);
        if (list->count)
            memcpy(list->boxes, result->faces, list->count * sizeof *list->boxes);
        mirror(gray);
    }
    return SACCADE_OK;
}

static saccade_status detect(self_test *test, const char *backend, const char *kernels,
                             box_list *lists, saccade_error *error) {
    /* With no suppression: which of two near-equal boxes survives it is a matter of rounding. */
    const char *const choices[][2] = {{"backend", backend}, {"kernels", kernels},
                                      {"gate", "off"},      {"scale", "1"},
                                      {"nms-iou", "1"},     {"min-score", AGREEMENT_DETECT_SCORE}};
    saccade_settings settings = test->settings;
    for (size_t i = 0; i < COUNT_OF(choices); i++)
        TRY(saccade_settings_set(&settings, choices[i][0], choices[i][1], error));
    if (strcmp(backend, "cpu") == 0)
        TRY(saccade_settings_set(&settings, "memory", "auto", error));
    saccade_pipeline *pipeline;
    TRY(saccade_pipeline_open(NULL, &settings, &pipeline, error));
    const saccade_status status = push_frames(pipeline, lists, error);
    saccade_pipeline_close(pipeline);
    return status;
}

static void compare(self_test *test, const char *backend, const char *name, const char *remedy,
                    findings *found) {
    saccade_error error;
    if (detect(test, backend, "auto", test->actual, &error) != SACCADE_OK) {
        findings_add(found, "self-test", SACCADE_BROKEN, remedy, "%s: %s", name, error.message);
        return;
    }
    agreement tally = {0};
    for (int frame = 0; frame < FRAMES; frame++)
        agreement_add(&tally, &test->expected[frame], &test->actual[frame]);
    if (!tally.compared)
        findings_add(found, "self-test", SACCADE_IMPAIRED, "saccade doctor --model FILE.onnx",
                     "%s: this model sees no face in the drawing, so nothing was compared", name);
    else if (tally.unmatched * 50 > tally.compared)
        findings_add(found, "self-test", SACCADE_BROKEN, remedy,
                     "%s differs from the plain C code in %d of %d boxes", name, tally.unmatched,
                     tally.compared);
    else
        findings_add(found, "self-test", SACCADE_HEALTHY, NULL,
                     "%s finds the same faces as the plain C code", name);
}

static void run(self_test *test, findings *found) {
    saccade_error error;
    if (detect(test, "cpu", "portable", test->expected, &error) != SACCADE_OK) {
        findings_add(found, "self-test", SACCADE_BROKEN, "saccade doctor --model FILE.onnx", "%s",
                     error.message);
        return;
    }
    compare(test, "cpu", "the CPU back end", "saccade run --kernels portable  # and report this",
            found);
    if (saccade_doctor_gpu_kind() != SACCADE_GPU_NONE)
        compare(test, "cuda", "the GPU",
                "saccade doctor --memory device  # if that fails too, rebuild on this machine",
                found);
}

saccade_health saccade_doctor_self_test(const saccade_settings *settings,
                                        saccade_finding_callback callback, void *user) {
    findings found = {.callback = callback, .user = user};
    self_test *test = malloc(sizeof *test);
    if (test) {
        settings_copy_alone(&test->settings, settings);
        run(test, &found);
    } else {
        findings_add(&found, "self-test", SACCADE_BROKEN, "close other programs", "out of memory");
    }
    free(test);
    return found.worst;
}
