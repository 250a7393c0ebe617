/* One interface for what turns packets into pictures: the CPU, NVDEC, or a Jetson's decoder. */
#ifndef SACCADE_CAPTURE_CODEC_H
#define SACCADE_CAPTURE_CODEC_H

#include "platform/base/event.h"
#include "platform/os/ffmpeg.h"

enum {
    /* The hardware cannot go on with this stream, and the CPU may. */
    CODEC_GIVES_UP = FFERRTAG('Q', 'U', 'I', 'T'),
    MOST_LENT_PICTURES = 12
};

typedef struct {
    const AVCodecParameters *parameters;
    int threads;
    int lent_pictures; /* the most that the owner keeps while it asks for more */
    event_batch *events;
    void *owner;
    /* For each buffer that the packet of this number takes, from any thread. */
    void (*on_buffer)(void *owner, int64_t number);
    /* While the codec waits, in case it waits for pictures that the owner is done with. */
    void (*on_wait)(void *owner);
} codec_request;

/* The first two work as FFmpeg's functions do. A packet's `pts` is its number, and comes back as
 * its picture's. A picture in AV_PIX_FMT_CUDA may outlive its codec. One that is flagged as corrupt
 * may have no pixels. */
typedef struct video_codec {
    int (*send)(struct video_codec *codec, const AVPacket *packet);
    int (*receive)(struct video_codec *codec, AVFrame *picture);
    /* Points `view`, a plain copy of a picture in CUDA memory, at its pixels on the host. */
    int (*download)(struct video_codec *codec, const AVFrame *picture, AVFrame *view);
    void (*close)(struct video_codec *codec);
    void *stream;      /* after whose work pictures in CUDA memory are ready */
    char trouble[256]; /* why it gave up */
} video_codec;

/* Each sets `opened` as soon as there is something to close, also if it then fails. */
saccade_status cpu_codec_open(const codec_request *request, video_codec **opened,
                              saccade_error *error);
saccade_status nvdec_codec_open(const codec_request *request, video_codec **opened,
                                saccade_error *error);
saccade_status jetson_codec_open(const codec_request *request, video_codec **opened,
                                 saccade_error *error);

/* True if the driver has NVDEC's library, and FFmpeg can use it for this codec. */
bool nvdec_is_installed(enum AVCodecID id);
/* True if GStreamer has nvv4l2decoder. */
bool jetson_codec_is_installed(void);

#endif
