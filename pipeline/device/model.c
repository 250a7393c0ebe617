#include "pipeline/device/model.h"

#include "platform/error.h"
#include "platform/file.h"
#include "stages/detect/model/builtin.h"

enum {
    MAX_MODEL_BYTES = 64 << 20
};

saccade_status model_load(const char *path, network **net, saccade_error *error) {
    byte_buffer file = {0};
    size_t size = 0;
    const uint8_t *builtin = builtin_model(&size);
    if (!*path && !size)
        return FAIL(error, SACCADE_ERROR_MODEL,
                    "this build has no built-in model; name one with --model");
    saccade_error cause;
    saccade_status status = *path ? file_read(path, MAX_MODEL_BYTES, &file, &cause) : SACCADE_OK;
    if (status == SACCADE_OK)
        status = *path ? network_load(file.data, file.size, net, &cause)
                       : network_load(builtin, size, net, &cause);
    bytes_free(&file);
    if (status != SACCADE_OK)
        return FAIL(error, SACCADE_ERROR_MODEL, "cannot use the model %s: %s",
                    *path ? path : "that is built in", cause.message);
    return SACCADE_OK;
}
