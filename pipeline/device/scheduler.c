#include "pipeline/device/scheduler.h"

#include "platform/os/clock.h"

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

/* A crowd's frame costs a tenth less, but may end two frames later. About here, that pays. */
static const int MOST_WITHOUT_CROWD = 16;
static const double LIKE_DEADLINE = 1.5; /* times the shortest */

static void learn(double *mean, double sample) {
    *mean += LEARNING_RATE * (sample - *mean);
}

static double period_ns(const lane_claim *claim) {
    const double own_ns = claim->terms.period_ns ? (double)claim->terms.period_ns
                          : claim->spacing_ns    ? claim->spacing_ns
                                                 : (double)claim->terms.deadline_ns;
    return fmax(SHORTEST_PERIOD * own_ns, 1);
}

static double deadline_ns(const lane_claim *claim) {
    return claim->terms.paced ? (double)claim->terms.deadline_ns : INFINITY;
}

int scheduler_gpu_parts(const scheduler *self) {
    double shortest_ns = INFINITY;
    for (int lane = 0; lane < self->lane_count; lane++)
        shortest_ns = fmin(shortest_ns, deadline_ns(&self->lanes[lane]));
    int urgent = 0;
    for (int lane = 0; lane < self->lane_count; lane++)
        urgent += deadline_ns(&self->lanes[lane]) <= LIKE_DEADLINE * shortest_ns;
    return urgent > MOST_WITHOUT_CROWD ? 2 : 1;
}

static double load_of(const lane_claim *claim) {
    return claim->terms.paced ? claim->cost_ns / period_ns(claim) : 0;
}

/* From when a frame is ready for the device until its deadline, or until it would be dropped. The
 * user's stages must fit after it, and end before the next frame comes. */
static double window_ns(const lane_claim *claim) {
    const double left_ns = (double)claim->terms.deadline_ns - claim->lead_ns;
    if (claim->user_ns > 0)
        return fmin(left_ns, period_ns(claim)) - claim->user_ns;
    return claim->terms.kept_periods ? fmin(left_ns, claim->terms.kept_periods * period_ns(claim))
                                     : left_ns;
}

/* No stretch of `span_ns` holds both ends of the windows of more work than this. */
static double demand_ns(const lane_claim *claim, double span_ns) {
    const double beyond_ns = span_ns - window_ns(claim);
    return beyond_ns < 0 ? 0 : claim->cost_ns + load_of(claim) * beyond_ns;
}

/* Demand rises in a jump only at a lane's window, so those are the spans to check. */
static bool try_to_admit(scheduler *self, int lane, double *slack_ns) {
    const lane_claim *claim = &self->lanes[lane];
    slack_ns[lane] = window_ns(claim) - claim->cost_ns;
    for (int other = 0; other < self->lane_count; other++) {
        const lane_claim *rival = &self->lanes[other];
        if (!rival->admitted)
            continue;
        if (slack_ns[other] < demand_ns(claim, window_ns(rival)))
            return false;
        slack_ns[lane] -= demand_ns(rival, window_ns(claim));
    }
    if (slack_ns[lane] < 0)
        return false;
    for (int other = 0; other < self->lane_count; other++)
        if (self->lanes[other].admitted)
            slack_ns[other] -= demand_ns(claim, window_ns(&self->lanes[other]));
    return true;
}

