#include "stages/people/boxes.h"

#include "platform/image/box.h"
#include "stages/people/pose.h"

#include <string.h>

enum {
    LARGE_BUCKET = NMS_GRID_SIDE * NMS_GRID_SIDE,
    NO_FACE = -1
};

/* A face no larger than a bucket is filed by its corner, so few buckets can hold its rivals. */
static const float BUCKET_PX = 64;

box_workspace boxes_place(size_t most_candidates, int max_faces, arena *memory) {
    box_workspace work;
    work.faces = arena_take(memory, sizeof *work.faces * max_faces);
    work.votes = arena_take(memory, sizeof *work.votes * max_faces);
    work.heap = arena_take(memory, sizeof *work.heap * most_candidates);
    work.next = arena_take(memory, sizeof *work.next * max_faces);
    work.scales = arena_take(memory, sizeof *work.scales * max_faces);
    work.buckets = arena_take(memory, sizeof *work.buckets * (LARGE_BUCKET + 1));
    return work;
}

/* From the picture that a pass saw to the source. */
static void turn_back(float point[2], const box_pass *pass) {
    const float x = point[0], y = point[1], *size = pass->source_size;
    const float by_turns[4][2] = {
        {x, y}, {y, size[1] - x}, {size[0] - x, size[1] - y}, {size[0] - y, x}};
    memcpy(point, by_turns[pass->quarter_turns], sizeof by_turns[0]);
}

static void turn_face_back(saccade_face *face, const box_pass *pass) {
    const float size[2] = {face->width, face->height};
    float centre[2] = {face->x + size[0] / 2, face->y + size[1] / 2};
    turn_back(centre, pass);
    face->width = size[pass->quarter_turns % 2];
    face->height = size[1 - pass->quarter_turns % 2];
    face->x = centre[0] - face->width / 2;
    face->y = centre[1] - face->height / 2;
    for (int point = 0; point < SACCADE_LANDMARKS; point++)
        turn_back(face->landmarks[point], pass);
}

static saccade_face decode(const candidate *cell, const box_pass *pass) {
    const float *values = cell->values;
    const float origin[2] = {cell->column, cell->row};
    saccade_face face = {.score = candidate_score(values[CELL_CLS], values[CELL_OBJ])};
    float corner[2], size[2];
    for (int axis = 0; axis < 2; axis++) {
        const float step = (float)cell->stride * pass->source_per_pixel[axis];
        size[axis] = expf(values[CELL_BOX + 2 + axis]) * step;
        corner[axis] = (origin[axis] + values[CELL_BOX + axis]) * step - size[axis] / 2;
        for (int point = 0; point < SACCADE_LANDMARKS; point++)
            face.landmarks[point][axis] =
                (origin[axis] + values[CELL_LANDMARKS + 2 * point + axis]) * step;
    }
    face.x = corner[0];
    face.y = corner[1];
    face.width = size[0];
    face.height = size[1];
    if (pass->quarter_turns)
        turn_face_back(&face, pass);
    return face;
}

/* A broken model can give anything, and no infinity may reach a log or a bucket's index. */
static bool is_sane(const candidate *cell) {
    for (int value = CELL_BOX; value < CELL_VALUES; value++)
        if (!(fabsf(cell->values[value]) <
              (value == CELL_BOX + 2 || value == CELL_BOX + 3 ? 9.0F : 8192.0F)))
            return false;
    return true;
}

static void sift_down(ranked_candidate *heap, size_t count, size_t at) {
    const ranked_candidate moved = heap[at];
    for (size_t child = 2 * at + 1; child < count; at = child, child = 2 * at + 1) {
        child += child + 1 < count && heap[child + 1].rank > heap[child].rank;
        if (heap[child].rank <= moved.rank)
            break;
        heap[at] = heap[child];
    }
    heap[at] = moved;
}

static uint64_t rank_of(float score, const candidate *cell, int pass) {
    uint32_t bits;
    memcpy(&bits, &score, sizeof bits);
    const uint64_t place = (uint64_t)pass << 30 | (uint64_t)__builtin_ctz(cell->stride) << 26 |
                           (uint64_t)cell->row << 13 | cell->column;
    /* A score is at most 1, so its two top bits are free for the place's 34. */
    return (((uint64_t)bits + 1) << 34) - 1 - place;
}

static int scale_of(const box_pass *passes, int pass) {
    int finest = pass;
    while (finest > 0 && passes[finest - 1].quarter_turns == passes[pass].quarter_turns)
        finest--;
    return pass - finest;
}

/* A coarse pass takes over well below the largest face of the pass before, so that none is lost
 * between them. Above that face, the finer pass mostly finds faces in blur. */
