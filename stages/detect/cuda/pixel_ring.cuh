// Brings the pixels under a strip at stride 4 to shared memory, some steps before they are needed.
// That hides even a bus, so the frame may lie in the host's memory.
#pragma once

#include "stages/detect/cuda/fragment.cuh"

// Group y is the four rows from 4y + 2. Each thread has one piece of each group. Pixels outside the
// plane are zeros.
struct PixelRing {
    static constexpr int PIECE = sizeof(uint4),
                         ROW_BYTES = FRONT_STRIDE * STRIP_CELLS + PIXEL_RING_MARGINS,
                         ROW_PIECES = ROW_BYTES / PIECE, GROUP_ROWS = FRONT_STRIDE;
    // Three more groups may be in use.
    static constexpr int GROUPS_AHEAD = PIXEL_RING_ROWS / GROUP_ROWS - 3;

    int origin;    // the address that pixel 0 of row 0 would have
    int x, row;    // of this thread's piece, in group 0
    int address;   // of that, in row 0
    int bytes;     // of it that lie in the plane, or -1 if the thread has none
    int read_rows; // of the plane, that it needs its piece of
    int kept_rows; // that it copies out, from the strip's top

    __device__ PixelRing(const chain_job &job, const Strip &strip, int thread) {
        const int left = (FRONT_STRIDE * strip.left - 4) & -PIECE;
        origin = int(__cvta_generic_to_shared(shared_vectors())) + job.pixel_ring - left;
        x = kept(left + thread % ROW_PIECES * PIECE);
        row = kept(2 + thread / ROW_PIECES);
        address = kept(column(x));
        const bool has_piece = thread < GROUP_ROWS * ROW_PIECES;
        bytes = kept(!has_piece ? -1 : x < 0 ? 0 : clamp_int(job.gray.width - x, 0, PIECE));
        const int end = GROUP_ROWS * (strip.top + strip.rows + job.unit_count) + 2;
        read_rows = kept(bytes > 0 ? min(job.gray.height, end) : 0);
        const bool is_owned = within(x - FRONT_STRIDE * (strip.left + job.halo),
                                     FRONT_STRIDE * cells_owned(STRIP_CELLS, job.halo));
        const int inside = min(GROUP_ROWS * strip.rows, job.gray.height - GROUP_ROWS * strip.top);
        kept_rows = kept(job.gray_copy.data && bytes > 0 && is_owned ? max(inside, 0) : 0);
    }

    __device__ __forceinline__ int column(int pixel) const {
        return origin + pixel;
    }

    static __device__ __forceinline__ uint8_t *at(int column, int y) {
        return static_cast<uint8_t *>(
            __cvta_shared_to_generic(unsigned(column + (y & (PIXEL_RING_ROWS - 1)) * ROW_BYTES)));
    }

    __device__ __forceinline__ void fetch(const plane &gray, int group) const {
        const int y = GROUP_ROWS * group + row, count = within(y, read_rows) ? bytes : 0;
        const uint8_t *from =
            gray.data + (within(y, read_rows) ? y * unsigned(gray.stride) + x : 0);
#if __CUDA_ARCH__ >= 800
        if (bytes >= 0)
            asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(
                             unsigned(__cvta_generic_to_shared(at(address, y)))),
                         "l"(from), "r"(count)
                         : "memory");
        asm volatile("cp.async.commit_group;" ::: "memory");
#else
        if (bytes < 0)
            return;
        *reinterpret_cast<uint4 *>(at(address, y)) =
            count ? __ldg(reinterpret_cast<const uint4 *>(from)) : uint4{};
        for (int outside = count; outside % PIECE; outside++)
            at(address, y)[outside] = 0;
#endif
    }

    // Until all but the last PENDING of this thread's pieces are there.
    template <int PENDING> __device__ __forceinline__ void wait() const {
#if __CUDA_ARCH__ >= 800
        asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory");
#endif
    }

    __device__ __forceinline__ void copy_out(const plane &copy, const Strip &strip,
                                             int group) const {
        const int y = GROUP_ROWS * group + row;
        if (within(y - GROUP_ROWS * strip.top, kept_rows))
            *reinterpret_cast<uint4 *>(copy.data + (y * unsigned(copy.stride) + x)) =
                *reinterpret_cast<const uint4 *>(at(address, y));
    }
};