/* The lightest go first, so the one left out is the one that asks most. */
static void admit(scheduler *self, uint64_t incumbents, uint64_t barred) {
    double rank[SACCADE_MAX_SOURCES] = {0}, slack_ns[SACCADE_MAX_SOURCES] = {0}, load = 0;
    for (int lane = 0; lane < self->lane_count; lane++) {
        lane_claim *claim = &self->lanes[lane];
        rank[lane] = claim->terms.paced && !(barred >> lane & 1)
                         ? load_of(claim) * (incumbents >> lane & 1 ? INCUMBENT_DISCOUNT : 1)
                         : INFINITY;
        claim->admitted = false;
    }
    self->any_admitted = false;
    for (int tried = 0; tried < self->lane_count; tried++) {
        int lightest = 0;
        for (int lane = 1; lane < self->lane_count; lane++)
            lightest = rank[lane] < rank[lightest] ? lane : lightest;
        lane_claim *claim = &self->lanes[lightest];
        if (isinf(rank[lightest]))
            return;
        rank[lightest] = INFINITY;
        if (load + load_of(claim) > MOST_ADMITTED_LOAD || !try_to_admit(self, lightest, slack_ns))
            continue;
        load += load_of(claim);
        self->any_admitted = claim->admitted = true;
    }
}

double scheduler_load(const scheduler *self, int lane) {
    return load_of(&self->lanes[lane]) * SHORTEST_PERIOD;
}

/* Work that has begun cannot be called off, whatever its deadline. */
static double blocking_ns(const scheduler *self, int lane) {
    int64_t longest_ns = 0;
    for (int other = 0; other < self->lane_count; other++)
        if (other != lane && self->lanes[other].longest_step_ns > longest_ns)
            longest_ns = self->lanes[other].longest_step_ns;
    return (double)longest_ns * (self->overlapping ? self->overlapping : 1);
}

static uint64_t admitted_lanes(const scheduler *self) {
    uint64_t admitted = 0;
    for (int lane = 0; lane < self->lane_count; lane++)
        admitted |= (uint64_t)self->lanes[lane].admitted << lane;
    return admitted;
}

static uint64_t lanes_that_hold(const scheduler *self) {
    const uint64_t admitted = admitted_lanes(self);
    double blocked_ns[SACCADE_MAX_SOURCES] = {0};
    /* On the CPU, a frame that is back from the user's stages waits for the end of a step again. */
    for (int lane = 0; lane < self->lane_count; lane++)
        blocked_ns[lane] = (1 + (self->overlapping ? 0 : self->lanes[lane].terms.user_jobs)) *
                           blocking_ns(self, lane);
    uint64_t holding = admitted;
    /* A lane's frame may come at the end of any longer stretch of work that is more urgent. */
    for (int span = 0; span < self->lane_count; span++) {
        if (!(admitted >> span & 1))
            continue;
        const double span_ns = window_ns(&self->lanes[span]);
        double needed_ns = 0;
        for (int rival = 0; rival < self->lane_count; rival++)
            needed_ns += admitted >> rival & 1 ? demand_ns(&self->lanes[rival], span_ns) : 0;
        for (int lane = 0; lane < self->lane_count; lane++)
            if (needed_ns + blocked_ns[lane] > span_ns && window_ns(&self->lanes[lane]) <= span_ns)
                holding &= ~(UINT64_C(1) << lane);
    }
    return holding;
}

void scheduler_admit(scheduler *self) {
    admit(self, admitted_lanes(self), 0);
    self->promised = lanes_that_hold(self);
    /* Nothing is known yet of a camera that is away. */
    for (int lane = 0; lane < self->lane_count; lane++)
        self->promised &= ~((uint64_t)!self->lanes[lane].cost_ns << lane);
}

bool scheduler_holds(const scheduler *self, int lane) {
    const lane_claim *claim = &self->lanes[lane];
    if (self->lane_count == 1)
        return claim->cost_ns <= fmin(window_ns(claim), period_ns(claim));
    return lanes_that_hold(self) >> lane & 1;
}

void scheduler_request(scheduler *self, int lane, uint64_t number, int64_t release_ns,
                       int64_t ready_ns, int64_t now_ns) {
    lane_claim *claim = &self->lanes[lane];
    if (claim->state == LANE_WAITING && claim->number == number)
        return;
    /* A lane that was idle has saved nothing up. */
    if (claim->spare_ns < self->spare_floor_ns)
        claim->spare_ns = self->spare_floor_ns;
    claim->state = LANE_WAITING;
    claim->number = number;
    claim->release_ns = release_ns;
    claim->age_ns = ready_ns - release_ns;
    /* A frame that is too old to be on time must not make others late as well. */
    const bool too_old = (double)(now_ns - release_ns) + claim->cost_ns + claim->user_ns >
                         (double)claim->terms.deadline_ns;
    claim->counts_from_ns = too_old ? now_ns : release_ns;
    if (claim->counts_from_ns < claim->entitled_ns)
        claim->counts_from_ns = claim->entitled_ns;
    claim->due_ns = claim->counts_from_ns + llround(claim->lead_ns + window_ns(claim));
}

