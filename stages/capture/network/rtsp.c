#include "stages/capture/network/rtsp.h"

#include "platform/base/error.h"
#include "platform/base/inline.h"
#include "platform/os/clock.h"
#include "platform/os/library.h"
#include "platform/os/thread.h"
#include "stages/capture/gstreamer/library.h"

#include <gio/gio.h>
#include <gst/rtsp/gstrtspmessage.h>
#include <gst/rtsp/gstrtsptransport.h>
#include <gst/sdp/gstsdpmessage.h>
#include <libavutil/intreadwrite.h>
#include <stdlib.h>

enum {
    /* A request that is redirected, then asked for a login, and then answered. */
    MOST_REPEATS = 3,
    RTP_HEADER_BYTES = 12,
    RTP_MARKER = 0x80,
    RTP_SEQUENCE = 2,
    RTP_TIMESTAMP = 4,
    /* Past this, packets are left to wait in the network. */
    MOST_WAITING_BYTES = 1 << 20,
    /* FFmpeg's parser gives up the frame that it holds when a read fails. */
    FRAME_ENDS = FFERRTAG('M', 'A', 'R', 'K')
};

static const int64_t LOOK_NS = 100 * NS_PER_MS;

/* clang-format off */
#define RTSP_FUNCTIONS(X) \
    X(g_tls_certificate_is_same) X(g_tls_certificate_new_from_file) X(g_tls_file_database_new) \
    X(gst_sdp_media_as_text) X(gst_sdp_media_get_media) X(gst_sdp_message_get_attribute_val) \
    X(gst_sdp_message_get_media) X(gst_sdp_message_medias_len)
/* clang-format on */

static struct {
#define DECLARE_POINTER(name) __typeof__(name) *(name);
    RTSP_FUNCTIONS(DECLARE_POINTER)
#undef DECLARE_POINTER
} library;
static library_loader loader;

static void load_once(void) {
#define BIND(name) LIBRARY_BIND(&loader, library, name);
    library_open(&loader, "libgstsdp-1.0.so.0");
    RTSP_FUNCTIONS(BIND)
#undef BIND
}

typedef struct {
    size_t size;
    int64_t arrived_ns;
} packet_head;

struct rtsp_session {
    demuxer *input;
    AVIOInterruptCB watch;
    GstElement *pipeline;
    GTlsCertificate *own_certificate; /* the camera's, if the user gave that */
    bool trusts_any;
    GstRTSPMethod last_request; /* under the guard, like the next */
    int repeats;

    monitor guard; /* of this group, which GStreamer's threads fill */
    byte_buffer description;
    guint video_index;
    byte_buffer arriving; /* packets, each after its packet_head */
    uint32_t arriving_stamp;
    bool awaits_marker, has_arrivals, ended, closing;
    rtsp_outcome outcome;
    saccade_error failure;

    /* The reading thread's own. */
    AVIOContext *io;
    byte_buffer taken;
    size_t used;
    packet_head last;
    uint8_t last_header[RTP_HEADER_BYTES];
    size_t described;
    bool needs_marker; /* for the other codecs, FFmpeg heeds it */
    bool saw_marker, marker_lied, is_probed, frame_ends, lost_packets;
};

/* The first outcome stands. */
static void end_session(rtsp_session *self, rtsp_outcome outcome, const char *reason) {
    monitor_enter(&self->guard);
    if (!self->ended) {
        self->outcome = outcome;
        error_write(&self->failure, SACCADE_ERROR_INPUT, "%s", reason);
    }
    self->ended = true;
    monitor_leave_and_wake(&self->guard);
}

