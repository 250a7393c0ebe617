/* Where to hide faces. A mask is larger than its face's box, and reaches frames in which the
 * detector missed that face. Masks follow the frames' timestamps. */
#ifndef SACCADE_OUTPUT_MASKS_H
#define SACCADE_OUTPUT_MASKS_H

#include "platform/bytes.h"
#include "platform/clock.h"

#include <saccade/types.h>

#define MASK_HOLD_NS NS_PER_S       /* after a face was last found */
#define MASK_LEAD_NS (NS_PER_S / 2) /* before it is first found */

/* In fractions of the picture, so that it suits each plane and a scaled copy. */
typedef struct {
    float centre[2], size[2];
    int64_t found_ns; /* the time of the frame in which its face was found */
    int missed;       /* frames that were searched since then without finding it */
    bool is_new;      /* the search before did not find it */
} face_mask;

/* What to hide in one picture. All zeros hides everything, since nothing was searched. */
typedef struct {
    byte_buffer masks; /* of face_mask */
    int64_t time_ns;
    bool searched;
} mask_set;

/* Moves on to the next frame of a source. Of `result`, it reads the status, size, media time and
 * faces. After a frame with no result, everything is hidden; a still inherits no masks. */
void masks_follow(mask_set *set, const saccade_result *result);

/* Gives an earlier picture the masks of the faces that are new in `later`. */
void masks_start_early(mask_set *earlier, const mask_set *later);

void masks_copy(mask_set *copy, const mask_set *set);
void masks_free(mask_set *set);

/* Right and bottom are excluded. */
typedef struct {
    int left, top, right, bottom;
} pixel_area;

/* The areas to hide, inside a picture of this size. Some may be empty. */
size_t masks_count(const mask_set *set);
pixel_area masks_area(const mask_set *set, size_t index, int width, int height);

#endif
