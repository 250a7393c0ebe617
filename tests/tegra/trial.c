#include "tests/tegra/trial.h"

#include "platform/base/file.h"
#include "platform/base/inline.h"
#include "stages/detect/model/builtin.h"

#include <ftw.h>
#include <math.h>
#include <stdio.h>
#include <unistd.h>

/* With no suppression, since which of two near-equal boxes survives it is a matter of rounding.
 * So is whether a box just reaches the lowest score. */
static const char COMPARABLE[] = "backend=cuda threads=1 nms-iou=1 min-score=0.3";
static const float MIN_SCORE = 0.3F, SCORE_TOLERANCE = 0.01F;
static const float PLACE_TOLERANCE = 0.01F; /* of the box's height */

static char folder[64];

int trial_begin(void **state __attribute__((unused))) {
    stand_in_power_on(BOARD_ORIN);
    snprintf(folder, sizeof folder, "/tmp/saccade-tegra-XXXXXX");
    return mkdtemp(folder) ? chdir(folder) : -1;
}

static int remove_entry(const char *path, const struct stat *facts __attribute__((unused)),
                        int type __attribute__((unused)), struct FTW *at __attribute__((unused))) {
    return remove(path);
}

void switch_board(stand_in_board board) {
    const stand_in_tally tally = stand_in_count();
    if (tally.breaches || tally.alive)
        fail_msg("breaches: %d (%s); left alive: %d; failed call: \"%s\"", tally.breaches,
                 tally.first_breach, tally.alive, tally.failed_call);
    stand_in_power_on(board);
}

int trial_end(void **state __attribute__((unused))) {
    const int status = chdir("/") | nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    switch_board(BOARD_ORIN);
    return status;
}

const char *trial_model(void) {
    size_t size = 0;
    builtin_model(&size);
    return size ? "" : MODEL_IN_CHECKOUT;
}

