#include "results.h"

#include <gst/video/video.h>
#include <math.h>
#ifdef WITH_ANALYTICS
#include <gst/analytics/analytics.h>
#endif

/* The fields that a face shares with a head. */
static saccade_head box_of(const saccade_face *face) {
    return (saccade_head){face->x, face->y, face->width, face->height, face->score, face->id};
}

static GstStructure *describe_box(const char *name, saccade_head box) {
    return gst_structure_new(name, "x", G_TYPE_DOUBLE, (double)box.x, "y", G_TYPE_DOUBLE,
                             (double)box.y, "width", G_TYPE_DOUBLE, (double)box.width, "height",
                             G_TYPE_DOUBLE, (double)box.height, "confidence", G_TYPE_DOUBLE,
                             (double)box.score, "id", G_TYPE_UINT, box.id, NULL);
}

static GstStructure *describe_face(const char *name, const saccade_face *face) {
    GstStructure *described = describe_box(name, box_of(face));
    gst_structure_set(described, "sharpness", G_TYPE_DOUBLE, (double)face->sharpness, "yaw",
                      G_TYPE_DOUBLE, (double)face->yaw, "roll", G_TYPE_DOUBLE, (double)face->roll,
                      "quality", G_TYPE_DOUBLE, (double)face->quality, NULL);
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
static GstVideoRectangle clip(saccade_head box, const saccade_result *result) {
    const int left = (int)CLAMP(lroundf(box.x), 0, result->width);
    const int top = (int)CLAMP(lroundf(box.y), 0, result->height);
    const int right = (int)CLAMP(lroundf(box.x + box.width), left, result->width);
    const int bottom = (int)CLAMP(lroundf(box.y + box.height), top, result->height);
    return (GstVideoRectangle){.x = left, .y = top, .w = right - left, .h = bottom - top};
}

/* It takes `detection`. */
static void attach(GstBuffer *buffer, const saccade_result *result, const char *type,
                   saccade_head box, GstStructure *detection) {
    const GstVideoRectangle area = clip(box, result);
    if (!area.w || !area.h) {
        gst_structure_free(detection);
        return;
    }
    GstVideoRegionOfInterestMeta *region = gst_buffer_add_video_region_of_interest_meta(
        buffer, type, (guint)area.x, (guint)area.y, (guint)area.w, (guint)area.h);
    region->id = (gint)box.id;
    gst_video_region_of_interest_meta_add_param(region, detection);
#ifdef WITH_ANALYTICS
    GstAnalyticsRelationMeta *meta = gst_buffer_get_analytics_relation_meta(buffer);
    GstAnalyticsODMtd added;
    gst_analytics_relation_meta_add_od_mtd(
        meta ? meta : gst_buffer_add_analytics_relation_meta(buffer), region->roi_type, area.x,
        area.y, area.w, area.h, box.score, &added);
#endif
}

void results_attach(GstBuffer *buffer, const saccade_result *result) {
    for (size_t index = 0; index < result->face_count; index++)
        attach(buffer, result, "face", box_of(&result->faces[index]),
               describe_face("detection", &result->faces[index]));
    for (size_t index = 0; index < result->head_count; index++)
        attach(buffer, result, "head", result->heads[index],
               describe_box("detection", result->heads[index]));
}

static void append(GValue *array, GstStructure *taken) {
    GValue item = G_VALUE_INIT;
    g_value_init(&item, GST_TYPE_STRUCTURE);
    g_value_take_boxed(&item, taken);
    gst_value_array_append_and_take_value(array, &item);
}

static void add_notes(GstStructure *described, const saccade_result *result) {
    GstStructure *notes = gst_structure_new_empty("notes");
    for (size_t index = 0; index < result->note_count; index++)
        if (result->notes[index].json)
            gst_structure_set(notes, result->notes[index].stage, G_TYPE_STRING,
                              result->notes[index].json, NULL);
    gst_structure_set(described, "notes", GST_TYPE_STRUCTURE, notes, NULL);
    gst_structure_free(notes);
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
    GValue faces = G_VALUE_INIT, heads = G_VALUE_INIT;
    g_value_init(&faces, GST_TYPE_ARRAY);
    g_value_init(&heads, GST_TYPE_ARRAY);
    for (size_t index = 0; index < result->face_count; index++)
        append(&faces, describe_face("face", &result->faces[index]));
    for (size_t index = 0; index < result->head_count; index++)
        append(&heads, describe_box("head", result->heads[index]));
    gst_structure_take_value(described, "faces", &faces);
    gst_structure_take_value(described, "heads", &heads);
    if (result->note_count)
        add_notes(described, result);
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

GstStructure *results_describe_crossing(const saccade_crossing *crossing) {
    const size_t size = saccade_crossing_json(crossing, NULL, 0) + 1;
    gchar *json = g_malloc0(size), *line = g_utf8_make_valid(crossing->line, -1);
    saccade_crossing_json(crossing, json, size);
    GstStructure *described = gst_structure_new(
        "saccade-crossing", "id", G_TYPE_UINT, crossing->id, "line", G_TYPE_STRING, line,
        "direction", G_TYPE_STRING, crossing->direction == SACCADE_DIRECTION_IN ? "in" : "out",
        "in", G_TYPE_UINT64, (guint64)crossing->in, "out", G_TYPE_UINT64, (guint64)crossing->out,
        "json", G_TYPE_STRING, json, NULL);
    g_free(json);
    g_free(line);
    return described;
}
