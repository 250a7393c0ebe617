/* GStreamer's nvv4l2decoder, the only way to the decoder of a stock Xavier or Orin. */
#include "platform/base/error.h"
#include "platform/os/clock.h"
#include "stages/capture/gstreamer/library.h"
#include "stages/capture/nvmm/reader.h"
#include "stages/capture/video/access_unit.h"
#include "stages/capture/video/codec.h"

#include <stdio.h>
#include <stdlib.h>

#define ELEMENT "nvv4l2decoder"

enum {
    /* More than any stream may make a decoder hold. */
    MOST_PENDING = 24
};

/* It passes over a corrupt picture in silence, so none is waited for long. */
static const int64_t PATIENCE_NS = 30 * NS_PER_MS, LOOK_NS = 10 * NS_PER_MS;
static const int64_t HANG_NS = NS_PER_S, HANG_AT_START_NS = 3 * NS_PER_S;

typedef struct jetson_codec jetson_codec;

/* A surface that a picture views. */
typedef struct {
    jetson_codec *codec;
    GstSample *sample; /* NULL in a free one */
    GstMapInfo map;
    nvmm_mapping *mappings[2];
} held_surface;

struct jetson_codec {
    video_codec base;
    codec_request request;
    int references; /* its owner's, and one for each surface: the element frees them as it stops */
    unit_parser units;
    GstElement *pipeline, *source, *sink;
    GstBus *bus;
    GstCaps *caps;
    nvmm_reader *readers[2]; /* for the GPU, and for the host */
    held_surface surfaces[MOST_LENT_PICTURES + 1];
    access_unit pending[MOST_PENDING];
    int pending_count;
    int holds;         /* pictures that it has shown it gives only after further packets */
    GstSample *sample; /* waits until those that were passed over before it are told */
    int64_t shown, waited_ns;
    bool draining, hangs;
};

bool jetson_codec_is_installed(void) {
    GstElementFactory *factory =
        gstreamer_load() ? NULL : gstreamer.gst_element_factory_find(ELEMENT);
    if (factory)
        gstreamer.gst_object_unref(factory);
    return factory != NULL;
}

static int give_up(jetson_codec *self, const char *why) {
    snprintf(self->base.trouble, sizeof self->base.trouble, "%.250s", why);
    return CODEC_GIVES_UP;
}

static void stop(GstElement *pipeline, gpointer unused) {
    (void)unused;
    gstreamer.gst_element_set_state(pipeline, GST_STATE_NULL);
}

static void release_codec(video_codec *codec) {
    jetson_codec *self = (jetson_codec *)codec;
    if (--self->references)
        return;
    nvmm_reader_free(self->readers[0]);
    nvmm_reader_free(self->readers[1]);
    gstreamer_unref(self->sample);
    gstreamer_unref(self->caps);
    /* An element that hangs may never stop. */
    if (self->hangs)
        gstreamer.gst_element_call_async(self->pipeline, stop, NULL, NULL);
    else if (self->pipeline)
        stop(self->pipeline, NULL);
    void *const objects[] = {self->bus, self->source, self->sink, self->pipeline};
    for (size_t index = 0; index < COUNT_OF(objects); index++)
        if (objects[index])
            gstreamer.gst_object_unref(objects[index]);
    unit_parser_close(&self->units);
    free(self);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): FFmpeg's callback */
static void release_surface(void *owner, uint8_t *data) {
    (void)data;
    held_surface *surface = owner;
    jetson_codec *self = surface->codec;
    for (size_t side = 0; side < COUNT_OF(surface->mappings); side++)
        if (surface->mappings[side])
            nvmm_reader_unmap(self->readers[side], surface->mappings[side]);
    gstreamer.gst_buffer_unmap(gstreamer.gst_sample_get_buffer(surface->sample), &surface->map);
    gstreamer_unref(surface->sample);
    *surface = (held_surface){0};
    release_codec(&self->base);
}

/* The element matches pictures to packets by time, so times must follow the order of display. */
static int send_packet(video_codec *codec, const AVPacket *packet) {
    jetson_codec *self = (jetson_codec *)codec;
    if ((self->draining = !packet)) {
        gstreamer.gst_app_src_end_of_stream((GstAppSrc *)self->source);
        return 0;
    }
    access_unit *unit = &self->pending[self->pending_count];
    const char *refusal = unit_parser_add(&self->units, packet, self->shown, unit);
    const byte_buffer *bytes = &self->units.bytes;
    if (refusal || !bytes->size)
        return refusal ? give_up(self, refusal) : 0;
    GstBuffer *buffer = gstreamer.gst_buffer_new_allocate(NULL, bytes->size, NULL);
    gstreamer.gst_buffer_fill(buffer, 0, bytes->data, bytes->size);
    GST_BUFFER_PTS(buffer) = (GstClockTime)unit->order * GST_MSECOND;
    if (!(packet->flags & AV_PKT_FLAG_KEY))
        GST_BUFFER_FLAG_SET(buffer, GST_BUFFER_FLAG_DELTA_UNIT);
    gstreamer.gst_app_src_push_buffer((GstAppSrc *)self->source, buffer);
    self->pending_count++;
    return 0;
}

