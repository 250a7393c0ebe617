/* Turns a pipeline's samples into frames: copied from system memory, borrowed from NVMM. */
#include "platform/base/error.h"
#include "platform/os/clock.h"
#include "stages/capture/files/byte_stream.h"
#include "stages/capture/gstreamer/gstreamer.h"
#include "stages/capture/gstreamer/launch.h"
#include "stages/capture/nvmm/reader.h"
#include "stages/capture/picture/aspect.h"
#include "stages/capture/picture/deinterlace.h"
#include "stages/capture/picture/orientation.h"

#include <math.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_LOANS = 64,
    USUAL_FPS = 30,
    /* A longer step in the buffers' offsets is no count of frames. */
    MOST_LOST_FRAMES = 100000
};

/* A longer step in a file's times is a splice or damage, and would stall a paced replay. */
static const int64_t MAX_STEP_NS = 3600 * NS_PER_S;
static const int64_t RETRY_NS = NS_PER_S;

/* An NVMM buffer that a frame borrows. */
typedef struct {
    atomic_bool in_use;
    GstSample *sample;
    GstMapInfo map;
    nvmm_mapping *mapping;
} loan;

typedef enum {
    MEDIA_SYSTEM,
    MEDIA_NVMM,
    MEDIA_JPEG
} media_kind;

typedef struct {
    source base;
    char *description;
    launch running;
    int64_t broken_since_ns; /* with --reconnect, after it failed or hung up; else 0 */
    launch_sample ahead;     /* taken, and not yet read */
    GstCaps *caps;
    media_kind media;
    GstVideoInfo video;
    byte_buffer scratch;
    nvmm_reader *nvmm;
    loan loans[MOST_LOANS];
    bool times_from_arrival;
    bool is_mirrored; /* by its tag */
    guint64 next_offset;
    int64_t last_running_ns, last_time_ns; /* the latter is negative before the first frame */
    char mode[64], told[EVENT_MESSAGE_BYTES];
} gstreamer_source;

static saccade_status follow_caps(gstreamer_source *self, GstCaps *caps, saccade_error *error) {
    if (!caps)
        return FAIL(error, SACCADE_ERROR_INPUT,
                    "the GStreamer pipeline gives bytes, not video; add decodebin ! videoconvert");
    if (self->caps && (caps == self->caps || gstreamer.gst_caps_is_equal(caps, self->caps)))
        return SACCADE_OK;
    if (self->caps)
        nvmm_reader_forget(self->nvmm);
    gstreamer.gst_mini_object_replace((GstMiniObject **)&self->caps, (GstMiniObject *)caps);
    if (gstreamer.gst_structure_has_name(gstreamer.gst_caps_get_structure(caps, 0), "image/jpeg")) {
        self->media = MEDIA_JPEG;
        return SACCADE_OK;
    }
    const GstCapsFeatures *features = gstreamer.gst_caps_get_features(caps, 0);
    self->media =
        gstreamer.gst_caps_features_contains(features, "memory:NVMM") ? MEDIA_NVMM : MEDIA_SYSTEM;
    if (!gstreamer.gst_video_info_from_caps(&self->video, caps))
        return FAIL(error, SACCADE_ERROR_INPUT, "the GStreamer pipeline's caps give no frame size");
    return SACCADE_OK;
}

static saccade_status copy_planes(const frame_pixels *from, source_frame *frame,
                                  saccade_error *error) {
    return pixels_copy(&frame->pixels, from, &frame->memory, (size_t)pixels_plane(from, 0).width,
                       error);
}

