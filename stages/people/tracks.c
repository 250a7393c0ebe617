#include "stages/people/tracks.h"

#include "platform/base/inline.h"

#include <math.h>

enum {
    NO_MATCH = -1,
    MISSES_FORGIVEN = 2,
    SIGHTINGS_TO_SETTLE = 5
};

/* Someone who was seen only a few times may have been nobody. Whoever stands still and vanishes is
 * most likely there yet, while the next person may come in where one has just walked out. */
static const int64_t UNSETTLED_MEMORY_NS = NS_PER_S, STANDING_MEMORY_NS = 2 * TRACK_MEMORY_NS,
                     LEAVING_MEMORY_NS = NS_PER_S / 2;
static const int64_t LONGEST_WEAK_NS = 10 * NS_PER_S;
static const float LONGEST_COAST_S = 0.3F, VELOCITY_SETTLING_S = 0.1F, COURSE_SETTLING_S = 0.7F;
/* In a track's heights, and those in a second. */
static const float CONFIRMING_WALK = 1, WALKING_SPEED = 1;
/* A head without a face counts as a whole sighting only this often, so that a fast camera does not
 * confirm a flicker. */
static const float HEAD_SIGHTING_S = 0.1F, LEAST_SIGHTING = 0.2F;
/* Below this density, a head is likelier to be someone new. */
static const float NEWCOMER_DENSITY = 0.001F;
/* Odds of a track, so that a second box on one head does not take that head over. */
static const float CONFIRMED_ODDS = 3, TWIN_ODDS = 0.1F;
/* Odds of a weak box. A track's own weak head beats a neighbour's sure one, while a weak face comes
 * after every sure one. */
static const float WEAK_HEAD_ODDS = 0.03F, WEAK_FACE_ODDS = 0x1p-40F;
/* A second track that wants a box this much, and was seen so lately, may be in it too. */
static const float CONTESTING_ODDS = 0.1F;
static const int64_t CROSSING_NS = NS_PER_S / 2;
/* Persons overrule the camera's motion if they fit their tracks so much better without it. */
static const float OVERRULING_FIT = 1.3F;

/* One frame's persons. */
typedef struct {
    const tracker *state;
    const tracked_frame *frame;
    person *persons;
    int count, reported;
    float interval_s; /* since the frame before */
} sighting;

static float seconds_between(int64_t from_ns, int64_t to_ns) {
    return fmaxf((float)(to_ns - from_ns) * 1e-9F, 0);
}

static float squared(float across, float down) {
    return across * across + down * down;
}

/* A box's distances from where a track expects it, in the track's heights. */
typedef struct {
    float from_path, from_end;
} track_distances;

/* A hidden person may have stopped, or walked on, so a track expects them along a path. */
static track_distances distances_from(const track *known, bounding_box box, float unseen_s) {
    const float coast_s = fminf(unseen_s, LONGEST_COAST_S);
    const float walk_s = known->missed > MISSES_FORGIVEN ? unseen_s - coast_s : 0;
    float gap[2], path[2];
    for (int axis = 0; axis < 2; axis++) {
        gap[axis] = box_centre(box, axis) - box_centre(known->found, axis) -
                    known->velocity[axis] * coast_s;
        path[axis] = known->course[axis] * walk_s;
    }
    const float along = (gap[0] * path[0] + gap[1] * path[1]) / (squared(path[0], path[1]) + 1e-6F);
    const float share = along < 0 ? 0 : along > 1 ? 1 : along;
    return (track_distances){
        .from_path = sqrtf(squared(gap[0] - share * path[0], gap[1] - share * path[1])) /
                     known->found.height,
        .from_end = sqrtf(squared(gap[0] - path[0], gap[1] - path[1])) / known->found.height};
}

/* How far from its path a track may be found, in heights. A weak box is likelier to be nobody, so
 * it must lie where it is expected. */
