#include "pipeline/device/scheduler.h"

#include "platform/clock.h"

#include <math.h>

/* The rest absorbs costs that vary, and keeps the lanes that do not fit from starving. */
static const double MOST_ADMITTED_LOAD = 0.9;
/* A camera's clock may run a little fast. */
static const double SHORTEST_PERIOD = 0.98;
/* So that noise in the costs of like sources does not swap which of them sheds frames. */
static const double INCUMBENT_DISCOUNT = 0.75;
static const double LEARNING_RATE = 0.125, RISING_RATE = 0.5;
static const double MOST_COST_GROWTH = 2, SUDDEN_GROWTH = 1.2;
static const int64_t ADMISSION_INTERVAL_NS = 50 * NS_PER_MS;

static void learn(double *mean, double sample) {
    *mean += LEARNING_RATE * (sample - *mean);
}

static double period_ns(const lane_claim *claim) {
    const double own_ns = claim->terms.period_ns ? (double)claim->terms.period_ns
                          : claim->spacing_ns    ? claim->spacing_ns
                                                 : (double)claim->terms.deadline_ns;
    return fmax(SHORTEST_PERIOD * own_ns, 1);
}

static double load_of(const lane_claim *claim) {
    return claim->terms.paced ? claim->cost_ns / period_ns(claim) : 0;
}

/* From when a frame is ready for the device until its deadline, or until it would be dropped. */
static double window_ns(const lane_claim *claim) {
    const double left_ns = (double)claim->terms.deadline_ns - claim->lead_ns;
    return claim->terms.kept_periods ? fmin(left_ns, claim->terms.kept_periods * period_ns(claim))
                                     : left_ns;
}

/* No stretch of `span_ns` holds both ends of the windows of more work than this. */
static double demand_ns(const lane_claim *claim, double span_ns) {
    const double beyond_ns = span_ns - window_ns(claim);
    return beyond_ns < 0 ? 0 : claim->cost_ns + load_of(claim) * beyond_ns;
}

/* Demand rises in a jump only at a lane's window, so those are the spans to check. */
static bool try_to_admit(scheduler *plan, int lane, double *slack_ns) {
    const lane_claim *claim = &plan->lanes[lane];
    slack_ns[lane] = window_ns(claim) - claim->cost_ns;
    for (int other = 0; other < plan->lane_count; other++) {
        const lane_claim *rival = &plan->lanes[other];
        if (!rival->admitted)
            continue;
        if (slack_ns[other] < demand_ns(claim, window_ns(rival)))
            return false;
        slack_ns[lane] -= demand_ns(rival, window_ns(claim));
    }
    if (slack_ns[lane] < 0)
        return false;
    for (int other = 0; other < plan->lane_count; other++)
        if (plan->lanes[other].admitted)
            slack_ns[other] -= demand_ns(claim, window_ns(&plan->lanes[other]));
    return true;
}

/* The lightest go first, so the one left out is the one that asks most. */
void scheduler_admit(scheduler *plan) {
    double rank[SACCADE_MAX_SOURCES] = {0}, slack_ns[SACCADE_MAX_SOURCES] = {0}, load = 0;
    for (int lane = 0; lane < plan->lane_count; lane++) {
        lane_claim *claim = &plan->lanes[lane];
        rank[lane] = claim->terms.paced
                         ? load_of(claim) * (claim->admitted ? INCUMBENT_DISCOUNT : 1)
                         : INFINITY;
        claim->admitted = false;
    }
    plan->any_admitted = false;
    for (int tried = 0; tried < plan->lane_count; tried++) {
        int lightest = 0;
        for (int lane = 1; lane < plan->lane_count; lane++)
            lightest = rank[lane] < rank[lightest] ? lane : lightest;
        lane_claim *claim = &plan->lanes[lightest];
        if (isinf(rank[lightest]))
            return;
        rank[lightest] = INFINITY;
        if (load + load_of(claim) > MOST_ADMITTED_LOAD || !try_to_admit(plan, lightest, slack_ns))
            continue;
        load += load_of(claim);
        plan->any_admitted = claim->admitted = true;
    }
}

double scheduler_load(const scheduler *plan, int lane) {
    return load_of(&plan->lanes[lane]) * SHORTEST_PERIOD;
}

/* Work that has begun cannot be called off, whatever its deadline. */
static double blocking_ns(const scheduler *plan, int lane) {
    int64_t longest_ns = 0;
    for (int other = 0; other < plan->lane_count; other++)
        if (other != lane && plan->lanes[other].longest_step_ns > longest_ns)
            longest_ns = plan->lanes[other].longest_step_ns;
    return (double)longest_ns * (plan->overlapping ? plan->overlapping : 1);
}

bool scheduler_holds(const scheduler *plan, int lane) {
    const lane_claim *claim = &plan->lanes[lane];
    if (plan->lane_count == 1)
        return claim->cost_ns <= fmin(window_ns(claim), period_ns(claim));
    if (!claim->admitted)
        return false;
    /* Its frame may come at the end of any longer stretch of work that is more urgent. */
    for (const lane_claim *span = plan->lanes; span < plan->lanes + plan->lane_count; span++) {
        if (!span->admitted || window_ns(span) < window_ns(claim))
            continue;
        double needed_ns = blocking_ns(plan, lane);
        for (const lane_claim *rival = plan->lanes; rival < plan->lanes + plan->lane_count; rival++)
            needed_ns += rival->admitted ? demand_ns(rival, window_ns(span)) : 0;
        if (needed_ns > window_ns(span))
            return false;
    }
    return true;
}