static saccade_status read_system(gstreamer_source *self, GstBuffer *buffer, source_frame *frame,
                                  saccade_error *error) {
    GstVideoInfo *video = &self->video;
    TRY(image_check_size(video->width, video->height, error));
    GstVideoFrame mapped;
    if (!gstreamer.gst_video_frame_map(&mapped, video, buffer, GST_MAP_READ))
        return FAIL(error, SACCADE_ERROR_FRAME, "a GStreamer buffer is smaller than its caps say");
    saccade_range unstated;
    frame_pixels planes = pixels_shape(layout_from_name(video->finfo->name, &unstated),
                                       video->width, video->height, 0);
    planes.where = PIXELS_HOST;
    const GstVideoColorRange range = video->colorimetry.range;
    planes.image.range = !GST_VIDEO_INFO_IS_YUV(video) || range == GST_VIDEO_COLOR_RANGE_UNKNOWN
                             ? unstated
                         : range == GST_VIDEO_COLOR_RANGE_0_255 ? SACCADE_RANGE_FULL
                                                                : SACCADE_RANGE_LIMITED;
    for (int index = 0; index < pixels_plane_count(&planes); index++)
        pixels_set_plane(&planes, index, GST_VIDEO_FRAME_PLANE_DATA(&mapped, index),
                         (size_t)GST_VIDEO_FRAME_PLANE_STRIDE(&mapped, index));
    const saccade_status status =
        pixels_fit_strides(&planes)
            ? copy_planes(&planes, frame, error)
            : FAIL(error, SACCADE_ERROR_FRAME, "a GStreamer buffer's strides do not suit its caps");
    const saccade_format format = planes.image.format;
    if (status == SACCADE_OK && GST_VIDEO_FRAME_IS_INTERLACED(&mapped) &&
        format != SACCADE_FORMAT_GREY16)
        deinterlace_pixels(&frame->pixels, GST_VIDEO_FRAME_IS_TFF(&mapped));
    gstreamer.gst_video_frame_unmap(&mapped);
    if (status != SACCADE_OK || (format != SACCADE_FORMAT_I420 && format != SACCADE_FORMAT_GREY))
        return status;
    return aspect_correct(frame, (double)video->par_n / video->par_d, &self->scratch, error);
}

static saccade_status read_jpeg(GstBuffer *buffer, source_frame *frame, saccade_error *error) {
    GstMapInfo map;
    if (!gstreamer.gst_buffer_map(buffer, &map, GST_MAP_READ))
        return FAIL(error, SACCADE_ERROR_FRAME, "cannot map a GStreamer buffer");
    const saccade_status status =
        source_frame_set_encoded(frame, ENCODING_JPEG, map.data, map.size, error);
    gstreamer.gst_buffer_unmap(buffer, &map);
    return status;
}

static void end_loan(void *owner, void *which) {
    const gstreamer_source *self = owner;
    loan *lent = which;
    if (lent->mapping)
        nvmm_reader_unmap(self->nvmm, lent->mapping);
    gstreamer.gst_buffer_unmap(gstreamer.gst_sample_get_buffer(lent->sample), &lent->map);
    gstreamer_unref(lent->sample);
    lent->in_use = false;
}

static saccade_status read_nvmm(gstreamer_source *self, GstSample *sample, source_frame *frame,
                                saccade_error *error) {
    loan *lent = self->loans;
    while (lent < self->loans + MOST_LOANS && lent->in_use)
        lent++;
    if (lent == self->loans + MOST_LOANS ||
        !gstreamer.gst_buffer_map(gstreamer.gst_sample_get_buffer(sample), &lent->map,
                                  GST_MAP_READ))
        return FAIL(error, SACCADE_ERROR_FRAME, "cannot map an NVMM buffer");
    lent->in_use = true;
    lent->sample = (GstSample *)gstreamer.gst_mini_object_ref((GstMiniObject *)sample);
    frame_pixels planes;
    saccade_status status =
        nvmm_reader_map(self->nvmm, lent->map.data, lent->map.size, &planes, &lent->mapping, error);
    const bool in_cuda = status == SACCADE_OK && planes.where == PIXELS_CUDA;
    if (status == SACCADE_OK && !self->base.gave_frame) {
        self->base.facts.io = in_cuda ? "nvmm" : "copy";
        self->base.facts.copies = !in_cuda + nvmm_mapping_is_untiled(lent->mapping, &planes);
    }
    if (in_cuda) {
        planes.release = end_loan;
        planes.owner = self;
        planes.loan = lent;
        frame->pixels = planes;
        return SACCADE_OK;
    }
    if (status == SACCADE_OK)
        status = copy_planes(&planes, frame, error);
    end_loan(self, lent);
    return status;
}

