/* What one read of a source gives. */
#ifndef SACCADE_CAPTURE_FRAME_H
#define SACCADE_CAPTURE_FRAME_H

#include "platform/base/bytes.h"
#include "platform/image/pixels.h"

typedef enum {
    ENCODING_NONE = 0, /* `pixels` was filled by the read */
    ENCODING_JPEG,
    ENCODING_PNG,
    ENCODING_PNM,
    ENCODING_WEBP,
    ENCODING_TIFF,
    ENCODING_BMP,
    ENCODING_AVIF,
    ENCODING_HEIC
} frame_encoding;

/* What the user said of samples that are deeper than eight bits. */
typedef struct {
    bool given; /* so the part of their range in use is not looked for */
    int black_level;
    double gamma; /* or 0 */
} level_choice;

/* Reused from frame to frame. All zeros is an empty one in host memory. */
/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): its fields are grouped by setter */
typedef struct {
    frame_pixels pixels;  /* upright; SHARED, CUDA or ENCODED */
    shared_buffer memory; /* the frame's own, for pixels that are not lent */
    byte_buffer encoded;  /* kept after decoding, for a recording and for the colours */
    frame_encoding encoding;
    const char *file; /* a still's path, else NULL; lives as long as the source */
    /* The rest is set by each read, also by one that ends in SACCADE_ERROR_FRAME. */
    int64_t time_ns;      /* live: capture time on CLOCK_MONOTONIC; a file that has timestamps:
                             since its first frame; else SACCADE_NOT_MEASURED */
    int64_t dequeued_ns;  /* cameras: on CLOCK_MONOTONIC; else SACCADE_NOT_MEASURED */
    uint64_t lost_before; /* frames missing between the last one and this */
    char failure[200];    /* why the read failed, for a recording to keep; else empty */
    /* Live URLs and pipes: when its bytes came or began to wait, on CLOCK_MONOTONIC. It is 0 for
     * other sources. */
    int64_t arrived_ns;
    int64_t media_ns;        /* live URLs: by the stream's own clock, since the run's first frame */
    uint64_t skipped_before; /* frames that came, and were passed over to catch up */
    int64_t decoding_ns;     /* live URLs: the part of the read that went on decoding */
    bool decoders_contend;   /* its read waited for a core because other decoders had them */
    const char *decoder;     /* of a video's frame, "gpu" or "cpu"; else NULL */
    level_choice levels;
    frame_pixels unstretched; /* the 16-bit samples in `encoded`, if `pixels` were made of them */
    /* Set by the caller, before source_decode. */
    int reduce;          /* decode a JPEG at 1/2, 1/4 or 1/8 of its size, rounded up; 0 means 1 */
    bool gpu_takes_jpeg; /* so one that it can decode gets its shape, and stays ENCODED */
    /* Set by source_decode. */
    int full_width, full_height; /* upright and unreduced */
    bool was_deep;               /* `pixels` have eight bits of deeper samples, by `levels` */
} source_frame;

/* Copies a compressed picture, so that a driver's buffer can go back at once. */
saccade_status source_frame_set_encoded(source_frame *frame, frame_encoding encoding,
                                        const void *data, size_t size, saccade_error *error);

/* Describes what was written into the frame's `memory`, chroma after luma. The range is left AUTO,
 * and `raw` holds only the layout's bits. */
void source_frame_set_pixels(source_frame *frame, const pixel_layout *layout, const uint8_t *data,
                             int width, int height, size_t stride);

/* A view of the frame with the samples that its source gave, for a recording to keep. */
source_frame source_frame_as_given(const source_frame *frame);

/* The bytes of a frame as the source gave them. NULL and 0 for a frame whose read failed. */
const uint8_t *source_frame_bytes(const source_frame *frame, size_t *size);

/* Copies what source_frame_to_rgb or a recorder needs into `copy`'s own buffers, reusing them. */
saccade_status source_frame_copy(source_frame *copy, const source_frame *frame,
                                 saccade_error *error);

/* Releases its pixels, and keeps only its memory and what the caller set. */
void source_frame_clear(source_frame *frame);
void source_frame_free(source_frame *frame);

#endif
