/* saccadedetect in GStreamer's harness, whose clock the tests set. */
#include "pipeline/adapters/gstreamer/element.h"
#include "stages/detect/model/builtin.h"
#include "tests/support/check.h"
#include "tests/tegra/portrait.h"

#include <gst/base/gstbasetransform.h>
#include <gst/check/gstharness.h>
#include <gst/video/video.h>
#ifdef WITH_ANALYTICS
#include <gst/analytics/analytics.h>
#endif

typedef struct {
    GstHarness *harness;
    GstBus *bus;
    GstVideoInfo video;
    GstClockTime time;
} rig;

static void set_video(rig *self, GstVideoFormat format, int width, int height) {
    gst_video_info_set_format(&self->video, format, (guint)width, (guint)height);
    self->video.fps_n = 25;
    self->video.colorimetry.range = GST_VIDEO_COLOR_RANGE_0_255;
    gst_harness_set_src_caps(self->harness, gst_video_info_to_caps(&self->video));
}

static int begin(void **state) {
    rig *self = *state = g_new0(rig, 1);
    self->harness = gst_harness_new("saccadedetect");
    self->bus = gst_bus_new();
    gst_element_set_bus(self->harness->element, self->bus);
    g_object_set(self->harness->element, "backend", "cpu", "threads", "1", NULL);
    set_video(self, GST_VIDEO_FORMAT_GRAY8, FRAME_WIDTH, FRAME_HEIGHT);
    return 0;
}

static int end(void **state) {
    rig *self = *state;
    gst_bus_set_flushing(self->bus, TRUE);
    gst_harness_teardown(self->harness);
    gst_object_unref(self->bus);
    g_free(self);
    return 0;
}

/* The portrait with no colour, and `padding` more pixels in each row and before the first. */
static GstBuffer *make_buffer(rig *self, guint padding) {
    GstVideoInfo padded = self->video;
    gst_video_info_align(&padded,
                         &(GstVideoAlignment){.padding_top = padding, .padding_right = padding});
    GstBuffer *buffer = gst_buffer_new_allocate(NULL, padded.size, NULL);
    gst_buffer_memset(buffer, 0, 128, padded.size);
    gst_buffer_add_video_meta_full(buffer, 0, GST_VIDEO_INFO_FORMAT(&padded), (guint)padded.width,
                                   (guint)padded.height, padded.finfo->n_planes, padded.offset,
                                   padded.stride);
    static uint8_t gray[LARGEST_SIDE * LARGEST_SIDE];
    portrait_draw(gray, padded.width, padded.height, 0);
    GstVideoFrame frame;
    require(gst_video_frame_map(&frame, &padded, buffer, GST_MAP_WRITE));
    for (int component = 0; component < (GST_VIDEO_INFO_IS_RGB(&padded) ? 3 : 1); component++)
        for (ptrdiff_t y = 0; y < padded.height; y++)
            for (ptrdiff_t x = 0; x < padded.width; x++)
                memset(GST_VIDEO_FRAME_COMP_DATA(&frame, component) +
                           y * GST_VIDEO_FRAME_COMP_STRIDE(&frame, component) +
                           x * GST_VIDEO_FRAME_COMP_PSTRIDE(&frame, component),
                       gray[y * padded.width + x], padded.finfo->depth[0] / 8);
    gst_video_frame_unmap(&frame);
    GST_BUFFER_PTS(buffer) = self->time;
    self->time += GST_SECOND / 25;
    return buffer;
}

static GstBuffer *pass(rig *self, GstBuffer *buffer) {
    assert_int_equal(gst_harness_push(self->harness, buffer), GST_FLOW_OK);
    return gst_harness_pull(self->harness);
}

static GstVideoRegionOfInterestMeta *only_region(GstBuffer *buffer, const char *type) {
    GstVideoRegionOfInterestMeta *found = NULL;
    gpointer place = NULL;
    for (GstMeta *meta; (meta = gst_buffer_iterate_meta_filtered(
                             buffer, &place, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE)) != NULL;)
        if (((GstVideoRegionOfInterestMeta *)meta)->roi_type == g_quark_from_string(type)) {
            assert_null(found);
            found = (GstVideoRegionOfInterestMeta *)meta;
        }
    require(found);
    return found;
}

