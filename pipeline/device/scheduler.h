/* Chooses whose frame the device works on: the earliest deadline, among the sources that fit and
 * keep to their rate. All others share what is left. It has no lock and reads no clock. */
#ifndef SACCADE_DEVICE_SCHEDULER_H
#define SACCADE_DEVICE_SCHEDULER_H

#include <saccade/types.h>
#include <stdbool.h>

enum {
    NO_LANE = -1
};

/* What a source asks of the device. */
typedef struct {
    bool paced;        /* false for one that only waits its turn, or that has ended */
    int64_t period_ns; /* 0 if it states no rate */
    int64_t deadline_ns;
    int kept_periods; /* after which a frame that waits is dropped for newer ones; 0 for never */
    int user_jobs;    /* how often a frame, after the device, waits for the user's stages */
} lane_terms;

typedef enum {
    LANE_IDLE,
    LANE_WAITING,
    LANE_RUNNING
} lane_state;

typedef struct {
    lane_terms terms;
    /* Running means of its frames: device time, age when ready, and time from one to the next. */
    double cost_ns, lead_ns, spacing_ns;
    double user_ns; /* likewise: their time in the user's stages, while the lane starts no other */
    int64_t longest_step_ns; /* for which a frame of it keeps the device from turning elsewhere */
    bool admitted, has_ended;
    int64_t entitled_ns; /* when its rate allows its next frame */
    int64_t spare_ns;    /* the spare time that it has had, on a scale that the lanes share */

    /* Its frame. */
    lane_state state;
    uint64_t number, last_number;
    int64_t release_ns, last_release_ns;
    int64_t counts_from_ns, due_ns; /* its release and its deadline, for the order alone */
    int64_t age_ns;                 /* when it was ready */
    bool is_reserved;               /* its running frame has admitted time, and not spare time */
    bool has_run;
} lane_claim;

/* All zeros, but for `overlapping`, has no lanes. */
typedef struct {
    int overlapping; /* frames that the device runs side by side; 0 if it runs a step at a time */
    int lane_count;
    lane_claim lanes[SACCADE_MAX_SOURCES];
    int64_t next_admission_ns, spare_floor_ns;
    uint64_t promised; /* a bit for each lane that held at the start */
    bool any_admitted;
} scheduler;

/* How many parts to cut a GPU into. That is over 1 for a crowd, in which even the most urgent
 * frames may wait behind so many that throughput decides their latency. */
int scheduler_gpu_parts(const scheduler *self);

/* The lane's oldest frame waits, or waits instead of the one named before. */
void scheduler_request(scheduler *self, int lane, uint64_t number, int64_t release_ns,
                       int64_t ready_ns, int64_t now_ns);
void scheduler_withdraw(scheduler *self, int lane);

/* Its source has ended, so its share goes to the others once its last frame is due. */
void scheduler_retire(scheduler *self, int lane);

/* A waiting lane to start or, with no overlapping, a running one to go on with; or NO_LANE. */
int scheduler_choose(scheduler *self, int64_t now_ns);

void scheduler_start(scheduler *self, int lane, int64_t now_ns);

/* The frame had the device for `cost_ns` in all. */
void scheduler_finish(scheduler *self, int lane, int64_t cost_ns);

/* Its latest frame then spent this long in the user's stages. */
void scheduler_note_user_time(scheduler *self, int lane, int64_t user_ns);

/* Decides which lanes fit at the start. scheduler_choose decides anew from time to time, but admits
 * no other lane at the cost of one that holds now. */
void scheduler_admit(scheduler *self);

/* The share of the device's time that a lane needs; 0 if it is not paced. */
double scheduler_load(const scheduler *self, int lane);

/* True if every frame of the lane is on time while the costs stay, whatever the others do. */
bool scheduler_holds(const scheduler *self, int lane);

#endif