static GstBusSyncReply on_message(GstBus *bus, GstMessage *message, gpointer owner) {
    (void)bus;
    GError *failure = NULL;
    gchar *detail = NULL;
    if (message->type == GST_MESSAGE_ERROR)
        gstreamer.gst_message_parse_error(message, &failure, &detail);
    else if (message->type == GST_MESSAGE_WARNING)
        gstreamer.gst_message_parse_warning(message, &failure, NULL);
    /* The server's status is only in the detail's last line. */
    const char *answer = detail ? strrchr(detail, '\n') : NULL;
    const bool is_status = answer && (strstr(answer, " (4") || strstr(answer, " (5"));
    /* A hang-up is only a warning. */
    if (failure && (message->type == GST_MESSAGE_ERROR || failure->code == GST_RESOURCE_ERROR_READ))
        end_session(owner,
                    failure->code == GST_RESOURCE_ERROR_OPEN_READ_WRITE ? RTSP_UNREACHABLE
                                                                        : RTSP_FAILED,
                    is_status ? answer + 1 : failure->message);
    gstreamer.g_clear_error(&failure);
    (gstreamer.g_free)(detail);
    gstreamer_unref(message);
    return GST_BUS_DROP;
}

/* GStreamer would send a wrong password eight times, and cameras lock the account after five. */
static gboolean on_request(GstElement *client, const GstRTSPMessage *message, gpointer owner) {
    (void)client;
    rtsp_session *self = owner;
    const GstRTSPMethod request = message->type_data.request.method;
    monitor_enter(&self->guard);
    const bool keeps_alive = self->last_request == GST_RTSP_PLAY && request != GST_RTSP_PLAY;
    if (!keeps_alive) {
        self->repeats = request == self->last_request ? self->repeats + 1 : 1;
        self->last_request = request;
    }
    const bool is_sent = keeps_alive || self->repeats <= MOST_REPEATS;
    monitor_leave(&self->guard);
    if (!is_sent)
        end_session(self, RTSP_FAILED, "401 Unauthorized, or too many redirections");
    return is_sent;
}

/* Asked only about a certificate that nobody trusted has signed for this host. */
static gboolean on_certificate(GstElement *client, GTlsConnection *connection,
                               GTlsCertificate *certificate, GTlsCertificateFlags faults,
                               gpointer owner) {
    (void)client, (void)connection, (void)faults;
    rtsp_session *self = owner;
    const bool trusted =
        self->trusts_any || (self->own_certificate &&
                             library.g_tls_certificate_is_same(certificate, self->own_certificate));
    if (!trusted)
        end_session(self, RTSP_UNTRUSTED, "");
    return trusted;
}

/* FFmpeg is told only of the first video, and of the length that a stored one has. */
static void on_description(GstElement *client, const GstSDPMessage *message, gpointer owner) {
    (void)client;
    rtsp_session *self = owner;
    const char *range = library.gst_sdp_message_get_attribute_val(message, "range");
    monitor_enter(&self->guard);
    bytes_clear(&self->description);
    bytes_printf(&self->description, "v=0\r\nc=IN IP4 0.0.0.0\r\na=range:%s\r\n",
                 range ? range : "");
    for (self->video_index = 0; self->video_index < library.gst_sdp_message_medias_len(message);
         self->video_index++) {
        const GstSDPMedia *media = library.gst_sdp_message_get_media(message, self->video_index);
        const char *kind = library.gst_sdp_media_get_media(media);
        if (kind && strcmp(kind, "video") == 0) {
            gchar *text = library.gst_sdp_media_as_text(media);
            bytes_append_text(&self->description, text);
            (gstreamer.g_free)(text);
            break;
        }
    }
    monitor_leave(&self->guard);
}

static gboolean on_stream(GstElement *client, guint index, GstCaps *caps, gpointer owner) {
    (void)client, (void)caps;
    return index == ((rtsp_session *)owner)->video_index;
}