/* A copy, without its parameters. */
static GstVideoRegionOfInterestMeta find_face(rig *self, guint padding) {
    GstBuffer *buffer = pass(self, make_buffer(self, padding));
    GstVideoRegionOfInterestMeta *region = only_region(buffer, "face"), copy = *region;
    const GstStructure *detection =
        gst_video_region_of_interest_meta_get_param(region, "detection");
    assert_int_equal(gst_value_array_get_size(gst_structure_get_value(detection, "landmarks")), 10);
    gst_buffer_unref(buffer);
    return copy;
}

/* The last frame's. The caller frees it. */
static GstStructure *latest_message(rig *self) {
    GstStructure *latest = NULL;
    for (GstMessage *message; (message = gst_bus_pop(self->bus)) != NULL;
         gst_message_unref(message))
        if (gst_message_has_name(message, "saccade")) {
            g_clear_pointer(&latest, gst_structure_free);
            latest = gst_structure_copy(gst_message_get_structure(message));
        }
    require(latest);
    return latest;
}

static gint64 latest_number(rig *self, const char *name) {
    GstStructure *message = latest_message(self);
    GValue number = G_VALUE_INIT;
    g_value_transform(gst_structure_get_value(message, name), g_value_init(&number, G_TYPE_INT64));
    gst_structure_free(message);
    return g_value_get_int64(&number);
}

static void
for_each_format(rig *self, void (*check)(rig *self, const GstVideoRegionOfInterestMeta *expected)) {
    const GstVideoRegionOfInterestMeta expected = find_face(self, 0);
    GstCaps *caps = gst_pad_get_pad_template_caps(self->harness->element->sinkpads->data);
    const GValue *formats = gst_structure_get_value(gst_caps_get_structure(caps, 0), "format");
    assert_true(gst_value_list_get_size(formats) > 10);
    for (guint index = 0; index < gst_value_list_get_size(formats); index++) {
        const gchar *name = g_value_get_string(gst_value_list_get_value(formats, index));
        set_video(self, gst_video_format_from_string(name), FRAME_WIDTH, FRAME_HEIGHT);
        check(self, &expected);
    }
    gst_caps_unref(caps);
}

static void check_strides(rig *self, const GstVideoRegionOfInterestMeta *expected) {
    for (guint padding = 0; padding <= 12; padding += 12) {
        const GstVideoRegionOfInterestMeta found = find_face(self, padding);
        assert_in_range(found.x, expected->x - 1, expected->x + 1);
        assert_in_range(found.h, expected->h - 1, expected->h + 1);
    }
}

static void every_format_and_stride_gives_the_face(void **state) {
    for_each_format(*state, check_strides);
}

static void the_face_is_also_an_analytics_detection(void **state) {
#ifdef WITH_ANALYTICS
    GstBuffer *buffer = pass(*state, make_buffer(*state, 0));
    const GstVideoRegionOfInterestMeta *region = only_region(buffer, "face");
    GstAnalyticsRelationMeta *meta = gst_buffer_get_analytics_relation_meta(buffer);
    require(meta);
    assert_int_equal(gst_analytics_relation_get_length(meta),
                     gst_buffer_get_n_meta(buffer, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE));
    GstAnalyticsODMtd detection;
    GstVideoRectangle box;
    gfloat confidence = 0;
    require(gst_analytics_relation_meta_get_od_mtd(meta, 0, &detection));
    require(
        gst_analytics_od_mtd_get_location(&detection, &box.x, &box.y, &box.w, &box.h, &confidence));
    assert_string_equal(g_quark_to_string(gst_analytics_od_mtd_get_obj_type(&detection)), "face");
    assert_true(box.x == (gint)region->x && box.y == (gint)region->y);
    assert_true(box.w == (gint)region->w && box.h == (gint)region->h);
    assert_true(confidence > 0.5F && confidence <= 1);
    gst_buffer_unref(buffer);
#else
    (void)state;
    skip();
#endif
}

