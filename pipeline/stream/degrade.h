/* Chooses each frame's level from measured costs: down before a miss, and up with hysteresis. */
#ifndef SACCADE_STREAM_DEGRADE_H
#define SACCADE_STREAM_DEGRADE_H

#include "pipeline/engine/level.h"

enum {
    FRAMES_BEFORE_STEPPING_UP = 15
};

typedef struct {
    int levels;
    int64_t deadline_ns;
    int64_t period_ns;           /* 0 if the source waits for the detector */
    int64_t user_ns;             /* that the user's stages usually take, at any level */
    int64_t cost_ns[MAX_LEVELS]; /* of a whole frame while warming up; only their ratios last */
    double load; /* what a whole frame costs lately, as a multiple of that; 0 if none was run */
    int64_t last_age_ns;
    int level;
    int roomy_frames; /* in a row, in which the level above would have fitted well */
} degrade_policy;

/* For a frame that is `age_ns` old already. */
int degrade_choose(degrade_policy *policy, int64_t age_ns);

/* `whole` is false if the gate spared part of the frame. */
void degrade_learn(degrade_policy *policy, int step, int64_t took_ns, bool whole);

#endif
