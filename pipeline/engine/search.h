/* What the detector looks for, and by which rules its boxes are reported. A run that hides
 * faces looks harder and everywhere, whatever it reports. */
#ifndef SACCADE_PIPELINE_SEARCH_H
#define SACCADE_PIPELINE_SEARCH_H

#include "pipeline/settings/settings.h"
#include "stages/detect/model/network.h"
#include "stages/people/select.h"

selection search_selection(const saccade_settings *settings, const network *net);

bool search_finds_heads(const saccade_settings *settings, const network *net);

/* The lowest score at which the gate keeps looking at a face. */
float search_doubted_score(const saccade_settings *settings, const network *net);

/* The lowest scores that anything needs. */
float search_min_score(const saccade_settings *settings, const network *net);
float search_min_head_score(const saccade_settings *settings, const network *net);
int search_max_faces(const saccade_settings *settings);

/* Removes the faces that are too faint to hide in this picture, and returns how many are left. */
size_t search_drop_hints(const saccade_settings *settings, const network *net,
                         const saccade_result *result, saccade_face *faces, size_t count);

/* True if the network need not see some of the picture. */
bool search_skips_tiles(const saccade_settings *settings);

/* Writes a byte for each tile of a plane of this size: nonzero if the network need not see it. */
void search_mark_skipped_tiles(const saccade_settings *settings, int width, int height,
                               uint8_t *skipped);

#endif