static guint8 first_component_at(rig *self, GstBuffer *buffer, ptrdiff_t x, ptrdiff_t y) {
    GstVideoFrame frame;
    require(gst_video_frame_map(&frame, &self->video, buffer, GST_MAP_READ));
    const guint8 value =
        GST_VIDEO_FRAME_COMP_DATA(&frame, 0)[y * GST_VIDEO_FRAME_COMP_STRIDE(&frame, 0) +
                                             x * GST_VIDEO_FRAME_COMP_PSTRIDE(&frame, 0)];
    gst_video_frame_unmap(&frame);
    return value;
}

static void check_drawing(rig *self, const GstVideoRegionOfInterestMeta *expected) {
    const ptrdiff_t x = expected->x, y = expected->y + expected->h / 2;
    GstBuffer *shared = make_buffer(self, 12);
    const guint8 before = first_component_at(self, shared, x, y);
    GstBuffer *drawn = pass(self, gst_buffer_ref(shared));
    const guint8 ink = GST_VIDEO_INFO_IS_YUV(&self->video)   ? 170
                       : GST_VIDEO_INFO_IS_RGB(&self->video) ? 0
                                                             : 255;
    assert_int_not_equal(before, ink);
    assert_int_equal(first_component_at(self, drawn, x, y), ink);
    assert_int_equal(first_component_at(self, drawn, x - 4, y),
                     first_component_at(self, shared, x - 4, y));
    assert_int_equal(first_component_at(self, shared, x, y), before);
    gst_buffer_unref(drawn);
    gst_buffer_unref(shared);
}

static void drawing_marks_the_box_and_spares_a_shared_buffer(void **state) {
    g_object_set(((rig *)*state)->harness->element, "draw", TRUE, "heads", "off", NULL);
    for_each_format(*state, check_drawing);
}

static void the_pixels_pass_through_with_no_copy(void **state) {
    rig *self = *state;
    GstBuffer *shared = make_buffer(self, 0), *passed = pass(self, gst_buffer_ref(shared));
    assert_ptr_equal(gst_buffer_peek_memory(passed, 0), gst_buffer_peek_memory(shared, 0));
    assert_non_null(only_region(passed, "face"));
    gst_buffer_unref(passed);
    gst_buffer_unref(shared);
}

static void a_new_size_goes_on_in_the_same_run(void **state) {
    rig *self = *state;
    const guint small = find_face(self, 0).h;
    set_video(self, GST_VIDEO_FORMAT_NV12, 2 * FRAME_WIDTH, 2 * FRAME_HEIGHT);
    assert_true(find_face(self, 0).h >= small - 2);
    assert_int_equal(latest_number(self, "width"), 2 * FRAME_WIDTH);
    find_face(self, 0);
    assert_int_equal(latest_number(self, "frame"), 2);
}

static void the_deadline_runs_from_the_timestamp(void **state) {
    rig *self = *state;
    g_object_set(self->harness->element, "deadline", "20s", NULL);
    gst_harness_set_time(self->harness, 30 * GST_SECOND);
    find_face(self, 0);
    GstStructure *message = latest_message(self);
    assert_string_equal(gst_structure_get_string(message, "status"), "late");
    assert_string_equal(gst_structure_get_string(message, "cause"), "source_late");
    gst_structure_free(message);
    self->time = 500 * GST_SECOND; /* ahead of the clock */
    find_face(self, 0);
    assert_in_range(latest_number(self, "latency"), 1, 20 * GST_SECOND);
}

static void flush(rig *self) {
    GstSegment segment;
    gst_segment_init(&segment, GST_FORMAT_TIME);
    assert_true(gst_harness_push_event(self->harness, gst_event_new_flush_start()));
    assert_true(gst_harness_push_event(self->harness, gst_event_new_flush_stop(TRUE)));
    assert_true(gst_harness_push_event(self->harness, gst_event_new_segment(&segment)));
    self->time = 0;
}

