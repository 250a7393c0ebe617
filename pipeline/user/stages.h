/* One source's stages of the user's, and the thread that runs them, so that a slow one holds up no
 * other source. The detector's thread makes all these calls. Without a thread, a stage runs within
 * the call that begins it. */
#ifndef SACCADE_USER_STAGES_H
#define SACCADE_USER_STAGES_H

#include "pipeline/user/work.h"

typedef enum {
    STAGES_IDLE,
    STAGES_WORKING,
    STAGES_DONE,
    STAGES_STUCK,   /* still working, on something that nobody waits for any more */
    STAGES_ORPHANED /* likewise, and the run has ended */
} stages_state;

/* All zeros is a closed one, with no stages. */
typedef struct {
    saccade_user_stage stages[SACCADE_MAX_STAGES]; /* those before tracking first */
    int count, box_count, open_count;
    saccade_note blank_notes[SACCADE_MAX_STAGES]; /* for a frame that met no stage */
    stage_work work;
    source_frame trial; /* the pixels to warm up on */

    thread worker;
    event_fd wake, *finished;
    _Atomic stages_state state;
    atomic_bool spins, is_ending;
    void (*release)(void *owner);
    void *owner;

    /* The job: written by whichever thread `state` says has it. */
    int first, end, runs;
    atomic_int current; /* the stage that runs, or ran last */
    int64_t began_ns, ended_ns;
    int64_t cpu_ns; /* of the last warm-up run */
    saccade_error failure;
} user_stages;

/* Loads the plugins, opens every stage, and gives the pool's frames room for notes. `stream` is
 * NULL on the CPU. `finished` is signalled after each job. End and close the stages even if this
 * fails.
 */
saccade_status user_stages_open(user_stages *self, const saccade_settings *settings,
                                gpu_stream stream, const frame_pool *pool, event_fd *finished,
                                saccade_error *error);
saccade_status user_stages_start_thread(user_stages *self, saccade_error *error);

/* Closes each stage, and then calls `release`: within this call or, if one is stuck, on the stages'
 * thread once it returns. */
void user_stages_end(user_stages *self, void (*release)(void *owner), void *owner);
void user_stages_close(user_stages *self);

static inline bool user_stages_exist(const user_stages *self, saccade_stage_place place) {
    return place == SACCADE_BEFORE_TRACKING ? self->box_count : self->count - self->box_count;
}

static inline const char *user_stages_current(const user_stages *self) {
    return self->blank_notes[self->current].stage;
}

/* While a frame is on its way, the thread spins instead of sleeping, and so starts at once. */
void user_stages_spin(user_stages *self, bool spins);

/* These begin a job, when idle. `named` has the source's name and deadline. */
saccade_status user_stages_begin(user_stages *self, saccade_frame *frame, saccade_stage_place place,
                                 saccade_error *error);
saccade_status user_stages_begin_warm_up(user_stages *self, const source_frame *like,
                                         saccade_result named, int runs, saccade_error *error);

/* SACCADE_AGAIN while the job runs; SACCADE_ERROR_FRAME if a stage failed. `work` then has the
 * outcome until the next job. */
saccade_status user_stages_collect(user_stages *self, saccade_error *error);

/* Gives the frame copies of the notes that were collected for it. */
void user_stages_give_notes(const user_stages *self, saccade_frame *frame);

/* The time of all stages in the job last collected, and in its frame's earlier one. */
int64_t user_stages_time_ns(const user_stages *self);

/* Stops waiting for the job, which makes the stages stuck. False if it is done after all. */
bool user_stages_abandon(user_stages *self);

#endif
