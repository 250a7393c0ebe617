/* What the detector looks for, and which of the faces that it finds are reported. A run that hides
 * faces looks harder and everywhere, whatever it reports. */
#ifndef SACCADE_PIPELINE_SEARCH_H
#define SACCADE_PIPELINE_SEARCH_H

#include "pipeline/settings/settings.h"
#include "stages/detect/model/network.h"
#include "stages/people/tracks.h"

/* The scores of faces that are not reported, but may continue a track. */
score_range search_weak_scores(const saccade_settings *settings, const network *net);

float search_min_score(const saccade_settings *settings, const network *net);
int search_max_faces(const saccade_settings *settings);

/* True if the network need not see some of the picture. */
bool search_skips_tiles(const saccade_settings *settings);

/* Writes a byte for each tile of a plane of this size: nonzero if the network need not see it. */
void search_mark_skipped_tiles(const saccade_settings *settings, int width, int height,
                               uint8_t *skipped);

/* Moves the faces to report to the front, in their order, and returns how many they are. `result`
 * gives the frame's size. */
size_t search_choose_reported(const saccade_settings *settings, const network *net,
                              const saccade_result *result, saccade_face *faces, size_t count);

#endif
