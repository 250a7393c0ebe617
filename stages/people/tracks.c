#include "stages/people/tracks.h"

#include "platform/clock.h"
#include "platform/inline.h"

#include <math.h>

enum {
    NO_MATCH = -1,
    MISSES_FORGIVEN = 2,
    SIGHTINGS_TO_SETTLE = 5
};

/* A face that was seen only a few times may have been none, and is forgotten sooner. */
static const int64_t MEMORY_NS = NS_PER_S, SETTLED_MEMORY_NS = 5 * NS_PER_S / 2;
static const int64_t LONGEST_WEAK_NS = 10 * NS_PER_S;
static const float LONGEST_COAST_S = 0.3F, VELOCITY_SETTLING_S = 0.1F, BOX_SETTLING_S = 0.2F;
static const float COURSE_SETTLING_S = 0.7F;
static const float WEAK_REACH = 0.6F; /* in heights */
/* Faces overrule the camera's motion if they fit their tracks so much better without it. */
static const float OVERRULING_FIT = 1.3F;

/* One frame's sure faces, or its weak ones. */
typedef struct {
    int count;
    int64_t time_ns;
    bool are_weak, smooth;
    score_range weak;
} sighting;

static int tracked_count(size_t count) {
    return count < MAX_TRACKED_FACES ? (int)count : MAX_TRACKED_FACES;
}

static float seconds_since(const track *known, int64_t time_ns) {
    return fmaxf((float)(time_ns - known->seen_ns) * 1e-9F, 0);
}

static float centre(const saccade_face *face, int axis) {
    return axis ? face->y + face->height / 2 : face->x + face->width / 2;
}

static float squared(float across, float down) {
    return across * across + down * down;
}

/* A face's distances from where a track expects it, in the track's heights. */
typedef struct {
    float from_path, from_end;
} track_distances;

/* A hidden person may have stopped, or walked on, so a track expects its face along a path. */
static track_distances distances_from(const track *known, const saccade_face *face,
                                      float unseen_s) {
    const float coast_s = fminf(unseen_s, LONGEST_COAST_S);
    const float walk_s = known->missed > MISSES_FORGIVEN ? unseen_s - coast_s : 0;
    float gap[2], path[2];
    for (int axis = 0; axis < 2; axis++) {
        gap[axis] =
            centre(face, axis) - centre(&known->found, axis) - known->velocity[axis] * coast_s;
        path[axis] = known->course[axis] * walk_s;
    }
    const float along = (gap[0] * path[0] + gap[1] * path[1]) / (squared(path[0], path[1]) + 1e-6F);
    const float share = along < 0 ? 0 : along > 1 ? 1 : along;
    return (track_distances){
        .from_path = sqrtf(squared(gap[0] - share * path[0], gap[1] - share * path[1])) /
                     known->found.height,
        .from_end = sqrtf(squared(gap[0] - path[0], gap[1] - path[1])) / known->found.height};
}

/* Above zero if the face may be the track's. The longer unseen, the further it may have gone. A
 * weak face is likelier to be no face, so it must lie where the track expects it. */
static float likeness(const track *known, const saccade_face *face, const sighting *seen) {
    if (seen->are_weak && (face->score < seen->weak.from || face->score >= seen->weak.below))
        return 0;
    const float growth = face->height / known->found.height;
    if (!(growth > 0.5F && growth < 2))
        return 0;
    const float unseen_s = seconds_since(known, seen->time_ns);
    const track_distances heights = distances_from(known, face, unseen_s);
    if (heights.from_path > (seen->are_weak ? WEAK_REACH : 0.8F + 2 * fminf(unseen_s, 1)))
        return 0;
    return 1 / (1 + (heights.from_path + heights.from_end) / 2 + fabsf(growth - 1) + unseen_s);
}

static void find_match(track *known, const saccade_face *faces, const sighting *seen) {
    known->match = NO_MATCH;
    known->likeness = 0;
    if (seen->are_weak && (!known->missed || seen->time_ns - known->sure_ns > LONGEST_WEAK_NS))
        return;
    for (int index = 0; index < seen->count; index++) {
        const float value = faces[index].id ? 0 : likeness(known, &faces[index], seen);
        if (value > known->likeness) {
            known->likeness = value;
            known->match = index;
        }
    }
}

static void blend(float *shown, float found, float weight) {
    *shown += weight * (found - *shown);
}

/* Jitter is averaged away, while a real move is followed at once. */
static void steady(saccade_face *shown, const saccade_face *found, float elapsed_s) {
    const float moved =
        (fabsf(centre(found, 0) - centre(shown, 0)) + fabsf(centre(found, 1) - centre(shown, 1)) +
         fabsf(found->height - shown->height)) /
        found->height;
    const float weight = fminf(elapsed_s / (elapsed_s + BOX_SETTLING_S) + 25 * moved * moved, 1);
    blend(&shown->x, found->x, weight);
    blend(&shown->y, found->y, weight);
    blend(&shown->width, found->width, weight);
    blend(&shown->height, found->height, weight);
    for (int index = 0; index < 2 * SACCADE_LANDMARKS; index++)
        blend(&shown->landmarks[index / 2][index % 2], found->landmarks[index / 2][index % 2],
              weight);
    shown->score = found->score;
    shown->sharpness = found->sharpness;
    shown->yaw = found->yaw;
    shown->roll = found->roll;
    shown->quality = found->quality;
}

