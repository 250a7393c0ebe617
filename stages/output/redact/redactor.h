/* Writes one source's pictures with their masks. Each waits while later frames may add to those. */
#ifndef SACCADE_OUTPUT_REDACTOR_H
#define SACCADE_OUTPUT_REDACTOR_H

#include "platform/os/thread.h"
#include "stages/output/encode/picture_writer.h"
#include "stages/output/redact/hide.h"

typedef struct {
    picture shown;
    saccade_result result; /* its frame's; of what that points to, only the next two are kept */
    byte_buffer faces, heads, masks;
} waiting_picture;

typedef struct {
    picture_writer *writer;
    redact_style style;
    bool draws; /* the faces and heads, over the masks */

    monitor guard;
    byte_buffer early_masks; /* on their way to the pictures that wait */

    waiting_picture waiting[MOST_OPEN_FRAMES]; /* oldest first */
    int count;
    picture written;      /* the last one */
    byte_buffer unfilled; /* a picture_label for each frame before the first that had pixels */
} redactor;

/* `state` is all zeros. */
void redactor_init(redactor *state, picture_writer *writer, redact_style style, bool draws);

/* For every frame, from any thread and before it is added, so that the masks which it gives to
 * earlier frames reach them even if its own picture is lost. */
void redactor_take_early_masks(redactor *state, uint64_t frame, const byte_buffer *masks);

/* The picture to fill before redactor_add. */
picture *redactor_next_picture(redactor *state);

/* A frame that has no result repeats the picture before it, or is black if there is none. */
saccade_status redactor_add(redactor *state, const saccade_result *result, const byte_buffer *masks,
                            saccade_error *error);

/* Writes the pictures that wait. */
saccade_status redactor_drain(redactor *state, saccade_error *error);
void redactor_free(redactor *state);

#endif
