/* Runs pipelines through the public API, in a folder of the test's own, and compares their faces.
 */
#ifndef SACCADE_TESTS_TEGRA_TRIAL_H
#define SACCADE_TESTS_TEGRA_TRIAL_H

#include "tests/support/check.h"
#include "tests/tegra/portrait.h"
#include "tests/tegra/stand_in/stand_in.h"

#include <saccade/saccade.h>

/* It starts on an Orin, and must end with no rule broken and nothing of CUDA's left. */
#define TRIAL(name) cmocka_unit_test_setup_teardown(name, trial_begin, trial_end)
int trial_begin(void **state);
int trial_end(void **state);

/* Checks as trial_end does, then starts afresh. */
void switch_board(stand_in_board board);

/* Empty if the built-in one is used. */
const char *trial_model(void);

/* `choices` is like "backend=cpu gate=on". */
saccade_status try_to_open(const char *name, const char *choices, saccade_pipeline **pipeline,
                           saccade_error *failure);
__attribute__((format(printf, 2, 3))) saccade_pipeline *open_pipeline(const char *name,
                                                                      const char *choices, ...);

/* `count` sources of the same name. */
__attribute__((format(printf, 3, 4))) saccade_pipeline *open_several(const char *name, int count,
                                                                     const char *choices, ...);

enum {
    KEPT_FACES = 48,
    KEPT_FRAMES = 80
};

typedef struct {
    bool detected;
    int level;
    float recomputed_tiles;
    int face_count;
    saccade_face faces[KEPT_FACES];
} sighting;

typedef struct {
    int count, detected;
    sighting frames[KEPT_FRAMES];
    saccade_error ending;
} run_record;

sighting sighting_of(const saccade_result *result);

/* Takes results until the run ends. It asserts nothing, so any thread may call it. */
void take_results(saccade_pipeline *pipeline, run_record *run);

/* Runs to a clean end, and closes. */
void play(saccade_pipeline *pipeline, run_record *run);

/* Pushes a gray frame of the usual size. */
sighting push_frame(saccade_pipeline *pipeline, const uint8_t *gray, int64_t capture_ns);

/* What the CPU back end finds at a step of the portrait. It has a face. */
const sighting *faces_on_cpu(int step);

/* Within the rounding of FP16. */
bool same_faces(const sighting *first, const sighting *second);

/* Each frame that was detected has the faces of its step, and there were some. */
void assert_follows_portrait(const run_record *run, int first_step);
void assert_same_runs(const run_record *expected, const run_record *actual);

/* Valid until the next call. */
const char *text_of(const char *path);

#endif
