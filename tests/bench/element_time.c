/* What saccadedetect adds to a frame: a push's time beyond the frame's latency, less the same in C.
 * Usage: element_time PICTURE [BACKEND] */
#include "pipeline/adapters/gstreamer/element.h"
#include "tests/bench/push_timer.h"

#include <gst/check/gstharness.h>
#include <gst/video/video.h>
#include <saccade/saccade.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    FRAMES = 500,
    TARGET_NS = 100000
};

static GstBuffer *load(const char *path, GstVideoInfo *video) {
    saccade_error error;
    saccade_pipeline *pipeline;
    const saccade_result *result;
    saccade_frame *frame;
    if (saccade_pipeline_open(path, NULL, &pipeline, &error) ||
        saccade_pipeline_next(pipeline, &result, &error) ||
        saccade_frame_hold(result, &frame, &error)) {
        fprintf(stderr, "%s\n", error.message);
        exit(2);
    }
    gst_video_info_set_format(video, GST_VIDEO_FORMAT_BGR, (guint)result->width,
                              (guint)result->height);
    guint8 *pixels = g_malloc0(video->size);
    saccade_frame_copy_colour(frame, SACCADE_FORMAT_BGR, pixels, (size_t)video->stride[0], NULL);
    saccade_frame_release(frame);
    saccade_pipeline_close(pipeline);
    return gst_buffer_new_wrapped(pixels, video->size);
}

static saccade_pipeline *open_direct(const char *backend) {
    saccade_pipeline *pipeline = NULL;
    saccade_settings *settings = saccade_settings_create();
    if (saccade_settings_set(settings, "backend", backend, NULL) == SACCADE_OK)
        saccade_pipeline_open(NULL, settings, &pipeline, NULL);
    saccade_settings_free(settings);
    return pipeline;
}

static int compare(const void *first, const void *second) {
    return (*(const gint64 *)first > *(const gint64 *)second) -
           (*(const gint64 *)first < *(const gint64 *)second);
}

int main(int argc, char **argv) {
    if (argc < 2) {
        fprintf(stderr, "usage: element_time PICTURE [BACKEND]\n");
        return 2;
    }
    const char *backend = argc > 2 ? argv[2] : "auto";
    gst_init(NULL, NULL);
    gst_element_register(NULL, "saccadedetect", GST_RANK_NONE, gst_saccade_detect_get_type());
    GstVideoInfo video;
    GstBuffer *picture = load(argv[1], &video);
    GstHarness *harness = gst_harness_new("saccadedetect");
    GstBus *bus = gst_bus_new();
    gst_element_set_bus(harness->element, bus);
    g_object_set(harness->element, "backend", backend, "gate", "off", NULL);
    gst_harness_set_src_caps(harness, gst_video_info_to_caps(&video));
    gst_harness_set_drop_buffers(harness, TRUE);

    saccade_pipeline *direct = open_direct(backend);
    GstMapInfo map;
    if (!direct || !gst_buffer_map(picture, &map, GST_MAP_READ))
        return 2;
    const saccade_input input = {.image = {.data = map.data,
                                           .width = video.width,
                                           .height = video.height,
                                           .stride = (size_t)video.stride[0],
                                           .format = SACCADE_FORMAT_BGR}};
    gint64 added_ns[FRAMES], in_c_ns[FRAMES];
    guint faces = 0;
    for (int frame = 0; frame < FRAMES; frame++) {
        in_c_ns[frame] = time_beyond_latency_ns(direct, &input);
        GstBuffer *buffer = gst_buffer_copy(picture);
        const GstClockTime start = gst_util_get_timestamp();
        if (gst_harness_push(harness, buffer) != GST_FLOW_OK)
            return 2;
        added_ns[frame] = GST_CLOCK_DIFF(start, gst_util_get_timestamp());
        for (GstMessage *message; (message = gst_bus_pop(bus)) != NULL;
             gst_message_unref(message)) {
            gint64 latency_ns = 0;
            if (gst_message_has_name(message, "saccade"))
                gst_structure_get(gst_message_get_structure(message), "latency", G_TYPE_INT64,
                                  &latency_ns, "count", G_TYPE_UINT, &faces, NULL);
            added_ns[frame] -= latency_ns;
        }
    }
    gst_harness_teardown(harness);
    saccade_pipeline_close(direct);
    qsort(added_ns, FRAMES, sizeof *added_ns, compare);
    qsort(in_c_ns, FRAMES, sizeof *in_c_ns, compare);
    const gint64 median_ns = added_ns[FRAMES / 2] - in_c_ns[FRAMES / 2];
    printf("saccadedetect adds %.1f us (%dx%d, %u faces)\n", (double)median_ns / 1e3, video.width,
           video.height, faces);
    return median_ns >= TARGET_NS;
}