void scheduler_withdraw(scheduler *self, int lane) {
    if (self->lanes[lane].state == LANE_WAITING)
        self->lanes[lane].state = LANE_IDLE;
}

void scheduler_retire(scheduler *self, int lane) {
    self->lanes[lane].state = LANE_IDLE;
    self->lanes[lane].has_ended = true;
    self->next_admission_ns = 0;
}

/* Half a period early is jitter. More is a flood. */
static bool has_reservation(const lane_claim *claim, int64_t now_ns) {
    if (claim->state == LANE_RUNNING)
        return claim->is_reserved;
    return claim->admitted && (double)(claim->counts_from_ns - now_ns) <= period_ns(claim) / 2;
}

static bool goes_before(const lane_claim *claim, const lane_claim *other, int64_t now_ns) {
    const bool is_reserved = has_reservation(claim, now_ns);
    if (is_reserved != has_reservation(other, now_ns))
        return is_reserved;
    if (is_reserved && claim->due_ns != other->due_ns)
        return claim->due_ns < other->due_ns;
    /* Taking turns within frames would only make both later. */
    if (claim->state != other->state)
        return claim->state == LANE_RUNNING;
    return claim->spare_ns < other->spare_ns;
}

/* Every lane that is at least as heavy as the heaviest of `lanes`. */
static uint64_t as_heavy_as(const scheduler *self, uint64_t lanes) {
    double most = 0;
    for (int lane = 0; lane < self->lane_count; lane++)
        most = lanes >> lane & 1 ? fmax(most, load_of(&self->lanes[lane])) : most;
    uint64_t heavy = 0;
    for (int lane = 0; lane < self->lane_count; lane++)
        heavy |= (uint64_t)(load_of(&self->lanes[lane]) >= most) << lane;
    return heavy;
}

/* Other lanes stay out, the heaviest first, until the promised ones hold as they would alone. */
static void admit_keeping_promises(scheduler *self, uint64_t incumbents) {
    const uint64_t others = ~self->promised;
    admit(self, incumbents, 0);
    if (!(admitted_lanes(self) & others))
        return;
    admit(self, incumbents, others);
    const uint64_t kept = lanes_that_hold(self);
    for (uint64_t barred = 0;;
         barred |= as_heavy_as(self, admitted_lanes(self) & others) & others) {
        admit(self, incumbents, barred);
        if (!(kept & ~lanes_that_hold(self)))
            return;
    }
}

/* Admission counted no frame that has grown old in spare time, so such a one waits as if new. */
static void admit_again(scheduler *self, int64_t now_ns) {
    /* A lane's last frame has used its share up to its deadline, and others may still be behind. */
    for (lane_claim *claim = self->lanes; claim < self->lanes + self->lane_count; claim++)
        if (claim->has_ended && (!claim->admitted || now_ns >= claim->due_ns))
            *claim = (lane_claim){0};
    const uint64_t were_admitted = admitted_lanes(self);
    admit_keeping_promises(self, were_admitted);
    self->next_admission_ns = now_ns + ADMISSION_INTERVAL_NS;
    for (int lane = 0; lane < self->lane_count; lane++) {
        lane_claim *claim = &self->lanes[lane];
        if (claim->state != LANE_WAITING || !claim->admitted || were_admitted >> lane & 1)
            continue;
        const int64_t waited_ns = later_ns(now_ns - claim->counts_from_ns - claim->age_ns, 0);
        claim->counts_from_ns += waited_ns;
        claim->due_ns += waited_ns;
    }
}

