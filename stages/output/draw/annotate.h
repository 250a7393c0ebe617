#ifndef SACCADE_OUTPUT_ANNOTATE_DRAW_H
#define SACCADE_OUTPUT_ANNOTATE_DRAW_H

#include <saccade/types.h>

/* Draws the heads, the faces and a status line on result->width by result->height unpadded pixels.
 */
void annotate_draw(uint8_t *rgb, const saccade_result *result);

#endif