/* A frame with no usable time of its own comes one period after the last. */
static void time_replayed(gstreamer_source *self, int64_t running_ns, source_frame *frame) {
    const double fps = self->base.facts.fps > 0 ? self->base.facts.fps : USUAL_FPS;
    const int64_t step_ns = running_ns - self->last_running_ns;
    const bool usable =
        running_ns >= 0 && self->last_running_ns >= 0 && step_ns > 0 && step_ns < MAX_STEP_NS;
    frame->time_ns = self->last_time_ns < 0
                         ? 0
                         : self->last_time_ns + (usable ? step_ns : llround(NS_PER_S / fps));
    self->last_time_ns = frame->time_ns;
    self->last_running_ns = running_ns;
}

/* Cameras number their frames in the buffers' offsets, which shows a loss in any element. */
static void time_live(gstreamer_source *self, const launch_sample *taken, source_frame *frame) {
    const GstBuffer *buffer = gstreamer.gst_sample_get_buffer(taken->sample);
    const bool is_numbered =
        GST_BUFFER_OFFSET_IS_VALID(buffer) && buffer->offset_end == buffer->offset + 1;
    const guint64 skipped =
        is_numbered && self->next_offset ? buffer->offset - self->next_offset : 0;
    self->next_offset = is_numbered ? buffer->offset_end : 0;
    frame->lost_before = skipped < MOST_LOST_FRAMES && skipped > taken->dropped_before
                             ? skipped
                             : taken->dropped_before;
    const bool stamped = !self->times_from_arrival && taken->captured_ns != SACCADE_NOT_MEASURED;
    const int64_t time_ns = stamped ? taken->captured_ns : taken->arrived_ns;
    frame->time_ns = self->last_time_ns =
        time_ns > self->last_time_ns ? time_ns : self->last_time_ns;
    frame->dequeued_ns = taken->arrived_ns;
}

static saccade_status read_sample(gstreamer_source *self, GstSample *sample, source_frame *frame,
                                  saccade_error *error) {
    GstBuffer *buffer = gstreamer.gst_sample_get_buffer(sample);
    TRY(follow_caps(self, gstreamer.gst_sample_get_caps(sample), error));
    if (GST_BUFFER_FLAG_IS_SET(buffer, GST_BUFFER_FLAG_CORRUPTED))
        return FAIL(error, SACCADE_ERROR_FRAME, "GStreamer marks the frame as corrupted");
    if (self->media == MEDIA_JPEG)
        return read_jpeg(buffer, frame, error);
    TRY(self->media == MEDIA_NVMM ? read_nvmm(self, sample, frame, error)
                                  : read_system(self, buffer, frame, error));
    if (self->is_mirrored)
        orientation_swap_rows(&frame->pixels);
    return SACCADE_OK;
}

/* A new pipeline, since not every one can seek, and a parsed one links its late pads only once. */
static saccade_status gstreamer_rewind(source *input, saccade_error *error) {
    gstreamer_source *self = (gstreamer_source *)input;
    gstreamer_unref(self->ahead.sample);
    self->ahead.sample = NULL;
    self->next_offset = 0;
    if (!input->facts.live)
        self->last_time_ns = -1;
    nvmm_reader_forget(self->nvmm);
    launch_close(&self->running);
    return launch_open(&self->running, self->description, input->options.stop_descriptor,
                       input->options.timeout_ns, error);
}

static saccade_status reconnect(gstreamer_source *self, saccade_error *error) {
    saccade_status status = SACCADE_ERROR_INPUT;
    while (status == SACCADE_ERROR_INPUT || status == SACCADE_END) {
        if (!pause_unless_stopped(self->running.stop_descriptor, RETRY_NS))
            return FAIL(error, SACCADE_END, "stopped while waiting for the GStreamer pipeline");
        status = gstreamer_rewind(&self->base, error);
        if (status == SACCADE_OK)
            status = launch_take(&self->running, &self->ahead, error);
    }
    TRY(status);
    event_batch_printf(&self->base.events, "outage", "the GStreamer pipeline is back after %.1f s",
                       (double)(clock_now_ns() - self->broken_since_ns) / NS_PER_S);
    self->broken_since_ns = 0;
    return SACCADE_OK;
}