static bool suits_pass(const candidate *cell, const box_pass *pass, bool first, bool last,
                       int largest_face_px) {
    const float height =
        expf(cell->values[CELL_BOX + 3]) * (float)cell->stride * pass->source_per_pixel[1];
    return (first || height >= 0.6F * (float)largest_face_px * pass[-1].source_per_pixel[1]) &&
           (last || height <= (float)largest_face_px * pass->source_per_pixel[1]);
}

static size_t rank_candidates(const box_pass *passes, int pass_count, int largest_face_px,
                              box_limits limits, ranked_candidate *heap) {
    size_t count = 0;
    for (int pass = 0; pass < pass_count; pass++) {
        const bool finest = scale_of(passes, pass) == 0;
        const bool coarsest = pass == pass_count - 1 || scale_of(passes, pass + 1) == 0;
        for (uint32_t index = 0; index < passes[pass].count; index++) {
            const candidate *cell = &passes[pass].items[index];
            if (cell->is_head != limits.of_heads)
                continue;
            const float score = candidate_score(cell->values[CELL_CLS], cell->values[CELL_OBJ]);
            if (score >= limits.min_score && is_sane(cell) &&
                suits_pass(cell, &passes[pass], finest, coarsest, largest_face_px))
                heap[count++] =
                    (ranked_candidate){rank_of(score, cell, pass), index, (uint32_t)pass};
        }
    }
    for (size_t at = count / 2; at-- > 0;)
        sift_down(heap, count, at);
    return count;
}

static int bucket_at(int column, int row) {
    return (row & (NMS_GRID_SIDE - 1)) * NMS_GRID_SIDE + (column & (NMS_GRID_SIDE - 1));
}

/* What the faces that are already kept make of a cell. */
typedef struct {
    bool suppressed;
    int32_t voted_for; /* the best face that it overlaps by more than vote_iou, or NO_FACE */
} cell_fate;

/* A bun or a hat shows as a smaller head within the whole one, which IoU does not catch. */
static bool are_nested(bounding_box first, bounding_box second, float iou) {
    static const float MOSTLY_INSIDE = 0.8F, SMALLEST_PART = 0.125F;
    return iou > SMALLEST_PART && box_shared_area(first, second) >
                                      MOSTLY_INSIDE * fminf(box_area(first), box_area(second));
}

static void meet_bucket(const box_workspace *work, int bucket, const saccade_face *face,
                        box_limits limits, cell_fate *fate) {
    const bool votes = limits.vote_iou > 0;
    for (int32_t kept = work->buckets[bucket]; kept != NO_FACE && (votes || !fate->suppressed);
         kept = work->next[kept]) {
        const bounding_box rival = BOX_OF(&work->faces[kept]);
        const float iou = box_iou(BOX_OF(face), rival);
        fate->suppressed |=
            iou > limits.nms_iou || (limits.of_heads && are_nested(BOX_OF(face), rival, iou));
        if (votes && iou > limits.vote_iou &&
            (fate->voted_for == NO_FACE || kept < fate->voted_for))
            fate->voted_for = kept;
    }
}

static cell_fate meet_rivals(const box_workspace *work, const saccade_face *face, float side,
                             box_limits limits) {
    cell_fate fate = {false, NO_FACE};
    meet_bucket(work, LARGE_BUCKET, face, limits, &fate);
    const int left = (int)floorf(face->x / side) - 1, top = (int)floorf(face->y / side) - 1;
    const int right =
        min_int((int)floorf((face->x + face->width) / side), left + NMS_GRID_SIDE - 1);
    const int bottom =
        min_int((int)floorf((face->y + face->height) / side), top + NMS_GRID_SIDE - 1);
    for (int row = top; row <= bottom; row++)
        for (int column = left; column <= right; column++)
            meet_bucket(work, bucket_at(column, row), face, limits, &fate);
    return fate;
}

/* The weight fades out at both limits, so that no cell's coming or going jolts the face. */
static void add_vote(box_votes *votes, const saccade_face *best, const saccade_face *cell,
                     float vote_iou) {
    const float iou_over_limit = box_iou(BOX_OF(best), BOX_OF(cell)) - vote_iou;
    const float score_over_limit = cell->score - VOTING_SCORE_SHARE * best->score;
    if (iou_over_limit <= 0 || score_over_limit <= 0)
        return;
    const float weight = iou_over_limit * score_over_limit;
    votes->weight += weight;
    votes->box[0] += weight * (cell->x - best->x);
    votes->box[1] += weight * (cell->y - best->y);
    votes->box[2] += weight * (cell->width - best->width);
    votes->box[3] += weight * (cell->height - best->height);
    for (int point = 0; point < SACCADE_LANDMARKS; point++)
        for (int axis = 0; axis < 2; axis++)
            votes->landmarks[point][axis] +=
                weight * (cell->landmarks[point][axis] - best->landmarks[point][axis]);
}

