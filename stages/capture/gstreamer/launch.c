#include "stages/capture/gstreamer/launch.h"

#include "platform/base/bytes.h"
#include "platform/base/error.h"
#include "platform/base/inline.h"
#include "platform/os/clock.h"
#include "stages/capture/public_name.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define SINK_NAME "saccade-sink"

/* In order of preference, so that a converter leaves NVMM frames where they are. */
static const char SINK_CAPS[] =
    "video/x-raw(memory:NVMM),format={NV12,I420,YV12,GRAY8,YUY2,UYVY,RGBA,BGRx,BGRA,RGBx,RGB,BGR};"
    "video/x-raw,format={NV12,I420,YV12,NV21,NV16,Y42B,Y444,YUY2,YVYU,UYVY,RGB,BGR,RGBA,BGRA,RGBx,"
    "BGRx,GRAY8,GRAY16_LE};image/jpeg";

/* A timestamp that is older than this on arrival is on some other clock. */
static const int64_t OLDEST_PLAUSIBLE_NS = 60 * NS_PER_S;
static const int64_t USUAL_TIMEOUT_NS = 10 * NS_PER_S;

static bool pull(launch *self, launch_sample *pulled) {
    GstSample *sample = gstreamer.gst_app_sink_try_pull_sample(self->sink, 0);
    if (!sample)
        return false;
    const GstSegment *segment = gstreamer.gst_sample_get_segment(sample);
    const GstClockTime stamp = GST_BUFFER_PTS(gstreamer.gst_sample_get_buffer(sample));
    const guint64 running =
        segment->format == GST_FORMAT_TIME
            ? gstreamer.gst_segment_to_running_time(segment, GST_FORMAT_TIME, stamp)
            : GST_CLOCK_TIME_NONE;
    *pulled = (launch_sample){.sample = sample,
                              .running_ns =
                                  running <= INT64_MAX ? (int64_t)running : SACCADE_NOT_MEASURED,
                              .captured_ns = SACCADE_NOT_MEASURED,
                              .arrived_ns = clock_now_ns()};
    return true;
}

/* By the timestamp's age, since the pipeline may run on any clock. */
static void date_capture(const launch *self, launch_sample *arrived) {
    GstClock *clock = gstreamer.gst_element_get_clock(self->pipeline);
    if (!clock)
        return;
    const int64_t age_ns = (int64_t)(gstreamer.gst_clock_get_time(clock) -
                                     gstreamer.gst_element_get_base_time(self->pipeline) -
                                     (guint64)arrived->running_ns);
    gstreamer.gst_object_unref(clock);
    if (arrived->running_ns != SACCADE_NOT_MEASURED && age_ns < OLDEST_PLAUSIBLE_NS)
        arrived->captured_ns = arrived->arrived_ns - (age_ns > 0 ? age_ns : 0);
}

static launch_sample take_oldest(launch *self) {
    const launch_sample oldest = self->waiting[0];
    memmove(self->waiting, self->waiting + 1, (size_t)--self->waiting_count * sizeof oldest);
    return oldest;
}

/* A live pipeline must never wait, and the appsink would not say how many samples it dropped. */
static void keep_newest(launch *self, const launch_sample *arrived) {
    launch_sample dropped = {0};
    monitor_enter(&self->guard);
    if (self->waiting_count == MOST_WAITING_SAMPLES) {
        dropped = take_oldest(self);
        self->waiting[0].dropped_before += dropped.dropped_before + 1;
    }
    self->waiting[self->waiting_count++] = *arrived;
    monitor_leave(&self->guard);
    gstreamer_unref(dropped.sample);
}

static void wake_reader(GstAppSink *sink, gpointer argument) {
    (void)sink;
    eventfd_write(((launch *)argument)->arrival_descriptor, 1);
}

static GstFlowReturn on_sample(GstAppSink *sink, gpointer argument) {
    launch *self = argument;
    launch_sample arrived;
    if (self->live && pull(self, &arrived)) {
        date_capture(self, &arrived);
        keep_newest(self, &arrived);
    }
    wake_reader(sink, self);
    return GST_FLOW_OK;
}

