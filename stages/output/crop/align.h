/* A face as recognisers take it: turned, scaled and moved so that its landmarks come closest to
 * their usual places. */
#ifndef SACCADE_OUTPUT_ALIGN_H
#define SACCADE_OUTPUT_ALIGN_H

#include "stages/output/crop/warp.h"

#include <saccade/visit.h>

typedef struct {
    uint8_t rgb[SACCADE_CROP_SIDE][SACCADE_CROP_SIDE][3];
} face_crop;

/* Where ArcFace and the recognisers that follow it expect the landmarks. */
extern const float ALIGNED_LANDMARKS[SACCADE_LANDMARKS][2];

/* For a crop of `side` pixels. A face without landmarks gets the square around its box. */
warp_map align_map(const saccade_face *face, int side);

/* `rgb` is three bytes a pixel and unpadded. What lies outside it comes out black. */
void align_face(const uint8_t *rgb, int width, int height, const saccade_face *face,
                face_crop *crop);

#endif
