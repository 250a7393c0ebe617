#include "pipeline/engine/search.h"

#include "platform/image/tiles.h"
#include "stages/people/boxes.h"

#include <math.h>

/* A needless mask costs little, and a bare face much. */
static const float HIDING_SCORE_SHARE = 0.5F;

/* A still has no neighbouring frames to find a face in, and a small mask costs almost nothing. So
 * there, faces are hidden from this share if they are under a twelfth of its longer side. */
static const float HINT_SCORE_SHARE = 0.2F, LARGEST_HINT = 1.0F / 12;

/* Down to this share of the lowest reported score, a face may continue a track. Every cell that
 * may vote on a reported face is then found, so its box does not depend on the threshold. */
static const float WEAK_SCORE_SHARE = VOTING_SCORE_SHARE;

/* A head that is bent or half hidden scores less than a face ever does, and is all that holds its
 * track. */
static const float WEAK_HEAD_SCORE_SHARE = 0.5F;

/* From this share of the lowest reported score, other noise may well make a face reach it. */
static const float DOUBTED_SCORE_SHARE = 0.5F;

/* Of the way from the threshold to 1. */
static const float STRONG_SCORE_SHARE = 0.4F;

static score_steps steps_from(double setting, float recommended, float weak_share) {
    const float reported = setting < 0 ? recommended : (float)setting;
    return (score_steps){.weak = weak_share * reported,
                         .reported = reported,
                         .strong = reported + STRONG_SCORE_SHARE * (1 - reported)};
}

selection search_selection(const saccade_settings *settings, const network *net) {
    return (selection){.face = steps_from(settings->min_score, net->min_score, WEAK_SCORE_SHARE),
                       .head = steps_from(settings->min_head_score,
                                          net->has_heads ? net->min_head_score : 0,
                                          WEAK_HEAD_SCORE_SHARE),
                       .min_face_px = settings->min_face_px,
                       .max_face_px = settings->max_face_px,
                       .most = (size_t)settings->max_faces,
                       .ignored = &settings->ignored};
}

bool search_finds_heads(const saccade_settings *settings, const network *net) {
    return settings->heads && net->has_heads;
}

static float lowest_needed(const saccade_settings *settings, float weak, float recommended) {
    return settings_hide_faces(settings) ? fminf(weak, HIDING_SCORE_SHARE * recommended) : weak;
}

static float lowest_face_needed(const saccade_settings *settings, const network *net) {
    return lowest_needed(settings, search_selection(settings, net).face.weak, net->min_score);
}

float search_doubted_score(const saccade_settings *settings, const network *net) {
    return DOUBTED_SCORE_SHARE * search_selection(settings, net).face.reported;
}

/* The gate is off for a redacted file, which has the time to look for hints. */
float search_min_score(const saccade_settings *settings, const network *net) {
    const float needed =
        fminf(lowest_face_needed(settings, net), search_doubted_score(settings, net));
    const bool wants_hints = settings_hide_faces(settings) && settings->gate == CHOICE_OFF;
    return wants_hints ? fminf(needed, HINT_SCORE_SHARE * net->min_score) : needed;
}

size_t search_drop_hints(const saccade_settings *settings, const network *net,
                         const saccade_result *result, saccade_face *faces, size_t count) {
    const float needed = lowest_face_needed(settings, net);
    const float largest_px =
        result->file ? LARGEST_HINT * (float)max_int(result->width, result->height) : 0;
    size_t kept = 0;
    for (size_t index = 0; index < count; index++)
        if (faces[index].score >= needed || faces[index].height < largest_px)
            faces[kept++] = faces[index];
    return kept;
}

float search_min_head_score(const saccade_settings *settings, const network *net) {
    return lowest_needed(settings, search_selection(settings, net).head.weak, net->min_head_score);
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
