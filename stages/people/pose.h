/* How a face is turned, and how good a picture of it the frame holds. */
#ifndef SACCADE_PEOPLE_POSE_H
#define SACCADE_PEOPLE_POSE_H

#include <saccade/types.h>
#include <stdbool.h>

/* Sets yaw and roll from the landmarks. */
void pose_from_landmarks(saccade_face *face);

/* False if a landmark is astray: no face, however turned, has them so. */
bool pose_is_plausible(const saccade_face *face);

/* 0 to 1: lower where a landmark is likelier to be astray. For a face whose pose is set. */
float pose_landmark_trust(const saccade_face *face);

/* For a face whose pose and sharpness are set. */
float pose_quality(const saccade_face *face, int frame_width, int frame_height);
float pose_head_quality(const saccade_head *head, int frame_width, int frame_height);

#endif
