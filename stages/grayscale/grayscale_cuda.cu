/* A thread converts a run of 16 source pixels at a time, held as four words. */
#include "platform/gpu/warp.cuh"
#include "stages/grayscale/grayscale_pixel.h"

namespace {

constexpr int WARPS = 8;
constexpr int RUN = 16;
constexpr int WARP_PIXELS = WARP * RUN;

/* Raw formats take more rows a block, to spread the cost of copying the tone table. */
__host__ __device__ inline int rows_per_warp(saccade_format format) {
    return format_uses_tone(format) ? 4 : 1;
}

/* Byte loads serve any address; rows usually start on 16 bytes, or at least on 4. */
__device__ __forceinline__ void load_words(const uint8_t *bytes, int count, uint32_t *words) {
    const uintptr_t address = reinterpret_cast<uintptr_t>(bytes);
    if (address % 16 == 0) {
#pragma unroll
        for (int index = 0; index < count; index += 4) {
            const uint4 loaded = *reinterpret_cast<const uint4 *>(bytes + 4 * index);
            words[index] = loaded.x;
            words[index + 1] = loaded.y;
            words[index + 2] = loaded.z;
            words[index + 3] = loaded.w;
        }
    } else if (address % 4 == 0) {
#pragma unroll
        for (int index = 0; index < count; index++)
            words[index] = reinterpret_cast<const uint32_t *>(bytes)[index];
    } else {
#pragma unroll
        for (int index = 0; index < count; index++)
            words[index] = bytes[4 * index] | bytes[4 * index + 1] << 8 |
                           bytes[4 * index + 2] << 16 | uint32_t(bytes[4 * index + 3]) << 24;
    }
}

__device__ __forceinline__ uint32_t byte_at(const uint32_t *words, int index) {
    return __byte_perm(words[index / 4], 0, 0x4440 + index % 4);
}

__device__ __forceinline__ uint32_t with_byte(uint32_t word, int index, uint32_t value) {
    return index % 4 ? word + (value << 8 * (index % 4)) : value;
}

template <saccade_format FORMAT>
__device__ __forceinline__ uint32_t luma_at(const uint32_t *words, int pixel) {
    const int first = pixel * source_pixel_bytes(FORMAT);
    if (FORMAT == SACCADE_FORMAT_RGB || FORMAT == SACCADE_FORMAT_RGBA)
        return gray_from_rgb(byte_at(words, first), byte_at(words, first + 1),
                             byte_at(words, first + 2));
    if (FORMAT == SACCADE_FORMAT_BGR || FORMAT == SACCADE_FORMAT_BGRA)
        return gray_from_rgb(byte_at(words, first + 2), byte_at(words, first + 1),
                             byte_at(words, first));
    return byte_at(words, first + (FORMAT == SACCADE_FORMAT_UYVY));
}

template <saccade_format FORMAT>
__device__ __forceinline__ void convert_luma_run(const grayscale_job &job, int x, int y,
                                                 uint32_t (&gray)[4]) {
    uint32_t words[RUN];
    load_words(source_pixel(&job, FORMAT, x, y), 4 * source_pixel_bytes(FORMAT), words);
    if (job.limited_range) {
#pragma unroll
        for (int pixel = 0; pixel < RUN; pixel++)
            gray[pixel / 4] =
                with_byte(gray[pixel / 4], pixel, gray_from_limited(luma_at<FORMAT>(words, pixel)));
    } else if (FORMAT == SACCADE_FORMAT_GREY) {
#pragma unroll
        for (int word = 0; word < 4; word++)
            gray[word] = words[word];
    } else {
#pragma unroll
        for (int pixel = 0; pixel < RUN; pixel++)
            gray[pixel / 4] = with_byte(gray[pixel / 4], pixel, luma_at<FORMAT>(words, pixel));
    }
}

template <saccade_format FORMAT>
__device__ __forceinline__ void add_samples(const grayscale_job &job, int x, int y,
                                            uint32_t (&sums)[RUN + 1]) {
    uint32_t words[RUN / 2];
    load_words(source_pixel(&job, FORMAT, x, y), 4 * source_pixel_bytes(FORMAT), words);
#pragma unroll
    for (int pixel = 0; pixel < RUN; pixel++)
        sums[pixel] += raw_sample(&job, FORMAT == SACCADE_FORMAT_BAYER8
                                            ? byte_at(words, pixel)
                                            : words[pixel / 2] >> 16 * (pixel % 2));
    /* At the row's end, the last window is the one before it again. */
    if (format_is_bayer(FORMAT))
        sums[RUN] +=
            raw_sample_at(&job, FORMAT, x + RUN < job.source.width ? x + RUN : x + RUN - 2, y);
}

template <saccade_format FORMAT>
__device__ __forceinline__ void convert_raw_run(const grayscale_job &job, const uint8_t *tone,
                                                int x, int y, uint32_t (&gray)[4]) {
    uint32_t sums[RUN + 1] = {};
    if (format_is_bayer(FORMAT)) {
        const int top = bayer_window_start(y, job.source.height);
        add_samples<FORMAT>(job, x, top, sums);
        add_samples<FORMAT>(job, x, min(top + 1, job.source.height - 1), sums);
    } else {
        add_samples<FORMAT>(job, x, y, sums);
    }
#pragma unroll
    for (int pixel = 0; pixel < RUN; pixel++) {
        const uint32_t four_samples =
            format_is_bayer(FORMAT) ? sums[pixel] + sums[pixel + 1] : 4 * sums[pixel];
        gray[pixel / 4] = with_byte(gray[pixel / 4], pixel, tone[tone_index(&job, four_samples)]);
    }
}

/* Past the row's end the bytes mean nothing. */
template <saccade_format FORMAT>
__device__ __forceinline__ void convert_run(const grayscale_job &job, const uint8_t *tone, int x,
                                            int y, uint32_t (&gray)[4]) {
    gray[0] = gray[1] = gray[2] = gray[3] = 0;
    if (x + RUN > job.source.width) {
        /* Shifting each pixel in keeps the run in registers. */
#pragma unroll 1
        for (int column = job.source.width - 1; column >= x; column--) {
#pragma unroll
            for (int word = 3; word > 0; word--)
                gray[word] = __funnelshift_l(gray[word - 1], gray[word], 8);
            gray[0] = gray[0] << 8 | source_gray(&job, FORMAT, tone, column, y);
        }
    } else if (format_uses_tone(FORMAT)) {
        convert_raw_run<FORMAT>(job, tone, x, y, gray);
    } else {
        convert_luma_run<FORMAT>(job, x, y, gray);
    }
}

/* Parameters are slow to read at a different index in each thread; shared memory is not. */
template <saccade_format FORMAT>
__device__ __forceinline__ const uint8_t *share_tone(const grayscale_job &job) {
    if (!format_uses_tone(FORMAT))
        return nullptr;
    __shared__ uint32_t tone[GRAYSCALE_TONE_WORDS];
    for (int word = threadIdx.y * WARP + threadIdx.x; word < GRAYSCALE_TONE_WORDS;
         word += WARPS * WARP)
        tone[word] = job.tone[word];
    __syncthreads();
    return reinterpret_cast<const uint8_t *>(tone);
}

template <saccade_format FORMAT>
__global__ void __launch_bounds__(WARPS *WARP) grayscale_direct(const grayscale_job job) {
    const uint8_t *tone = share_tone<FORMAT>(job);
    const int x = blockIdx.x * WARP_PIXELS + threadIdx.x * RUN;
    const int top = (blockIdx.y * WARPS + threadIdx.y) * rows_per_warp(FORMAT);
    if (x >= job.gray.width)
        return;
#pragma unroll 1
    for (int y = top; y < min(top + rows_per_warp(FORMAT), job.gray.height); y++) {
        uint32_t gray[4];
        convert_run<FORMAT>(job, tone, x, y, gray);
        uint8_t *target = plane_row(job.gray, y) + x;
        if (x + RUN <= job.gray.width) {
            *reinterpret_cast<uint4 *>(target) = make_uint4(gray[0], gray[1], gray[2], gray[3]);
        } else {
#pragma unroll
            for (int pixel = 0; pixel < RUN - 1; pixel++)
                if (x + pixel < job.gray.width)
                    target[pixel] = uint8_t(byte_at(gray, pixel));
        }
    }
}

/* Weighs a run of columns down the footprint of row `v`, two 16-bit sums to a word. */
template <saccade_format FORMAT>
__device__ __forceinline__ void sum_columns(const grayscale_job &job, const uint8_t *tone, int x,
                                            int v, uint4 *target) {
    uint32_t sums[RUN / 2] = {};
    for (footprint rows = footprint_at(&job.down, v); !footprint_done(&rows);) {
        uint32_t gray[4];
        convert_run<FORMAT>(job, tone, x, clamp_int(rows.position, 0, job.source.height - 1), gray);
        const uint32_t weight = footprint_take(&rows, &job.down);
#pragma unroll
        for (int pair = 0; pair < RUN / 2; pair++)
            sums[pair] += weight * __byte_perm(gray[pair / 2], 0, pair % 2 ? 0x4342 : 0x4140);
    }
    target[0] = make_uint4(sums[0], sums[1], sums[2], sums[3]);
    target[1] = make_uint4(sums[4], sums[5], sums[6], sums[7]);
}

/* A warp makes `strip_width` pixels of a row: down into shared memory, then across. */
template <saccade_format FORMAT>
__global__ void __launch_bounds__(WARPS *WARP)
    grayscale_scaled(const grayscale_job job, const int strip_width) {
    __shared__ uint4 shared_sums[WARPS][2 * WARP];
    const uint8_t *tone = share_tone<FORMAT>(job);
    const int v = blockIdx.y * WARPS + threadIdx.y;
    if (v >= job.down.size)
        return;
    const int left = blockIdx.x * strip_width, right = min(left + strip_width, job.across.size);
    const int source_left = max(footprint_at(&job.across, left).position, 0) / RUN * RUN;
    const int source_right =
        min(footprint_at(&job.across, right - 1).position + job.across.max_taps, job.source.width);
    const int x = source_left + threadIdx.x * RUN;
    if (x < source_right)
        sum_columns<FORMAT>(job, tone, x, v, &shared_sums[threadIdx.y][2 * threadIdx.x]);
    __syncwarp();

    const uint16_t *sums = reinterpret_cast<const uint16_t *>(shared_sums[threadIdx.y]);
    const turned_view view = turned_view_of(&job);
    for (int u = left + threadIdx.x; u < right; u += WARP) {
        uint32_t sum_q16 = 0;
        for (footprint columns = footprint_at(&job.across, u); !footprint_done(&columns);) {
            const uint32_t sum =
                sums[clamp_int(columns.position, 0, job.source.width - 1) - source_left];
            sum_q16 += sum * footprint_take(&columns, &job.across);
        }
        view.origin[u * view.across + v * view.down] = gray_from_weighted(sum_q16);
    }
}

/* As many pixels as have their footprints within a warp's runs, wherever the first one starts. */
int widest_strip(const grayscale_axis &axis) {
    const int64_t room_q32 = int64_t(WARP_PIXELS - RUN - axis.max_taps) << 32;
    const int widest = int(room_q32 / axis.pitch_q32) + 1;
    return divide_up(axis.size, divide_up(axis.size, widest));
}

/* A coarse pass mostly takes the means of whole squares, whose pixels all weigh the same. */
template <int SIDE, typename Pixels>
__global__ void __launch_bounds__(WARPS *WARP)
    grayscale_squares(const uint8_t *source, const size_t stride, const plane gray) {
    static_assert(SIDE % 4 == 0 && sizeof(Pixels) == RUN / SIDE, "a run makes `Pixels`");
    const int run = blockIdx.x * WARP + threadIdx.x, y = blockIdx.y * WARPS + threadIdx.y;
    if (run * (RUN / SIDE) >= gray.width || y >= gray.height)
        return;
    uint32_t sums[RUN / SIDE] = {}, pixels = 0;
#pragma unroll
    for (int row = 0; row < SIDE; row++) {
        const uint4 loaded =
            reinterpret_cast<const uint4 *>(source + (y * SIDE + row) * stride)[run];
        const uint32_t words[4] = {loaded.x, loaded.y, loaded.z, loaded.w};
#pragma unroll
        for (int word = 0; word < 4; word++)
            sums[4 * word / SIDE] += __vsadu4(words[word], 0);
    }
#pragma unroll
    for (int pixel = 0; pixel < RUN / SIDE; pixel++)
        pixels = with_byte(pixels, pixel, (sums[pixel] + SIDE * SIDE / 2) / (SIDE * SIDE));
    reinterpret_cast<Pixels *>(plane_row(gray, y))[run] = Pixels(pixels);
}

/* For luma bytes. */
bool takes_squares(const grayscale_job &job, int side) {
    const saccade_image &source = job.source;
    return !job.limited_range && !job.quarter_turns && source.width == side * job.gray.width &&
           source.height == side * job.gray.height &&
           (reinterpret_cast<uintptr_t>(source.data) | source.stride | source.width) % RUN == 0;
}

template <saccade_format FORMAT> void launch(const grayscale_job &job, gpu_stream stream) {
    const dim3 block(WARP, WARPS);
    if (job.direct) {
        const dim3 grid(divide_up(job.gray.width, WARP_PIXELS),
                        divide_up(job.gray.height, WARPS * rows_per_warp(FORMAT)));
        grayscale_direct<FORMAT><<<grid, block, 0, stream>>>(job);
    } else if (FORMAT == SACCADE_FORMAT_GREY && (takes_squares(job, 4) || takes_squares(job, 8))) {
        const auto kernel =
            takes_squares(job, 4) ? grayscale_squares<4, uint32_t> : grayscale_squares<8, uint16_t>;
        const dim3 grid(divide_up(job.source.width, WARP_PIXELS),
                        divide_up(job.gray.height, WARPS));
        kernel<<<grid, block, 0, stream>>>(job.source.data, job.source.stride, job.gray);
    } else {
        const int strip_width = widest_strip(job.across);
        const dim3 grid(divide_up(job.across.size, strip_width), divide_up(job.down.size, WARPS));
        grayscale_scaled<FORMAT><<<grid, block, 0, stream>>>(job, strip_width);
    }
}

} // namespace