static void follow(track *known, saccade_face *face, const sighting *seen) {
    const float elapsed_s = seconds_since(known, seen->time_ns);
    for (int axis = 0; axis < 2 && elapsed_s > 0; axis++) {
        const float speed = (centre(face, axis) - centre(&known->found, axis)) / elapsed_s;
        blend(&known->velocity[axis], speed, elapsed_s / (elapsed_s + VELOCITY_SETTLING_S));
        blend(&known->course[axis], speed,
              fmaxf(elapsed_s / (elapsed_s + COURSE_SETTLING_S), 1 / (float)known->sightings));
    }
    if (!seen->are_weak) {
        known->sure_ns = seen->time_ns;
        known->sightings += known->sightings < INT32_MAX;
    }
    face->id = known->found.id;
    known->found = *face;
    known->seen_ns = seen->time_ns;
    known->missed = 0;
    known->match = NO_MATCH;
    known->likeness = 0;
    if (seen->smooth) {
        steady(&known->shown, face, elapsed_s);
        *face = known->shown;
    }
}

/* The likeliest pair first, so that neighbours do not swap. */
static void match_tracks(tracker *state, saccade_face *faces, const sighting *seen) {
    for (track *known = state->tracks; known < state->tracks + state->count; known++)
        find_match(known, faces, seen);
    while (state->count) {
        track *best = state->tracks;
        for (track *known = state->tracks; known < state->tracks + state->count; known++)
            best = known->likeness > best->likeness ? known : best;
        if (best->match == NO_MATCH)
            return;
        if (faces[best->match].id)
            find_match(best, faces, seen);
        else
            follow(best, &faces[best->match], seen);
    }
}

/* Time alone ends no track, since dropped frames say nothing of a face. */
static void forget_lost_tracks(tracker *state, int64_t time_ns) {
    int kept = 0;
    for (int index = 0; index < state->count; index++) {
        const track *known = &state->tracks[index];
        const int64_t memory_ns =
            known->sightings < SIGHTINGS_TO_SETTLE ? MEMORY_NS : SETTLED_MEMORY_NS;
        if (known->missed <= MISSES_FORGIVEN || time_ns - known->seen_ns <= memory_ns)
            state->tracks[kept++] = *known;
    }
    state->count = kept;
}

static track *room_for_track(tracker *state) {
    if (state->count < MAX_TRACKS)
        return &state->tracks[state->count++];
    track *stalest = state->tracks;
    for (track *known = state->tracks; known < state->tracks + MAX_TRACKS; known++)
        stalest = known->missed > stalest->missed ? known : stalest;
    return stalest;
}

/* How well the faces fit the tracks that were found in the frame before. */
static float fit_of(tracker *state, const saccade_face *faces, const sighting *seen) {
    float sum = 0;
    for (track *known = state->tracks; known < state->tracks + state->count; known++)
        if (!known->missed) {
            find_match(known, faces, seen);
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
void tracker_follow_camera(tracker *state, const float shift_px[2], const saccade_face *faces,
                           size_t count, int64_t time_ns) {
    if (shift_px[0] == 0 && shift_px[1] == 0)
        return;
    const sighting seen = {.count = tracked_count(count), .time_ns = time_ns};
    const float unmoved_fit = fit_of(state, faces, &seen);
    move_tracks(state, shift_px[0], shift_px[1]);
    if (unmoved_fit > OVERRULING_FIT * fit_of(state, faces, &seen))
        move_tracks(state, -shift_px[0], -shift_px[1]);
}

void tracker_update(tracker *state, saccade_face *faces, size_t count, int64_t time_ns,
                    bool smooth) {
    const sighting seen = {.count = tracked_count(count), .time_ns = time_ns, .smooth = smooth};
    forget_lost_tracks(state, time_ns);
    for (track *known = state->tracks; known < state->tracks + state->count; known++)
        known->missed++;
    match_tracks(state, faces, &seen);
    for (int index = 0; index < seen.count; index++) {
        saccade_face *face = &faces[index];
        if (!face->id) {
            state->last_id = state->last_id % UINT32_MAX + 1;
            face->id = state->last_id;
            *room_for_track(state) = (track){.found = *face,
                                             .shown = *face,
                                             .seen_ns = time_ns,
                                             .sure_ns = time_ns,
                                             .sightings = 1};
        }
    }
}

void tracker_continue(tracker *state, saccade_face *others, size_t count, score_range weak,
                      int64_t time_ns) {
    match_tracks(
        state, others,
        &(sighting){
            .count = tracked_count(count), .time_ns = time_ns, .are_weak = true, .weak = weak});
}

bool tracker_remembers(const tracker *state, uint32_t id) {
    for (const track *known = state->tracks; known < state->tracks + state->count; known++)
        if (known->found.id == id)
            return true;
    return false;
}
