// The chain kernel for narrow strips.
#include "stages/detect/cuda/jobs.h"

constexpr int STRIP_CELLS = NARROW_CELLS;
// Bounding it by more warps than a block has leaves each 96 registers, so two blocks of ten fit.
constexpr int BOUNDING_WARPS = NARROW_RESIDENT_WARPS;
constexpr bool METHOD_IS_MMA = true;

#include "stages/detect/cuda/units_mma.cuh"

void chain_launch(const chain_job *job, gpu_stream stream) {
    if (job->method != MATRIX_MMA)
        older_chain_launch(job, stream);
    else if (job->strip_cells == WIDE_CELLS)
        wide_chain_launch(job, stream);
    else
        launch_mma(job, stream);
}