/* rtspsrc and others make an ordinary end of a hang-up, and only num-buffers asks for an end. With
 * --reconnect one frame fails, which begins the outage. */
static saccade_status explain_end(gstreamer_source *self, saccade_status status,
                                  source_frame *frame, saccade_error *error) {
    const bool reconnects = self->base.options.reconnect;
    if (!self->base.facts.live || stop_is_requested(self->running.stop_descriptor) ||
        (status == SACCADE_END && strstr(self->description, "num-buffers")))
        return status;
    if (status == SACCADE_END)
        status = FAIL(error, SACCADE_ERROR_INPUT, "the live GStreamer pipeline hung up%s",
                      reconnects ? "" : "; --reconnect would open it again");
    if (!reconnects || status != SACCADE_ERROR_INPUT)
        return status;
    frame->time_ns = frame->dequeued_ns = self->last_time_ns = self->broken_since_ns =
        clock_now_ns();
    event_batch_printf(&self->base.events, "outage", "%.300s; opening it again", error->message);
    return error->status = SACCADE_ERROR_FRAME;
}

static saccade_status gstreamer_read(source *input, source_frame *frame, saccade_error *error) {
    gstreamer_source *self = (gstreamer_source *)input;
    if (stop_is_requested(self->running.stop_descriptor))
        return SACCADE_END;
    if (self->broken_since_ns)
        TRY(reconnect(self, error));
    launch_sample taken = self->ahead;
    self->ahead.sample = NULL;
    saccade_status status = taken.sample ? SACCADE_OK : launch_take(&self->running, &taken, error);
    if (status != SACCADE_OK)
        return explain_end(self, status, frame, error);
    if (input->facts.live)
        time_live(self, &taken, frame);
    else
        time_replayed(self, taken.running_ns, frame);
    status = read_sample(self, taken.sample, frame, error);
    gstreamer_unref(taken.sample);
    return status;
}

/* An element may repeat its warning for every frame. */
static bool gstreamer_take_event(source *input, run_event *event) {
    gstreamer_source *self = (gstreamer_source *)input;
    const char *message = nvmm_reader_take_notice(self->nvmm);
    if (!message && strcmp(self->running.warning, self->told) != 0)
        message = memcpy(self->told, self->running.warning, sizeof self->told);
    *event = (run_event){.kind = "notice", .message = message};
    return message != NULL;
}

static bool gstreamer_has_more(source *input) {
    gstreamer_source *self = (gstreamer_source *)input;
    return self->ahead.sample || launch_try_take(&self->running, &self->ahead);
}

static bool gstreamer_reads_file(const source *input, const char *path) {
    return gstreamer_names_file(input->name, path);
}

static void gstreamer_close(source *input) {
    gstreamer_source *self = (gstreamer_source *)input;
    nvmm_reader_free(self->nvmm);
    gstreamer_unref(self->ahead.sample);
    gstreamer_unref(self->caps);
    launch_close(&self->running);
    bytes_free(&self->scratch);
    free(self->description);
    free(self);
}

/* jpegparse makes a tag of a JPEG's EXIF orientation, which our decoder follows too. */
static bool states_own_orientation(GstSample *jpeg) {
    static const char EXIF[] = "Exif\0";
    GstBuffer *buffer = gstreamer.gst_sample_get_buffer(jpeg);
    GstMapInfo map;
    if (!gstreamer.gst_buffer_map(buffer, &map, GST_MAP_READ))
        return false;
    const uint8_t *mark = memmem(map.data, map.size, EXIF, sizeof EXIF), *end = map.data + map.size;
    const bool is_turned = mark && !orientation_is_upright(orientation_from_exif(
                                       mark + sizeof EXIF, (size_t)(end - mark) - sizeof EXIF));
    gstreamer.gst_buffer_unmap(buffer, &map);
    return is_turned;
}

