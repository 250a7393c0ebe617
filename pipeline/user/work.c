/* One call of a user's stage, and the public calls that it makes meanwhile. */
#include "pipeline/user/work.h"

#include "pipeline/user/note.h"
#include "platform/base/error.h"

#include <math.h>
#include <string.h>

enum {
    USUAL_BOXES = 64 /* so that one more seldom allocates */
};

saccade_status work_open(stage_work *work, int stage_count, saccade_error *error) {
    work->given.result = &work->result;
    bool reserved = bytes_reserve(&work->faces, USUAL_BOXES * sizeof(saccade_face)) &&
                    bytes_reserve(&work->heads, USUAL_BOXES * sizeof(saccade_head));
    for (int index = 0; index < stage_count; index++)
        reserved &= bytes_reserve(&work->note_texts[index], SACCADE_MAX_NOTE_BYTES);
    return reserved ? SACCADE_OK : FAIL_MEMORY(error, "the stages");
}

void work_close(stage_work *work) {
    views_free(&work->views);
    bytes_free(&work->faces);
    bytes_free(&work->heads);
    for (int index = 0; index < SACCADE_MAX_STAGES; index++)
        bytes_free(&work->note_texts[index]);
}

/* `boxes` may lie in `buffer`, which then need not grow. */
static bool copy_boxes(byte_buffer *buffer, const void *boxes, size_t size) {
    if (!bytes_reserve(buffer, size))
        return false;
    if (size)
        memmove(buffer->data, boxes, size);
    return true;
}

static saccade_status take_boxes(stage_work *work, const saccade_face *faces, size_t face_count,
                                 const saccade_head *heads, size_t head_count,
                                 saccade_error *error) {
    saccade_result *result = &work->result;
    const bool copied = copy_boxes(&work->faces, faces, face_count * sizeof *faces) &&
                        copy_boxes(&work->heads, heads, head_count * sizeof *heads);
    result->faces = (const saccade_face *)(const void *)work->faces.data;
    result->heads = (const saccade_head *)(const void *)work->heads.data;
    result->face_count = copied ? face_count : 0;
    result->head_count = copied ? head_count : 0;
    return copied ? SACCADE_OK : FAIL_MEMORY(error, "the boxes");
}

saccade_status work_take_result(stage_work *work, const saccade_result *result,
                                saccade_error *error) {
    work->result = *result;
    work->result.notes = work->notes;
    work->boxes_were_set = false;
    return take_boxes(work, result->faces, result->face_count, result->heads, result->head_count,
                      error);
}

saccade_status work_call_stage(stage_work *work, int index, const saccade_user_stage *stage,
                               saccade_error *error) {
    byte_buffer *text = &work->note_texts[index];
    bytes_clear(text);
    work->place = stage->place;
    work->result.note_count = (size_t)index;
    work->refusal.status = SACCADE_OK;
    error->message[0] = '\0';
    const saccade_status status = stage->run(stage->state, &work->given, error);
    const saccade_status ended = views_end_stage(&work->views, status == SACCADE_OK ? error : NULL);
    error->message[sizeof error->message - 1] = '\0';
    if (work->refusal.status != SACCADE_OK)
        return FAIL(error, work->refusal.status, "%s", work->refusal.message);
    if (status != SACCADE_OK && !error->message[0])
        return FAIL(error, status, "it failed with status %d", (int)status);
    TRY(status);
    TRY(ended);
    work->notes[index].json = text->size ? (const char *)text->data : NULL;
    return SACCADE_OK;
}

static saccade_status check_call(saccade_work *given, const void *argument, saccade_error *error) {
    if (!given || !argument)
        return FAIL(error, SACCADE_ERROR_USAGE, "a stage's call lacks its work or an argument");
    if (work_of(given)->is_abandoned && !given->is_warm_up)
        return FAIL(error, SACCADE_END, "the stage took so long that its frame was given up");
    return SACCADE_OK;
}

/* A stage that overlooks a refusal must not pass for one that had nothing to say, or to hide. */
static saccade_status remember_refusal(stage_work *work, saccade_status status,
                                       const saccade_error *refusal, saccade_error *error) {
    if (status == SACCADE_OK)
        return SACCADE_OK;
    work->refusal = *refusal;
    return FAIL(error, status, "%s", refusal->message);
}