/* Empties the bus, on which messages would otherwise pile up. */
static int check_bus(jetson_codec *self) {
    GstMessage *message = gstreamer.gst_bus_pop_filtered(self->bus, GST_MESSAGE_ERROR);
    if (!message)
        return 0;
    GError *failure = NULL;
    gstreamer.gst_message_parse_error(message, &failure, NULL);
    snprintf(self->base.trouble, sizeof self->base.trouble, ELEMENT " failed: %s",
             failure->message);
    gstreamer.g_clear_error(&failure);
    gstreamer_unref(message);
    return CODEC_GIVES_UP;
}

/* Sets `sample`, or returns FFmpeg's code for why there is none. */
static int await_sample(jetson_codec *self) {
    GstAppSink *sink = (GstAppSink *)self->sink;
    const bool must_wait = self->draining || self->pending_count == MOST_PENDING;
    const bool waits = must_wait || self->pending_count > self->holds;
    for (int64_t waited_ns = 0;;) {
        self->request.on_wait(self->request.owner);
        self->sample =
            gstreamer.gst_app_sink_try_pull_sample(sink, waits ? (GstClockTime)LOOK_NS : 0);
        if (self->sample)
            return 0;
        if (check_bus(self) < 0)
            return CODEC_GIVES_UP;
        if (self->draining && gstreamer.gst_app_sink_is_eos(sink))
            return AVERROR_EOF;
        waited_ns += LOOK_NS;
        self->waited_ns += waits ? LOOK_NS : 0;
        if ((self->hangs = self->waited_ns > (self->shown ? HANG_NS : HANG_AT_START_NS)))
            return give_up(self, ELEMENT " has stopped giving pictures");
        if (!waits || (!must_wait && waited_ns >= PATIENCE_NS)) {
            self->holds = self->pending_count;
            return AVERROR(EAGAIN);
        }
    }
}

static int map_surface(held_surface *surface, size_t side, AVFrame *picture) {
    jetson_codec *self = surface->codec;
    frame_pixels pixels;
    saccade_error error;
    if (nvmm_reader_map(self->readers[side], surface->map.data, surface->map.size, &pixels,
                        &surface->mappings[side], &error) != SACCADE_OK)
        return give_up(self, error.message);
    const char *notice = nvmm_reader_take_notice(self->readers[side]);
    if (notice)
        event_batch_printf(self->request.events, "notice", "%s", notice);
    if (pixels.layout->format != SACCADE_FORMAT_NV12)
        return give_up(self, ELEMENT " gives no NV12");
    picture->format = pixels.where == PIXELS_CUDA ? AV_PIX_FMT_CUDA : AV_PIX_FMT_NV12;
    picture->width = pixels.image.width;
    picture->height = pixels.image.height;
    for (int index = 0; index < 2; index++) {
        picture->data[index] = pixels_plane(&pixels, index).data;
        picture->linesize[index] = (int)pixels_plane(&pixels, index).stride;
    }
    return 0;
}

static int view_sample(jetson_codec *self, AVFrame *picture) {
    GstCaps *caps = gstreamer.gst_sample_get_caps(self->sample);
    if (gstreamer.gst_mini_object_replace((GstMiniObject **)&self->caps, (GstMiniObject *)caps)) {
        nvmm_reader_forget(self->readers[0]);
        nvmm_reader_forget(self->readers[1]);
    }
    held_surface *surface = self->surfaces;
    while (surface->sample)
        surface++;
    if (!gstreamer.gst_buffer_map(gstreamer.gst_sample_get_buffer(self->sample), &surface->map,
                                  GST_MAP_READ))
        return give_up(self, "an NVMM buffer cannot be mapped");
    surface->codec = self;
    surface->sample = self->sample;
    self->sample = NULL;
    self->references++;
    if (!(picture->buf[0] = ffmpeg.av_buffer_create(NULL, 0, release_surface, surface, 0))) {
        release_surface(surface, NULL);
        return AVERROR(ENOMEM);
    }
    const bool says_full = self->units.parser->format == AV_PIX_FMT_YUVJ420P;
    picture->color_range = says_full ? AVCOL_RANGE_JPEG : self->request.parameters->color_range;
    picture->sample_aspect_ratio = self->request.parameters->sample_aspect_ratio;
    return map_surface(surface, 0, picture);
}

static access_unit take_earliest(jetson_codec *self) {
    access_unit *earliest = self->pending;
    for (access_unit *unit = self->pending; unit < self->pending + self->pending_count; unit++)
        if (unit->order < earliest->order)
            earliest = unit;
    const access_unit taken = *earliest;
    *earliest = self->pending[--self->pending_count];
    self->holds = FFMIN(self->holds, self->pending_count);
    return taken;
}

