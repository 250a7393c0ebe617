#include "stages/output/redact/trails.h"

#include "platform/base/inline.h"
#include "platform/image/box.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum {
    /* On a slow source, time alone would end a mask at its first miss. */
    MISSES_ALWAYS_HELD = 2,
    SIGHTINGS_OF_A_PERSON = 3,
    /* Past this, matching old trails to new boxes would cost more than hiding both. */
    MOST_COMPARISONS = 1 << 24,
    MOST_OPEN_BYTES = 256 << 20
};

/* A new trail's speed is known after this long, and its early masks are then moved along it. */
static const int64_t SETTLING_NS = 150 * NS_PER_MS;
/* Most of what is found once, faintly and on no track, is clothes or furniture. Its mask reaches
 * only this far each way, unless it is found again. */
static const int64_t GLIMPSE_NS = 200 * NS_PER_MS;
static const int64_t OPEN_NS = MASK_LEAD_NS + 250 * NS_PER_MS;

/* A mask's sides over its box's. A face's mask stands in for a head that was not found. */
static const float HEAD_TO_MASK = 1.35F, FACE_TO_MASK[2] = {1.6F, 1.7F}, FOREHEAD = 0.12F;
/* The box of a small faint face is often astray, and in a still no other frame makes up for that.
 */
static const float SLACK_WHEN_FAINT = 1.3F, LARGEST_WITH_SLACK = 1.0F / 12;
/* Someone unseen may turn, so their mask grows by this share over MASK_HOLD_NS. */
static const float GROWTH_WHILE_UNSEEN = 0.6F;
static const float MOST_TRAVEL = 3; /* in a mask's own sides */
static const float REPLACING_SHARE = 0.6F, LEAST_LIKENESS = 0.25F;

typedef struct {
    float centre[2], size[2];
} extent;

typedef struct {
    extent seen, first;
    int64_t seen_ns, first_ns;
    float speed[2]; /* in a second */
    float score;
    uint32_t id;
    int sightings, missed;
    bool is_faint, was_sure, has_settled, is_replaced;
} trail;

static trail *trails_of(const mask_trails *set) {
    return (trail *)(void *)set->trails.data;
}

static size_t trail_count(const mask_trails *set) {
    return set->trails.size / sizeof(trail);
}

static bool is_glimpse(const trail *each) {
    return each->is_faint && each->sightings == 1 && !each->id;
}

static float seconds(int64_t time_ns) {
    return (float)time_ns / NS_PER_S;
}

static float area(extent box) {
    return box.size[0] * box.size[1];
}

static bounding_box box_of(extent shape) {
    return (bounding_box){shape.centre[0] - shape.size[0] / 2, shape.centre[1] - shape.size[1] / 2,
                          shape.size[0], shape.size[1]};
}

static float shared_area(extent one, extent other) {
    return box_shared_area(box_of(one), box_of(other));
}

static extent moved(extent from, const float speed[2], int64_t after_ns) {
    for (int axis = 0; axis < 2; axis++) {
        const float most = MOST_TRAVEL * from.size[axis];
        from.centre[axis] += fmaxf(fminf(speed[axis] * seconds(after_ns), most), -most);
    }
    return from;
}

/* Someone who is lost from sight may go on or stop, so the mask covers the whole way. */
static extent swept(extent from, const float speed[2], int64_t after_ns) {
    const extent to = moved(from, speed, after_ns);
    const float growth = GROWTH_WHILE_UNSEEN * fminf((float)imaxabs(after_ns) / MASK_HOLD_NS, 1);
    for (int axis = 0; axis < 2; axis++) {
        from.size[axis] += growth * from.size[axis] + fabsf(to.centre[axis] - from.centre[axis]);
        from.centre[axis] = (from.centre[axis] + to.centre[axis]) / 2;
    }
    return from;
}

/* A box at no number reaches the picture's edges, since fmaxf and fminf pass over a NaN. */
static void add_mask(byte_buffer *masks, uint64_t frame, extent box, float score, uint32_t id) {
    mask added = {.frame = frame, .score = score, .id = id};
    for (int axis = 0; axis < 2; axis++) {
        added.low[axis] = fminf(fmaxf(box.centre[axis] - box.size[axis] / 2, 0), 1);
        added.high[axis] = fmaxf(fminf(box.centre[axis] + box.size[axis] / 2, 1), 0);
    }
    if (added.low[0] < added.high[0] && added.low[1] < added.high[1])
        bytes_append(masks, &added, sizeof added);
}

static extent in_fractions(const saccade_result *result, float x, float y, float across,
                           float down) {
    const float width = (float)result->width, height = (float)result->height;
    return (extent){{x / width, y / height}, {across / width, down / height}};
}