/* Empties the bus, on which messages would otherwise pile up. */
static saccade_status read_bus(launch *self, saccade_error *error) {
    saccade_status status = SACCADE_OK;
    for (GstMessage *message;
         status == SACCADE_OK && (message = gstreamer.gst_bus_pop_filtered(
                                      self->bus, GST_MESSAGE_ERROR | GST_MESSAGE_WARNING));) {
        const char *element = message->src ? message->src->name : "the pipeline";
        GError *failure = NULL;
        gchar *detail = NULL;
        if (message->type == GST_MESSAGE_WARNING) {
            gstreamer.gst_message_parse_warning(message, &failure, NULL);
            snprintf(self->warning, sizeof self->warning, "GStreamer's %s: %s", element,
                     failure->message);
            text_hide_logins(self->warning, sizeof self->warning);
        } else {
            gstreamer.gst_message_parse_error(message, &failure, &detail);
            const bool mismatched =
                detail && (strstr(detail, "not-negotiated") || strstr(detail, "not-linked"));
            status =
                FAIL(error, SACCADE_ERROR_INPUT, "GStreamer's %s: %s%s", element, failure->message,
                     mismatched ? " The elements agree on no format: end the pipeline with a "
                                  "decoder and videoconvert, or nvvidconv on a Jetson."
                                : "");
        }
        if (status != SACCADE_OK && error)
            text_hide_logins(error->message, sizeof error->message);
        gstreamer.g_clear_error(&failure);
        (gstreamer.g_free)(detail); /* also a macro in later GLibs */
        gstreamer_unref(message);
    }
    return status;
}

static saccade_status play(launch *self, saccade_error *error) {
    GstStateChangeReturn change = gstreamer.gst_element_set_state(self->pipeline, GST_STATE_PAUSED);
    self->live = change == GST_STATE_CHANGE_NO_PREROLL;
    if (change != GST_STATE_CHANGE_FAILURE)
        change = gstreamer.gst_element_set_state(self->pipeline, GST_STATE_PLAYING);
    if (change != GST_STATE_CHANGE_FAILURE)
        return SACCADE_OK;
    TRY(read_bus(self, error));
    return FAIL(error, SACCADE_ERROR_INPUT, "the GStreamer pipeline did not start");
}

/* Pipelines written for OpenCV end in an appsink of their own, which ours replaces. */
static int length_without_appsink(const char *description) {
    const char *link = strrchr(description, '!');
    char element[16] = "";
    if (link && sscanf(link + 1, "%15s", element) == 1 && strcmp(element, "appsink") == 0)
        return (int)(link - description);
    return (int)strlen(description);
}

static saccade_status parse(launch *self, const char *description, saccade_error *error) {
    if (!description[strspn(description, " \t\n")])
        return FAIL(error, SACCADE_ERROR_USAGE, "gst: needs a pipeline, such as gst:videotestsrc");
    byte_buffer text = {0};
    bytes_printf(&text,
                 "%.*s ! appsink name=" SINK_NAME
                 " sync=false max-buffers=1 enable-last-sample=false",
                 length_without_appsink(description), description);
    GError *failure = NULL;
    if (!text.failed)
        self->pipeline = gstreamer.gst_parse_launch_full((const char *)text.data, NULL,
                                                         GST_PARSE_FLAG_FATAL_ERRORS, &failure);
    bytes_free(&text);
    if (self->pipeline) {
        gstreamer.gst_object_ref_sink(self->pipeline);
        self->sink =
            (GstAppSink *)gstreamer.gst_bin_get_by_name((GstBin *)self->pipeline, SINK_NAME);
    }
    const char *why = failure ? failure->message : "its end is inside quotes";
    const saccade_status status =
        self->sink ? SACCADE_OK
                   : FAIL(error, SACCADE_ERROR_INPUT, "GStreamer refuses the pipeline: %s%s", why,
                          strstr(why, SINK_NAME)
                              ? ". It must end in raw video or JPEG, not in a sink; try adding "
                                "decodebin ! videoconvert"
                              : "");
    if (status != SACCADE_OK && error)
        text_hide_logins(error->message, sizeof error->message);
    gstreamer.g_clear_error(&failure);
    return status;
}

