/* One source's backlog under its lock: the one way in for its frames, whether capture brings them
 * or the caller pushes them, and the way out for the detector. */
#ifndef SACCADE_STREAM_INPUT_H
#define SACCADE_STREAM_INPUT_H

#include "pipeline/sinks/sinks.h"
#include "pipeline/stream/timetable.h"

/* What the inputs of a run know of the thread that detects. */
typedef struct {
    event_fd wakeup;               /* signalled by each change that it should look at */
    _Atomic int64_t away_since_ns; /* when it left to deliver a result, or 0 */
    _Atomic int64_t away_ns; /* all the time that it has spent with the caller and the sinks */
} detector_signals;

typedef struct {
    thread watcher;
    event_fd wakeup;
    monitor guard; /* of `is_reading`, and of the rest and the timetable while that is set */
    bool is_reading, is_away; /* the latter if the source has said so */
    int64_t silent_ns;
    uint64_t counted; /* as lost, since the last frame */
} outage_watch;

/* Fill in the first five, and leave the rest zeros. */
typedef struct {
    const saccade_settings *settings;
    size_t source_index;
    event_queue *events;
    run_sinks *sinks;
    detector_signals *detector;

    source *source;
    bool is_pushed;
    timetable times;
    frame_pool pool;
    int stop_descriptor; /* a timer, which expires at a stop or when a stream's duration is over */
    atomic_bool stopping;
    event_fd room;                /* signalled when capture may be able to go on */
    atomic_int uncollected;       /* results with pixels that the caller is not done with */
    atomic_bool results_are_full; /* so that the frames without pixels cannot be delivered */

    monitor guard; /* of this group */
    backlog frames;
    bool gpu_takes_jpeg;
    int jpeg_refusals, jpeg_pause; /* by the GPU, in a row; frames to go until it gets another */
    bool awaits_taking;            /* capture is to be woken when the detector takes a frame */
    bool clock_started, ended;
    atomic_bool is_pushing;
    saccade_error ending; /* SACCADE_END, or the error that ended the source */

    /* Capture's own. */
    saccade_frame *primed; /* read ahead of the clock, with this outcome */
    saccade_error primed_outcome;
    bool began, read_met_outage;
    int64_t primed_ns;
    int64_t drain_ends_ns; /* until then a live pipe's waiting frames go one by one; else 0 */
    int usual_slots;
    bool limits_first_wait, ending_is_logged;
    int64_t silence_limit_ns;
    int loops_done, skipped_in_a_row;
    uint64_t loop_first_frame;
    preemption_meter preemption;
    thread capture;
    outage_watch outage;

    /* The pushing thread's own. */
    shared_buffer prepared;     /* that the caller may write its frames into */
    gpu_stream external_order;  /* NULL until a frame in CUDA memory comes */
    struct jpeg_reader *reader; /* for compressed frames */
} frame_input;

/* Close the input even if this fails. */
saccade_status input_init(frame_input *input, saccade_error *error);

/* Frames of the pool whose memory is worth having before the clock starts. */
int input_usual_frames(const frame_input *input);

/* Gives the results one more slot, for the time until another thread collects them. */
void input_allow_for_collector(frame_input *input);

void input_start_clock(frame_input *input, int64_t start_ns);

/* Ends the source with one last, failed frame, so that its log and its report say why. */
void input_fail(frame_input *input, const saccade_error *failure);

typedef enum {
    INPUT_EMPTY,
    INPUT_ENDED,
    INPUT_HAS_MISSED,
    INPUT_HAS_FRAME,
    INPUT_AWAITS_CALLER /* its oldest frame lies in CUDA memory that is still being written */
} input_state;

/* With INPUT_HAS_FRAME it gives the timing of that frame, which may yet be dropped. */
input_state input_look(frame_input *input, frame_timing *oldest);

/* Removes the oldest frame, or one of the oldest missed ones. There must be one. */
backlog_entry input_take(frame_input *input);

/* Removes the oldest frame, if that is still the one with this number. Else NULL. */
saccade_frame *input_take_frame(frame_input *input, uint64_t number);

/* Gives up the stream's reference to a frame of the pool, and frees its slot. */
void input_recycle(frame_input *input, saccade_frame *frame);

/* Safe in a signal handler. */
void input_stop(frame_input *input);

/* Stops capture and waits for it. The frames that it left can still be taken. */
void input_end(frame_input *input);
void input_close(frame_input *input);

/* The way in. */

/* A frame and its slot, or NULL if there is no room. */
saccade_frame *input_take_slot(frame_input *input);
void input_add_frame(frame_input *input, saccade_frame *frame);
void input_add_missed(frame_input *input, const missed_frames *missed);
void input_add_failed(frame_input *input, saccade_frame *frame, saccade_cause cause,
                      const char *why);
/* One last, failed frame, with an event that lets no limit pass. */
void input_add_unaccounted(frame_input *input, const char *why);
void input_set_ended(frame_input *input, const saccade_error *ending);

/* Returns once the detector has taken all that waits, or at `until_ns`. */
void input_await_taking(frame_input *input, int64_t until_ns);

/* True if results that are uncollected or held take up the room for new frames. */
bool input_caller_is_behind(const frame_input *input);

static inline bool input_sinks_read_pixels(const frame_input *input) {
    return sinks_frames_held(input->sinks, input->source_index) > 0;
}

/* Has a frame in CUDA memory wait for its pixels, and begins their copy if a sink reads them. */
saccade_status input_follow_cuda(frame_input *input, saccade_frame *frame, saccade_error *error);

/* Safe in a signal handler. */
void input_end_reads_at(const frame_input *input, int64_t time_ns);

#endif