static void a_run_outlasts_a_flush_and_ends_with_the_stream(void **state) {
    rig *self = *state;
    const gint first = find_face(self, 0).id;
    assert_int_equal(find_face(self, 0).id, first);
    flush(self);
    assert_int_equal(find_face(self, 0).id, first);
    assert_int_equal(latest_number(self, "frame"), 2);
    assert_true(gst_harness_push_event(self->harness, gst_event_new_eos()));
    flush(self);
    find_face(self, 0);
    assert_int_equal(latest_number(self, "frame"), 0);
}

static void frames_that_a_queue_lost_are_counted(void **state) {
    rig *self = *state;
    for (guint64 number = 10; number <= 14; number += 4) {
        GstBuffer *buffer = make_buffer(self, 0);
        buffer->offset = number, buffer->offset_end = number + 1;
        buffer = pass(self, buffer);
        assert_non_null(only_region(buffer, "face"));
        gst_buffer_unref(buffer);
    }
    assert_int_equal(latest_number(self, "frame"), 4);
}

static void a_tagged_picture_is_searched_upright_and_marked_as_it_lies(void **state) {
    rig *self = *state;
    const GstVideoRegionOfInterestMeta upright = find_face(self, 0);
    assert_true(gst_harness_push_event(self->harness, gst_event_new_eos()));
    flush(self);
    set_video(self, GST_VIDEO_FORMAT_GRAY8, FRAME_HEIGHT, FRAME_WIDTH);
    assert_true(gst_harness_push_event(
        self->harness,
        gst_event_new_tag(gst_tag_list_new(GST_TAG_IMAGE_ORIENTATION, "rotate-90", NULL))));
    uint8_t gray[FRAME_BYTES], *stored = g_malloc(FRAME_BYTES);
    portrait_draw(gray, FRAME_WIDTH, FRAME_HEIGHT, 0);
    for (int y = 0; y < FRAME_HEIGHT; y++)
        for (int x = 0; x < FRAME_WIDTH; x++)
            stored[(FRAME_WIDTH - 1 - x) * FRAME_HEIGHT + y] = gray[y * FRAME_WIDTH + x];
    GstBuffer *buffer = pass(self, gst_buffer_new_wrapped(stored, FRAME_BYTES));
    const GstVideoRegionOfInterestMeta *region = only_region(buffer, "face");
    assert_true(region->x == upright.y && region->y == FRAME_WIDTH - upright.x - upright.w);
    assert_true(region->w == upright.h && region->h == upright.w);
    gst_buffer_unref(buffer);
}

static void a_crossing_is_posted(void **state) {
    rig *self = *state;
    const GstVideoRegionOfInterestMeta face = find_face(self, 0);
    assert_true(gst_harness_push_event(self->harness, gst_event_new_eos()));
    flush(self);
    g_object_set(self->harness->element, "line", "door=0.5,1,0.5,0", NULL);
    enum {
        WIDTH = 3 * FRAME_WIDTH
    };
    set_video(self, GST_VIDEO_FORMAT_GRAY8, WIDTH, FRAME_HEIGHT);
    uint8_t gray[FRAME_BYTES];
    portrait_draw(gray, FRAME_WIDTH, FRAME_HEIGHT, 0);
    for (size_t left = 0; left <= WIDTH - FRAME_WIDTH; left += face.h / 4) {
        GstBuffer *buffer = gst_buffer_new_allocate(NULL, (gsize)WIDTH * FRAME_HEIGHT, NULL);
        gst_buffer_memset(buffer, 0, 128, (gsize)WIDTH * FRAME_HEIGHT);
        for (size_t y = 0; y < FRAME_HEIGHT; y++)
            gst_buffer_fill(buffer, y * WIDTH + left, gray + y * FRAME_WIDTH, FRAME_WIDTH);
        gst_buffer_unref(pass(self, buffer));
    }
    int crossings = 0;
    for (GstMessage *message; (message = gst_bus_pop(self->bus)) != NULL;
         gst_message_unref(message))
        if (gst_message_has_name(message, "saccade-crossing")) {
            assert_string_equal(
                gst_structure_get_string(gst_message_get_structure(message), "direction"), "in");
            crossings++;
        }
    assert_int_equal(crossings, 1);
}