/* The reader is woken only for a packet that may end a frame. */
static void add_packet(rtsp_session *self, const uint8_t *packet, size_t size) {
    const packet_head head = {.size = size, .arrived_ns = clock_now_ns()};
    monitor_enter(&self->guard);
    while (self->arriving.size > MOST_WAITING_BYTES && !self->closing)
        monitor_wait(&self->guard);
    bytes_append(&self->arriving, &head, sizeof head);
    bytes_append(&self->arriving, packet, size);
    const uint32_t stamp = AV_RB32(packet + RTP_TIMESTAMP);
    const bool follows_unmarked = stamp != self->arriving_stamp && self->awaits_marker;
    self->awaits_marker = !(packet[1] & RTP_MARKER);
    self->arriving_stamp = stamp;
    const bool wakes =
        !self->awaits_marker || follows_unmarked || self->arriving.size > MOST_WAITING_BYTES;
    self->has_arrivals |= wakes;
    (wakes ? monitor_leave_and_wake : monitor_leave)(&self->guard);
}

static GstPadProbeReturn on_data(GstPad *pad, GstPadProbeInfo *data, gpointer owner) {
    (void)pad;
    GstMapInfo map;
    if (!(data->type & GST_PAD_PROBE_TYPE_BUFFER)) {
        if (((GstEvent *)data->data)->type == GST_EVENT_EOS)
            end_session(owner, RTSP_FAILED, "it hung up");
        return GST_PAD_PROBE_OK;
    }
    if (gstreamer.gst_buffer_map(data->data, &map, GST_MAP_READ)) {
        if (map.size >= RTP_HEADER_BYTES)
            add_packet(owner, map.data, map.size);
        gstreamer.gst_buffer_unmap(data->data, &map);
    }
    return GST_PAD_PROBE_DROP;
}

/* Packets are taken before the jitter buffer: TCP keeps their order, and a buffer would only add a
 * thread and a wait. The session's reports to the server are made before that. */
static void on_jitter_buffer(GstElement *manager, GstElement *buffer, guint session, guint sender,
                             gpointer owner) {
    (void)manager, (void)session, (void)sender;
    GstPad *pad = gstreamer.gst_element_get_static_pad(buffer, "sink");
    gstreamer.gst_pad_add_probe(
        pad, GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, on_data, owner, NULL);
    gstreamer.gst_object_unref(pad);
}

#define LISTEN(element, signal, handler, owner)                                                    \
    gstreamer.g_signal_connect_data(element, signal, G_CALLBACK(handler), owner, NULL, 0)

static void on_manager(GstElement *client, GstElement *manager, gpointer owner) {
    (void)client;
    LISTEN(manager, "new-jitterbuffer", on_jitter_buffer, owner);
}

/* The login goes apart, since GStreamer would end it at the first @ of a password. */
static void set_location(GstElement *client, const char *url) {
    const char *start = strstr(url, "://") + 3;
    const char *at = memrchr(start, '@', strcspn(start, "/?#"));
    gchar *location =
        gstreamer.g_strdup_printf("%.*s%s", (int)(start - url), url, at ? at + 1 : start);
    gstreamer.g_object_set(client, "location", location, NULL);
    (gstreamer.g_free)(location);
    if (!at)
        return;
    const char *colon = memchr(start, ':', (size_t)(at - start));
    const char *const parts[2][3] = {{"user-id", start, colon ? colon : at},
                                     {"user-pw", colon ? colon + 1 : at, at}};
    for (size_t index = 0; index < COUNT_OF(parts); index++) {
        const char *const *part = parts[index];
        gchar *text = gstreamer.g_uri_unescape_segment(part[1], part[2], NULL);
        if (!text) /* a % that stands for itself */
            text = gstreamer.g_strdup_printf("%.*s", (int)(part[2] - part[1]), part[1]);
        gstreamer.g_object_set(client, part[0], text, NULL);
        (gstreamer.g_free)(text);
    }
}

static void set_authority(rtsp_session *self, GstElement *client, const char *ca) {
    self->trusts_any = ca && strcmp(ca, "any") == 0;
    if (!ca || self->trusts_any)
        return;
    self->own_certificate = library.g_tls_certificate_new_from_file(ca, NULL);
    char *path = realpath(ca, NULL);
    GTlsDatabase *signers = path ? library.g_tls_file_database_new(path, NULL) : NULL;
    free(path);
    gstreamer.g_object_set(client, "tls-database", signers, NULL);
    if (signers)
        gstreamer.g_object_unref(signers);
}