static float reach_of(const track *known, const person *seen, const tracked_frame *frame) {
    static const float WEAK_REACH = 0.6F, NEAR_REACH = 0.8F, FAR_REACH = 2.8F,
                       STANDING_REACH = 1.5F;
    if (seen->weight == EVIDENCE_WEAK)
        return WEAK_REACH;
    if (!frame->follows_heads)
        return NEAR_REACH + 2 * fminf(seconds_between(known->seen_ns, frame->time_ns), 1);
    /* Between the frames of a slow source, a head that stays in sight goes as far as it walks. */
    if (known->missed <= 1)
        return INFINITY;
    return frame->time_ns - known->seen_ns > TRACK_MEMORY_NS && known->missed > MISSES_FORGIVEN
               ? STANDING_REACH
               : FAR_REACH;
}

/* Above zero if the person may be the track's. */
static float likeness(const track *known, const person *seen, const tracked_frame *frame) {
    const bool is_weak = seen->weight == EVIDENCE_WEAK;
    const float growth = seen->box.height / known->found.height;
    if (!(growth > 0.5F && growth < 2) ||
        (is_weak && frame->time_ns - known->sure_ns > LONGEST_WEAK_NS))
        return 0;
    const float unseen_s = seconds_between(known->seen_ns, frame->time_ns);
    const track_distances heights = distances_from(known, seen->box, unseen_s);
    if (heights.from_path > reach_of(known, seen, frame))
        return 0;
    /* A face comes and goes, and shifts, as its head turns: it has no steady walk. */
    if (!frame->follows_heads)
        return (is_weak ? WEAK_FACE_ODDS : 1) /
               (1 + (heights.from_path + heights.from_end) / 2 + fabsf(growth - 1) + unseen_s);
    const float density =
        walk_density(&known->walk, seen->box, unseen_s) * (is_weak ? WEAK_HEAD_ODDS : 1);
    return density < NEWCOMER_DENSITY ? 0
                                      : density * (known->twin_sightings ? TWIN_ODDS
                                                   : known->is_confirmed ? CONFIRMED_ODDS
                                                                         : 1);
}

static void find_match(track *known, const sighting *seen) {
    known->match = NO_MATCH;
    known->likeness = 0;
    for (int index = 0; index < seen->count; index++) {
        const person *each = &seen->persons[index];
        const bool is_free = !each->track && (index < MAX_TRACKED || index >= seen->reported);
        const float value = is_free ? likeness(known, each, seen->frame) : 0;
        if (value > known->likeness) {
            known->likeness = value;
            known->match = index;
        }
    }
}

/* A thing that passes for a head stays where it is, and seldom scores high for long. */
static void weigh_evidence(track *known, const person *found, const sighting *seen) {
    const float share = found->face_is_reported
                            ? 1
                            : fminf(fmaxf(seen->interval_s / HEAD_SIGHTING_S, LEAST_SIGHTING), 1);
    const bool strong = found->weight == EVIDENCE_STRONG;
    known->strong_credit = fmaxf(known->strong_credit + (strong ? share : -share / 4), 0);
    const float gain = strong ? 1 : found->weight == EVIDENCE_PLAIN ? 0.5F : -0.5F;
    known->credit = fmaxf(known->credit + gain * share, -SIGHTINGS_TO_CONFIRM);
    const bool moves = hypotf(known->walked[0], known->walked[1]) >= CONFIRMING_WALK;
    known->is_confirmed |= fmaxf(moves ? known->credit : 0, known->strong_credit) >
                           SIGHTINGS_TO_CONFIRM - LEAST_SIGHTING / 2;
}

static bool touches_a_track(const tracker *state, bounding_box box) {
    for (const track *known = state->tracks; known < state->tracks + state->count; known++)
        if (known->is_confirmed && !known->missed && box_shared_area(known->found, box) > 0)
            return true;
    return false;
}

