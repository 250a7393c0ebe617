#include <saccade/camera.h>

#include "platform/base/error.h"
#include "stages/capture/camera/listing.h"

saccade_status saccade_camera_describe(const char *path, char **text, saccade_error *error) {
    if (text)
        *text = NULL;
    if (!path || !text)
        return FAIL(error, SACCADE_ERROR_USAGE, "saccade_camera_describe needs a path and a text");
    byte_buffer lines = {0};
    const saccade_status status = camera_list(&CAMERA_LINUX, path, &lines, error);
    if (status == SACCADE_OK)
        *text = (char *)lines.data;
    else
        bytes_free(&lines);
    return status;
}
