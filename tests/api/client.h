/* What the tests of the public API share. They link the shared library, as its users do. */
#ifndef SACCADE_TESTS_API_CLIENT_H
#define SACCADE_TESTS_API_CLIENT_H

#include "tests/support/check.h"

#include <saccade/saccade.h>
#include <stdbool.h>

enum {
    WIDTH = 96,
    HEIGHT = 64,
    CLIP_FRAMES = 6,
    FACES = 8
};

/* Moves into an empty folder, and writes clip.y4m there. False if the build has no model. */
bool enter_scratch_folder(void);
void remove_scratch_folder(void);

/* A frame of clip.y4m. */
uint8_t clip_pixel(int frame, int x, int y);

/* `options` is names and values in turn, up to a NULL. The lowest score is next to nothing, so that
 * any model gives FACES boxes to compare. */
saccade_pipeline *open_pipeline(const char *source, const char *const *options);
#define OPEN(source, ...) open_pipeline((source), (const char *const[]){__VA_ARGS__, NULL})

/* The same, for an array of sources, of which NULL is one whose frames are submitted. */
saccade_pipeline *open_sources(const char *const *sources, size_t count,
                               const char *const *options);
#define OPEN_SOURCES(sources, ...)                                                                 \
    open_sources((sources), sizeof(sources) / sizeof(char *),                                      \
                 (const char *const[]){__VA_ARGS__, NULL})

saccade_settings *make_settings(const char *const *options);

/* Waits on the pipeline's descriptor alone. */
saccade_status collect_when_ready(saccade_pipeline *pipeline, const saccade_result **result);

/* Stands for all of a result's boxes, scores and landmarks. */
uint64_t faces_digest(const saccade_result *result);

#endif
