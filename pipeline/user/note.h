/* A stage's answer, on its way from the user's text to one line that every reader of JSON takes. */
#ifndef SACCADE_USER_NOTE_H
#define SACCADE_USER_NOTE_H

#include "platform/base/bytes.h"

#include <saccade/types.h>

/* Replaces `note`, which stays empty for JSON's null and after a refusal. */
saccade_status note_take(byte_buffer *note, const char *json, saccade_error *error);

#endif
