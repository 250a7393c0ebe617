/* The image kernels' launchers, which queue the scalar stages instead. */
#include "platform/gpu/checksum.h"
#include "stages/binarize/binarize.h"
#include "stages/gate/gate_rule.h"
#include "stages/gradient/gradient.h"
#include "stages/grayscale/grayscale.h"
#include "stages/jpeg/luma.h"
#include "tests/tegra/stand_in/kernel.h"

#define REACH(array, count) ((array) = kernel_reach((array), (count) * sizeof *(array)))

typedef struct {
    const uint8_t *bytes;
    size_t size;
    uint32_t *sum;
} checksum_job;

static void run_checksum(void *argument) {
    checksum_job *job = argument;
    REACH(job->bytes, job->size);
    REACH(job->sum, 1);
    *job->sum += checksum_of(job->bytes, job->size, 0, 1);
}

void checksum_launch(const uint8_t *bytes, size_t size, uint32_t *sum, gpu_stream stream) {
    const checksum_job job = {bytes, size, sum};
    kernel_launch(__func__, run_checksum, &job, sizeof job, stream);
}

static void run_jpeg_luma(void *argument) {
    jpeg_luma_job *job = argument;
    const jpeg_scan *header = kernel_reach(job->packed, sizeof *header);
    job->packed = kernel_reach(job->packed, header->packed_bytes);
    job->scan = kernel_reach(job->scan, header->packed_bytes);
    job->gray = kernel_reach_plane(job->gray);
    REACH(job->rejected, 1);
    REACH(job->progress, 1);
    REACH(job->pieces.starts, job->most_pieces);
    REACH(job->pieces.ends, job->most_pieces);
    REACH(job->pieces.mcus, job->most_pieces);
    REACH(job->pieces.stale, job->most_pieces);
    REACH(job->dc_sums, job->most_pieces);
    REACH(job->blocks, job->most_blocks);
    jpeg_luma_run(job);
}

void jpeg_luma_launch(const jpeg_luma_job *job, gpu_stream stream) {
    kernel_launch(__func__, run_jpeg_luma, job, sizeof *job, stream);
}

static void run_grayscale(void *argument) {
    grayscale_job *job = argument;
    REACH(job->source.data, image_luma_bytes(&job->source));
    job->gray = kernel_reach_plane(job->gray);
    grayscale_rows(ISA_SCALAR, job, 0, job->gray.height);
}

void grayscale_launch(const grayscale_job *job, gpu_stream stream) {
    kernel_launch(__func__, run_grayscale, job, sizeof *job, stream);
}

static size_t reach_tiles(tile_measures *tiles) {
    const size_t count = (size_t)tiles->columns * (size_t)tiles->rows;
    REACH(tiles->black, count * TILE_SIDE);
    REACH(tiles->edges, count);
    REACH(tiles->cell_gradient, count * TILE_CELLS);
    REACH(tiles->cell_texture, count * TILE_CELLS);
    REACH(tiles->cell_gray, count * TILE_CELLS);
    REACH(tiles->otsu, 1);
    return count;
}

typedef struct {
    binarize_job binarize;
    plane magnitude;
} measure_job;

static void run_binarize_gradient(void *argument) {
    measure_job *both = argument;
    binarize_job *job = &both->binarize;
    job->gray = kernel_reach_plane(job->gray);
    job->binary = kernel_reach_plane(job->binary);
    reach_tiles(&job->tiles);
    const gradient_job gradient = {
        .gray = job->gray, .tiles = job->tiles, .magnitude = kernel_reach_plane(both->magnitude)};
    binarize_begin(job);
    binarize_tile_rows(ISA_SCALAR, job, 0, job->tiles.rows);
    gradient_tile_rows(ISA_SCALAR, &gradient, 0, job->tiles.rows);
}

void binarize_gradient_launch(const binarize_job *job, plane magnitude, gpu_stream stream) {
    const measure_job both = {*job, magnitude};
    kernel_launch(__func__, run_binarize_gradient, &both, sizeof both, stream);
}

static void run_gate(void *argument) {
    gate_job *job = argument;
    const size_t count = reach_tiles(&job->tiles);
    job->gray = kernel_reach_plane(job->gray);
    job->seen = kernel_reach_plane(job->seen);
    REACH(job->exchange, 1);
    REACH(job->skips, 1);
    REACH(job->active.sums, (size_t)(job->active.columns + 1) * (size_t)(job->active.rows + 1));
    REACH(job->earlier, count);
    REACH(job->ignored, count);
    REACH(job->wakes, count);
    REACH(job->state, 1);
    gate_run(job);
}

void gate_launch(const gate_job *job, gpu_stream stream) {
    kernel_launch(__func__, run_gate, job, sizeof *job, stream);
}
