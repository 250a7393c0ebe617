#include "stages/people/pose.h"

#include "platform/image/box.h"

#include <math.h>

enum {
    LEFT_EYE,
    RIGHT_EYE,
    NOSE,
    LEFT_MOUTH,
    RIGHT_MOUTH
};

static const float DEGREES_PER_RADIAN = 57.29578F;
/* How far the nose's tip stands out, over the distance between the eyes. */
static const float NOSE_DEPTH = 0.4F;
/* The values at which a face's longer side, and its sharpness, each halve its quality. */
static const float HALVING_SIDE_PX = 32, HALVING_SHARPNESS = 4;
static const float QUALITY_IN_PROFILE = 0.25F;

/* From the left eye to the right, and likewise the mouth's corners; from between the eyes to the
 * mouth's middle; and from halfway along that to the nose. */
typedef struct {
    float eyes[2], mouth[2], down[2], nose[2];
} face_lines;

static face_lines lines_of(const saccade_face *face) {
    face_lines lines;
    for (int axis = 0; axis < 2; axis++) {
        const float left_eye = face->landmarks[LEFT_EYE][axis],
                    left_mouth = face->landmarks[LEFT_MOUTH][axis];
        lines.eyes[axis] = face->landmarks[RIGHT_EYE][axis] - left_eye;
        lines.mouth[axis] = face->landmarks[RIGHT_MOUTH][axis] - left_mouth;
        const float between_eyes = left_eye + lines.eyes[axis] / 2;
        lines.down[axis] = left_mouth + lines.mouth[axis] / 2 - between_eyes;
        lines.nose[axis] = face->landmarks[NOSE][axis] - (between_eyes + lines.down[axis] / 2);
    }
    return lines;
}

/* Each limit holds for 199 in 200 of the training pictures' faces. */
bool pose_is_plausible(const saccade_face *face) {
    static const float MOUTH_TO_EYES = 0.83F, MOST_SKEW = 0.25F, MOST_TILT = 0.27F;
    static const float NOSE_REACH_DOWN = 0.3F, NOSE_REACH_ACROSS = 0.5F, BOX_REACH = 0.76F;
    for (int point = 0; point < SACCADE_LANDMARKS; point++)
        if (fabsf(face->landmarks[point][0] - box_centre(BOX_OF(face), 0)) >
                BOX_REACH * face->width ||
            fabsf(face->landmarks[point][1] - box_centre(BOX_OF(face), 1)) >
                BOX_REACH * face->height)
            return false;
    const face_lines lines = lines_of(face);
    const float *eyes = lines.eyes, *mouth = lines.mouth, *down = lines.down, *nose = lines.nose;
    const float length = hypotf(down[0], down[1]), area = length * length;
    /* However a face turns, the line of its mouth stays that of its eyes, shortened. */
    const float skew =
        hypotf(mouth[0] - MOUTH_TO_EYES * eyes[0], mouth[1] - MOUTH_TO_EYES * eyes[1]);
    const float tilt = ((eyes[0] + mouth[0]) * down[0] + (eyes[1] + mouth[1]) * down[1]) / 2;
    return skew < MOST_SKEW * length && fabsf(tilt) < MOST_TILT * area &&
           fabsf(nose[0] * down[0] + nose[1] * down[1]) < NOSE_REACH_DOWN * area &&
           fabsf(nose[0] * down[1] - nose[1] * down[0]) < NOSE_REACH_ACROSS * area;
}

void pose_from_landmarks(saccade_face *face) {
    const face_lines lines = lines_of(face);
    const float *eyes = lines.eyes, *mouth = lines.mouth, *down = lines.down, *nose = lines.nose;
    /* The lines of the eyes and of the mouth shrink in profile, where the line between them tells
     * the roll alone. */
    const float roll = atan2f(eyes[1] + mouth[1] - 2 * down[0], eyes[0] + mouth[0] + 2 * down[1]);
    const float across[2] = {cosf(roll), sinf(roll)};
    const float eye_distance = eyes[0] * across[0] + eyes[1] * across[1];
    const float nose_offset = nose[0] * across[0] + nose[1] * across[1];
    face->roll = roll * DEGREES_PER_RADIAN;
    face->yaw =
        atan2f(nose_offset / NOSE_DEPTH, eye_distance > 0 ? eye_distance : 0) * DEGREES_PER_RADIAN;
}

/* The network places landmarks plausibly even where it errs. On the training pictures, their error
 * doubles with a tilt of 20 degrees, or a score of 0.85 in place of 0.93. */
float pose_landmark_trust(const saccade_face *face) {
    static const float HALVING_TILT = 35;
    const float tilt = remainderf(face->roll, 90) / HALVING_TILT;
    return face->score * face->score * face->score / (1 + tilt * tilt);
}

static float share_within(float start, float size, int limit) {
    const float length = fminf(start + size, (float)limit) - fmaxf(start, 0);
    return length > 0 ? fminf(length / size, 1) : 0;
}

static float largeness(bounding_box box) {
    const float side = fmaxf(box.width, box.height);
    return side / (side + HALVING_SIDE_PX);
}

static float share_in_frame(bounding_box box, int width, int height) {
    return share_within(box.x, box.width, width) * share_within(box.y, box.height, height);
}

float pose_quality(const saccade_face *face, int frame_width, int frame_height) {
    const float frontal =
        QUALITY_IN_PROFILE + (1 - QUALITY_IN_PROFILE) * cosf(face->yaw / DEGREES_PER_RADIAN);
    const float sharp = face->sharpness / (face->sharpness + HALVING_SHARPNESS);
    const float whole = share_in_frame(BOX_OF(face), frame_width, frame_height);
    return face->score * frontal * largeness(BOX_OF(face)) * sharp * whole * whole;
}

float pose_head_quality(const saccade_head *head, int frame_width, int frame_height) {
    const float whole = share_in_frame(BOX_OF(head), frame_width, frame_height);
    return head->score * largeness(BOX_OF(head)) * whole * whole;
}
