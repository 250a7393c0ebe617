/* A Jetson's NVMM buffers, from Argus or the hardware decoder, as frames to push or submit.
 * It has been tested against a stand-in only, never on a board. */
#ifndef SACCADE_NVMM_H
#define SACCADE_NVMM_H

#include <saccade/saccade.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Keeps a registration with CUDA for each surface of one pool. Use it from one thread at a time. */
typedef struct saccade_nvmm saccade_nvmm;
typedef struct saccade_nvmm_mapping saccade_nvmm_mapping;

/* For frames that go to `pipeline`, whose back end decides whether the GPU or the CPU reads them.
 */
SACCADE_API saccade_status saccade_nvmm_open(const saccade_pipeline *pipeline, saccade_nvmm **nvmm,
                                             saccade_error *error);

/* After the last unmap. */
SACCADE_API void saccade_nvmm_close(saccade_nvmm *nvmm);

/* Fills `input`, but for its times. `surface` and `size` are those of a mapped GStreamer buffer: an
 * NvBufSurface. Keep the buffer and the mapping until the frame's result has come. */
SACCADE_API saccade_status saccade_nvmm_map(saccade_nvmm *nvmm, const void *surface, size_t size,
                                            saccade_input *input, saccade_nvmm_mapping **mapping,
                                            saccade_error *error);

/* Safe from any thread. */
SACCADE_API void saccade_nvmm_unmap(saccade_nvmm *nvmm, saccade_nvmm_mapping *mapping);

/* For a change of caps: drops the registrations, which keep the old pool's memory alive. */
SACCADE_API void saccade_nvmm_forget(saccade_nvmm *nvmm);

/* Says once that frames go through a CPU mapping instead of being read in place, and why. */
SACCADE_API const char *saccade_nvmm_take_notice(saccade_nvmm *nvmm);

#ifdef __cplusplus
}
#endif

#endif