static void an_outage_ends_the_visit_and_the_leaving_is_posted(void **state) {
    rig *self = *state;
    for (guint64 number = 1; number <= 200; number += number < 12 ? 1 : 188) {
        self->time = number * GST_SECOND / 25;
        GstBuffer *buffer = make_buffer(self, 0);
        buffer->offset = number, buffer->offset_end = number + 1;
        gst_buffer_unref(pass(self, buffer));
    }
    char events[8] = "";
    size_t count = 0;
    for (GstMessage *message; (message = gst_bus_pop(self->bus)) != NULL;
         gst_message_unref(message))
        if (gst_message_has_name(message, "saccade-visit") && count < sizeof events - 1)
            events[count++] =
                *gst_structure_get_string(gst_message_get_structure(message), "event");
    assert_string_equal(events, "al");
}

static void the_copy_of_a_shared_nvmm_buffer_holds_the_original(void **state) {
    GstBaseTransform *element = GST_BASE_TRANSFORM(((rig *)*state)->harness->element);
    const GstBaseTransformClass *calls = GST_BASE_TRANSFORM_GET_CLASS(element);
    GstCaps *caps = gst_caps_from_string("video/x-raw(memory:NVMM),format=NV12,width=96,height=80");
    assert_true(calls->set_caps(element, caps, caps));
    GstBuffer *original = gst_buffer_ref(gst_buffer_new_allocate(NULL, 64, NULL)), *copy = NULL;
    assert_int_equal(calls->prepare_output_buffer(element, original, &copy), GST_FLOW_OK);
    assert_int_equal(GST_MINI_OBJECT_REFCOUNT_VALUE(original), 3);
    gst_buffer_unref(copy);
    assert_int_equal(GST_MINI_OBJECT_REFCOUNT_VALUE(original), 2);
    gst_buffer_unref(original);
    gst_buffer_unref(original);
    gst_caps_unref(caps);
}

static void redaction_with_no_picture_to_hide_faces_in_is_refused(void **state) {
    rig *self = *state;
    g_object_set(self->harness->element, "redact-with", "blur", NULL);
    assert_int_equal(gst_harness_push(self->harness, make_buffer(self, 0)), GST_FLOW_ERROR);
}

int main(void) {
    size_t model_size = 0;
    builtin_model(&model_size);
    if (!portrait_load() || !model_size)
        return EXIT_SKIPPED;
    gst_init(NULL, NULL);
    gst_element_register(NULL, "saccadedetect", GST_RANK_NONE, gst_saccade_detect_get_type());
#define IN_RIG(name) cmocka_unit_test_setup_teardown(name, begin, end)
    const struct CMUnitTest tests[] = {
        IN_RIG(every_format_and_stride_gives_the_face),
        IN_RIG(the_face_is_also_an_analytics_detection),
        IN_RIG(drawing_marks_the_box_and_spares_a_shared_buffer),
        IN_RIG(the_pixels_pass_through_with_no_copy),
        IN_RIG(a_new_size_goes_on_in_the_same_run),
        IN_RIG(the_deadline_runs_from_the_timestamp),
        IN_RIG(a_run_outlasts_a_flush_and_ends_with_the_stream),
        IN_RIG(frames_that_a_queue_lost_are_counted),
        IN_RIG(a_tagged_picture_is_searched_upright_and_marked_as_it_lies),
        IN_RIG(a_crossing_is_posted),
        IN_RIG(an_outage_ends_the_visit_and_the_leaving_is_posted),
        IN_RIG(the_copy_of_a_shared_nvmm_buffer_holds_the_original),
        IN_RIG(redaction_with_no_picture_to_hide_faces_in_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
