#include "stages/people/pose.h"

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

void pose_from_landmarks(saccade_face *face) {
    float eyes[2], mouth[2], down[2], nose[2];
    for (int axis = 0; axis < 2; axis++) {
        const float left_eye = face->landmarks[LEFT_EYE][axis],
                    left_mouth = face->landmarks[LEFT_MOUTH][axis];
        eyes[axis] = face->landmarks[RIGHT_EYE][axis] - left_eye;
        mouth[axis] = face->landmarks[RIGHT_MOUTH][axis] - left_mouth;
        down[axis] = left_mouth + mouth[axis] / 2 - (left_eye + eyes[axis] / 2);
        nose[axis] = face->landmarks[NOSE][axis] - (left_eye + eyes[axis] / 2 + down[axis] / 2);
    }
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

static float share_within(float start, float size, int limit) {
    const float length = fminf(start + size, (float)limit) - fmaxf(start, 0);
    return length > 0 ? fminf(length / size, 1) : 0;
}

float pose_quality(const saccade_face *face, int frame_width, int frame_height) {
    const float frontal =
        QUALITY_IN_PROFILE + (1 - QUALITY_IN_PROFILE) * cosf(face->yaw / DEGREES_PER_RADIAN);
    const float side = fmaxf(face->width, face->height);
    const float large = side / (side + HALVING_SIDE_PX);
    const float sharp = face->sharpness / (face->sharpness + HALVING_SHARPNESS);
    const float whole = share_within(face->x, face->width, frame_width) *
                        share_within(face->y, face->height, frame_height);
    return face->score * frontal * large * sharp * whole * whole;
}
