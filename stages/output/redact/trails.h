/* Where to hide people. Each head or face that is found leaves a trail, along which its mask moves
 * through the frames that miss it, before and after. Trails follow the frames' timestamps. */
#ifndef SACCADE_OUTPUT_TRAILS_H
#define SACCADE_OUTPUT_TRAILS_H

#include "platform/base/bytes.h"
#include "platform/os/clock.h"

#include <saccade/types.h>

#define MASK_HOLD_NS NS_PER_S       /* after someone was last found */
#define MASK_LEAD_NS (NS_PER_S / 2) /* before they are first found */

enum {
    MOST_OPEN_FRAMES = 64
};

/* In fractions of the picture, so that it suits each plane. */
typedef struct {
    uint64_t frame;
    float low[2], high[2]; /* its edges, from 0 to 1 */
    float score;           /* 0 if nothing was found here in that frame */
    uint32_t id;           /* its track's, or 0 */
} mask;

typedef struct {
    uint64_t number;
    int64_t time_ns;
} frame_time;

/* One source's. All zeros is before its first frame. */
typedef struct {
    byte_buffer trails;
    frame_time open[MOST_OPEN_FRAMES]; /* the frames that may still get masks, oldest first */
    int open_count;
    float doubt; /* how likely the last frame is to show someone, to rank frames by */
} mask_trails;

/* Appends to `masks` those of the next frame that has a result, and those that it gives to earlier
 * frames. `found` is `reported` with every other face and head after its own. */
void trails_follow(mask_trails *set, const saccade_result *reported, const saccade_result *found,
                   byte_buffer *masks);
void trails_free(mask_trails *set);

/* False once no frame after `latest` can give `earlier` a mask. This bounds the pictures that an
 * output must hold back, in time and in bytes. */
bool trails_may_reach(frame_time earlier, const saccade_result *latest);

static inline const mask *masks_begin(const byte_buffer *masks) {
    return (const mask *)(const void *)masks->data;
}

static inline size_t masks_total(const byte_buffer *masks) {
    return masks->size / sizeof(mask);
}

#endif
