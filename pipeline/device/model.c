#include "pipeline/device/model.h"

#include "platform/base/error.h"
#include "platform/base/file.h"
#include "stages/detect/model/builtin.h"

#include <stdlib.h>
#include <strings.h>

enum {
    MAX_MODEL_BYTES = 64 << 20
};

bool model_is_none(const saccade_settings *settings) {
    return strcasecmp(settings->model, "none") == 0;
}

saccade_status model_load(const saccade_settings *settings, network **net, saccade_error *error) {
    if (model_is_none(settings)) {
        if (!(*net = calloc(1, sizeof **net)))
            return FAIL_MEMORY(error, "the model");
        (*net)->largest_stride = 1;
        return SACCADE_OK;
    }
    const char *path = settings->model;
    byte_buffer file = {0};
    size_t size = 0;
    const uint8_t *builtin = builtin_model(&size);
    if (!*path && !size)
        return FAIL(error, SACCADE_ERROR_MODEL,
                    "this build has no built-in model; name one with --model");
    saccade_error cause;
    saccade_status status = *path ? file_read(path, MAX_MODEL_BYTES, &file, &cause) : SACCADE_OK;
    if (status == SACCADE_OK)
        status = network_from_onnx(*path ? file.data : builtin, *path ? file.size : size,
                                   settings->heads, net, &cause);
    bytes_free(&file);
    if (status != SACCADE_OK)
        return FAIL(error, SACCADE_ERROR_MODEL, "cannot use the model %s: %s",
                    *path ? path : "that is built in", cause.message);
    return SACCADE_OK;
}
