#include "platform/base/error.h"
#include "stages/capture/nvmm/reader.h"

#include <saccade/nvmm.h>
#include <string.h>

saccade_status saccade_nvmm_open(const saccade_pipeline *pipeline, saccade_nvmm **nvmm,
                                 saccade_error *error) {
    if (!pipeline || !nvmm)
        return FAIL(error, SACCADE_ERROR_USAGE, "reading NVMM needs a pipeline");
    *nvmm = nvmm_reader_create(strcmp(saccade_pipeline_backend(pipeline), "cuda") == 0);
    return *nvmm ? SACCADE_OK : FAIL_MEMORY(error, "reading NVMM");
}

void saccade_nvmm_close(saccade_nvmm *nvmm) {
    nvmm_reader_free(nvmm);
}

saccade_status saccade_nvmm_map(saccade_nvmm *nvmm, const void *surface, size_t size,
                                saccade_input *input, saccade_nvmm_mapping **mapping,
                                saccade_error *error) {
    if (!nvmm || !input || !mapping)
        return FAIL(error, SACCADE_ERROR_USAGE,
                    "mapping NVMM needs an input and a mapping to fill");
    frame_pixels planes;
    TRY(nvmm_reader_map(nvmm, surface, size, &planes, mapping, error));
    *input = (saccade_input){.image = planes.image,
                             .memory = planes.where == PIXELS_CUDA ? SACCADE_MEMORY_CUDA
                                                                   : SACCADE_MEMORY_HOST};
    input->chroma_stride = pixels_public_chroma(&planes, input->chroma);
    return SACCADE_OK;
}

void saccade_nvmm_unmap(saccade_nvmm *nvmm, saccade_nvmm_mapping *mapping) {
    if (nvmm && mapping)
        nvmm_reader_unmap(nvmm, mapping);
}

void saccade_nvmm_forget(saccade_nvmm *nvmm) {
    if (nvmm)
        nvmm_reader_forget(nvmm);
}

const char *saccade_nvmm_take_notice(saccade_nvmm *nvmm) {
    return nvmm ? nvmm_reader_take_notice(nvmm) : NULL;
}
