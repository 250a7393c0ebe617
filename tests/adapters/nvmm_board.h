/* A stand-in for a Jetson's libnvbufsurface, libEGL and libcuda, on the stand-in CUDA runtime.
 * Kernels alone reach a surface's GPU address, and a CPU mapping is stale until it is synced. */
#ifndef SACCADE_TESTS_NVMM_BOARD_H
#define SACCADE_TESTS_NVMM_BOARD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum {
    BOARD_WORKS,
    BOARD_REFUSES_IMAGES,
    BOARD_REFUSES_REGISTRATION,
    BOARD_GPU_KEEPS_FIRST_PICTURE
} board_fault;

typedef struct {
    int registrations, cpu_maps, untilings;
    int alive;      /* images, registrations, mappings and allocations */
    int own_copies; /* that the stand-in itself asked of the runtime */
    int breaches;
} board_tally;

void board_begin(board_fault fault);
board_tally board_count(void);

enum {
    SURFACE_BYTES = 64
};

typedef struct surface surface;

/* Full-range NV12, with padded rows and a gap between the planes. */
surface *surface_create(int width, int height, bool block_linear);

/* The NvBufSurface, which a GStreamer buffer maps to. */
void *surface_header(surface *self);

/* As a hardware engine writes it. */
void surface_fill(surface *self, const uint8_t *gray);

/* Frees the header at once. The memory lasts until board_end, as an EGL image would make it. */
void surface_destroy(surface *self);
void board_end(void);

#endif
