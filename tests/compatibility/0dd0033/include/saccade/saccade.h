/* libsaccade: finds faces in frames, each under a deadline.
 *
 * Pipelines are independent, and a process may run several. Use each from one thread at a time;
 * only saccade_pipeline_stop and saccade_pipeline_take_notice may be called beside it. */
#ifndef SACCADE_H
#define SACCADE_H

#include <saccade/report.h>
#include <saccade/types.h>

#ifdef __cplusplus
extern "C" {
#endif

SACCADE_API const char *saccade_version(void);

/* Settings have the names and values of the program's flags, without the dashes in front. */
typedef struct saccade_settings saccade_settings;

/* Holds the defaults. NULL if memory ran out. */
SACCADE_API saccade_settings *saccade_settings_create(void);
SACCADE_API void saccade_settings_free(saccade_settings *settings);
SACCADE_API saccade_status saccade_settings_set(saccade_settings *settings, const char *name,
                                                const char *value, saccade_error *error);

/* Reads an INI file. What is set afterwards wins over it. */
SACCADE_API saccade_status saccade_settings_load(saccade_settings *settings, const char *path,
                                                 saccade_error *error);

/* The setting "source", or NULL. */
SACCADE_API const char *saccade_settings_source(const saccade_settings *settings);

typedef struct saccade_setting_help {
    const char *group;
    const char *name;
    const char *value; /* such as "FILE"; NULL for a switch, which takes "on" or "off" */
    const char *meaning;
} saccade_setting_help;

/* NULL past the last. */
SACCADE_API const saccade_setting_help *saccade_settings_describe(size_t index);

typedef struct saccade_pipeline saccade_pipeline;

/* `source` is a camera, a picture, a folder, a stream, a video or "-"; or NULL, to push frames.
 * `settings` may be NULL for the defaults, and may be freed after the call. */
SACCADE_API saccade_status saccade_pipeline_open(const char *source,
                                                 const saccade_settings *settings,
                                                 saccade_pipeline **pipeline, saccade_error *error);

/* Waits for the source's next frame, and detects on the calling thread. Every frame gives a result,
 * in order, dropped and failed ones too. It is valid until the next call on this pipeline.
 * After the last frame it returns SACCADE_END, or the error that ended the run. */
SACCADE_API saccade_status saccade_pipeline_next(saccade_pipeline *pipeline,
                                                 const saccade_result **result,
                                                 saccade_error *error);

/* Detects in the caller's frame. Its deadline runs from `capture_ns` on CLOCK_MONOTONIC, or from
 * this call if that is 0. The first frame of each size also plans, unless it was prepared for. */
SACCADE_API saccade_status saccade_pipeline_push(saccade_pipeline *pipeline,
                                                 const saccade_image *image, int64_t capture_ns,
                                                 const saccade_result **result,
                                                 saccade_error *error);

/* Plans and warms up for pushing frames like `image`, whose data is not read. It also gives a
 * buffer of stride * height bytes that the GPU shares: a frame written there is pushed without a
 * copy. The buffer lasts until the next call, or until a larger frame is pushed. */
SACCADE_API saccade_status saccade_pipeline_prepare(saccade_pipeline *pipeline,
                                                    const saccade_image *image, uint8_t **buffer,
                                                    saccade_error *error);

/* Makes the run end after the frames already captured. From then on, an output whose reader takes
 * nothing for two seconds fails. Safe in a signal handler. */
SACCADE_API void saccade_pipeline_stop(saccade_pipeline *pipeline);

/* Ends the run, and completes the log, the reports and the other outputs. Returns the first error
 * of writing them; else SACCADE_ERROR_BUDGET if the run broke a limit on misses. */
SACCADE_API saccade_status saccade_pipeline_finish(saccade_pipeline *pipeline,
                                                   saccade_error *error);

/* Finishes, if that was not done, and frees. */
SACCADE_API void saccade_pipeline_close(saccade_pipeline *pipeline);

/* On the frames so far. It lives as long as the pipeline. */
SACCADE_API const saccade_report *saccade_pipeline_report(const saccade_pipeline *pipeline);

/* How many frames the run will have, or 0 if that is not known. */
SACCADE_API uint64_t saccade_pipeline_expected_frames(const saccade_pipeline *pipeline);

/* Something that the user should hear, such as which back end was chosen or that a camera is gone.
 * Each is given once, and is valid until the next call. NULL if there is none. */
SACCADE_API const char *saccade_pipeline_take_notice(saccade_pipeline *pipeline);

#ifdef __cplusplus
}
#endif

#endif