static void take(track *known, person *found, const sighting *seen) {
    known->twin_sightings -= known->twin_sightings > 0;
    if ((!known->sightings || known->missed > MISSES_FORGIVEN) &&
        touches_a_track(seen->state, found->box))
        known->twin_sightings = SIGHTINGS_TO_CONFIRM;
    known->found = found->box;
    known->seen_ns = seen->frame->time_ns;
    known->missed = 0;
    known->match = NO_MATCH;
    known->likeness = 0;
    if (found->weight != EVIDENCE_WEAK) {
        known->sure_ns = known->seen_ns;
        known->sightings += known->sightings < INT32_MAX;
        weigh_evidence(known, found, seen);
    }
    found->track = known;
    if (found->face)
        found->face->id = known->id;
    if (found->head)
        found->head->id = known->id;
    if (seen->frame->smooth)
        steady_person(&known->shown, found, known->seen_ns);
}

static void blend(float *average, float value, float weight) {
    *average += weight * (value - *average);
}

/* Heads that cross give one box for a moment, which tells the pace of neither. */
static bool is_contested(const track *known, const sighting *seen) {
    for (const track *other = seen->state->tracks; other < seen->state->tracks + seen->state->count;
         other++)
        if (other != known && other->is_confirmed && other->match == known->match &&
            other->likeness > CONTESTING_ODDS * known->likeness &&
            seen->frame->time_ns - other->seen_ns < CROSSING_NS)
            return true;
    return false;
}

static void follow(track *known, person *found, const sighting *seen) {
    const float elapsed_s = seconds_between(known->seen_ns, seen->frame->time_ns);
    for (int axis = 0; axis < 2 && elapsed_s > 0; axis++) {
        const float step = box_centre(found->box, axis) - box_centre(known->found, axis);
        const float speed = step / elapsed_s;
        blend(&known->velocity[axis], speed, elapsed_s / (elapsed_s + VELOCITY_SETTLING_S));
        blend(&known->course[axis], speed,
              fmaxf(elapsed_s / (elapsed_s + COURSE_SETTLING_S), 1 / (float)known->sightings));
        /* After a gap it may be another box altogether. */
        known->walked[axis] += known->missed <= MISSES_FORGIVEN ? step / known->found.height : 0;
    }
    if (is_contested(known, seen))
        walk_coast(&known->walk, elapsed_s);
    else
        walk_take(&known->walk, found->box, elapsed_s);
    take(known, found, seen);
}

/* The likeliest pair first, so that neighbours do not swap. */
static void match_tracks(tracker *state, const sighting *seen) {
    for (track *known = state->tracks; known < state->tracks + state->count; known++)
        find_match(known, seen);
    while (state->count) {
        track *best = state->tracks;
        for (track *known = state->tracks; known < state->tracks + state->count; known++)
            best = known->likeness > best->likeness ? known : best;
        if (best->match == NO_MATCH)
            return;
        if (seen->persons[best->match].track)
            find_match(best, seen);
        else
            follow(best, &seen->persons[best->match], seen);
    }
}

/* It touched an edge of the frame, and was walking out by it. */
static bool was_leaving(const track *known, const tracked_frame *frame) {
    const float sides[2] = {(float)frame->width, (float)frame->height};
    const float reach = known->found.height, speed = WALKING_SPEED * known->found.height;
    for (int axis = 0; axis < 2; axis++) {
        const float centre = box_centre(known->found, axis);
        if ((centre < reach && known->course[axis] < -speed) ||
            (centre > sides[axis] - reach && known->course[axis] > speed))
            return true;
    }
    return false;
}

/* A face alone vanishes when its owner turns, wherever they are bound. */
static int64_t memory_ns(const track *known, const tracked_frame *frame) {
    if (known->sightings < SIGHTINGS_TO_SETTLE)
        return UNSETTLED_MEMORY_NS;
    if (!frame->follows_heads || !known->is_confirmed)
        return TRACK_MEMORY_NS;
    if (was_leaving(known, frame))
        return LEAVING_MEMORY_NS;
    return hypotf(known->course[0], known->course[1]) < WALKING_SPEED * known->found.height
               ? STANDING_MEMORY_NS
               : TRACK_MEMORY_NS;
}

