/* Gives the program a stand-in Orin, whose nvv4l2decoder has the habits that NVIDIA's source shows.
 * STAND_IN_DECODER names a further fault. It exits with 99 after a breach or a leak. */
#include "platform/os/ffmpeg.h"
#include "tests/adapters/nvmm_board.h"
#include "tests/tegra/stand_in/stand_in.h"

#include <gst/gst.h>
#include <stdio.h>
#include <unistd.h>

#define UNITS ",stream-format=byte-stream,alignment=au"
#define PICTURES "video/x-raw(memory:NVMM),format=NV12"

enum {
    HELD_PICTURES = 6,
    FAULTY_PACKET = 8,
    MOST_SURFACES = 60,
    DISABLE_DPB = 1,
    MAX_PERFORMANCE,
    EXTRA_SURFACES
};

typedef struct {
    GstElement parent;
    GstPad *source;
    guint properties[EXTRA_SURFACES + 1];
    AVCodecContext *codec;
    GQueue held;
    GstClockTime last_time;
    int packets, width, lent;
    bool had_idr, stopping;
} Decoder;

typedef struct {
    GstElementClass parent;
} DecoderClass;

GType decoder_get_type(void);
G_DEFINE_TYPE(Decoder, decoder, GST_TYPE_ELEMENT)

/* The board has only so many, so they go from one decoder to the next. */
typedef struct {
    surface *memory;
    int width, height;
    Decoder *user;
} pooled;

static pooled pool[MOST_SURFACES];
static GMutex lock;
static GCond returned;

static void require(bool kept, const char *rule) {
    if (kept)
        return;
    fprintf(stderr, "breach: %s\n", rule);
    _exit(99);
}

static bool has_fault(const char *name) {
    return g_strcmp0(g_getenv("STAND_IN_DECODER"), name) == 0;
}

static void give_back(gpointer argument) {
    pooled *place = argument;
    g_mutex_lock(&lock);
    Decoder *user = place->user;
    user->lent--;
    place->user = NULL;
    g_cond_broadcast(&returned);
    g_mutex_unlock(&lock);
    gst_object_unref(user);
}

static pooled *take_surface(Decoder *self, const AVFrame *picture) {
    g_mutex_lock(&lock);
    while (self->lent > (int)self->properties[EXTRA_SURFACES] && !self->stopping)
        g_cond_wait(&returned, &lock);
    pooled *place = pool;
    while (place->memory &&
           (place->user || place->width != picture->width || place->height != picture->height))
        require(++place < pool + MOST_SURFACES, "surfaces are not given back");
    if (!place->memory)
        place->memory = surface_create(picture->width, picture->height, true);
    place->width = picture->width;
    place->height = picture->height;
    place->user = gst_object_ref(self);
    self->lent++;
    g_mutex_unlock(&lock);
    return place;
}

/* Packets are matched by time, and those below a picture's are discarded. */
static void push_oldest(Decoder *self) {
    AVFrame *picture = g_queue_pop_head(&self->held);
    const GstClockTime time = (GstClockTime)picture->pts;
    if (!picture->decode_error_flags && time > self->last_time) {
        self->last_time = time;
        if (picture->width != self->width) {
            GstCaps *caps = gst_caps_from_string(PICTURES);
            gst_caps_set_simple(caps, "width", G_TYPE_INT, picture->width, NULL);
            gst_pad_push_event(self->source, gst_event_new_caps(caps));
            gst_caps_unref(caps);
        }
        if (!self->width) {
            GstSegment segment;
            gst_segment_init(&segment, GST_FORMAT_TIME);
            gst_pad_push_event(self->source, gst_event_new_segment(&segment));
        }
        const ptrdiff_t width = self->width = picture->width;
        uint8_t *gray = g_malloc((size_t)(width * picture->height));
        for (ptrdiff_t y = 0; y < picture->height; y++)
            memcpy(gray + y * width, picture->data[0] + y * picture->linesize[0], (size_t)width);
        if (has_fault("wrong-luma"))
            memset(gray, 128, (size_t)(width * picture->height / 2));
        pooled *place = take_surface(self, picture);
        surface_fill(place->memory, gray);
        g_free(gray);
        GstBuffer *buffer = gst_buffer_new_wrapped_full(
            0, surface_header(place->memory), SURFACE_BYTES, 0, SURFACE_BYTES, place, give_back);
        GST_BUFFER_PTS(buffer) = time;
        gst_pad_push(self->source, buffer);
    }
    ffmpeg.av_frame_free(&picture);
}