static void begin_trail(mask_trails *set, int64_t now_ns, trail begun) {
    begun.first = begun.seen;
    begun.first_ns = begun.seen_ns = now_ns;
    begun.sightings = 1;
    begun.was_sure = !begun.is_faint;
    bytes_append(&set->trails, &begun, sizeof begun);
}

static bool lies_under(const trail *heads, size_t count, extent face) {
    for (size_t index = 0; index < count; index++)
        if (shared_area(heads[index].seen, face) >= 0.99F * area(face))
            return true;
    return false;
}

static void begin_trails(mask_trails *set, const saccade_result *reported,
                         const saccade_result *found) {
    const size_t first = trail_count(set);
    for (size_t index = 0; index < found->head_count; index++) {
        const saccade_head *head = &found->heads[index];
        begin_trail(set, found->media_ns,
                    (trail){.seen = in_fractions(
                                found, head->x + head->width / 2, head->y + head->height / 2,
                                HEAD_TO_MASK * head->width, HEAD_TO_MASK * head->height),
                            .score = head->score,
                            .id = head->id,
                            .is_faint = index >= reported->head_count});
    }
    size_t heads = trail_count(set) - first;
    heads = heads * found->face_count > MOST_COMPARISONS ? 0 : heads;
    for (size_t index = 0; index < found->face_count; index++) {
        const saccade_face *face = &found->faces[index];
        const float x = face->x + face->width / 2, y = face->y + face->height / 2;
        if (heads && lies_under(trails_of(set) + first, heads,
                                in_fractions(found, x, y, 1.1F * face->width, 1.1F * face->height)))
            continue;
        const bool is_faint = index >= reported->face_count;
        const bool is_small =
            face->height < LARGEST_WITH_SLACK * (float)max_int(found->width, found->height);
        const float slack = is_faint && is_small && found->file ? SLACK_WHEN_FAINT : 1;
        /* The box of a face in profile is narrow, and the head behind it is not. */
        const float across = slack * FACE_TO_MASK[0] * fmaxf(face->width, 0.8F * face->height);
        begin_trail(set, found->media_ns,
                    (trail){.seen = in_fractions(found, x, y - FOREHEAD * face->height, across,
                                                 slack * FACE_TO_MASK[1] * face->height),
                            .score = face->score,
                            .id = face->id,
                            .is_faint = is_faint});
    }
}

/* The old trail that `next` goes on with, or NULL. A sure one replaces those that it covers too. */
static const trail *take_over(const trail *next, trail *old, size_t count) {
    trail *best = NULL;
    float best_likeness = LEAST_LIKENESS;
    for (trail *each = old; each < old + count; each++) {
        const extent expected = moved(each->seen, each->speed, next->seen_ns - each->seen_ns);
        const float shared =
            fmaxf(shared_area(expected, next->seen), shared_area(each->seen, next->seen));
        const float likeness = shared / (area(expected) + area(next->seen) - shared) +
                               (next->id && next->id == each->id ? 1.0F : 0.0F);
        each->is_replaced |= !next->is_faint && shared >= 0.9F * area(expected);
        if (likeness > best_likeness) {
            best = each;
            best_likeness = likeness;
        }
    }
    if (best)
        best->is_replaced |= area(next->seen) >= REPLACING_SHARE * area(best->seen);
    return best;
}

static void lead_up_to(const mask_trails *set, const trail *next, byte_buffer *masks) {
    const int64_t lead_ns = is_glimpse(next) ? GLIMPSE_NS : MASK_LEAD_NS;
    for (const frame_time *open = set->open; open < set->open + set->open_count; open++) {
        const int64_t after_ns = open->time_ns - next->first_ns;
        if (after_ns < 0 && after_ns >= -lead_ns)
            add_mask(masks, open->number, swept(next->first, next->speed, after_ns), 0, next->id);
    }
}

static void bridge_gap(const mask_trails *set, const trail *last, const trail *next,
                       byte_buffer *masks) {
    for (const frame_time *open = set->open; open < set->open + set->open_count; open++) {
        if (open->time_ns <= last->seen_ns || open->time_ns >= next->seen_ns)
            continue;
        const float share =
            seconds(open->time_ns - last->seen_ns) / seconds(next->seen_ns - last->seen_ns);
        extent between = last->seen;
        for (int axis = 0; axis < 2; axis++) {
            between.centre[axis] += share * (next->seen.centre[axis] - between.centre[axis]);
            between.size[axis] = fmaxf(between.size[axis], next->seen.size[axis]);
        }
        add_mask(masks, open->number, between, 0, next->id);
    }
}

