/* The plain data that crosses libsaccade's API. Include <saccade/saccade.h> to get it. */
#ifndef SACCADE_TYPES_H
#define SACCADE_TYPES_H

#include <stddef.h>
#include <stdint.h>

#define SACCADE_API __attribute__((visibility("default")))

/* Limits, checked before anything is allocated. They hold for a frame after scaling too. */
#define SACCADE_MAX_SIDE 16384
#define SACCADE_MAX_PIXELS 67108864 /* 8192 x 8192 */
#define SACCADE_MAX_FACES 100000
#define SACCADE_MAX_SOURCES 64     /* of one pipeline */
#define SACCADE_MAX_SOURCE_NAME 63 /* bytes */

typedef enum saccade_status {
    SACCADE_OK = 0,
    SACCADE_END,          /* the source has no more frames, or the run was stopped */
    SACCADE_ERROR_USAGE,  /* a wrong setting or argument */
    SACCADE_ERROR_FRAME,  /* one frame is corrupt or past a limit; the next may be fine */
    SACCADE_ERROR_INPUT,  /* a source or a log is missing, empty or unreadable */
    SACCADE_ERROR_OUTPUT, /* a file could not be written */
    SACCADE_ERROR_MODEL,
    SACCADE_ERROR_GPU,
    SACCADE_ERROR_SYSTEM, /* out of memory or threads */
    SACCADE_ERROR_BUDGET, /* a report breaks the limits it was checked against */
    SACCADE_AGAIN         /* a call that never blocks has nothing to give, or no room, yet */
} saccade_status;

/* Every call that can fail takes one of these, or NULL, and fills it when it does. */
typedef struct saccade_error {
    saccade_status status;
    char message[1024];
} saccade_error;

typedef enum saccade_format {
    SACCADE_FORMAT_GREY = 0,
    SACCADE_FORMAT_YUYV,
    SACCADE_FORMAT_UYVY,
    SACCADE_FORMAT_NV12,
    SACCADE_FORMAT_I420,
    SACCADE_FORMAT_RGB,
    SACCADE_FORMAT_BGR,
    SACCADE_FORMAT_RGBA,
    SACCADE_FORMAT_BGRA,
    SACCADE_FORMAT_GREY16, /* little-endian words: Y10, Y12 and Y16 */
    SACCADE_FORMAT_BAYER8, /* in any of the four orders */
    SACCADE_FORMAT_BAYER16 /* 10, 12 or 16 bits in little-endian words */
} saccade_format;

typedef enum saccade_range {
    SACCADE_RANGE_AUTO = 0, /* limited for the YUV formats, full for GREY and RGB */
    SACCADE_RANGE_LIMITED,  /* black is 16 and white 235 */
    SACCADE_RANGE_FULL
} saccade_range;

/* How to read the samples of GREY16 and Bayer frames. All zeros uses every bit, linearly. */
typedef struct saccade_raw {
    int bits;        /* in a sample */
    int shift;       /* where its lowest bit sits in the word */
    int black_level; /* in the sample's own units */
    float gamma;     /* gray is brightness to the power of 1 / gamma */
} saccade_raw;

typedef struct saccade_image {
    const uint8_t *data; /* for NV12 and I420, the luma plane */
    int width;
    int height;
    size_t stride; /* bytes from one row to the next */
    saccade_format format;
    saccade_range range;
    saccade_raw raw;
} saccade_image;

#define SACCADE_LANDMARKS 5

/* In pixels of the source frame. A box may reach past the frame's edge. */
typedef struct saccade_face {
    float x, y, width, height;
    float score;
    float landmarks[SACCADE_LANDMARKS][2]; /* eyes, nose, mouth corners; image-left first */
    float sharpness;                       /* mean gradient magnitude in the box, 0 to 255 */
    uint32_t id;                           /* the same while it stays in view; 0 for stills */
    __extension__ union {
        struct {
            float yaw; /* degrees, -90 to 90; positive if an upright face looks to the image's right
                        */
            float roll; /* degrees clockwise, -180 to 180 */
            float
                quality; /* 0 to 1; higher if frontal, large, sharp, sure and wholly in the frame */
        };
        uint32_t reserved[3]; /* the released name of those three words */
    };
} saccade_face;

typedef enum saccade_outcome {
    SACCADE_ON_TIME = 0,
    SACCADE_LATE,
    SACCADE_DROPPED,
    SACCADE_FAILED,
    SACCADE_OUTCOME_COUNT
} saccade_outcome;

