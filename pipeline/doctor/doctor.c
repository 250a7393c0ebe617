#include <saccade/doctor.h>

#include "pipeline/doctor/checks.h"

saccade_health saccade_doctor_check_machine(const char *root, saccade_finding_callback callback,
                                            void *user) {
    findings found = {.callback = callback, .user = user};
    check_board(root ? root : "", &found);
    if (root) /* a copy of a board's files says nothing of its GPU, or of a user's rights there */
        return found.worst;

    gpu_facts gpu;
    saccade_error error;
    const bool has_gpu = gpu_describe(&gpu, &error) == SACCADE_OK;
    check_gpu("", &gpu, has_gpu ? NULL : error.message, &found);
    check_scheduling(scheduling_rights_read(), &found);
    return found.worst;
}

saccade_gpu_kind saccade_doctor_gpu_kind(void) {
    gpu_facts gpu;
    if (gpu_describe(&gpu, NULL) != SACCADE_OK)
        return SACCADE_GPU_NONE;
    return gpu.integrated ? SACCADE_GPU_INTEGRATED : SACCADE_GPU_DISCRETE;
}