saccade_status launch_open(launch *self, const char *description, int stop_descriptor,
                           int64_t timeout_ns, saccade_error *error) {
    *self = (launch){.stop_descriptor = stop_descriptor,
                     .arrival_descriptor = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                     .timeout_ns = timeout_ns ? timeout_ns : USUAL_TIMEOUT_NS};
    monitor_init(&self->guard);
    if (self->arrival_descriptor < 0)
        return FAIL(error, SACCADE_ERROR_SYSTEM, "cannot make an event: %s", strerror(errno));
    const char *missing = gstreamer_load();
    if (missing)
        return FAIL(error, SACCADE_ERROR_INPUT,
                    "GStreamer is missing (%s): install gstreamer1.0-plugins-base", missing);
    TRY(parse(self, description, error));
    self->bus = gstreamer.gst_element_get_bus(self->pipeline);
    GstCaps *caps = gstreamer.gst_caps_from_string(SINK_CAPS);
    gstreamer.gst_app_sink_set_caps(self->sink, caps);
    gstreamer_unref(caps);
    gstreamer.gst_app_sink_set_callbacks(
        self->sink, &(GstAppSinkCallbacks){.eos = wake_reader, .new_sample = on_sample}, self,
        NULL);
    return play(self, error);
}

bool launch_try_take(launch *self, launch_sample *taken) {
    if (!self->live)
        return pull(self, taken);
    monitor_enter(&self->guard);
    const bool found = self->waiting_count > 0;
    if (found)
        *taken = take_oldest(self);
    monitor_leave(&self->guard);
    return found;
}

saccade_status launch_take(launch *self, launch_sample *taken, saccade_error *error) {
    GPollFD bus;
    gstreamer.gst_bus_get_pollfd(self->bus, &bus);
    struct pollfd watched[] = {{.fd = self->stop_descriptor, .events = POLLIN},
                               {.fd = self->arrival_descriptor, .events = POLLIN},
                               {.fd = bus.fd, .events = POLLIN}};
    const bool can_time_out = self->live;
    const int64_t limit_ns = clock_now_ns() + self->timeout_ns;
    for (;;) {
        eventfd_t arrivals;
        eventfd_read(self->arrival_descriptor, &arrivals);
        /* An element tells the bus of its error and then ends the stream, so look in reverse. */
        const bool ended = gstreamer.gst_app_sink_is_eos(self->sink);
        if (self->failure.status == SACCADE_OK)
            read_bus(self, &self->failure);
        if (launch_try_take(self, taken))
            return SACCADE_OK;
        if (self->failure.status != SACCADE_OK)
            return FAIL(error, self->failure.status, "%s", self->failure.message);
        const int64_t left_ns = limit_ns - clock_now_ns();
        if (ended)
            return SACCADE_END;
        if (can_time_out && left_ns <= 0)
            return FAIL(
                error, SACCADE_ERROR_INPUT,
                "the GStreamer pipeline gave no frame for %g s; --camera-timeout waits longer",
                (double)self->timeout_ns / NS_PER_S);
        const struct timespec left = clock_timespec(left_ns);
        if (ppoll(watched, COUNT_OF(watched), can_time_out ? &left : NULL, NULL) > 0 &&
            watched[0].revents)
            return SACCADE_END;
    }
}

/* A decoder passes the file's tags on, each list as an event that stays on the pad. */
int launch_quarter_turns(const launch *self, bool *is_mirrored) {
    GstPad *pad = gstreamer.gst_element_get_static_pad((GstElement *)self->sink, "sink");
    int degrees = 0;
    GstEvent *event;
    for (guint index = 0; (event = gstreamer.gst_pad_get_sticky_event(pad, GST_EVENT_TAG, index));
         index++) {
        GstTagList *tags;
        const gchar *value;
        gstreamer.gst_event_parse_tag(event, &tags);
        if (gstreamer.gst_tag_list_peek_string_index(tags, GST_TAG_IMAGE_ORIENTATION, 0, &value) &&
            strrchr(value, '-')) {
            degrees = (int)strtol(strrchr(value, '-') + 1, NULL, 10);
            *is_mirrored = strncmp(value, "flip", 4) == 0;
        }
        gstreamer_unref(event);
    }
    gstreamer.gst_object_unref(pad);
    return degrees > 0 ? degrees / 90 % 4 : 0;
}

void launch_close(launch *self) {
    if (self->pipeline)
        gstreamer.gst_element_set_state(self->pipeline, GST_STATE_NULL);
    while (self->waiting_count)
        gstreamer_unref(take_oldest(self).sample);
    void *const objects[] = {self->bus, self->sink, self->pipeline};
    for (size_t index = 0; index < COUNT_OF(objects); index++)
        if (objects[index])
            gstreamer.gst_object_unref(objects[index]);
    if (self->arrival_descriptor >= 0)
        close(self->arrival_descriptor);
    monitor_destroy(&self->guard);
}
