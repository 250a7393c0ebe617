/* The self-test's scene as a camera's video. */
#ifndef SACCADE_DOCTOR_BENCH_CLIP_H
#define SACCADE_DOCTOR_BENCH_CLIP_H

#include <saccade/types.h>

/* As clip_write. */
saccade_status bench_clip_write(const char *path, const char *codec, int width, int height,
                                double fps, int frames, saccade_error *error);

#endif
