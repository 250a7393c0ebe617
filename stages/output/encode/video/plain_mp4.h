/* An MP4 is written in fragments, so that it plays wherever it breaks off. Editors and some players
 * want the usual form, with one index. */
#ifndef SACCADE_OUTPUT_PLAIN_MP4_H
#define SACCADE_OUTPUT_PLAIN_MP4_H

#include <stdint.h>

/* Replaces a finished file with a copy in that form. If the copy fails, as for want of room, the
 * file stays as it is. The last picture's length is in its stream's time base. */
void plain_mp4_replace(const char *path, const char *container, int64_t last_picture_ticks);

#endif