static void decode(Decoder *self, const AVPacket *packet) {
    ffmpeg.avcodec_send_packet(self->codec, packet);
    AVFrame *picture;
    while (ffmpeg.avcodec_receive_frame(self->codec, picture = ffmpeg.av_frame_alloc()) >= 0) {
        require(picture->pict_type != AV_PICTURE_TYPE_B || !self->properties[DISABLE_DPB],
                "disable-dpb is set for a stream that reorders");
        g_queue_push_tail(&self->held, picture);
    }
    ffmpeg.av_frame_free(&picture);
    const bool holds = packet && (!self->properties[DISABLE_DPB] || has_fault("holds"));
    while (self->held.length > (holds ? HELD_PICTURES : 0))
        push_oldest(self);
}

static bool holds_idr(const Decoder *self, const AVPacket *packet) {
    for (const uint8_t *at = packet->data; at + 3 < packet->data + packet->size; at++)
        if (memcmp(at, "\0\0\1", 3) == 0 &&
            (self->codec->codec_id == AV_CODEC_ID_H264 ? (at[3] & 31) == 5
                                                       : at[3] >> 1 == 19 || at[3] >> 1 == 20))
            return true;
    return false;
}

static GstFlowReturn on_buffer(GstPad *pad, GstObject *parent, GstBuffer *buffer) {
    (void)pad;
    Decoder *self = (Decoder *)parent;
    require(self->properties[MAX_PERFORMANCE], "enable-max-performance is not set");
    AVPacket *packet = ffmpeg.av_packet_alloc();
    ffmpeg.av_new_packet(packet, (int)gst_buffer_get_size(buffer));
    gst_buffer_extract(buffer, 0, packet->data, (gsize)packet->size);
    packet->pts = (int64_t)GST_BUFFER_PTS(buffer);
    gst_buffer_unref(buffer);
    require(memcmp(packet->data + !packet->data[2], "\0\0\1", 3) == 0, "it takes only Annex B");
    const bool is_due = ++self->packets == FAULTY_PACKET;
    while (has_fault("hangs") || (is_due && has_fault("hangs-later")))
        pause();
    const bool fails = has_fault("refuses") || (is_due && has_fault("fails-later"));
    self->had_idr |= holds_idr(self, packet);
    if (fails)
        GST_ELEMENT_ERROR(self, RESOURCE, FAILED, ("Failed to process frame."), (NULL));
    else if (self->had_idr)
        decode(self, packet);
    ffmpeg.av_packet_free(&packet);
    return fails ? GST_FLOW_ERROR : GST_FLOW_OK;
}

static gboolean on_event(GstPad *pad, GstObject *parent, GstEvent *event) {
    Decoder *self = (Decoder *)parent;
    if (event->type == GST_EVENT_CAPS) {
        GstCaps *caps;
        gst_event_parse_caps(event, &caps);
        const bool h264 = gst_structure_has_name(gst_caps_get_structure(caps, 0), "video/x-h264");
        const AVCodec *kind =
            ffmpeg.avcodec_find_decoder(h264 ? AV_CODEC_ID_H264 : AV_CODEC_ID_HEVC);
        ffmpeg.avcodec_open2(self->codec = ffmpeg.avcodec_alloc_context3(kind), kind, NULL);
        dprintf(STDOUT_FILENO, "NvMMLiteOpen : Block : BlockType = 261\n");
    }
    if (event->type == GST_EVENT_EOS && self->codec)
        decode(self, NULL);
    if (event->type != GST_EVENT_CAPS && event->type != GST_EVENT_SEGMENT)
        return gst_pad_event_default(pad, parent, event);
    gst_event_unref(event);
    return true;
}

