/* Reads a pool's NVMM surfaces: in place on the GPU while that proves right, else on the CPU. */
#ifndef SACCADE_CAPTURE_NVMM_READER_H
#define SACCADE_CAPTURE_NVMM_READER_H

#include "platform/image/pixels.h"

typedef struct saccade_nvmm nvmm_reader;
typedef struct saccade_nvmm_mapping nvmm_mapping;

/* NULL if memory ran out. */
nvmm_reader *nvmm_reader_create(bool for_gpu);

/* Every mapping is given back before this. */
void nvmm_reader_free(nvmm_reader *reader);

/* `data` and `size` are those of a mapped GStreamer buffer, which must outlive the mapping. */
saccade_status nvmm_reader_map(nvmm_reader *reader, const void *data, size_t size,
                               frame_pixels *planes, nvmm_mapping **mapping, saccade_error *error);

/* True if those planes are a copy, of memory that could not be read where it lay. */
bool nvmm_mapping_is_untiled(const nvmm_mapping *mapping, const frame_pixels *planes);

/* From any thread. */
void nvmm_reader_unmap(nvmm_reader *reader, nvmm_mapping *mapping);

/* For a change of caps: drops every registration, and checks the next frames anew. */
void nvmm_reader_forget(nvmm_reader *reader);

/* Says once that the CPU's mapping is used instead, and why; else NULL. For the thread that maps.
 */
const char *nvmm_reader_take_notice(nvmm_reader *reader);

#endif