/* A face halfway between two turns seems nearer upright in each, so their mean is truer. */
static bool lean_alike(saccade_face best, saccade_face cell) {
    static const float LEAST_LEAN = 20, MOST_DISAGREEMENT = 55; /* degrees */
    pose_from_landmarks(&best);
    pose_from_landmarks(&cell);
    return fabsf(remainderf(best.roll, 90)) > LEAST_LEAN &&
           fabsf(remainderf(best.roll - cell.roll, 360)) < MOST_DISAGREEMENT;
}

static void move_by_votes(saccade_face *face, box_votes votes, float vote_iou) {
    add_vote(&votes, face, face, vote_iou);
    if (votes.weight <= 0)
        return;
    face->x += votes.box[0] / votes.weight;
    face->y += votes.box[1] / votes.weight;
    face->width += votes.box[2] / votes.weight;
    face->height += votes.box[3] / votes.weight;
    for (int point = 0; point < SACCADE_LANDMARKS; point++)
        for (int axis = 0; axis < 2; axis++)
            face->landmarks[point][axis] += votes.landmarks[point][axis] / votes.weight;
}

/* A face too large for a pass shows there as a smaller box within it, which IoU does not catch. */
static size_t drop_parts_of_large_faces(const box_workspace *work, size_t count, float sure_score) {
    static const float MOSTLY_INSIDE = 0.7F, SMALLEST_PART = 1.0F / 50, SURER = 0.2F;
    for (size_t large = 0; large < count; large++) {
        const saccade_face *whole = &work->faces[large];
        for (size_t index = 0; index < count && work->scales[large] > 0; index++) {
            saccade_face *part = &work->faces[index];
            const float area = part->width * part->height;
            const bool surer = part->score >= whole->score + SURER ||
                               (part->score >= sure_score && whole->score < sure_score);
            if (work->scales[index] < work->scales[large] && !surer &&
                area >= SMALLEST_PART * whole->width * whole->height &&
                box_shared_area(BOX_OF(part), BOX_OF(whole)) >= MOSTLY_INSIDE * area)
                part->score = -1;
        }
    }
    size_t kept = 0;
    for (size_t index = 0; index < count; index++)
        if (work->faces[index].score >= 0)
            work->faces[kept++] = work->faces[index];
    return kept;
}

size_t boxes_select(const box_pass *passes, int pass_count, int largest_face_px, box_limits limits,
                    const box_workspace *work) {
    const float side = BUCKET_PX * passes[0].source_per_pixel[1];
    size_t waiting = rank_candidates(passes, pass_count, largest_face_px, limits, work->heap);
    memset(work->buckets, NO_FACE, sizeof *work->buckets * (LARGE_BUCKET + 1));
    int32_t count = 0;
    const bool votes = limits.vote_iou > 0;
    while (waiting > 0 && (count < limits.max_faces || votes)) {
        const ranked_candidate best = work->heap[0];
        work->heap[0] = work->heap[--waiting];
        sift_down(work->heap, waiting, 0);
        const saccade_face face = decode(&passes[best.pass].items[best.index], &passes[best.pass]);
        const int turns = passes[best.pass].quarter_turns;
        const cell_fate fate = meet_rivals(work, &face, side, limits);
        const int32_t chosen = fate.suppressed ? fate.voted_for : NO_FACE;
        if (chosen != NO_FACE && (work->votes[chosen].quarter_turns == turns ||
                                  (!limits.of_heads && lean_alike(work->faces[chosen], face))))
            add_vote(&work->votes[chosen], &work->faces[chosen], &face, limits.vote_iou);
        if (fate.suppressed || count == limits.max_faces)
            continue;
        const bool small = face.width <= side && face.height <= side;
        int32_t *bucket =
            &work->buckets[small ? bucket_at((int)floorf(face.x / side), (int)floorf(face.y / side))
                                 : LARGE_BUCKET];
        work->faces[count] = face;
        work->votes[count] = (box_votes){.quarter_turns = turns};
        work->scales[count] = (uint8_t)scale_of(passes, (int)best.pass);
        work->next[count] = *bucket;
        *bucket = count++;
    }
    for (int32_t index = 0; votes && index < count; index++)
        move_by_votes(&work->faces[index], work->votes[index], limits.vote_iou);
    return pass_count > 1 ? drop_parts_of_large_faces(work, (size_t)count, limits.sure_score)
                          : (size_t)count;
}
