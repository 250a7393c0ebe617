#include "results.h"

#include <gst/video/video.h>
#include <math.h>
#ifdef WITH_ANALYTICS
#include <gst/analytics/analytics.h>
#endif

static GstStructure *describe_face(const char *name, const saccade_face *face) {
    GstStructure *described = gst_structure_new(
        name, "x", G_TYPE_DOUBLE, (double)face->x, "y", G_TYPE_DOUBLE, (double)face->y, "width",
        G_TYPE_DOUBLE, (double)face->width, "height", G_TYPE_DOUBLE, (double)face->height,
        "confidence", G_TYPE_DOUBLE, (double)face->score, "id", G_TYPE_UINT, face->id, "sharpness",
        G_TYPE_DOUBLE, (double)face->sharpness, "yaw", G_TYPE_DOUBLE, (double)face->yaw, "roll",
        G_TYPE_DOUBLE, (double)face->roll, "quality", G_TYPE_DOUBLE, (double)face->quality, NULL);
    GValue landmarks = G_VALUE_INIT, number = G_VALUE_INIT;
    g_value_init(&landmarks, GST_TYPE_ARRAY);
    g_value_init(&number, G_TYPE_DOUBLE);
    for (int index = 0; index < 2 * SACCADE_LANDMARKS; index++) {
        g_value_set_double(&number, face->landmarks[index / 2][index % 2]);
        gst_value_array_append_value(&landmarks, &number);
    }
    gst_structure_take_value(described, "landmarks", &landmarks);
    return described;
}

/* A region is unsigned, and must lie inside the frame. */
static GstVideoRectangle clip(const saccade_face *face, const saccade_result *result) {
    const int left = (int)CLAMP(lroundf(face->x), 0, result->width);
    const int top = (int)CLAMP(lroundf(face->y), 0, result->height);
    const int right = (int)CLAMP(lroundf(face->x + face->width), left, result->width);
    const int bottom = (int)CLAMP(lroundf(face->y + face->height), top, result->height);
    return (GstVideoRectangle){.x = left, .y = top, .w = right - left, .h = bottom - top};
}

#ifdef WITH_ANALYTICS
static void attach_analytics(GstBuffer *buffer, const saccade_face *face, GstVideoRectangle box) {
    GstAnalyticsRelationMeta *meta = gst_buffer_get_analytics_relation_meta(buffer);
    GstAnalyticsODMtd detection;
    gst_analytics_relation_meta_add_od_mtd(
        meta ? meta : gst_buffer_add_analytics_relation_meta(buffer),
        g_quark_from_static_string("face"), box.x, box.y, box.w, box.h, face->score, &detection);
}
#endif

void results_attach(GstBuffer *buffer, const saccade_result *result) {
    for (size_t index = 0; index < result->face_count; index++) {
        const saccade_face *face = &result->faces[index];
        const GstVideoRectangle box = clip(face, result);
        if (!box.w || !box.h)
            continue;
        GstVideoRegionOfInterestMeta *region = gst_buffer_add_video_region_of_interest_meta(
            buffer, "face", (guint)box.x, (guint)box.y, (guint)box.w, (guint)box.h);
        region->id = (gint)face->id;
        gst_video_region_of_interest_meta_add_param(region, describe_face("detection", face));
#ifdef WITH_ANALYTICS
        attach_analytics(buffer, face, box);
#endif
    }
}

GstStructure *results_describe(const saccade_result *result) {
    GstStructure *described = gst_structure_new(
        "saccade", "frame", G_TYPE_UINT64, (guint64)result->frame, "status", G_TYPE_STRING,
        saccade_outcome_name(result->status), "deadline", G_TYPE_INT64, (gint64)result->deadline_ns,
        "latency", G_TYPE_INT64, (gint64)result->latency_ns, "width", G_TYPE_INT, result->width,
        "height", G_TYPE_INT, result->height, "count", G_TYPE_UINT, (guint)result->face_count,
        NULL);
    if (result->cause != SACCADE_CAUSE_NONE)
        gst_structure_set(described, "cause", G_TYPE_STRING, saccade_cause_name(result->cause),
                          NULL);
    GValue faces = G_VALUE_INIT;
    g_value_init(&faces, GST_TYPE_ARRAY);
    for (size_t index = 0; index < result->face_count; index++) {
        GValue face = G_VALUE_INIT;
        g_value_init(&face, GST_TYPE_STRUCTURE);
        g_value_take_boxed(&face, describe_face("face", &result->faces[index]));
        gst_value_array_append_and_take_value(&faces, &face);
    }
    gst_structure_take_value(described, "faces", &faces);
    return described;
}

GstStructure *results_describe_visit(const saccade_visit *visit) {
    const size_t size = saccade_visit_json(visit, NULL, 0) + 1;
    gchar *json = g_malloc0(size);
    saccade_visit_json(visit, json, size);
    GstStructure *described = gst_structure_new(
        "saccade-visit", "event", G_TYPE_STRING,
        visit->event == SACCADE_VISIT_ARRIVED ? "arrived" : "left", "id", G_TYPE_UINT, visit->id,
        "duration", G_TYPE_INT64, (gint64)visit->duration_ns, "json", G_TYPE_STRING, json, NULL);
    g_free(json);
    return described;
}