saccade_status saccade_work_note(saccade_work *given, const char *json, saccade_error *error) {
    TRY(check_call(given, json, error));
    stage_work *work = work_of(given);
    saccade_error refusal;
    const saccade_status status =
        note_take(&work->note_texts[work->result.note_count], json, &refusal);
    return remember_refusal(work, status, &refusal, error);
}

/* Anything that passes is far from overflowing a float's sums or an int. */
static bool is_near_frame(float px) {
    return fabsf(px) <= 4 * SACCADE_MAX_SIDE;
}

static saccade_status check_box(saccade_head box, const char *kind, size_t index,
                                saccade_error *error) {
    if (is_near_frame(box.x) && is_near_frame(box.y) && is_near_frame(box.width) &&
        is_near_frame(box.height) && box.width > 0 && box.height > 0 && box.score >= 0 &&
        box.score <= 1)
        return SACCADE_OK;
    return FAIL(error, SACCADE_ERROR_USAGE,
                "its %s %zu needs a box in pixels that is not empty, and a score from 0 to 1", kind,
                index);
}

static saccade_status check_face(const saccade_face *face, size_t index, saccade_error *error) {
    for (int point = 0; point < SACCADE_LANDMARKS; point++)
        if (!is_near_frame(face->landmarks[point][0]) || !is_near_frame(face->landmarks[point][1]))
            return FAIL(error, SACCADE_ERROR_USAGE, "its face %zu needs landmarks in pixels",
                        index);
    return check_box((saccade_head){face->x, face->y, face->width, face->height, face->score, 0},
                     "face", index, error);
}

static saccade_status set_boxes(stage_work *work, const saccade_face *faces, size_t face_count,
                                const saccade_head *heads, size_t head_count,
                                saccade_error *error) {
    if (work->place != SACCADE_BEFORE_TRACKING)
        return FAIL(error, SACCADE_ERROR_USAGE, "only a stage before tracking may change boxes");
    if ((face_count && !faces) || (head_count && !heads) || face_count > SACCADE_MAX_FACES ||
        head_count > SACCADE_MAX_FACES)
        return FAIL(error, SACCADE_ERROR_USAGE, "its boxes are missing, or more than %d",
                    SACCADE_MAX_FACES);
    for (size_t index = 0; index < face_count; index++)
        TRY(check_face(&faces[index], index, error));
    for (size_t index = 0; index < head_count; index++)
        TRY(check_box(heads[index], "head", index, error));
    work->boxes_were_set = true;
    return take_boxes(work, faces, face_count, heads, head_count, error);
}

saccade_status saccade_work_set_boxes(saccade_work *given, const saccade_face *faces,
                                      size_t face_count, const saccade_head *heads,
                                      size_t head_count, saccade_error *error) {
    TRY(check_call(given, given, error));
    saccade_error refusal;
    const saccade_status status =
        set_boxes(work_of(given), faces, face_count, heads, head_count, &refusal);
    return remember_refusal(work_of(given), status, &refusal, error);
}

void *saccade_work_stream(saccade_work *given) {
    frame_views *views = given ? &work_of(given)->views : NULL;
    if (!views || !views->stream)
        return NULL;
    views->stream_is_used = true;
    return views->stream;
}

saccade_status saccade_work_pixels(saccade_work *given, saccade_memory memory,
                                   saccade_pixels *pixels, saccade_error *error) {
    TRY(check_call(given, pixels, error));
    return views_pixels(&work_of(given)->views, memory, pixels, error);
}

saccade_status saccade_work_crops(saccade_work *given, int side, saccade_memory memory,
                                  const uint8_t **rgb, saccade_error *error) {
    TRY(check_call(given, rgb, error));
    return views_crops(&work_of(given)->views, given->result, side, memory, rgb, error);
}

saccade_status saccade_work_picture(saccade_work *given, int width, int height,
                                    saccade_memory memory, const uint8_t **rgb,
                                    saccade_error *error) {
    TRY(check_call(given, rgb, error));
    return views_picture(&work_of(given)->views, given->result, width, height, memory, rgb, error);
}
