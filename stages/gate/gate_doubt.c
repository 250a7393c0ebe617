/* Noise can carry a score across the threshold, and a tile that is not refreshed keeps its old
 * noise. So a face near the threshold is refreshed in each frame, until its score proves steady. */
#include "stages/gate/gate.h"

#include <math.h>

/* A score is steady once it has stayed this close for this many frames. */
static const float STEADY_SCORE = 0.02F;
static const int STEADY_FRAMES = 4;
/* Of a face's size, to each side: what lies further away hardly moves its score. */
static const float SURROUNDINGS = 0.5F;

static uint16_t tile_at(float pixel) {
    return (uint16_t)(fminf(fmaxf(pixel, 0), SACCADE_MAX_SIDE) / TILE_SIDE);
}

static tile_box tiles_around(bounding_box face) {
    const float across = SURROUNDINGS * face.width, down = SURROUNDINGS * face.height;
    return (tile_box){tile_at(face.x - across), tile_at(face.y - down),
                      tile_at(face.x + face.width + across) + 1,
                      tile_at(face.y + face.height + down) + 1};
}

static bool is_same_face(bounding_box first, bounding_box second) {
    return box_iou(first, second) > 0.3F;
}

static gate_doubt follow(const gate_doubts *earlier, bounding_box face, float score) {
    for (const gate_doubt *doubt = earlier->items; doubt < earlier->items + earlier->count; doubt++)
        if (is_same_face(doubt->face, face) && fabsf(doubt->score - score) < STEADY_SCORE)
            return (gate_doubt){face, doubt->score,
                                min_int(doubt->steady_frames + 1, STEADY_FRAMES)};
    return (gate_doubt){face, score, 0};
}

static bounding_box in_plane(const saccade_face *face, gate_doubt_terms terms) {
    return (bounding_box){face->x * terms.across, face->y * terms.down, face->width * terms.across,
                          face->height * terms.down};
}

static bool has_vanished(const gate_doubt *doubt, const saccade_face *faces, size_t count,
                         gate_doubt_terms terms) {
    for (const saccade_face *face = faces; face < faces + count; face++)
        if (face->score >= terms.from_score && is_same_face(doubt->face, in_plane(face, terms)))
            return false;
    return true;
}

void gate_doubts_note(gate_doubts *doubts, const saccade_face *faces, size_t count,
                      gate_doubt_terms terms) {
    const gate_doubts earlier = *doubts;
    doubts->count = 0;
    for (const saccade_face *face = faces; face < faces + count && doubts->count < GATE_MOST_DOUBTS;
         face++)
        if (face->score >= terms.from_score && face->score < terms.to_score)
            doubts->items[doubts->count++] = follow(&earlier, in_plane(face, terms), face->score);
    /* Noise may as well have hidden a face altogether. */
    for (const gate_doubt *doubt = earlier.items;
         doubt < earlier.items + earlier.count && doubts->count < GATE_MOST_DOUBTS; doubt++)
        if (doubt->steady_frames < STEADY_FRAMES && has_vanished(doubt, faces, count, terms))
            doubts->items[doubts->count++] = (gate_doubt){doubt->face, 0, doubt->steady_frames + 1};
}

void gate_doubts_order(const gate_doubts *doubts, gate_exchange *exchange) {
    for (int index = 0; index < GATE_MOST_DOUBTS; index++) {
        const gate_doubt *doubt = &doubts->items[index];
        const bool stands = index < doubts->count && doubt->steady_frames < STEADY_FRAMES;
        exchange->doubted[index] = stands ? tiles_around(doubt->face) : (tile_box){0};
    }
}
