#include "stages/output/align.h"

#include "platform/inline.h"

#include <complex.h>
#include <math.h>

enum {
    MOST_SAMPLES_ACROSS = 8
};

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

static void add_bilinear(const uint8_t *rgb, int width, int height, float complex at,
                         float sums[3]) {
    const float x = crealf(at), y = cimagf(at);
    if (!(x > -1 && y > -1 && x < (float)width && y < (float)height))
        return;
    const int left = (int)floorf(x), top = (int)floorf(y);
    for (int row = max_int(top, 0); row <= min_int(top + 1, height - 1); row++)
        for (int column = max_int(left, 0); column <= min_int(left + 1, width - 1); column++) {
            const float weight = (1 - fabsf(x - (float)column)) * (1 - fabsf(y - (float)row));
            const uint8_t *pixel = rgb + ((size_t)row * (size_t)width + (size_t)column) * 3;
            for (int colour = 0; colour < 3; colour++)
                sums[colour] += weight * (float)pixel[colour];
        }
}

void align_face(const uint8_t *rgb, int width, int height, const saccade_face *face,
                face_crop *crop) {
    const placement place = place_crop(face);
    /* A large face is sampled several times for each pixel, or its hair would alias. */
    const int across = (int)fminf(fmaxf(roundf(cabsf(place.step)), 1), MOST_SAMPLES_ACROSS);
    const float spacing = 1 / (float)across, first = (spacing - 1) / 2;
    for (int y = 0; y < SACCADE_CROP_SIDE; y++)
        for (int x = 0; x < SACCADE_CROP_SIDE; x++) {
            float sums[3] = {0};
            for (int row = 0; row < across; row++)
                for (int column = 0; column < across; column++) {
                    const float complex point = (float)x + first + (float)column * spacing +
                                                ((float)y + first + (float)row * spacing) * I;
                    add_bilinear(rgb, width, height, place.origin + place.step * point, sums);
                }
            for (int colour = 0; colour < 3; colour++)
                crop->rgb[y][x][colour] = (uint8_t)lroundf(sums[colour] * spacing * spacing);
        }
}