void scheduler_request(scheduler *plan, int lane, uint64_t number, int64_t release_ns,
                       int64_t ready_ns, int64_t now_ns) {
    lane_claim *claim = &plan->lanes[lane];
    if (claim->state == LANE_WAITING && claim->number == number)
        return;
    /* A lane that was idle has saved nothing up. */
    if (claim->spare_ns < plan->spare_floor_ns)
        claim->spare_ns = plan->spare_floor_ns;
    claim->state = LANE_WAITING;
    claim->number = number;
    claim->release_ns = release_ns;
    claim->age_ns = ready_ns - release_ns;
    /* A frame that is too old to be on time must not make others late as well. */
    const bool too_old =
        (double)(now_ns - release_ns) + claim->cost_ns > (double)claim->terms.deadline_ns;
    claim->counts_from_ns = too_old ? now_ns : release_ns;
    if (claim->counts_from_ns < claim->entitled_ns)
        claim->counts_from_ns = claim->entitled_ns;
    claim->due_ns = claim->counts_from_ns + llround(claim->lead_ns + window_ns(claim));
}

void scheduler_withdraw(scheduler *plan, int lane) {
    if (plan->lanes[lane].state == LANE_WAITING)
        plan->lanes[lane].state = LANE_IDLE;
}

void scheduler_retire(scheduler *plan, int lane) {
    plan->lanes[lane] = (lane_claim){0};
    plan->next_admission_ns = 0;
}

/* Half a period early is jitter. More is a flood. */
static bool has_right(const lane_claim *claim, int64_t now_ns) {
    if (claim->state == LANE_RUNNING)
        return claim->by_right;
    return claim->admitted && (double)(claim->counts_from_ns - now_ns) <= period_ns(claim) / 2;
}

static bool goes_before(const lane_claim *claim, const lane_claim *other, int64_t now_ns) {
    const bool by_right = has_right(claim, now_ns);
    if (by_right != has_right(other, now_ns))
        return by_right;
    if (by_right && claim->due_ns != other->due_ns)
        return claim->due_ns < other->due_ns;
    /* Taking turns within frames would only make both later. */
    if (claim->state != other->state)
        return claim->state == LANE_RUNNING;
    return claim->spare_ns < other->spare_ns;
}

int scheduler_choose(scheduler *plan, int64_t now_ns) {
    if (now_ns >= plan->next_admission_ns) {
        scheduler_admit(plan);
        plan->next_admission_ns = now_ns + ADMISSION_INTERVAL_NS;
    }
    int best = NO_LANE, running = 0, running_in_spare_time = 0;
    for (int lane = 0; lane < plan->lane_count; lane++) {
        const lane_claim *claim = &plan->lanes[lane];
        const bool is_running = claim->state == LANE_RUNNING;
        running += is_running;
        running_in_spare_time += is_running && !claim->by_right;
        const bool needs_turn = claim->state == LANE_WAITING || (is_running && !plan->overlapping);
        if (needs_turn && (best == NO_LANE || goes_before(claim, &plan->lanes[best], now_ns)))
            best = lane;
    }
    if (best == NO_LANE || !plan->overlapping)
        return best;
    /* One place stays free for the frames that have a right to it. */
    const bool crowds_out = plan->any_admitted && !has_right(&plan->lanes[best], now_ns) &&
                            running_in_spare_time + 1 >= plan->overlapping &&
                            running_in_spare_time > 0;
    return running >= plan->overlapping || crowds_out ? NO_LANE : best;
}

void scheduler_start(scheduler *plan, int lane, int64_t now_ns) {
    lane_claim *claim = &plan->lanes[lane];
    claim->by_right = has_right(claim, now_ns);
    claim->state = LANE_RUNNING;
    if (claim->by_right)
        claim->entitled_ns = claim->counts_from_ns + llround(period_ns(claim));
    else
        plan->spare_floor_ns = claim->spare_ns;
    /* One stall of the source is not to cost it its place. */
    learn(&claim->lead_ns, fmin((double)claim->age_ns, (double)claim->terms.deadline_ns));
    if (claim->has_run && claim->release_ns > claim->last_release_ns) {
        const double spacing_ns = (double)(claim->release_ns - claim->last_release_ns) /
                                  (double)(claim->number - claim->last_number);
        if (claim->spacing_ns)
            learn(&claim->spacing_ns, fmin(spacing_ns, MOST_COST_GROWTH * claim->spacing_ns));
        else
            claim->spacing_ns = fmin(spacing_ns, (double)NS_PER_S);
    }
    claim->has_run = true;
    claim->last_number = claim->number;
    claim->last_release_ns = claim->release_ns;
}

void scheduler_finish(scheduler *plan, int lane, int64_t cost_ns) {
    lane_claim *claim = &plan->lanes[lane];
    claim->state = LANE_IDLE;
    if (!claim->by_right)
        claim->spare_ns += cost_ns;
    if (!claim->cost_ns)
        claim->cost_ns = (double)cost_ns;
    const double before_ns = claim->cost_ns,
                 sample_ns = fmin((double)cost_ns, MOST_COST_GROWTH * before_ns);
    /* Until a cost that has grown is believed, the others pay for it. */
    claim->cost_ns +=
        (sample_ns > before_ns ? RISING_RATE : LEARNING_RATE) * (sample_ns - before_ns);
    if (claim->cost_ns > SUDDEN_GROWTH * before_ns)
        plan->next_admission_ns = 0;
}
