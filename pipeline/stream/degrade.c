#include "pipeline/stream/degrade.h"

#include <math.h>

/* The share of the time left that a level may be expected to need. */
static const double TO_STAY = 0.8, TO_STEP_UP = 0.65;

/* A dear frame is believed at once, though one stall only so far. Cheap ones only slowly. */
static const double MOST_LOAD_GROWTH = 2, LOAD_DECAY = 0.05;

static bool fits(const degrade_policy *policy, int step, double budget_ns) {
    return (double)policy->cost_ns[step] * policy->load <= budget_ns;
}

static int first_that_fits(const degrade_policy *policy, int step, double budget_ns) {
    while (step < policy->levels - 1 && !fits(policy, step, budget_ns))
        step++;
    return step;
}

/* Taking longer than a period would make the next frame wait. */
static double time_left_ns(const degrade_policy *policy, int64_t age_ns) {
    const int64_t left_ns = policy->deadline_ns - age_ns;
    return (double)(policy->period_ns && policy->period_ns < left_ns ? policy->period_ns
                                                                     : left_ns) -
           (double)policy->user_ns;
}

int degrade_choose(degrade_policy *policy, int64_t age_ns) {
    /* One old frame hurries alone. It takes two in a row to move those that follow. */
    const double usual_ns =
        time_left_ns(policy, age_ns < policy->last_age_ns ? age_ns : policy->last_age_ns);
    policy->last_age_ns = age_ns;
    const bool roomy = policy->level > 0 && fits(policy, policy->level - 1, TO_STEP_UP * usual_ns);
    policy->roomy_frames = roomy ? policy->roomy_frames + 1 : 0;
    if (policy->roomy_frames == FRAMES_BEFORE_STEPPING_UP) {
        policy->roomy_frames = 0;
        policy->level--;
    }
    policy->level = first_that_fits(policy, policy->level, TO_STAY * usual_ns);
    return first_that_fits(policy, policy->level, TO_STAY * time_left_ns(policy, age_ns));
}

void degrade_learn(degrade_policy *policy, int step, int64_t took_ns, bool whole) {
    double load = (double)(took_ns > 0 ? took_ns : 1) / (double)policy->cost_ns[step];
    if (policy->load == 0) {
        for (int index = 0; index < policy->levels; index++)
            policy->cost_ns[index] = (int64_t)ceil((double)policy->cost_ns[index] * load);
        policy->load = 1;
        return;
    }
    /* The next frame may change all over, so what the gate saved is never counted on. */
    if (!whole)
        load = fmax(load, fmin(policy->load, 1));
    policy->load = load > policy->load ? fmin(load, MOST_LOAD_GROWTH * policy->load)
                                       : policy->load + LOAD_DECAY * (load - policy->load);
}