void grayscale_launch(const grayscale_job *job, gpu_stream stream) {
    switch (job->source.format) {
    case SACCADE_FORMAT_GREY:
    case SACCADE_FORMAT_NV12:
    case SACCADE_FORMAT_I420:
        return launch<SACCADE_FORMAT_GREY>(*job, stream);
    case SACCADE_FORMAT_YUYV:
        return launch<SACCADE_FORMAT_YUYV>(*job, stream);
    case SACCADE_FORMAT_UYVY:
        return launch<SACCADE_FORMAT_UYVY>(*job, stream);
    case SACCADE_FORMAT_RGB:
        return launch<SACCADE_FORMAT_RGB>(*job, stream);
    case SACCADE_FORMAT_BGR:
        return launch<SACCADE_FORMAT_BGR>(*job, stream);
    case SACCADE_FORMAT_RGBA:
        return launch<SACCADE_FORMAT_RGBA>(*job, stream);
    case SACCADE_FORMAT_BGRA:
        return launch<SACCADE_FORMAT_BGRA>(*job, stream);
    case SACCADE_FORMAT_GREY16:
        return launch<SACCADE_FORMAT_GREY16>(*job, stream);
    case SACCADE_FORMAT_BAYER8:
        return launch<SACCADE_FORMAT_BAYER8>(*job, stream);
    case SACCADE_FORMAT_BAYER16:
        return launch<SACCADE_FORMAT_BAYER16>(*job, stream);
    }
}
