/* When each frame of a source is released, and when the run ends. It reads no clock. */
#ifndef SACCADE_STREAM_TIMETABLE_H
#define SACCADE_STREAM_TIMETABLE_H

#include "pipeline/stream/backlog.h"

typedef struct {
    int pace;           /* never PACE_AUTO */
    double pace_fps;    /* at which frames are released; 0 if they wait or the rate is unknown */
    double media_fps;   /* of the frames' own timestamps, where they carry none */
    bool has_own_clock; /* a live source whose frames bring their media time */
    _Atomic int64_t period_ns, deadline_ns; /* which a camera that comes late sets anew */
    uint64_t frame_limit;
    int64_t duration_ns;

    int64_t start_ns;
    uint64_t next_frame;
    int64_t loop_start_ns, last_media_ns, last_release_ns;
    int64_t spent_ns[SACCADE_CAUSE_COUNT]; /* what capture did since it was last ahead */
} timetable;

/* `facts` is NULL for pushed frames. */
timetable timetable_make(const saccade_settings *settings, const source_facts *facts);

/* Numbers and times a frame whose read ended at `now_ns`. `lost` covers the frames missing before
 * it, and may have a count of 0. False if the run ends before the frame. */
bool timetable_issue(timetable *times, const source_frame *frame, int64_t now_ns,
                     missed_frames *lost, frame_timing *timing);

/* For a live source that is back, or there at last. */
void timetable_follow_rate(timetable *times, const saccade_settings *settings,
                           const source_facts *facts);

/* The spacing that frames have had, or are to have; 0 if there is none to tell yet. */
int64_t timetable_usual_period_ns(const timetable *times);

/* The frames that were due after the last one, and a whole period or more before `time_ns`. */
uint64_t timetable_count_due(const timetable *times, int64_t time_ns);

/* Numbers and times those frames as lost; with no spacing to tell, at the assumed rate. */
missed_frames timetable_give_up(timetable *times, int64_t until_ns);

/* True if frames are released on a clock of ours. */
bool timetable_is_scheduled(const timetable *times);
bool timetable_is_over(const timetable *times);
void timetable_begin_loop(timetable *times);

/* Adds to the account of why capture is behind. `preempted_ns` is the part with no CPU. Waiting for
 * a slot is spent on queueing or the sink, reading on a late source, and decoding on decode. */
void timetable_spent(timetable *times, saccade_cause cause, int64_t spent_ns, int64_t preempted_ns);

/* Explains the time from a frame's release until `now_ns`, when its decode can start.
 * `read_ns` is when its bytes were there. */
void timetable_explain_wait(timetable *times, frame_timing *timing, int64_t read_ns,
                            int64_t now_ns);

/* True if a later frame of the run is due already. */
bool timetable_is_overtaken(const timetable *times, const frame_timing *timing, int64_t now_ns);

#endif
