/* Times this machine on a drawn scene, and describes it with the figures in one JSON text. */
#ifndef SACCADE_BENCH_H
#define SACCADE_BENCH_H

#include <saccade/doctor.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct saccade_bench saccade_bench;

typedef struct saccade_bench_case {
    const char *backend; /* "cuda" or "cpu" */
    const char *memory;  /* a value of the setting "memory", or NULL */
    int width, height;
    double fps;      /* 0: flat out */
    uint64_t frames; /* 0: what fits in 2 s, from 10 to 2000 */
    /* NULL for gray frames. For MJPEG ones, a value of the setting "decode". */
    const char *decode;
    const char *jpeg_path; /* NULL, or the MJPEG frame, whose size then stands for the one above */
} saccade_bench_case;

typedef struct saccade_bench_figures {
    int width, height;
    uint64_t frames;
    int64_t p50_ns, p99_ns, max_ns;
} saccade_bench_figures;

/* Checks the machine, and passes each finding to `callback` if there is one. `model` is a file, or
 * NULL for the built-in model. NULL if memory ran out. */
SACCADE_API saccade_bench *saccade_bench_create(const char *model,
                                                saccade_finding_callback callback, void *user);
SACCADE_API void saccade_bench_free(saccade_bench *bench);

/* Measures one case and records it, or why it could not run. */
SACCADE_API saccade_status saccade_bench_run(saccade_bench *bench, const saccade_bench_case *test,
                                             saccade_bench_figures *figures, saccade_error *error);

/* Cameras that all send the same video. Zeros and NULLs are defaults. */
typedef struct saccade_bench_streams {
    const char *codec; /* "h264", "hevc" or "mjpeg", for a drawn clip of this size and rate */
    int width, height;
    double fps;        /* 30 */
    const char *video; /* a file, in place of the drawn clip; its own rate wins */
    const char *backend, *memory, *decode; /* values of those settings */
    int sources;                           /* the count to try first: 1 */
    double seconds;                        /* of each trial: 3 */
} saccade_bench_streams;

typedef struct saccade_bench_capacity {
    int most_sources; /* that missed no deadline of one period */
    /* Of the count that was tried first. */
    uint64_t frames, missed;
    int width, height;
    double fps;
    const char *backend;
    const char *decode; /* "gpu", "cpu" or "both"; NULL if every frame was dropped */
} saccade_bench_capacity;

/* Runs some eight trials, and records the outcome, or why they could not run. */
SACCADE_API saccade_status saccade_bench_find_capacity(saccade_bench *bench,
                                                       const saccade_bench_streams *test,
                                                       saccade_bench_capacity *capacity,
                                                       saccade_error *error);

/* A line for each case of two bench files, for the caller to free. The second is `text`, or is read
 * from `path` if that is NULL. */
SACCADE_API saccade_status saccade_bench_compare(const char *baseline_path, const char *path,
                                                 const char *text, char **table,
                                                 saccade_error *error);

/* The bench file of the cases so far. The caller frees it. NULL if memory ran out. */
SACCADE_API char *saccade_bench_render(const saccade_bench *bench);

#ifdef __cplusplus
}
#endif

#endif