/* A pipeline that turns the picture itself may leave the tag as it was. */
static saccade_status read_orientation(gstreamer_source *self, int *quarter_turns,
                                       saccade_error *error) {
    if (strstr(self->description, "videoflip") || strstr(self->description, "flip-method") ||
        (self->media == MEDIA_JPEG && states_own_orientation(self->ahead.sample)))
        return SACCADE_OK;
    *quarter_turns = launch_quarter_turns(&self->running, &self->is_mirrored);
    if (!self->is_mirrored)
        return SACCADE_OK;
    /* The tag swaps left and right, which is to swap the rows and turn by half. */
    *quarter_turns = (*quarter_turns + 2) % 4;
    return self->media != MEDIA_JPEG
               ? SACCADE_OK
               : FAIL(error, SACCADE_ERROR_INPUT,
                      "the GStreamer pipeline's JPEG is tagged as mirrored; add jpegdec");
}

static source_facts describe(gstreamer_source *self, bool for_gpu) {
    gint frames = 0, seconds = 1;
    gstreamer.gst_structure_get_fraction(gstreamer.gst_caps_get_structure(self->caps, 0),
                                         "framerate", &frames, &seconds);
    if (self->media == MEDIA_JPEG)
        snprintf(self->mode, sizeof self->mode, "JPEG");
    else
        snprintf(self->mode, sizeof self->mode, "%dx%d %s%s", self->video.width, self->video.height,
                 self->video.finfo->name, self->media == MEDIA_NVMM ? " in NVMM" : "");
    const bool live = self->running.live;
    /* Argus stamps a buffer when it pushes it. */
    const bool is_argus = strstr(self->description, "nvarguscamerasrc") != NULL;
    const bool stamped =
        !self->times_from_arrival && self->ahead.captured_ns != SACCADE_NOT_MEASURED;
    return (source_facts){.kind = "gstreamer",
                          .mode = self->mode,
                          .io = for_gpu && self->media == MEDIA_NVMM ? "nvmm" : "copy",
                          .copies = 1,
                          .fps = (double)frames / seconds,
                          .timestamped = self->ahead.running_ns != SACCADE_NOT_MEASURED,
                          .rewindable = !live,
                          .live = live,
                          .clock = !live                 ? NULL
                                   : is_argus && stamped ? "buffer timestamp, after the ISP"
                                   : stamped             ? "buffer timestamp"
                                                         : "arrival",
                          .clock_trusted = live && (!is_argus || self->times_from_arrival)};
}

saccade_status gstreamer_open(const char *description, const source_options *options,
                              source **opened, saccade_error *error) {
    static const source_kind KIND = {.read = gstreamer_read,
                                     .take_event = gstreamer_take_event,
                                     .has_more = gstreamer_has_more,
                                     .reads_file = gstreamer_reads_file,
                                     .rewind = gstreamer_rewind,
                                     .close = gstreamer_close};
    gstreamer_source *self = calloc(1, sizeof *self);
    if (!self)
        return FAIL_MEMORY(error, "a GStreamer pipeline");
    *opened = &self->base;
    self->base.kind = &KIND;
    self->last_time_ns = -1;
    self->times_from_arrival = options->clock == CAPTURE_CLOCK_DEQUEUE;
    const saccade_status launched = launch_open(
        &self->running, description, options->stop_descriptor, options->timeout_ns, error);
    self->base.is_hopeless = !self->running.sink;
    TRY(launched);
    self->description = strdup(description);
    if (!self->description)
        return FAIL_MEMORY(error, "a GStreamer pipeline");
    const saccade_status status = launch_take(&self->running, &self->ahead, error);
    if (status == SACCADE_END && !stop_is_requested(options->stop_descriptor))
        return FAIL(error, SACCADE_ERROR_INPUT, "the GStreamer pipeline ended with no frame");
    TRY(status);
    TRY(follow_caps(self, gstreamer.gst_sample_get_caps(self->ahead.sample), error));
    int quarter_turns = 0;
    TRY(read_orientation(self, &quarter_turns, error));
    const bool for_gpu = options->memory && !options->needs_host_pixels &&
                         options->io != CAPTURE_IO_COPY && !self->is_mirrored;
    self->base.facts = describe(self, for_gpu);
    self->base.facts.quarter_turns = quarter_turns;
    self->nvmm = nvmm_reader_create(for_gpu);
    return self->nvmm ? SACCADE_OK : FAIL_MEMORY(error, "a GStreamer pipeline");
}
