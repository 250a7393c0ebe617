/* The frames between a source's input and the device, in order. This is where overload drops
 * frames. It has no lock and reads no clock. */
#ifndef SACCADE_STREAM_BACKLOG_H
#define SACCADE_STREAM_BACKLOG_H

#include "pipeline/frame.h"

enum {
    MAX_SLOTS = 7,
    BACKLOG_ENTRIES = 512
};

/* Frames in a row that will have no faces. They keep no frame object while they wait. */
typedef struct {
    uint64_t first, count;
    int64_t release_ns, last_release_ns, media_ns, last_media_ns;
    int64_t waited_ns; /* from its release until a frame was dropped */
    saccade_outcome status;
    saccade_cause cause;
    const char *file;
    char detail[FRAME_DETAIL_BYTES];
} missed_frames;

typedef struct {
    saccade_frame *frame; /* or NULL, and then: */
    missed_frames missed;
} backlog_entry;

typedef struct {
    bool newest_wins;
    bool source_can_wait;
    /* A frame has a slot from before it is read until the caller is done with its result. */
    int slot_count;
    atomic_int slots_taken;
    backlog_entry entries[BACKLOG_ENTRIES];
    size_t first, count;
} backlog;

/* One frame, dropped at `now_ns`. */
missed_frames missed_frame(const saccade_frame *frame, saccade_cause cause, int64_t now_ns);

/* False if a source that can wait must do so now. One that cannot always finds room. */
bool backlog_has_room(const backlog *frames);

/* Each slot taken allows one addition of lost frames, and one for its own frame. `busy` is what
 * holds the detector up. */
void backlog_add_missed(backlog *frames, const missed_frames *missed, saccade_cause busy);

/* Returns the frame that this drops, if any, with its slot still taken. `is_last_spare` says that
 * capture has no other frame to go on with. */
saccade_frame *backlog_add_frame(backlog *frames, saccade_frame *frame, bool is_last_spare,
                                 saccade_cause busy, int64_t now_ns);

/* NULL if it is empty. */
const backlog_entry *backlog_oldest(const backlog *frames);

/* Removes the oldest frame, and gives it as an entry of its own. There must be one. */
backlog_entry backlog_take(backlog *frames);

#endif