/* A lane's next frame cannot ask for the GPU until the running one ends. If less urgent frames
 * took the free place meanwhile, one would get in front of every frame of the lane. */
static bool overtakes_a_next_frame(const scheduler *self, const lane_claim *claim, int64_t now_ns) {
    for (const lane_claim *ahead = self->lanes; ahead < self->lanes + self->lane_count; ahead++) {
        if (ahead->state != LANE_RUNNING || !ahead->is_reserved)
            continue;
        const bool comes_meanwhile =
            (double)(ahead->entitled_ns - now_ns) + ahead->lead_ns < ahead->cost_ns;
        if (comes_meanwhile && (!has_reservation(claim, now_ns) ||
                                (double)(claim->due_ns - ahead->due_ns) > period_ns(ahead)))
            return true;
    }
    return false;
}

int scheduler_choose(scheduler *self, int64_t now_ns) {
    if (now_ns >= self->next_admission_ns)
        admit_again(self, now_ns);
    int best = NO_LANE, running = 0, running_in_spare_time = 0;
    for (int lane = 0; lane < self->lane_count; lane++) {
        const lane_claim *claim = &self->lanes[lane];
        const bool is_running = claim->state == LANE_RUNNING;
        running += is_running;
        running_in_spare_time += is_running && !claim->is_reserved;
        const bool needs_turn = claim->state == LANE_WAITING || (is_running && !self->overlapping);
        if (needs_turn && (best == NO_LANE || goes_before(claim, &self->lanes[best], now_ns)))
            best = lane;
    }
    if (best == NO_LANE || !self->overlapping)
        return best;
    /* One place stays free for the frames of admitted lanes. */
    const bool crowds_out = self->any_admitted && !has_reservation(&self->lanes[best], now_ns) &&
                            running_in_spare_time + 1 >= self->overlapping &&
                            running_in_spare_time > 0;
    if (running >= self->overlapping || crowds_out)
        return NO_LANE;
    return overtakes_a_next_frame(self, &self->lanes[best], now_ns) ? NO_LANE : best;
}

void scheduler_start(scheduler *self, int lane, int64_t now_ns) {
    lane_claim *claim = &self->lanes[lane];
    claim->is_reserved = has_reservation(claim, now_ns);
    claim->state = LANE_RUNNING;
    if (claim->is_reserved)
        claim->entitled_ns = claim->counts_from_ns + llround(period_ns(claim));
    else
        self->spare_floor_ns = claim->spare_ns;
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

void scheduler_finish(scheduler *self, int lane, int64_t cost_ns) {
    lane_claim *claim = &self->lanes[lane];
    claim->state = LANE_IDLE;
    if (!claim->is_reserved)
        claim->spare_ns += cost_ns;
    if (!claim->cost_ns)
        claim->cost_ns = (double)cost_ns;
    const double before_ns = claim->cost_ns,
                 sample_ns = fmin((double)cost_ns, MOST_COST_GROWTH * before_ns);
    /* Until a cost that has grown is believed, the others pay for it. */
    claim->cost_ns +=
        (sample_ns > before_ns ? RISING_RATE : LEARNING_RATE) * (sample_ns - before_ns);
    if (claim->cost_ns > SUDDEN_GROWTH * before_ns)
        self->next_admission_ns = 0;
}

void scheduler_note_user_time(scheduler *self, int lane, int64_t user_ns) {
    lane_claim *claim = &self->lanes[lane];
    /* Past its deadline a lane does not fit anyway, and one stall is soon to be forgotten. */
    const double most_ns = (double)claim->terms.deadline_ns,
                 before_ns = fmin(claim->user_ns, most_ns),
                 sample_ns = fmin((double)user_ns, most_ns);
    claim->user_ns =
        before_ns + (sample_ns > before_ns ? RISING_RATE : LEARNING_RATE) * (sample_ns - before_ns);
}
