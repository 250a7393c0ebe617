#include "stages/detect/tracks.h"

#include "platform/clock.h"
#include "platform/inline.h"

#include <math.h>

enum {
    NO_MATCH = -1,
    MISSES_FORGIVEN = 2
};

static const int64_t MEMORY_NS = NS_PER_S;
static const float LONGEST_COAST_S = 0.3F, VELOCITY_SETTLING_S = 0.1F, BOX_SETTLING_S = 0.2F;

static float seconds_since(const track *known, int64_t time_ns) {
    return fmaxf((float)(time_ns - known->seen_ns) * 1e-9F, 0);
}

static float centre(const saccade_face *face, int axis) {
    return axis ? face->y + face->height / 2 : face->x + face->width / 2;
}

/* Above zero if the face may be the track's. The longer unseen, the further it may have gone. */
static float likeness(const track *known, const saccade_face *face, int64_t time_ns) {
    const float growth = face->height / known->found.height;
    if (!(growth > 0.5F && growth < 2))
        return 0;
    const float unseen_s = seconds_since(known, time_ns),
                coast_s = fminf(unseen_s, LONGEST_COAST_S);
    const float across = centre(face, 0) - centre(&known->found, 0) - known->velocity[0] * coast_s;
    const float down = centre(face, 1) - centre(&known->found, 1) - known->velocity[1] * coast_s;
    const float heights = sqrtf(across * across + down * down) / known->found.height;
    if (heights > 0.8F + 2 * fminf(unseen_s, 1))
        return 0;
    return 1 / (1 + heights + fabsf(growth - 1) + unseen_s);
}

static void find_match(track *known, const saccade_face *faces, int count, int64_t time_ns) {
    known->match = NO_MATCH;
    known->likeness = 0;
    for (int index = 0; index < count; index++) {
        const float value = faces[index].id ? 0 : likeness(known, &faces[index], time_ns);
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

static void follow(track *known, saccade_face *face, int64_t time_ns, bool smooth) {
    const float elapsed_s = seconds_since(known, time_ns);
    for (int axis = 0; axis < 2 && elapsed_s > 0; axis++)
        blend(&known->velocity[axis],
              (centre(face, axis) - centre(&known->found, axis)) / elapsed_s,
              elapsed_s / (elapsed_s + VELOCITY_SETTLING_S));
    face->id = known->found.id;
    known->found = *face;
    known->seen_ns = time_ns;
    known->missed = 0;
    known->match = NO_MATCH;
    known->likeness = 0;
    if (smooth) {
        steady(&known->shown, face, elapsed_s);
        *face = known->shown;
    }
}

/* The likeliest pair first, so that neighbours do not swap. */
static void match_tracks(tracker *state, saccade_face *faces, int count, int64_t time_ns,
                         bool smooth) {
    for (track *known = state->tracks; known < state->tracks + state->count; known++) {
        known->missed++;
        find_match(known, faces, count, time_ns);
    }
    while (state->count) {
        track *best = state->tracks;
        for (track *known = state->tracks; known < state->tracks + state->count; known++)
            best = known->likeness > best->likeness ? known : best;
        if (best->match == NO_MATCH)
            return;
        if (faces[best->match].id)
            find_match(best, faces, count, time_ns);
        else
            follow(best, &faces[best->match], time_ns, smooth);
    }
}

/* Time alone ends no track, since dropped frames say nothing of a face. */
static void forget_lost_tracks(tracker *state, int64_t time_ns) {
    int kept = 0;
    for (int index = 0; index < state->count; index++) {
        const track *known = &state->tracks[index];
        if (known->missed <= MISSES_FORGIVEN || time_ns - known->seen_ns <= MEMORY_NS)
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

void tracker_update(tracker *state, saccade_face *faces, size_t count, int64_t time_ns,
                    bool smooth) {
    const int tracked = count < MAX_TRACKED_FACES ? (int)count : MAX_TRACKED_FACES;
    forget_lost_tracks(state, time_ns);
    match_tracks(state, faces, tracked, time_ns, smooth);
    for (int index = 0; index < tracked; index++) {
        saccade_face *face = &faces[index];
        if (!face->id) {
            state->last_id = state->last_id % UINT32_MAX + 1;
            face->id = state->last_id;
            *room_for_track(state) = (track){.found = *face, .shown = *face, .seen_ns = time_ns};
        }
    }
}

bool tracker_remembers(const tracker *state, uint32_t id) {
    for (int index = 0; index < state->count; index++)
        if (state->tracks[index].found.id == id)
            return true;
    return false;
}
