/* Turns a video's timestamps, which may be missing, stray or spliced, into times to play it by. */
#ifndef SACCADE_CAPTURE_MEDIA_CLOCK_H
#define SACCADE_CAPTURE_MEDIA_CLOCK_H

#include <stdbool.h>
#include <stdint.h>

#define NO_STAMP INT64_MIN

/* Set the first two, and leave the rest as zeros. */
typedef struct {
    int64_t period_ns;       /* the step of a frame that has no usable stamp */
    int64_t longest_step_ns; /* a longer one is a splice */
    uint64_t frames;
    int64_t time_ns, step_ns; /* of the last frame */
    bool anchored;
    int64_t stamp_ns, stamped_time_ns; /* the last stamp that was believed, and its frame's time */
} media_clock;

/* True if it takes the next frame's stamp to tell whether this one is a stray. */
bool media_clock_doubts(const media_clock *clock, int64_t stamp_ns);

/* The frame's time since the first. Either stamp may be NO_STAMP. */
int64_t media_clock_add(media_clock *clock, int64_t stamp_ns, int64_t next_stamp_ns);

#endif
