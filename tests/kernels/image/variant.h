/* One way to run the image stages: an instruction set, or the GPU. */
#ifndef SACCADE_TESTS_IMAGE_VARIANT_H
#define SACCADE_TESTS_IMAGE_VARIANT_H

#include "stages/binarize/binarize.h"
#include "stages/gate/gate.h"
#include "stages/gradient/gradient.h"
#include "stages/grayscale/grayscale.h"

typedef struct {
    instruction_set isa;
    /* Memory that this variant's jobs may point to: exactly `size` bytes, aligned as arenas are. */
    uint8_t *(*allocate)(size_t size);
    void (*release)(uint8_t *memory);
    /* Between that memory and the host's, either way, after all earlier work. */
    void (*copy)(void *to, const void *from, size_t size);

    void (*grayscale)(instruction_set isa, const grayscale_job *job);
    void (*measure)(instruction_set isa, const binarize_job *job, plane magnitude);
    void (*gate)(const gate_job *job);
} image_variant;

image_variant cpu_variant(instruction_set isa);

/* The tile stages' jobs on one picture size, with all that they touch in one allocation. */
typedef struct {
    image_variant variant;
    uint8_t *memory;
    size_t size;
    binarize_job binarize;
    plane magnitude;
    gate_job gate;
} tile_rig;

typedef struct {
    int width, height;
    int spare_bytes; /* at the end of each gray row: a multiple of 16 */
    binarize_method method;
    int threshold;
    bool draws_binary, draws_magnitude;
    bool gate_on;
} tile_setup;

tile_rig tile_rig_open(image_variant variant, tile_setup setup);
void tile_rig_close(tile_rig *rig);

/* Runs one frame. `pixels` has the gray plane's stride. Returns the exchange as the gate left it.
 */
gate_exchange tile_rig_run(const tile_rig *rig, const uint8_t *pixels, gate_exchange orders);

#endif
