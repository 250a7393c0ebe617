/* The kinds of memory that host and GPU share, and how a buffer passes between them. */
#ifndef SACCADE_PLATFORM_MEMORY_CUDA_H
#define SACCADE_PLATFORM_MEMORY_CUDA_H

#include "platform/base/inline.h"
#include "platform/gpu/memory.h"

/* The last is pinned memory too, which the engine copies to one device buffer of its own. */
extern const memory_kind MEMORY_KIND_MANAGED, MEMORY_KIND_PINNED, MEMORY_KIND_DEVICE;

/* From this call until the one below, the host must not touch the buffer. Never during capture. */
saccade_status shared_buffer_lend(const shared_buffer *buffer, gpu_stream stream,
                                  saccade_error *error);

/* The host may touch the buffer once `stream` has been synchronised after this. */
saccade_status shared_buffer_reclaim(const shared_buffer *buffer, gpu_stream stream,
                                     saccade_error *error);

/* SACCADE_ERROR_GPU unless a kernel runs and sees in the buffer what the CPU sees. */
saccade_status shared_buffer_verify(const shared_buffer *buffer, size_t size, saccade_error *error);

#endif
