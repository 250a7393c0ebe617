/* From the candidates of a frame's passes to its faces, or its heads. Here a head is a face
 * whose landmarks mean nothing. */
#ifndef SACCADE_PEOPLE_BOXES_H
#define SACCADE_PEOPLE_BOXES_H

#include "stages/detect/candidate.h"

typedef struct {
    float min_score, nms_iou;
    int max_faces;
    float sure_score; /* a face under it never displaces one that reaches it */
    float vote_iou;   /* as the network's */
    bool of_heads;
} box_limits;

/* The passes of one turn lie together, the finest first. Each gives the faces that suit its scale.
 */
typedef struct {
    const candidate *items;
    size_t count;
    float source_per_pixel[2]; /* across and down, in the turned picture */
    int quarter_turns;         /* clockwise, from the source to the picture that the pass saw */
    float source_size[2];      /* before that turn */
} box_pass;

enum {
    NMS_GRID_SIDE = 64
};

typedef struct {
    uint64_t rank; /* score, then place, so that ties fall the same way in any order of arrival */
    uint32_t index, pass;
} ranked_candidate;

/* Sums over the cells that vote on where a face lies, each times its weight. */
typedef struct {
    int quarter_turns; /* of the best cell's pass; a cell that saw another turn has no vote */
    float weight;
    float box[4], landmarks[SACCADE_LANDMARKS][2]; /* less the best cell's */
} box_votes;

typedef struct {
    saccade_face *faces;
    box_votes *votes;
    ranked_candidate *heap;
    int32_t *next;    /* links the faces of one list */
    uint8_t *scales;  /* of the pass that each face came from: 0 for the finest of its turn */
    int32_t *buckets; /* the lists of small faces by their place, and last that of large ones */
} box_workspace;

/* A cell votes only with more than this share of the face's score. */
#define VOTING_SCORE_SHARE (2.0F / 3)

box_workspace boxes_place(size_t most_candidates, int max_faces, arena *memory);

/* Leaves the faces in `work`, best first, and returns how many. It takes up to 16 passes. */
size_t boxes_select(const box_pass *passes, int pass_count, int largest_face_px, box_limits limits,
                    const box_workspace *work);

#endif
