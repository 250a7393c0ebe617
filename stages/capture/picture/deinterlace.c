#include "stages/capture/picture/deinterlace.h"

/* Where nothing moved, a sample mostly lies between its neighbours above and below, and stays. */
static void take_medians(uint8_t *restrict row, const uint8_t *above, const uint8_t *below,
                         int width) {
    for (int x = 0; x < width; x++)
        row[x] =
            (uint8_t)clamp_int(row[x], min_int(above[x], below[x]), max_int(above[x], below[x]));
}

void deinterlace_plane(plane samples, bool top_field_first) {
    const int last = samples.height - 1;
    for (int y = top_field_first; last && y <= last; y += 2)
        take_medians(plane_row(samples, y), plane_row(samples, y ? y - 1 : 1),
                     plane_row(samples, y < last ? y + 1 : y - 1), samples.width);
}
