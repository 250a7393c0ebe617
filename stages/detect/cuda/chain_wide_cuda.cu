// The chain kernel for wide strips, whose warps have 128 registers each.
#include "stages/detect/cuda/jobs.h"

constexpr int STRIP_CELLS = WIDE_CELLS;
constexpr int BOUNDING_WARPS = MAX_CHAIN_WARPS;
constexpr bool METHOD_IS_MMA = true;

#include "stages/detect/cuda/units_mma.cuh"

void wide_chain_launch(const chain_job *job, gpu_stream stream) {
    launch_mma(job, stream);
}
