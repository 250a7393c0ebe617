#include "pipeline/engine/backend.h"

#include "platform/gpu/gpu.h"

saccade_status backend_open_cuda(const saccade_settings *settings, const network *net,
                                 backend **opened, saccade_error *error) {
    gpu_facts facts;
    (void)settings, (void)net, (void)opened;
    return gpu_describe(&facts, error);
}
