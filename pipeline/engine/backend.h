/* What the engines ask of the CPU or the GPU. One back end has the model and the workers or the
 * GPU; each engine has a lane on it, with the work memory of its own stream. */
#ifndef SACCADE_PIPELINE_BACKEND_H
#define SACCADE_PIPELINE_BACKEND_H

#include "pipeline/engine/level.h"
#include "pipeline/frame.h"
#include "platform/os/workers.h"
#include "stages/jpeg/luma.h"

typedef struct backend backend;

/* The first member of each back end's own lane. */
typedef struct {
    backend *owner;
    gpu_stream stream; /* NULL on the CPU */
} backend_lane;

/* One level's work on pixels in one place. */
typedef struct {
    level *level;
    int index;
    const shared_buffer *buffer; /* that holds the image; NULL for a caller's CUDA memory */
    saccade_image image;
    const jpeg_luma_job *jpeg; /* NULL, or what makes the image of the picture in `buffer` */
    int gpu_parts;             /* of which it takes one */
    saccade_frame *frame; /* that gets the stages' times and planes; NULL while only planning */
} lane_job;

typedef struct {
    /* Close the lane even if this fails. */
    saccade_status (*open_lane)(backend *self, backend_lane **opened, saccade_error *error);
    void (*close_lane)(backend_lane *lane);
    /* Lays out what the back end needs beside the levels, for frames like the job's. */
    void (*place)(backend_lane *lane, const level *levels, int level_count, const lane_job *like,
                  arena *work);
    /* Ends all earlier plans, and gives memory for new ones, zeros for its first `zeroed` bytes. */
    saccade_status (*reserve)(backend_lane *lane, size_t size, size_t zeroed, uint8_t **work,
                              saccade_error *error);
    /* Gets ready to run the job. `did_work` is set if it was not ready. May be NULL. */
    saccade_status (*prepare)(backend_lane *lane, const lane_job *job, bool *did_work,
                              saccade_error *error);
    /* Begins the job, which stays unchanged until `collect` ends it. */
    saccade_status (*submit)(backend_lane *lane, const lane_job *job, saccade_error *error);
    /* SACCADE_OK once the candidates and measures are in the level's results. Without `to_the_end`
     * it may give SACCADE_AGAIN: the CPU after one step of the work, the GPU at once. */
    saccade_status (*collect)(backend_lane *lane, const lane_job *job, bool to_the_end,
                              saccade_error *error);
    /* False if reading the buffer is so dear that only one stage may. NULL means always true. */
    bool (*caches)(const backend *self, const shared_buffer *buffer);
    void (*close)(backend *self);
} backend_calls;

typedef struct {
    const char *backend, *kernels, *memory;
    char gpu[320];    /* empty on the CPU */
    char reason[400]; /* for the choice of back end */
    int copies;       /* of each frame, between the shared buffer and the kernels */
    bool gpu_high_priority;
    bool decodes_jpeg; /* so a job may have `jpeg` */
    /* Jobs that make progress side by side while the host does other things. With 0, the host does
     * the work itself, inside `collect`. */
    int overlapping_jobs;
    int gpu_parts; /* over 1 if the device has a crowd, whose frames then take one part each */
    const memory_kind *frame_memory;
    worker_pool *workers; /* NULL on the GPU */
    int threads;
} backend_facts;

struct backend {
    const backend_calls *calls;
    const network *net;
    const memory_kind *result_memory, *dump_memory;
    backend_facts facts;
};

/* Close what they give even if they fail. */
saccade_status backend_open_cpu(const saccade_settings *settings, const network *net,
                                backend **opened, saccade_error *error);
saccade_status backend_open_cuda(const saccade_settings *settings, const network *net,
                                 backend **opened, saccade_error *error);

#endif
