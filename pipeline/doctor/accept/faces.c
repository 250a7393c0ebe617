/* Claims that each way of sharing a frame with the GPU gives that frame's faces. */
#include "pipeline/doctor/accept/claims.h"

#include "pipeline/doctor/self_test.h"
#include "platform/base/error.h"
#include "platform/os/clock.h"
#include "platform/os/thread.h"

#include <stdatomic.h>

enum {
    LEAST_FRAMES = 3,
    PARTS_OF_LOAD = 20 /* each of the loops here takes one */
};

/* Small enough to stay whole in an Orin's cache, where a stale frame would be. */
static scene_choices choices_for(const claim_trial *trial, const char *backend,
                                 const char *memory) {
    return (scene_choices){trial->settings,
                           backend,
                           "auto",
                           memory,
                           min_int(trial->options.width, SCENE_WIDTH),
                           min_int(trial->options.height, SCENE_HEIGHT)};
}

static saccade_status skip_blind_model(claim_trial *trial) {
    return claim_skip(trial, "the model sees no face in the drawing at this size");
}

saccade_status try_same_faces(claim_trial *trial, saccade_error *error) {
    box_list expected[SCENE_VIEWS], actual[SCENE_VIEWS];
    scene_choices choices = choices_for(trial, "cpu", NULL);
    choices.kernels = "portable";
    TRY(scene_detect_views(&choices, expected, error));
    choices = choices_for(trial, *trial->variant ? "cuda" : "cpu", trial->variant);
    TRY(scene_detect_views(&choices, actual, error));
    const agreement tally = agreement_of(expected, actual, SCENE_VIEWS);
    if (!tally.compared)
        return skip_blind_model(trial);
    claim_measure(trial, "%d of %d boxes pair", tally.compared - tally.unmatched, tally.compared);
    return agreement_holds(tally) ? SACCADE_OK : claim_refute(trial, "the faces differ");
}

/* A second pipeline, which keeps the GPU busy from a thread of its own. */
typedef struct {
    scene_run run;
    thread worker;
    atomic_int frames;
    atomic_bool stopping;
    saccade_error failure;
} gpu_neighbour;

static void *keep_busy(void *argument) {
    gpu_neighbour *neighbour = argument;
    box_list found;
    while (!neighbour->stopping &&
           scene_detect(&neighbour->run, &found, &neighbour->failure) == SACCADE_OK)
        neighbour->frames++;
    neighbour->stopping = true;
    return NULL;
}

/* Leaves the other view, having written all through one of the neighbour's frames. */
static void write_next_view(scene_run *run, gpu_neighbour *neighbour) {
    scene_mirror(run);
    for (const int start = neighbour ? neighbour->frames : 0;
         neighbour && !neighbour->stopping && neighbour->frames < start + 2;) {
        scene_mirror(run);
        scene_mirror(run);
    }
}

static saccade_status count_stale_frames(claim_trial *trial, scene_run *run,
                                         const box_list *expected, gpu_neighbour *neighbour,
                                         saccade_error *error) {
    const int64_t end_ns =
        clock_now_ns() + (int64_t)(trial->options.seconds * NS_PER_S / PARTS_OF_LOAD);
    int frames = 0, stale = 0;
    while (frames < LEAST_FRAMES || clock_now_ns() < end_ns) {
        box_list found;
        write_next_view(run, neighbour);
        TRY(scene_detect(run, &found, error));
        stale += !agreement_holds(agreement_of(&expected[++frames % SCENE_VIEWS], &found, 1));
    }
    claim_measure(trial, "%d of %d frames had their own faces", frames - stale, frames);
    return stale ? claim_refute(trial, "the GPU did not see what was written; use --memory device")
                 : SACCADE_OK;
}

/* The truth is what the GPU finds in a copy of each view. */
static saccade_status try_rewriting(claim_trial *trial, gpu_neighbour *neighbour,
                                    saccade_error *error) {
    box_list expected[SCENE_VIEWS];
    const scene_choices copied = choices_for(trial, "cuda", "device"),
                        shared = choices_for(trial, "cuda", trial->variant);
    TRY(scene_detect_views(&copied, expected, error));
    if (agreement_holds(agreement_of(&expected[0], &expected[1], 1)))
        return skip_blind_model(trial);
    scene_run run;
    saccade_status status = scene_open(&run, &shared, error);
    if (status == SACCADE_OK && neighbour)
        status = scene_open(&neighbour->run, &shared, error);
    if (status == SACCADE_OK && neighbour)
        status = thread_start(&neighbour->worker, "saccade-busy", keep_busy, neighbour, error);
    if (status == SACCADE_OK)
        status = count_stale_frames(trial, &run, expected, neighbour, error);
    if (neighbour) {
        neighbour->stopping = true;
        thread_join(&neighbour->worker);
        scene_close(&neighbour->run);
    }
    scene_close(&run);
    return status;
}

saccade_status try_reused_buffer(claim_trial *trial, saccade_error *error) {
    return try_rewriting(trial, NULL, error);
}

saccade_status try_busy_gpu(claim_trial *trial, saccade_error *error) {
    gpu_neighbour neighbour = {0};
    TRY(try_rewriting(trial, &neighbour, error));
    return neighbour.failure.status
               ? FAIL(error, neighbour.failure.status, "%s", neighbour.failure.message)
               : SACCADE_OK;
}