/* Time alone ends no track, since dropped frames say nothing of a person. */
static void forget_lost_tracks(tracker *state, const tracked_frame *frame) {
    int kept = 0;
    for (int index = 0; index < state->count; index++) {
        const track *known = &state->tracks[index];
        if (known->missed <= MISSES_FORGIVEN ||
            frame->time_ns - known->seen_ns <= memory_ns(known, frame))
            state->tracks[kept++] = *known;
    }
    state->count = kept;
}

static track *start_track(tracker *state, bounding_box box) {
    track *room = &state->tracks[state->count < MAX_TRACKS ? state->count : 0];
    if (state->count < MAX_TRACKS)
        state->count++;
    else
        for (track *known = state->tracks; known < state->tracks + MAX_TRACKS; known++)
            room = known->missed > room->missed ? known : room;
    state->last_id = state->last_id % UINT32_MAX + 1;
    *room = (track){.id = state->last_id, .walk = walk_begin(box)};
    return room;
}

/* How near the persons are to the tracks that were found in the frame before. */
static float fit_of(tracker *state, sighting seen) {
    const tracked_frame by_distance = {.time_ns = seen.frame->time_ns};
    seen.frame = &by_distance;
    float sum = 0;
    for (track *known = state->tracks; known < state->tracks + state->count; known++)
        if (!known->missed) {
            find_match(known, &seen);
            sum += known->likeness;
        }
    return sum;
}

static void move_tracks(tracker *state, float across, float down) {
    for (track *known = state->tracks; known < state->tracks + state->count; known++) {
        known->found.x += across;
        known->found.y += down;
    }
}

/* What fills the picture may be a passing lorry, and a camera may turn with a runner. */
static void follow_camera(tracker *state, const sighting *seen) {
    const float *shift_px = seen->frame->shift_px;
    if (shift_px[0] == 0 && shift_px[1] == 0)
        return;
    const float unmoved_fit = fit_of(state, *seen);
    move_tracks(state, shift_px[0], shift_px[1]);
    if (unmoved_fit > OVERRULING_FIT * fit_of(state, *seen))
        move_tracks(state, -shift_px[0], -shift_px[1]);
    else
        for (track *known = state->tracks; known < state->tracks + state->count; known++)
            walk_shift(&known->walk, shift_px[0], shift_px[1]);
}

/* A camera that changes its frames' size still shows the same scene. */
static void resize_tracks(tracker *state, const tracked_frame *frame) {
    if (frame->width == state->frame.width && frame->height == state->frame.height)
        return;
    for (track *known = state->tracks; known < state->tracks + state->count; known++) {
        const float scale[2] = {(float)frame->width / (float)state->frame.width,
                                (float)frame->height / (float)state->frame.height};
        const bounding_box was = known->found;
        known->found = (bounding_box){was.x * scale[0], was.y * scale[1], was.width * scale[0],
                                      was.height * scale[1]};
        for (int axis = 0; axis < 2; axis++) {
            known->velocity[axis] *= scale[axis];
            known->course[axis] *= scale[axis];
        }
        walk_scale(&known->walk, scale);
        known->shown = (steady_boxes){0};
    }
}

void tracker_update(tracker *state, tracked_frame frame, person_list *persons) {
    sighting seen = {.state = state,
                     .frame = &frame,
                     .persons = persons->items,
                     .count = persons->reported,
                     .reported = persons->reported,
                     .interval_s = seconds_between(state->frame.time_ns, frame.time_ns)};
    resize_tracks(state, &frame);
    state->frame = frame;
    follow_camera(state, &seen);
    forget_lost_tracks(state, &frame);
    for (track *known = state->tracks; known < state->tracks + state->count; known++)
        known->missed++;
    seen.count = persons->count;
    match_tracks(state, &seen);
    for (int index = 0; index < min_int(seen.reported, MAX_TRACKED); index++) {
        person *found = &seen.persons[index];
        if (!found->track)
            take(start_track(state, found->box), found, &seen);
    }
}

bool tracker_remembers(const tracker *state, uint32_t id) {
    for (const track *known = state->tracks; known < state->tracks + state->count; known++)
        if (known->id == id)
            return true;
    return false;
}