static bool start_client(rtsp_session *self, const char *ca) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_once);
    GstElement *client = loader.failure[0] || gstreamer_load()
                             ? NULL
                             : gstreamer.gst_element_factory_make("rtspsrc", NULL);
    if (!client)
        return false;
    self->pipeline = gstreamer.gst_object_ref_sink(gstreamer.gst_pipeline_new(NULL));
    gstreamer.gst_bin_add((GstBin *)self->pipeline, client);
    set_location(client, self->input->stream.name);
    set_authority(self, client, ca);
    /* UDP loses packets whenever the reader is held up. */
    gstreamer.g_object_set(client, "protocols", GST_RTSP_LOWER_TRANS_TCP, NULL);
    LISTEN(client, "accept-certificate", on_certificate, self);
    LISTEN(client, "before-send", on_request, self);
    LISTEN(client, "on-sdp", on_description, self);
    LISTEN(client, "select-stream", on_stream, self);
    LISTEN(client, "new-manager", on_manager, self);
    GstBus *bus = gstreamer.gst_element_get_bus(self->pipeline);
    gstreamer.gst_bus_set_sync_handler(bus, on_message, self, NULL);
    gstreamer.gst_object_unref(bus);
    return gstreamer.gst_element_set_state(self->pipeline, GST_STATE_PLAYING) !=
           GST_STATE_CHANGE_FAILURE;
}

/* Replaces `taken`. Returns 0, or FFmpeg's code for why no packet will come. */
static int take_arrivals(rtsp_session *self) {
    for (;;) {
        if (self->watch.callback(self->watch.opaque))
            return AVERROR_EXIT;
        monitor_enter(&self->guard);
        if (!self->has_arrivals && !self->ended)
            monitor_wait_until(&self->guard, clock_now_ns() + LOOK_NS);
        const byte_buffer arrived = self->arriving;
        const bool ended = self->ended;
        self->arriving = self->taken;
        bytes_clear(&self->arriving);
        self->taken = arrived;
        self->used = 0;
        self->has_arrivals = false;
        (arrived.size > MOST_WAITING_BYTES ? monitor_leave_and_wake : monitor_leave)(&self->guard);
        if (arrived.failed || arrived.size || ended)
            return arrived.failed ? AVERROR(ENOMEM) : arrived.size ? 0 : AVERROR_EOF;
    }
}

static void follow_header(rtsp_session *self, const uint8_t *header) {
    const uint8_t *last = self->last_header;
    const bool same_frame = AV_RB32(header + RTP_TIMESTAMP) == AV_RB32(last + RTP_TIMESTAMP);
    const uint16_t step = (uint16_t)(AV_RB16(header + RTP_SEQUENCE) - AV_RB16(last + RTP_SEQUENCE));
    self->lost_packets |= self->is_probed && step != 1;
    self->marker_lied |= last[1] & RTP_MARKER && same_frame;
    self->saw_marker |= (header[1] & RTP_MARKER) != 0;
    self->frame_ends =
        header[1] & RTP_MARKER && self->is_probed && self->needs_marker && !self->marker_lied;
    memcpy(self->last_header, header, RTP_HEADER_BYTES);
}

static int read_packet(void *owner, uint8_t *target, int room) {
    rtsp_session *self = owner;
    if (self->frame_ends) {
        self->frame_ends = false;
        return FRAME_ENDS;
    }
    const int code = self->used < self->taken.size ? 0 : take_arrivals(self);
    if (code < 0)
        return code;
    memcpy(&self->last, self->taken.data + self->used, sizeof self->last);
    const uint8_t *packet = self->taken.data + self->used + sizeof self->last;
    self->used += sizeof self->last + self->last.size;
    follow_header(self, packet);
    const size_t size = FFMIN(self->last.size, (size_t)room);
    memcpy(target, packet, size);
    return (int)size;
}

