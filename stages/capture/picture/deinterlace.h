/* Removes the combs from a picture whose even and odd rows were taken at different times. */
#ifndef SACCADE_CAPTURE_DEINTERLACE_H
#define SACCADE_CAPTURE_DEINTERLACE_H

#include "platform/image/pixels.h"

/* In place, and from this picture alone, so that no frame waits for the next. It shows the moment
 * of the first field. */
void deinterlace_plane(plane samples, bool top_field_first);

/* Each plane, of pixels whose samples are bytes. */
static inline void deinterlace_pixels(const frame_pixels *pixels, bool top_field_first) {
    for (int index = 0; index < pixels_plane_count(pixels); index++)
        deinterlace_plane(pixels_plane(pixels, index), top_field_first);
}

#endif
