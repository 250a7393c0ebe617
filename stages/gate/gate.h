/* Decides which tiles changed, and keeps the picture that the detector sees. */
#ifndef SACCADE_DETECT_GATE_H
#define SACCADE_DETECT_GATE_H

#include "platform/image/box.h"
#include "platform/image/tiles.h"

#include <saccade/types.h>

enum {
    GATE_MOST_DOUBTS = 4
};

/* Tiles from (left, top) to just before (right, bottom). Aligned, so that it is one load. */
typedef struct __attribute__((aligned(8))) {
    uint16_t left, top, right, bottom;
} tile_box;

/* What differs from frame to frame. It lives where both host and GPU can reach it. */
typedef struct {
    /* The host writes these before each frame. */
    int refresh_all;
    int is_first; /* ignored tiles are active this once, so that the network has values for them */
    int band_first, band_end; /* rows of tiles that the rolling refresh takes; they wrap round */
    tile_box doubted[GATE_MOST_DOUBTS]; /* refreshed whether they changed or not */
    /* The gate writes these. */
    int changed_tiles;
    int refreshed_tiles;
} gate_exchange;

typedef struct {
    plane gray; /* may be changed between runs, as may `exchange` and `tiles.cell_gradient` */
    tile_measures tiles;
    gate_exchange *exchange;
    const uint32_t *skips;  /* NULL, or nonzero while `gray` is no frame, so nothing may change */
    const uint8_t *ignored; /* NULL, or nonzero for each tile that stays black in `seen` */
    plane seen;           /* gray, but inactive tiles keep their earlier pixels; NULL data if off */
    tile_activity active; /* the tiles of `seen` that this frame refreshed; NULL sums if off */

    /* The gate's own, in `work`. */
    struct gate_tile *earlier; /* each tile's measures at its last refresh */
    uint16_t *wakes;           /* for each tile, which of the nine around it its change reaches */
    struct gate_state *state;
} gate_job;

/* A gate that is off only counts the tiles that changed since the last frame. The arenas start as
 * zeros, and the first frame must refresh all. */
gate_job gate_place(plane gray, tile_measures tiles, bool on, arena *work, arena *results);

/* A face whose score lies near the threshold. */
typedef struct {
    bounding_box face;
    float score; /* when it last moved */
    int steady_frames;
} gate_doubt;

typedef struct {
    gate_doubt items[GATE_MOST_DOUBTS];
    int count;
} gate_doubts;

typedef struct {
    float from_score, to_score; /* between which a face is in doubt */
    float across, down;         /* the gate's pixels to one of the faces' */
} gate_doubt_terms;

/* After each frame, with its faces best first. */
void gate_doubts_note(gate_doubts *doubts, const saccade_face *faces, size_t count,
                      gate_doubt_terms terms);

/* Writes `doubted`. */
void gate_doubts_order(const gate_doubts *doubts, gate_exchange *exchange);

/* Follows frames' timestamps, so that no tile goes unrefreshed for longer than `period_ns`.
 * All zeros, but for the period, is a schedule whose next frame refreshes all. */
typedef struct {
    int64_t period_ns;
    bool started;
    int64_t last_ns;
    int64_t sweep_ns; /* how far the rolling refresh is into its sweep */
    gate_doubts doubts;
} gate_schedule;

/* Writes the host's part of `exchange` for the frame at `time_ns`. */
void gate_order(gate_schedule *schedule, int tile_rows, int64_t time_ns, gate_exchange *exchange);

void gate_run(const gate_job *job);
C_LINKAGE void gate_launch(const gate_job *job, gpu_stream stream);

#endif
