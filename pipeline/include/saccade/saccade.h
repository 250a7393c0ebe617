/* libsaccade: finds faces in frames, each under a deadline.
 *
 * Pipelines are independent, and a process may run several. Use each from one thread at a time;
 * only the calls that say so may be made beside it. */
#ifndef SACCADE_H
#define SACCADE_H

#include <saccade/frame.h>
#include <saccade/report.h>
#include <saccade/stage.h>
#include <saccade/types.h>
#include <saccade/visit.h>

#ifdef __cplusplus
extern "C" {
#endif

SACCADE_API const char *saccade_version(void);

/* For a program whose standard output is data. From now on only outputs named "-" reach it, and
 * what anything else prints there, as NVIDIA's GStreamer elements do, goes to standard error. */
SACCADE_API void saccade_reserve_standard_output(void);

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

/* Adds one of several sources, which starts with the values set so far. A NULL `name` is "cam0",
 * "cam1" and so on, by its place. A NULL `source` is one whose frames the caller submits.
 * saccade_settings_set then changes every source, and setting "source" removes them all. */
SACCADE_API saccade_status saccade_settings_add_source(saccade_settings *settings, const char *name,
                                                       const char *source, saccade_error *error);

/* Changes one source alone. The model and the machine's settings belong to the whole run. */
SACCADE_API saccade_status saccade_settings_set_for(saccade_settings *settings,
                                                    const char *source_name, const char *name,
                                                    const char *value, saccade_error *error);

/* Adds a stage of the caller's to one source, or to all if `source_name` is NULL. `stage` is
 * copied. Stages of one place run in the order that they were added. */
SACCADE_API saccade_status saccade_settings_add_stage(saccade_settings *settings,
                                                      const char *source_name, const char *name,
                                                      const saccade_user_stage *stage,
                                                      saccade_error *error);

/* Of the sources that were added, here or by an INI file. NULL past the last; `source` may be NULL,
 * and gets NULL for one whose frames are submitted. */
SACCADE_API const char *saccade_settings_added_source(const saccade_settings *settings,
                                                      size_t index, const char **source);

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

/* Opens the sources that were added to `settings`, on one device; with none, the setting "source".
 * Of several, one that cannot be opened fails alone, as one that breaks later does. */
SACCADE_API saccade_status saccade_pipeline_open_sources(const saccade_settings *settings,
                                                         saccade_pipeline **pipeline,
                                                         saccade_error *error);

/* "cuda" or "cpu". */
SACCADE_API const char *saccade_pipeline_backend(const saccade_pipeline *pipeline);

/* NULL past the last source. */
SACCADE_API const char *saccade_pipeline_source_name(const saccade_pipeline *pipeline,
                                                     size_t source_index);

/* Waits for the next result. Unless the pipeline was started, it detects on the calling thread.
 * Every frame gives a result, in its source's order, dropped and failed ones too. It is valid until
 * the next call that gives one, or until the pipeline is finished. After the last frame of the last
 * source it returns SACCADE_END, or the first error that ended a source. */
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

/* Like saccade_pipeline_push, for a frame that has chroma planes or lies in CUDA memory. */
SACCADE_API saccade_status saccade_pipeline_push_input(saccade_pipeline *pipeline,
                                                       const saccade_input *input,
                                                       const saccade_result **result,
                                                       saccade_error *error);

/* Plans and warms up for frames like `input`, whose pixels are not read. Call it before the start.
 */
SACCADE_API saccade_status saccade_pipeline_prepare_input(saccade_pipeline *pipeline,
                                                          size_t source_index,
                                                          const saccade_input *input,
                                                          saccade_error *error);

/* Warms up, and moves detection to a thread of the library's, for the three calls below. */
SACCADE_API saccade_status saccade_pipeline_start(saccade_pipeline *pipeline, saccade_error *error);

/* Hands a frame to a source that was opened as NULL, and returns at once. Its result's `frame`
 * counts those accepted and lost. SACCADE_AGAIN, with the frame not taken, if there is no room:
 * results are uncollected, or the "queue" policy's frames still wait. Each source may have one
 * thread that submits, beside the one that collects. */
SACCADE_API saccade_status saccade_pipeline_submit(saccade_pipeline *pipeline, size_t source_index,
                                                   const saccade_input *input,
                                                   saccade_error *error);

/* Like saccade_pipeline_next, but it returns SACCADE_AGAIN instead of waiting. */
SACCADE_API saccade_status saccade_pipeline_collect(saccade_pipeline *pipeline,
                                                    const saccade_result **result,
                                                    saccade_error *error);

/* Readable while saccade_pipeline_collect may have more than SACCADE_AGAIN to say. Only poll it. */
SACCADE_API int saccade_pipeline_descriptor(const saccade_pipeline *pipeline);

/* Ends one source after the frames already captured or submitted. Safe from any thread. */
SACCADE_API void saccade_pipeline_stop_source(saccade_pipeline *pipeline, size_t source_index);

/* Has the logs that were moved away opened anew, and the reports so far written, on the outputs'
 * own threads. Safe from any thread, and in a signal handler. */
SACCADE_API void saccade_pipeline_flush(saccade_pipeline *pipeline);

/* Makes the run end after the frames already captured. From then on, an output whose reader takes
 * nothing for two seconds fails. Safe from any thread, and in a signal handler. */
SACCADE_API void saccade_pipeline_stop(saccade_pipeline *pipeline);

/* Ends the run, and completes the log, the reports and the other outputs. Returns the first error
 * of writing them; else SACCADE_ERROR_BUDGET if the run broke a limit on misses. */
SACCADE_API saccade_status saccade_pipeline_finish(saccade_pipeline *pipeline,
                                                   saccade_error *error);

/* Finishes, if that was not done, and frees. */
SACCADE_API void saccade_pipeline_close(saccade_pipeline *pipeline);

/* On the frames so far. It lives as long as the pipeline, and any thread may read it. */
SACCADE_API const saccade_report *saccade_pipeline_report(const saccade_pipeline *pipeline);

/* The leavings of the visits that were open when their sources ended, which no result carries.
 * `count` is 0 until the run is over or finished. They live as long as the pipeline. */
SACCADE_API const saccade_visit *saccade_pipeline_last_visits(const saccade_pipeline *pipeline,
                                                              size_t *count);

/* How many frames the run will have, or 0 if that is not known. */
SACCADE_API uint64_t saccade_pipeline_expected_frames(const saccade_pipeline *pipeline);

/* Something that the user should hear, such as which back end was chosen or that a camera is gone.
 * Each is given once, and is valid until the next call. NULL if there is none. One other thread may
 * take them. */
SACCADE_API const char *saccade_pipeline_take_notice(saccade_pipeline *pipeline);

#ifdef __cplusplus
}
#endif

#endif