/* Pending pictures that come before the sample's were passed over. */
static int receive_picture(video_codec *codec, AVFrame *picture) {
    jetson_codec *self = (jetson_codec *)codec;
    ffmpeg.av_frame_unref(picture);
    const int code = self->sample ? 0 : await_sample(self);
    if (code < 0 && (code != AVERROR_EOF || !self->pending_count))
        return code;
    if (!self->pending_count)
        return give_up(self, ELEMENT " gives pictures that were not asked for");
    const GstClockTime time =
        self->sample ? GST_BUFFER_PTS(gstreamer.gst_sample_get_buffer(self->sample)) : 0;
    const int64_t order =
        self->sample ? (int64_t)((time + GST_MSECOND / 2) / GST_MSECOND) : INT64_MAX;
    const access_unit unit = take_earliest(self);
    /* It drops what precedes an IDR picture, much of which the CPU can decode. */
    if (order < unit.order || (order > unit.order && !self->shown))
        return give_up(self, ELEMENT " leaves pictures out, or mixes them up");
    self->shown = unit.order;
    self->waited_ns = 0;
    picture->pts = unit.number;
    picture->pkt_dts = self->units.reorders ? AV_NOPTS_VALUE : unit.dts;
    picture->pict_type = unit.type;
    picture->decode_error_flags = unit.lacks_reference ? FF_DECODE_ERROR_MISSING_REFERENCE : 0;
    picture->flags = order > unit.order ? AV_FRAME_FLAG_CORRUPT : 0;
    return order > unit.order ? 0 : view_sample(self, picture);
}

static int download(video_codec *codec, const AVFrame *picture, AVFrame *view) {
    (void)codec;
    return map_surface(ffmpeg.av_buffer_get_opaque(picture->buf[0]), 1, view);
}

/* Xavier's, Orin's and Thor's elements each lack some of these. */
static void tune(const jetson_codec *self, GstElement *element) {
    const struct {
        const char *name;
        int value;
    } choices[] = {{"enable-max-performance", true},
                   {"disable-dpb", !self->units.reorders},
                   {"low-latency-mode", !self->units.reorders},
                   {"num-extra-surfaces", self->request.lent_pictures + 1}};
    GObjectClass *properties = (GObjectClass *)((GTypeInstance *)element)->g_class;
    for (size_t index = 0; index < COUNT_OF(choices); index++)
        if (gstreamer.g_object_class_find_property(properties, choices[index].name))
            gstreamer.g_object_set(element, choices[index].name, choices[index].value, NULL);
}

static saccade_status start(jetson_codec *self, saccade_error *error) {
    char text[256];
    snprintf(text, sizeof text,
             "appsrc name=in format=time caps=video/x-h26%d,stream-format=byte-stream,alignment=au "
             "! " ELEMENT
             " name=decoder ! appsink name=out sync=false async=false enable-last-sample=false",
             self->request.parameters->codec_id == AV_CODEC_ID_H264 ? 4 : 5);
    GError *failure = NULL;
    self->pipeline =
        gstreamer.gst_parse_launch_full(text, NULL, GST_PARSE_FLAG_FATAL_ERRORS, &failure);
    if (failure)
        error_write(error, SACCADE_ERROR_GPU, "%s", failure->message);
    gstreamer.g_clear_error(&failure);
    if (!self->pipeline)
        return SACCADE_ERROR_GPU;
    GstBin *bin = gstreamer.gst_object_ref_sink(self->pipeline);
    self->source = gstreamer.gst_bin_get_by_name(bin, "in");
    self->sink = gstreamer.gst_bin_get_by_name(bin, "out");
    self->bus = gstreamer.gst_element_get_bus(self->pipeline);
    GstElement *element = gstreamer.gst_bin_get_by_name(bin, "decoder");
    tune(self, element);
    gstreamer.gst_object_unref(element);
    if (gstreamer.gst_element_set_state(self->pipeline, GST_STATE_PLAYING) !=
        GST_STATE_CHANGE_FAILURE)
        return SACCADE_OK;
    return FAIL(error, SACCADE_ERROR_GPU, "%s",
                check_bus(self) < 0 ? self->base.trouble : ELEMENT " did not start");
}

saccade_status jetson_codec_open(const codec_request *request, video_codec **opened,
                                 saccade_error *error) {
    jetson_codec *self = malloc(sizeof *self);
    if (!self)
        return FAIL_MEMORY(error, "the decoder");
    *self = (jetson_codec){.base = {.send = send_packet,
                                    .receive = receive_picture,
                                    .download = download,
                                    .close = release_codec},
                           .request = *request,
                           .references = 1,
                           .readers = {nvmm_reader_create(true), nvmm_reader_create(false)}};
    *opened = &self->base;
    if (!self->readers[0] || !self->readers[1])
        return FAIL_MEMORY(error, "the decoder");
    const int code = unit_parser_open(&self->units, request->parameters);
    return code < 0 ? FAIL(error, SACCADE_ERROR_GPU, "%s", ffmpeg_explain(code).text)
                    : start(self, error);
}