static GstStateChangeReturn change_state(GstElement *element, GstStateChange change) {
    Decoder *self = (Decoder *)element;
    g_mutex_lock(&lock);
    self->stopping |= change == GST_STATE_CHANGE_PAUSED_TO_READY;
    g_cond_broadcast(&returned);
    g_mutex_unlock(&lock);
    const GstStateChangeReturn outcome =
        GST_ELEMENT_CLASS(decoder_parent_class)->change_state(element, change);
    if (change == GST_STATE_CHANGE_READY_TO_NULL) {
        /* The sink keeps its last buffer until it is freed. */
        require(self->lent <= 1,
                "it was stopped, which frees its surfaces, while they were in use");
        for (AVFrame *picture; (picture = g_queue_pop_head(&self->held));)
            ffmpeg.av_frame_free(&picture);
        ffmpeg.avcodec_free_context(&self->codec);
    }
    return outcome;
}

static void set_property(GObject *object, guint id, const GValue *value, GParamSpec *property) {
    (void)property;
    ((Decoder *)object)->properties[id] =
        id == EXTRA_SURFACES ? g_value_get_uint(value) : (guint)g_value_get_boolean(value);
}

static GstStaticPadTemplate sink_template =
    GST_STATIC_PAD_TEMPLATE("sink", GST_PAD_SINK, GST_PAD_ALWAYS,
                            GST_STATIC_CAPS("video/x-h264" UNITS ";video/x-h265" UNITS));
static GstStaticPadTemplate source_template =
    GST_STATIC_PAD_TEMPLATE("src", GST_PAD_SRC, GST_PAD_ALWAYS, GST_STATIC_CAPS(PICTURES));

static void decoder_init(Decoder *self) {
    GstPad *sink = gst_pad_new_from_static_template(&sink_template, "sink");
    gst_pad_set_chain_function(sink, on_buffer);
    gst_pad_set_event_function(sink, on_event);
    gst_element_add_pad(&self->parent, sink);
    self->source = gst_pad_new_from_static_template(&source_template, "src");
    gst_element_add_pad(&self->parent, self->source);
}

static void decoder_class_init(DecoderClass *own_class) {
    GObjectClass *object_class = G_OBJECT_CLASS(own_class);
    gst_element_class_set_static_metadata(&own_class->parent, "Decoder", "Codec/Decoder/Video",
                                          "A stand-in", "Tests");
    gst_element_class_add_static_pad_template(&own_class->parent, &sink_template);
    gst_element_class_add_static_pad_template(&own_class->parent, &source_template);
    own_class->parent.change_state = change_state;
    object_class->set_property = set_property;
    g_object_class_install_property(
        object_class, DISABLE_DPB,
        g_param_spec_boolean("disable-dpb", "", "", false, G_PARAM_WRITABLE));
    g_object_class_install_property(
        object_class, MAX_PERFORMANCE,
        g_param_spec_boolean("enable-max-performance", "", "", false, G_PARAM_WRITABLE));
    g_object_class_install_property(
        object_class, EXTRA_SURFACES,
        g_param_spec_uint("num-extra-surfaces", "", "", 0, 55, 0, G_PARAM_WRITABLE));
}

int __real_main(int argc, char **argv);
int __wrap_main(int argc, char **argv);

int __wrap_main(int argc, char **argv) {
    stand_in_power_on(BOARD_ORIN);
    board_begin(BOARD_WORKS);
    gst_init(NULL, NULL);
    g_log_set_always_fatal(G_LOG_LEVEL_WARNING | G_LOG_LEVEL_CRITICAL);
    if (!has_fault("missing"))
        gst_element_register(NULL, "nvv4l2decoder", GST_RANK_NONE, decoder_get_type());
    const int status = __real_main(argc, argv);
    for (pooled *place = pool; place->memory; place++) {
        require(!place->user || has_fault("hangs-later"), "a surface was not given back");
        surface_destroy(place->memory);
    }
    board_end();
    require(!board_count().alive && !stand_in_count().alive, "something of the board's is left");
    require(!board_count().breaches && !stand_in_count().breaches, stand_in_count().first_breach);
    return status;
}
