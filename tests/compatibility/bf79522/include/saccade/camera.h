/* What a V4L2 camera offers. */
#ifndef SACCADE_CAMERA_H
#define SACCADE_CAMERA_H

#include <saccade/types.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Lists the modes and controls of a node such as /dev/video0, in lines for people to read. It
 * changes nothing, and works while the camera is in use. Give `*text` to free(); it is NULL after
 * a failure. */
SACCADE_API saccade_status saccade_camera_describe(const char *path, char **text,
                                                   saccade_error *error);

#ifdef __cplusplus
}
#endif

#endif