static int read_description(void *owner, uint8_t *target, int room) {
    rtsp_session *self = owner;
    const size_t size = FFMIN(self->description.size - self->described, (size_t)room);
    memcpy(target, self->description.data + self->described, size);
    self->described += size;
    return size ? (int)size : AVERROR_EOF;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): FFmpeg's callback */
static int drop_report(void *owner, ffmpeg_written_byte *report, int size) {
    (void)owner, (void)report;
    return size;
}

static int open_format(rtsp_session *self) {
    demuxer *input = self->input;
    const char *text = (const char *)self->description.data;
    self->needs_marker = strcasestr(text, " H264/") || strcasestr(text, " H265/");
    AVIOContext *description = ffmpeg_io_create(self, read_description, NULL, NULL);
    /* Only a context that can also write gives FFmpeg one packet at a time. */
    self->io = ffmpeg_io_create(self, read_packet, NULL, drop_report);
    int code = AVERROR(ENOMEM);
    if (description && self->io) {
        AVDictionary *settings = NULL;
        ffmpeg.av_dict_set(&settings, "sdp_flags", "custom_io", 0);
        ffmpeg.av_dict_set_int(&settings, "reorder_queue_size", 0, 0);
        input->format->iformat = ffmpeg.av_find_input_format("sdp");
        input->format->pb = description;
        code = demuxer_read_header(input, "", settings);
    }
    if (input->format)
        input->format->pb = self->io;
    ffmpeg_io_free(&description);
    return code;
}

rtsp_outcome rtsp_open(demuxer *input, const char *ca, rtsp_session **opened,
                       saccade_error *error) {
    rtsp_session *self = *opened = calloc(1, sizeof *self);
    if (!self)
        return RTSP_UNAVAILABLE;
    self->input = input;
    self->watch = input->format->interrupt_callback;
    monitor_init(&self->guard);
    if (!start_client(self, ca))
        return RTSP_UNAVAILABLE;
    int code = take_arrivals(self);
    if (code == AVERROR_EOF) {
        error_write(error, SACCADE_ERROR_INPUT, "cannot open %s: %s", input->name,
                    self->failure.message);
        return self->description.size ? RTSP_UNAVAILABLE : self->outcome;
    }
    if (code >= 0)
        code = self->description.failed ? AVERROR(ENOMEM) : open_format(self);
    if (code >= 0)
        return RTSP_PLAYS;
    error_write(error, SACCADE_ERROR_INPUT, "cannot open %s: %s", input->name,
                ffmpeg_explain(code).text);
    return RTSP_FAILED;
}

void rtsp_close(rtsp_session *self) {
    if (!self)
        return;
    monitor_enter(&self->guard);
    self->closing = true;
    monitor_leave_and_wake(&self->guard);
    if (self->pipeline) {
        gstreamer.gst_element_set_state(self->pipeline, GST_STATE_NULL);
        gstreamer.gst_object_unref(self->pipeline);
    }
    if (self->own_certificate)
        gstreamer.g_object_unref(self->own_certificate);
    ffmpeg_io_free(&self->io);
    bytes_free(&self->description);
    bytes_free(&self->arriving);
    bytes_free(&self->taken);
    monitor_destroy(&self->guard);
    free(self);
}

saccade_status rtsp_read(rtsp_session *self, saccade_error *error) {
    demuxer *input = self->input;
    /* Not before, since probing would stop at the first failed read. */
    self->is_probed = true;
    int code;
    while ((code = ffmpeg.av_read_frame(input->format, input->packet)) == FRAME_ENDS)
        continue;
    if (code >= 0 && self->lost_packets)
        input->packet->flags |= AV_PKT_FLAG_CORRUPT;
    self->lost_packets = false;
    return demuxer_check_read(input, code, error);
}

int64_t rtsp_arrived_ns(const rtsp_session *self) {
    return self->last.arrived_ns;
}

bool rtsp_marks_frames(const rtsp_session *self) {
    return self->needs_marker && self->saw_marker && !self->marker_lied;
}
