/* A Jetson's CSI camera, through Argus and its ISP. */
#include "platform/base/error.h"
#include "platform/base/number.h"
#include "stages/capture/gstreamer/gstreamer.h"

#include <math.h>
#include <string.h>

enum {
    MOST_SENSORS = 256
};

saccade_status csi_open(const char *name, const source_options *options, source **opened,
                        saccade_error *error) {
    double sensor = -1;
    const char *rest = number_parse(name + strlen(CSI_PREFIX), &sensor);
    if (!rest || *rest || sensor < 0 || sensor >= MOST_SENSORS || sensor != floor(sensor))
        return FAIL(error, SACCADE_ERROR_USAGE, "a CSI camera is named by its number, as csi://0");
    byte_buffer description = {0};
    bytes_printf(&description,
                 "nvarguscamerasrc sensor-id=%d ! video/x-raw(memory:NVMM),format=NV12",
                 (int)sensor);
    if (options->width)
        bytes_printf(&description, ",width=%d,height=%d", options->width, options->height);
    if (options->fps > 0)
        bytes_printf(&description, ",framerate=%lld/1000", llround(options->fps * 1000));
    const saccade_status status =
        description.failed ? FAIL_MEMORY(error, "a CSI camera")
                           : gstreamer_open((const char *)description.data, options, opened, error);
    bytes_free(&description);
    if (status == SACCADE_ERROR_INPUT && error && (!*opened || (*opened)->is_hopeless)) {
        const saccade_error why = *error;
        return FAIL(error, status, "%.40s needs a Jetson with Argus (nvidia-l4t-gstreamer): %.800s",
                    name, why.message);
    }
    return status;
}