static saccade_settings *make_settings(const char *choices) {
    saccade_error error;
    saccade_settings *settings = saccade_settings_create();
    char words[512], *rest = NULL;
    snprintf(words, sizeof words, "%s %s", COMPARABLE, choices);
    if (*trial_model())
        assert_ok(saccade_settings_set(settings, "model", trial_model(), &error));
    for (char *word = strtok_r(words, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
        const char *key = strsep(&word, "=");
        assert_ok(saccade_settings_set(settings, key, word, &error));
    }
    return settings;
}

saccade_status try_to_open(const char *name, const char *choices, saccade_pipeline **pipeline,
                           saccade_error *failure) {
    saccade_settings *settings = make_settings(choices);
    const saccade_status status = saccade_pipeline_open(name, settings, pipeline, failure);
    saccade_settings_free(settings);
    return status;
}

saccade_pipeline *open_pipeline(const char *name, const char *choices, ...) {
    char text[400];
    va_list arguments;
    va_start(arguments, choices);
    vsnprintf(text, sizeof text, choices, arguments);
    va_end(arguments);
    saccade_error error;
    saccade_pipeline *pipeline;
    assert_ok(try_to_open(name, text, &pipeline, &error));
    return pipeline;
}

saccade_pipeline *open_several(const char *name, int count, const char *choices, ...) {
    char text[400];
    va_list arguments;
    va_start(arguments, choices);
    vsnprintf(text, sizeof text, choices, arguments);
    va_end(arguments);
    saccade_settings *settings = make_settings(text);
    saccade_error error;
    saccade_pipeline *pipeline;
    for (int index = 0; index < count; index++)
        assert_ok(saccade_settings_add_source(settings, NULL, name, &error));
    assert_ok(saccade_pipeline_open_sources(settings, &pipeline, &error));
    saccade_settings_free(settings);
    return pipeline;
}

sighting sighting_of(const saccade_result *result) {
    sighting seen = {.detected =
                         result->status == SACCADE_ON_TIME || result->status == SACCADE_LATE,
                     .level = result->level,
                     .recomputed_tiles = result->recomputed_tiles};
    for (; seen.face_count < min_int((int)result->face_count, KEPT_FACES); seen.face_count++)
        seen.faces[seen.face_count] = result->faces[seen.face_count];
    return seen;
}

void take_results(saccade_pipeline *pipeline, run_record *run) {
    const saccade_result *result;
    run->count = run->detected = 0;
    run->ending = (saccade_error){.message = "there are too many frames"};
    while (run->count < KEPT_FRAMES && !saccade_pipeline_next(pipeline, &result, &run->ending)) {
        run->frames[run->count] = sighting_of(result);
        run->detected += run->frames[run->count++].detected;
    }
}

void play(saccade_pipeline *pipeline, run_record *run) {
    saccade_error error;
    take_results(pipeline, run);
    if (run->ending.status != SACCADE_END)
        fail_msg("the run ended with: %s", run->ending.message);
    assert_ok(saccade_pipeline_finish(pipeline, &error));
    saccade_pipeline_close(pipeline);
}

sighting push_frame(saccade_pipeline *pipeline, const uint8_t *gray, int64_t capture_ns) {
    const saccade_image image = {
        .data = gray, .width = FRAME_WIDTH, .height = FRAME_HEIGHT, .stride = FRAME_WIDTH};
    const saccade_result *result;
    saccade_error error;
    assert_ok(saccade_pipeline_push(pipeline, &image, capture_ns, &result, &error));
    return sighting_of(result);
}

const sighting *faces_on_cpu(int step) {
    static sighting known[PORTRAIT_STEPS];
    sighting *seen = &known[step % PORTRAIT_STEPS];
    if (!seen->detected) {
        uint8_t gray[FRAME_BYTES];
        portrait_draw(gray, FRAME_WIDTH, FRAME_HEIGHT, step);
        saccade_pipeline *pipeline = open_pipeline(NULL, "backend=cpu");
        *seen = push_frame(pipeline, gray, 0);
        saccade_pipeline_close(pipeline);
    }
    require(seen->face_count > 0 && seen->faces[0].score > 0.5F);
    return seen;
}

static bool is_same_face(const saccade_face *first, const saccade_face *second) {
    float farthest =
        fmaxf(fmaxf(fabsf(first->x - second->x), fabsf(first->y - second->y)),
              fmaxf(fabsf(first->width - second->width), fabsf(first->height - second->height)));
    for (int point = 0; point < SACCADE_LANDMARKS; point++)
        for (int axis = 0; axis < 2; axis++)
            farthest = fmaxf(farthest,
                             fabsf(first->landmarks[point][axis] - second->landmarks[point][axis]));
    /* Sharpness is of whole cells, so it jumps when an edge crosses into the next. */
    return farthest < PLACE_TOLERANCE * first->height &&
           fabsf(first->score - second->score) < SCORE_TOLERANCE &&
           fabsf(first->sharpness - second->sharpness) <= 0.25F * first->sharpness;
}

static bool has_all_of(const sighting *all, const sighting *some) {
    const float lowest =
        all->face_count == KEPT_FACES ? all->faces[KEPT_FACES - 1].score : MIN_SCORE;
    for (const saccade_face *face = some->faces; face < some->faces + some->face_count; face++) {
        bool matched = face->score < lowest + SCORE_TOLERANCE;
        for (int other = 0; other < all->face_count; other++)
            matched |= is_same_face(face, &all->faces[other]);
        if (!matched)
            return false;
    }
    return true;
}

bool same_faces(const sighting *first, const sighting *second) {
    return first->detected && second->detected && has_all_of(first, second) &&
           has_all_of(second, first);
}

void assert_follows_portrait(const run_record *run, int first_step) {
    assert_true(run->detected > 0);
    for (int frame = 0; frame < run->count; frame++)
        if (run->frames[frame].detected &&
            !same_faces(faces_on_cpu(first_step + frame), &run->frames[frame]))
            fail_msg("frame %d has other faces than on the CPU", frame);
}

void assert_same_runs(const run_record *expected, const run_record *actual) {
    int faces = 0;
    assert_int_equal(actual->count, expected->count);
    for (int frame = 0; frame < expected->count; frame++) {
        const sighting *first = &expected->frames[frame], *second = &actual->frames[frame];
        if (!same_faces(first, second) || first->level != second->level ||
            first->recomputed_tiles != second->recomputed_tiles)
            fail_msg("frame %d differs between the runs", frame);
        faces += first->face_count;
    }
    assert_true(faces > 0);
}

const char *text_of(const char *path) {
    static byte_buffer contents;
    saccade_error error;
    assert_ok(file_read(path, 1 << 24, &contents, &error));
    bytes_append(&contents, "", 1);
    return (const char *)contents.data;
}
