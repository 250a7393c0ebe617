/* What a redaction tells of itself: each frame's masks for the log, and a summary. */
#ifndef SACCADE_OUTPUT_ACCOUNT_H
#define SACCADE_OUTPUT_ACCOUNT_H

#include "stages/output/redact/trails.h"

enum {
    DOUBTFUL_SPANS = 5
};

typedef struct {
    int64_t from_ns, to_ns;
    char still[128]; /* its name, if the span is one */
    float doubt;
} doubtful_span;

/* One source's. All zeros is before its first frame. */
typedef struct {
    uint64_t frames, found_frames, carried_frames;
    size_t most_found;
    doubtful_span latest, worst[DOUBTFUL_SPANS];
} redaction_account;

/* `masks` and `doubt` are as trails_follow gave them for this result. */
void account_add(redaction_account *account, const saccade_result *result, const byte_buffer *masks,
                 float doubt);

/* Appends a few sentences, each on a line. */
void account_describe(redaction_account *account, byte_buffer *text);

/* Replaces `text` with a JSON array of the result's own masks, or of those for earlier frames.
 * Returns how many. */
size_t masks_to_json(const byte_buffer *masks, const saccade_result *result, bool earlier,
                     byte_buffer *text);

#endif
