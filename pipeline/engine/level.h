/* The stages' jobs for one size of frame at one scale, laid out alike for both back ends. */
#ifndef SACCADE_PIPELINE_LEVEL_H
#define SACCADE_PIPELINE_LEVEL_H

#include "pipeline/settings/settings.h"
#include "stages/binarize/binarize.h"
#include "stages/capture/source.h"
#include "stages/detect/candidate.h"
#include "stages/gate/gate.h"
#include "stages/grayscale/grayscale.h"

enum {
    MAX_LEVELS = 5,
    MAX_SCALES = 3,
    MAX_PASSES = 4 * MAX_SCALES
};

/* What each level of the degrade policy multiplies the scale by. */
extern const float LEVEL_SCALES[MAX_LEVELS];

typedef struct {
    grayscale_job shrink; /* makes its plane from a finer pass's, or by turning an upright one's */
    network_pass network;
} level_pass;

typedef struct {
    float scale;
    int width, height; /* of the gray plane */
    bool is_gated;     /* so the network's tensors must last from frame to frame */
    bool reads_source; /* the source is that plane already, so grayscale has nothing to do */
    grayscale_job grayscale;
    binarize_job binarize;
    plane magnitude;
    gate_job gate;
    gate_schedule schedule;
    level_pass passes[MAX_PASSES]; /* each scale, finest first, and again for each quarter turn */
    int pass_count, scale_count;
    shared_buffer results;      /* all that the host reads or writes */
    size_t zeroed_result_bytes; /* at its start; the candidates follow */
} level;

/* Chooses the plane's size and the passes. SACCADE_ERROR_FRAME if scaling passes a limit. */
saccade_status level_size(level *sized, const saccade_settings *settings, const network *net,
                          const source_frame *frame, bool is_plane, int index,
                          saccade_error *error);

/* Lays out all but the network's tensors. */
void level_place(level *placed, const saccade_settings *settings, const network *net,
                 const saccade_image *image, bool gate, arena *work, arena *results);

/* Points the jobs at a frame's first pixel, as the back end addresses it. */
void level_bind(level *bound, const uint8_t *pixels);

/* Has the stages leave their planes in `dumps`, where those have memory. For the CPU alone. */
void level_bind_dumps(level *bound, plane dumps[DUMP_COUNT]);

/* True if the stages can take the image, which lies in `buffer`, as their gray plane. */
bool image_is_plane(const saccade_image *image, const shared_buffer *buffer);

#endif
