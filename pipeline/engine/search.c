#include "pipeline/engine/search.h"

#include "platform/tiles.h"
#include "stages/people/boxes.h"

#include <math.h>

/* A needless mask costs little, and a bare face much. */
static const float HIDING_SCORE_SHARE = 0.5F;

/* Down to this share of the lowest reported score, a face may continue a track. Every cell that
 * may vote on a reported face is then found, so its box does not depend on the threshold. */
static const float WEAK_SCORE_SHARE = VOTING_SCORE_SHARE;

static float reported_min_score(const saccade_settings *settings, const network *net) {
    return settings->min_score < 0 ? net->min_score : (float)settings->min_score;
}

score_range search_weak_scores(const saccade_settings *settings, const network *net) {
    const float reported = reported_min_score(settings, net);
    return (score_range){.from = WEAK_SCORE_SHARE * reported, .below = reported};
}

float search_min_score(const saccade_settings *settings, const network *net) {
    const float weak = search_weak_scores(settings, net).from;
    return settings_hide_faces(settings) ? fminf(weak, HIDING_SCORE_SHARE * net->min_score) : weak;
}

int search_max_faces(const saccade_settings *settings) {
    const bool sets_some_aside = settings_hide_faces(settings) || settings->ignored.count ||
                                 settings->min_face_px || settings->max_face_px;
    return max_int(settings->max_faces, sets_some_aside ? DEFAULT_SETTINGS.max_faces : 0);
}

bool search_skips_tiles(const saccade_settings *settings) {
    return settings->ignored.count && !settings_hide_faces(settings);
}

/* A rim of one tile stays visible, for the sake of faces beside the region. */
void search_mark_skipped_tiles(const saccade_settings *settings, int width, int height,
                               uint8_t *skipped) {
    const ignored_regions *ignored = &settings->ignored;
    const float across = TILE_SIDE / (float)width, down = TILE_SIDE / (float)height;
    for (int row = 0; row < divide_up(height, TILE_SIDE); row++)
        for (int column = 0; column < divide_up(width, TILE_SIDE); column++, skipped++) {
            const float left = (float)(column - 1) * across, top = (float)(row - 1) * down;
            *skipped = false;
            for (int index = 0; index < ignored->count && !*skipped; index++)
                *skipped = polygon_covers(&ignored->shapes[index], left, top, left + 3 * across,
                                          top + 3 * down);
        }
}

static bool is_reported(const saccade_settings *settings, const saccade_result *result,
                        const saccade_face *face) {
    if (face->height < (float)settings->min_face_px ||
        (settings->max_face_px && face->height > (float)settings->max_face_px))
        return false;
    for (int index = 0; index < settings->ignored.count; index++)
        if (region_has_face(&settings->ignored.shapes[index], face, result))
            return false;
    return true;
}

size_t search_choose_reported(const saccade_settings *settings, const network *net,
                              const saccade_result *result, saccade_face *faces, size_t count) {
    const float min_score = reported_min_score(settings, net);
    size_t reported = 0;
    for (size_t index = 0; index < count && reported < (size_t)settings->max_faces; index++) {
        const saccade_face face = faces[index];
        if (face.score < min_score || !is_reported(settings, result, &face))
            continue;
        faces[index] = faces[reported];
        faces[reported++] = face;
    }
    return reported;
}