static void go_on(const mask_trails *set, const trail *last, trail *next, byte_buffer *masks) {
    const float step_s = fmaxf(seconds(next->seen_ns - last->seen_ns), 0);
    const int64_t age_ns = next->seen_ns - last->first_ns;
    next->was_sure |= last->was_sure;
    next->first = last->first;
    next->first_ns = last->first_ns;
    next->sightings = last->sightings + (last->sightings < SIGHTINGS_OF_A_PERSON);
    next->has_settled = last->has_settled || age_ns >= SETTLING_NS;
    const bool settles = next->has_settled && !last->has_settled;
    bool moves = false;
    for (int axis = 0; axis < 2; axis++) {
        const float place = next->seen.centre[axis], speed = last->speed[axis];
        const float surprise = place - last->seen.centre[axis] - speed * step_s;
        next->speed[axis] = settles ? (place - next->first.centre[axis]) / seconds(age_ns)
                                    : speed + surprise / (step_s + seconds(SETTLING_NS));
        moves |= fabsf(next->speed[axis]) > GROWTH_WHILE_UNSEEN / 2 * next->first.size[axis];
    }
    if (last->missed)
        bridge_gap(set, last, next, masks);
    if ((settles && moves) || is_glimpse(last))
        lead_up_to(set, next, masks);
}

/* Most is at stake where someone who was plainly there is lost while still in view. */
static float doubt_about(const trail *each, int64_t unseen_ns) {
    const extent expected = moved(each->seen, each->speed, unseen_ns);
    const bool is_person = each->was_sure && each->sightings == SIGHTINGS_OF_A_PERSON;
    const bool is_in_view =
        fabsf(expected.centre[0] - 0.5F) < 0.5F && fabsf(expected.centre[1] - 0.5F) < 0.5F;
    if (each->missed)
        return is_person && is_in_view ? 1.0F : 0.0F;
    return !each->is_faint ? 0.0F : is_person ? 0.1F : 0.02F;
}

/* Gives every trail that lasts its mask in this frame, and forgets the others. */
static void mask_trails_now(mask_trails *set, size_t old_count, frame_time now,
                            byte_buffer *masks) {
    trail *trails = trails_of(set);
    size_t kept = 0;
    set->doubt = 0;
    for (size_t index = 0; index < trail_count(set); index++) {
        trail each = trails[index];
        const int64_t unseen_ns = now.time_ns - each.seen_ns;
        const int64_t hold_ns = is_glimpse(&each) ? GLIMPSE_NS : MASK_HOLD_NS;
        if (each.is_replaced || (each.missed >= MISSES_ALWAYS_HELD && imaxabs(unseen_ns) > hold_ns))
            continue;
        each.missed += index < old_count;
        add_mask(masks, now.number, swept(each.seen, each.speed, unseen_ns),
                 each.missed ? 0 : each.score, each.id);
        set->doubt += doubt_about(&each, unseen_ns);
        trails[kept++] = each;
    }
    set->trails.size = kept * sizeof(trail);
}

bool trails_may_reach(frame_time earlier, const saccade_result *latest) {
    const uint64_t frames = latest->frame + 2 - earlier.number; /* with the next */
    const uint64_t bytes = frames * 3 * (uint64_t)latest->width * (uint64_t)latest->height;
    return !latest->file && latest->media_ns - earlier.time_ns < OPEN_NS &&
           frames <= MOST_OPEN_FRAMES && (frames == 2 || bytes <= MOST_OPEN_BYTES);
}

static void close_frames(mask_trails *set, const saccade_result *latest) {
    int closed = 0;
    while (closed < set->open_count && (!trails_may_reach(set->open[closed], latest) ||
                                        set->open_count - closed == MOST_OPEN_FRAMES))
        closed++;
    set->open_count -= closed;
    memmove(set->open, set->open + closed, (size_t)set->open_count * sizeof *set->open);
}

void trails_follow(mask_trails *set, const saccade_result *reported, const saccade_result *found,
                   byte_buffer *masks) {
    const frame_time now = {.number = found->frame, .time_ns = found->media_ns};
    if (found->file || set->trails.failed)
        bytes_clear(&set->trails);
    const size_t old_count = trail_count(set);
    begin_trails(set, reported, found);
    trail *trails = trails_of(set);
    const size_t count = trail_count(set);
    const size_t compared = old_count * (count - old_count) > MOST_COMPARISONS ? 0 : old_count;
    for (size_t index = old_count; index < count; index++) {
        const trail *last = take_over(&trails[index], trails, compared);
        if (last)
            go_on(set, last, &trails[index], masks);
        else
            lead_up_to(set, &trails[index], masks);
    }
    mask_trails_now(set, old_count, now, masks);
    masks->failed |= set->trails.failed;
    set->open[set->open_count++] = now;
    close_frames(set, found);
}

void trails_free(mask_trails *set) {
    bytes_free(&set->trails);
}
