#include "orientation.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static gboolean turns_pictures(GstElement *element) {
    GObjectClass *object_class = G_OBJECT_GET_CLASS(element);
    const char *name = g_object_class_find_property(object_class, "video-direction")
                           ? "video-direction"
                           : "flip-method"; /* nvvidconv's */
    const GParamSpec *spec = g_object_class_find_property(object_class, name);
    gint method = 0;
    if (spec && G_IS_PARAM_SPEC_ENUM(spec))
        g_object_get(element, name, &method, NULL);
    return method != 0;
}

/* videoflip and nvvidconv turn the pictures, and may pass the old tag on. */
static gboolean was_turned_upstream(GstPad *pad) {
    GstPad *peer = gst_pad_get_peer(pad);
    GstElement *element = peer ? gst_pad_get_parent_element(peer) : NULL;
    GstPad *before = element ? gst_element_get_static_pad(element, "sink") : NULL;
    const gboolean turned =
        (element && turns_pictures(element)) || (before && was_turned_upstream(before));
    g_clear_object(&before);
    g_clear_object(&element);
    g_clear_object(&peer);
    return turned;
}

/* The tag is "rotate-N" or "flip-rotate-N". A mirror makes no difference to the search. */
int orientation_of(GstPad *pad) {
    int degrees = 0;
    GstEvent *event;
    for (guint index = 0; (event = gst_pad_get_sticky_event(pad, GST_EVENT_TAG, index)) != NULL;
         index++) {
        GstTagList *tags;
        const gchar *tag;
        gst_event_parse_tag(event, &tags);
        if (gst_tag_list_peek_string_index(tags, GST_TAG_IMAGE_ORIENTATION, 0, &tag) &&
            strrchr(tag, '-'))
            degrees = (int)strtol(strrchr(tag, '-') + 1, NULL, 10);
        gst_event_unref(event);
    }
    return degrees > 0 && degrees < 360 && degrees % 90 == 0 && !was_turned_upstream(pad) ? degrees
                                                                                          : 0;
}

/* A quarter turn anticlockwise, in a picture that is `width` wide before it. */
static void turn_box(float *x, float *y, float *box_width, float *box_height, float width) {
    const float left = *x, across = *box_width;
    *x = *y;
    *y = width - left - across;
    *box_width = *box_height;
    *box_height = across;
}

static void turn_face(saccade_face *face, float width) {
    turn_box(&face->x, &face->y, &face->width, &face->height, width);
    for (int index = 0; index < SACCADE_LANDMARKS; index++)
        turn_box(&face->landmarks[index][0], &face->landmarks[index][1], &(float){0}, &(float){0},
                 width);
    face->roll = remainderf(face->roll - 90, 360);
}

static void *copy_into(GArray **array, const void *items, size_t count, guint item_bytes) {
    if (!*array)
        *array = g_array_new(FALSE, FALSE, item_bytes);
    return g_array_append_vals(g_array_set_size(*array, 0), items, (guint)count)->data;
}

const saccade_result *orientation_turn_back(stored_boxes *stored, const saccade_result *upright,
                                            int degrees) {
    if (!degrees)
        return upright;
    saccade_result *result = &stored->result;
    saccade_face *faces =
        copy_into(&stored->faces, upright->faces, upright->face_count, sizeof *faces);
    saccade_head *heads =
        copy_into(&stored->heads, upright->heads, upright->head_count, sizeof *heads);
    *result = *upright;
    result->faces = faces;
    result->heads = heads;
    for (; degrees > 0; degrees -= 90) {
        const int width = result->width;
        for (size_t index = 0; index < result->face_count; index++)
            turn_face(&faces[index], (float)width);
        for (size_t index = 0; index < result->head_count; index++) {
            saccade_head *head = &heads[index];
            turn_box(&head->x, &head->y, &head->width, &head->height, (float)width);
        }
        result->width = result->height;
        result->height = width;
    }
    return result;
}

void orientation_free(stored_boxes *stored) {
    g_clear_pointer(&stored->faces, g_array_unref);
    g_clear_pointer(&stored->heads, g_array_unref);
}
