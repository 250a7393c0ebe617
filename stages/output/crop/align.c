#include "stages/output/crop/align.h"

#include <complex.h>
#include <math.h>

const float ALIGNED_LANDMARKS[SACCADE_LANDMARKS][2] = {{38.2946F, 51.6963F},
                                                       {73.5318F, 51.5014F},
                                                       {56.0252F, 71.7366F},
                                                       {41.5493F, 92.3655F},
                                                       {70.7299F, 92.2041F}};

/* Points are complex numbers, so that one product turns and scales. The crop's point p comes from
 * the picture's origin + step * p. */
typedef struct {
    float complex origin, step;
} placement;

static float complex point_of(const float coordinates[2]) {
    return coordinates[0] + coordinates[1] * I;
}

/* The least-squares fit of the face's landmarks onto the usual ones, inverted. */
static placement fit_landmarks(const saccade_face *face) {
    float complex found_mean = 0, usual_mean = 0, product = 0;
    for (int index = 0; index < SACCADE_LANDMARKS; index++) {
        found_mean += point_of(face->landmarks[index]) / SACCADE_LANDMARKS;
        usual_mean += point_of(ALIGNED_LANDMARKS[index]) / SACCADE_LANDMARKS;
    }
    float spread = 0;
    for (int index = 0; index < SACCADE_LANDMARKS; index++) {
        const float complex found = point_of(face->landmarks[index]) - found_mean;
        product += conjf(found) * (point_of(ALIGNED_LANDMARKS[index]) - usual_mean);
        spread += crealf(found * conjf(found));
    }
    const float complex step = spread / product;
    return (placement){.origin = found_mean - step * usual_mean, .step = step};
}

static placement place_crop(const saccade_face *face) {
    const placement fitted = fit_landmarks(face);
    if (cabsf(fitted.step) * SACCADE_CROP_SIDE > face->height / 4)
        return fitted;
    /* The landmarks lie in a heap, or at no number. */
    return (placement){.origin = face->x + (face->width - face->height) / 2 + face->y * I,
                       .step = face->height / SACCADE_CROP_SIDE};
}

warp_map align_map(const saccade_face *face, int side) {
    const placement place = place_crop(face);
    const float complex step = place.step * SACCADE_CROP_SIDE / (float)side;
    return (warp_map){.origin = {crealf(place.origin), cimagf(place.origin)},
                      .across = {crealf(step), cimagf(step)},
                      .down = {-cimagf(step), crealf(step)}};
}

void align_face(const uint8_t *rgb, int width, int height, const saccade_face *face,
                face_crop *crop) {
    frame_pixels pixels =
        pixels_shape(layout_from_format(SACCADE_FORMAT_RGB), width, height, 3 * (size_t)width);
    pixels.image.data = rgb;
    warp_run(&(warp_job){.source = warp_describe(&pixels, NULL),
                         .maps = {align_map(face, SACCADE_CROP_SIDE)},
                         .count = 1,
                         .width = SACCADE_CROP_SIDE,
                         .height = SACCADE_CROP_SIDE,
                         .rgb = &crop->rgb[0][0][0]});
}
