#include "pipeline/stream/backlog.h"

/* Past this, missed frames share entries, which leaves enough for those that wait and between. */
enum {
    CROWDED = BACKLOG_ENTRIES - 2 * MAX_SLOTS - 4
};

static backlog_entry *entry_at(backlog *frames, size_t index) {
    return &frames->entries[(frames->first + index) % BACKLOG_ENTRIES];
}

missed_frames missed_frame(const saccade_frame *frame, saccade_cause cause, int64_t now_ns) {
    const frame_timing *timing = &frame->timing;
    return (missed_frames){.first = timing->number,
                           .count = 1,
                           .release_ns = timing->release_ns,
                           .last_release_ns = timing->release_ns,
                           .media_ns = timing->media_ns,
                           .last_media_ns = timing->media_ns,
                           .waited_ns = now_ns - timing->release_ns,
                           .status = SACCADE_DROPPED,
                           .cause = cause,
                           .file = frame->picture.file};
}

bool backlog_has_room(const backlog *frames) {
    return frames->slots_taken < frames->slot_count &&
           (!frames->source_can_wait || frames->count + 2 < CROWDED);
}

static saccade_frame *drop(backlog_entry *entry, saccade_cause cause, int64_t now_ns) {
    saccade_frame *frame = entry->frame;
    *entry = (backlog_entry){.missed = missed_frame(frame, cause, now_ns)};
    return frame;
}

/* Frames that arrive in a burst give the first no turn, however fast the detector is. A delay that
 * both share, such as a camera's readout, is not a burst. */
static bool came_in_a_burst(const frame_timing *older, const frame_timing *newer) {
    return older->source_ns - newer->source_ns > (newer->release_ns - older->release_ns) / 2;
}

static saccade_frame *drop_waiting(backlog *frames, const frame_timing *newer, saccade_cause busy,
                                   int64_t now_ns) {
    for (size_t index = frames->count; index-- > 0;) {
        backlog_entry *entry = entry_at(frames, index);
        if (!entry->frame)
            continue;
        const frame_timing *older = &entry->frame->timing;
        return drop(entry, came_in_a_burst(older, newer) ? older->source_cause : busy, now_ns);
    }
    return NULL;
}

static void merge_missed_frames(backlog *frames, saccade_cause busy) {
    size_t kept = CROWDED;
    for (size_t index = kept; index < frames->count; index++) {
        backlog_entry *before = entry_at(frames, kept - 1);
        const backlog_entry *next = entry_at(frames, index);
        if (before->frame || next->frame) {
            *entry_at(frames, kept++) = *next;
            continue;
        }
        /* One entry cannot tell several stories, so they go to what crowded the backlog. */
        missed_frames *merged = &before->missed;
        if (merged->status == SACCADE_FAILED || merged->cause != next->missed.cause) {
            merged->status = SACCADE_DROPPED;
            merged->cause = busy;
        }
        merged->count += next->missed.count;
        merged->last_release_ns = next->missed.last_release_ns;
        merged->last_media_ns = next->missed.last_media_ns;
    }
    frames->count = kept;
}

static void append(backlog *frames, const backlog_entry *entry, saccade_cause busy) {
    *entry_at(frames, frames->count++) = *entry;
    if (frames->count > CROWDED)
        merge_missed_frames(frames, busy);
}

void backlog_add_missed(backlog *frames, const missed_frames *missed, saccade_cause busy) {
    append(frames, &(backlog_entry){.missed = *missed}, busy);
}

saccade_frame *backlog_add_frame(backlog *frames, saccade_frame *frame, bool is_last_spare,
                                 saccade_cause busy, int64_t now_ns) {
    backlog_entry added = {.frame = frame};
    saccade_frame *dropped =
        frames->newest_wins ? drop_waiting(frames, &frame->timing, busy, now_ns) : NULL;
    const bool leaves_no_room = is_last_spare || frames->slots_taken == frames->slot_count;
    if (!dropped && !frames->source_can_wait && leaves_no_room)
        dropped = drop(&added, is_last_spare ? SACCADE_CAUSE_SINK : busy, now_ns);
    append(frames, &added, busy);
    return dropped;
}

const backlog_entry *backlog_oldest(const backlog *frames) {
    return frames->count ? &frames->entries[frames->first] : NULL;
}

backlog_entry backlog_take(backlog *frames) {
    backlog_entry *oldest = entry_at(frames, 0);
    backlog_entry taken = *oldest;
    missed_frames *rest = &oldest->missed;
    taken.missed.count = 1;
    if (!oldest->frame && --rest->count > 0) {
        rest->first++;
        rest->release_ns += (rest->last_release_ns - rest->release_ns) / (int64_t)rest->count;
        rest->media_ns += (rest->last_media_ns - rest->media_ns) / (int64_t)rest->count;
    } else {
        frames->first = (frames->first + 1) % BACKLOG_ENTRIES;
        frames->count--;
    }
    return taken;
}