typedef enum saccade_cause {
    SACCADE_CAUSE_NONE = 0,
    SACCADE_CAUSE_SOURCE_LATE,    /* the frame's bytes came after its release time */
    SACCADE_CAUSE_QUEUEING,       /* it waited behind earlier frames */
    SACCADE_CAUSE_DECODE,         /* decoding it, or those before it, took too long */
    SACCADE_CAUSE_GPU,            /* the GPU took too long, or failed */
    SACCADE_CAUSE_CPU,            /* computing on the host took too long */
    SACCADE_CAUSE_HOST_PREEMPTED, /* a thread was ready to run and had no CPU */
    SACCADE_CAUSE_SINK,           /* the consumer of results was busy */
    SACCADE_CAUSE_BAD_FRAME,      /* corrupt, cut short or past a limit */
    SACCADE_CAUSE_STOPPED,        /* the run ended while it waited */
    SACCADE_CAUSE_SOURCE_LOST,    /* it was due and never came, or a gap in a file */
    SACCADE_CAUSE_OTHER_SOURCE,   /* the device was working for another source */
    SACCADE_CAUSE_COUNT
} saccade_cause;

/* The parts of a frame's latency, in the order that it meets them. They add up to it. */
typedef enum saccade_stage {
    SACCADE_STAGE_SOURCE = 0, /* from release until its decode could start */
    SACCADE_STAGE_CAPTURE,    /* decode or copy into the shared buffer */
    SACCADE_STAGE_QUEUE,      /* waiting for the detector */
    SACCADE_STAGE_PLAN,       /* planning for a new frame size */
    SACCADE_STAGE_UPLOAD,     /* host-to-device copy, with device memory */
    SACCADE_STAGE_GRAYSCALE,
    SACCADE_STAGE_BINARIZE,
    SACCADE_STAGE_GRADIENT,
    SACCADE_STAGE_BINARIZE_GRADIENT, /* the two as one kernel, on the GPU */
    SACCADE_STAGE_DETECT,
    SACCADE_STAGE_SYNC,  /* host time around the GPU's work: hand-over, launch and wake-up */
    SACCADE_STAGE_BOXES, /* decoding boxes, NMS and sharpness */
    SACCADE_STAGE_COUNT
} saccade_stage;

#define SACCADE_STAGE_SLOTS 24    /* room for more stages without moving a field */
#define SACCADE_NOT_MEASURED (-1) /* a stage that did not run, or a frame with no latency */

/* What became of one frame. The library owns it, and later versions add fields at its end. */
typedef struct saccade_result {
    uint64_t frame;   /* counts every frame of the source from 0, across loops */
    const char *file; /* a still's path, else NULL */
    saccade_outcome status;
    saccade_cause cause;
    const char *detail; /* why it failed, in words, else NULL */
    int width, height;  /* 0 if it was never decoded */
    int64_t capture_ns; /* since the run began */
    int64_t deadline_ns;
    int64_t latency_ns; /* SACCADE_NOT_MEASURED if dropped or failed */
    int64_t stage_ns[SACCADE_STAGE_SLOTS];
    int64_t preempted_ns;      /* the part of the latency spent ready to run, without a CPU */
    float scale;               /* the detection scale that it got */
    int level;                 /* 0, or how many steps the degrade policy took it down */
    float active_tiles;        /* share of tiles that changed, 0 to 1 */
    const saccade_face *faces; /* best score first */
    size_t face_count;
    float recomputed_tiles;     /* share of tiles that the detector took anew; 1 with no gate */
    int64_t dequeue_latency_ns; /* cameras: from dequeue to result; else SACCADE_NOT_MEASURED */
    const char *source;         /* its source's name, such as "cam0" */
    size_t source_index;        /* its source's place among the pipeline's, from 0 */
    int64_t media_ns;           /* its source's own timestamp, since that source's first frame */
    int64_t monotonic_ns;       /* the moment of `capture_ns`, on CLOCK_MONOTONIC */
    const char *waited_for;     /* with SACCADE_CAUSE_OTHER_SOURCE, that source's name; else NULL */
    const struct saccade_visit *visits; /* who arrived or left with this frame: <saccade/visit.h> */
    size_t visit_count;
    const char *decode; /* where its JPEG was decoded, "gpu" or "cpu"; NULL for any other frame */
} saccade_result;

#endif
