/* GStreamer's libraries, loaded when first used. Its inline functions and checked casts would need
 * them at link time, so none is used here. */
#ifndef SACCADE_CAPTURE_GSTREAMER_LIBRARY_H
#define SACCADE_CAPTURE_GSTREAMER_LIBRARY_H

#include <gst/app/gstappsink.h>
#include <gst/app/gstappsrc.h>
#include <gst/video/video.h>

/* clang-format off */
#define GSTREAMER_APP_FUNCTIONS(X) \
    X(g_clear_error) X(g_free) X(g_object_class_find_property) X(g_object_set) X(g_object_unref) \
    X(g_signal_connect_data) X(g_strdup_printf) X(g_uri_unescape_segment) X(gst_app_sink_is_eos) \
    X(gst_app_sink_set_callbacks) X(gst_app_sink_set_caps) X(gst_app_sink_try_pull_sample) \
    X(gst_app_src_end_of_stream) X(gst_app_src_push_buffer) X(gst_bin_add) X(gst_bin_get_by_name) \
    X(gst_buffer_fill) X(gst_buffer_map) X(gst_buffer_new_allocate) X(gst_buffer_unmap) \
    X(gst_bus_get_pollfd) X(gst_bus_pop_filtered) X(gst_bus_set_sync_handler) \
    X(gst_caps_features_contains) X(gst_caps_from_string) X(gst_caps_get_features) \
    X(gst_caps_get_structure) X(gst_caps_is_equal) X(gst_clock_get_time) X(gst_element_call_async) \
    X(gst_element_factory_find) X(gst_element_factory_make) X(gst_element_get_base_time) \
    X(gst_element_get_bus) X(gst_element_get_clock) X(gst_element_get_static_pad) \
    X(gst_element_set_state) X(gst_event_parse_tag) X(gst_init_check) X(gst_message_parse_error) \
    X(gst_message_parse_warning) X(gst_mini_object_ref) X(gst_mini_object_replace) \
    X(gst_mini_object_unref) X(gst_object_ref_sink) X(gst_object_unref) X(gst_pad_add_probe) \
    X(gst_pad_get_sticky_event) X(gst_parse_launch_full) X(gst_pipeline_new) \
    X(gst_sample_get_buffer) X(gst_sample_get_caps) X(gst_sample_get_segment) \
    X(gst_segment_to_running_time) X(gst_structure_get_fraction) X(gst_structure_has_name) \
    X(gst_tag_list_peek_string_index)
#define GSTREAMER_VIDEO_FUNCTIONS(X) \
    X(gst_video_frame_map) X(gst_video_frame_unmap) X(gst_video_info_from_caps)
/* clang-format on */

typedef struct {
#define DECLARE_POINTER(name) __typeof__(name) *(name);
    GSTREAMER_APP_FUNCTIONS(DECLARE_POINTER)
    GSTREAMER_VIDEO_FUNCTIONS(DECLARE_POINTER)
#undef DECLARE_POINTER
} gstreamer_functions;

/* Filled once, by gstreamer_load. */
extern gstreamer_functions gstreamer;

/* Also starts GStreamer. Returns NULL, or why it cannot be had. */
const char *gstreamer_load(void);

/* For a sample, a message or caps; it may be NULL. */
void gstreamer_unref(void *mini_object);

#endif
