/* Frames that the caller brings, and results that it holds on to with their pixels. */
#ifndef SACCADE_FRAME_H
#define SACCADE_FRAME_H

#include <saccade/types.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum saccade_memory {
    SACCADE_MEMORY_HOST = 0, /* copied during the call */
    SACCADE_MEMORY_CUDA      /* device, pinned or managed; read in place until its result comes */
} saccade_memory;

/* A frame to push or submit. Start from all zeros. */
typedef struct saccade_input {
    saccade_image image;
    /* NV12's chroma plane, or I420's Cb and Cr planes. Without them the frame is gray. */
    const uint8_t *chroma[2];
    size_t chroma_stride;
    /* A JPEG or another picture file's bytes, instead of `image`; copied during the call. */
    const uint8_t *encoded;
    size_t encoded_size;
    saccade_memory memory;
    /* CUDA memory is read after `cuda_event`, a cudaEvent_t that has been recorded. With no event,
     * it is read after the work now in `cuda_stream`, a cudaStream_t; NULL is the default one. */
    void *cuda_stream, *cuda_event;
    int64_t monotonic_ns; /* its capture, from which the deadline runs; 0 for the call */
    int64_t media_ns;     /* its own timestamp, which the gate and the tracks follow; or 0 */
    uint64_t lost_before; /* frames known to be missing since the last, to count as source_lost */
    uint64_t reserved[4];
} saccade_input;

/* A result together with its pixels. Any thread may use it, also after its pipeline is closed. */
typedef struct saccade_frame saccade_frame;

/* Keeps the result that a pipeline gave last; call it before that pipeline's next call.
 * SACCADE_AGAIN if as many frames of that source are held as its setting "hold" allows. */
SACCADE_API saccade_status saccade_frame_hold(const saccade_result *result, saccade_frame **frame,
                                              saccade_error *error);

/* Once for each hold. */
SACCADE_API void saccade_frame_release(saccade_frame *frame);

SACCADE_API const saccade_result *saccade_frame_result(const saccade_frame *frame);

/* A frame as its source gave it, in host memory: not turned by "rotate". */
typedef struct saccade_pixels {
    saccade_image image; /* of a compressed frame, the gray that the CPU decoded, or no `data` */
    const uint8_t *chroma[2]; /* as in saccade_input */
    size_t chroma_stride;
    uint32_t fourcc;        /* V4L2's name for the exact layout of `image` */
    const uint8_t *encoded; /* a compressed frame's own bytes, else NULL */
    size_t encoded_size;
    uint64_t reserved[4];
} saccade_pixels;

/* A view, with no copy. SACCADE_ERROR_FRAME for a dropped or failed frame, which has no pixels. */
SACCADE_API saccade_status saccade_frame_pixels(const saccade_frame *frame, saccade_pixels *pixels,
                                                saccade_error *error);

/* Writes the picture that the faces' coordinates are in, result->width by result->height, as
 * SACCADE_FORMAT_RGB or SACCADE_FORMAT_BGR. It decodes and converts on the calling thread. */
SACCADE_API saccade_status saccade_frame_copy_colour(const saccade_frame *frame,
                                                     saccade_format format, uint8_t *pixels,
                                                     size_t stride, saccade_error *error);

#ifdef __cplusplus
}
#endif

#endif
