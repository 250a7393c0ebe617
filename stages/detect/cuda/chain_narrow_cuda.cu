// The chain kernel for narrow strips, by every method.
#include "stages/detect/cuda/jobs.h"

constexpr int STRIP_CELLS = NARROW_CELLS;

// Bounding it by more warps than a block has leaves each 96 registers, so two blocks of ten fit.
#if __CUDA_ARCH__ >= 700
constexpr int BOUNDING_WARPS = NARROW_RESIDENT_WARPS;
#else
constexpr int BOUNDING_WARPS = MAX_CHAIN_WARPS;
#endif

#include "stages/detect/cuda/chain_kernel.cuh"

void chain_launch(const chain_job *job, gpu_stream stream) {
    if (job->strip_cells == WIDE_CELLS)
        wide_chain_launch(job, stream);
    else if (job->method == MATRIX_MMA)
        launch<MATRIX_MMA>(job, stream);
    else if (job->method == MATRIX_WMMA)
        launch<MATRIX_WMMA>(job, stream);
    else
        launch<MATRIX_PORTABLE>(job, stream);
}
