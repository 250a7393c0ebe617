/* A plugin with a CUDA kernel: how brightly each face is lit, from 0 to 255.
 *
 *     nvcc -shared -Xcompiler -fPIC brightness.cu $(pkg-config --cflags --libs saccade) \
 *         -o libbrightness.so
 *     saccade run /dev/video0 --stage brightness=./libbrightness.so,64 --output -
 *
 * The argument is the side of the crops, 32 unless given. */
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <saccade/stage.h>

enum {
    MOST_FACES = 256,
    WARP = 32
};

struct lamp {
    int side;
    unsigned *levels; /* pinned, so that the kernel's answers need no copy */
    char json[4 * MOST_FACES + 3];
};

/* One warp for each face. */
static __global__ void mean_level(const uint8_t *crops, unsigned crop_bytes, unsigned *levels) {
    unsigned sum = 0;
    for (unsigned at = threadIdx.x; at < crop_bytes; at += WARP)
        sum += crops[blockIdx.x * crop_bytes + at];
    for (int distance = WARP / 2; distance > 0; distance /= 2)
        sum += __shfl_down_sync(~0U, sum, distance);
    if (threadIdx.x == 0)
        levels[blockIdx.x] = sum / crop_bytes;
}

static saccade_status fail(saccade_error *error, const char *why) {
    snprintf(error->message, sizeof error->message, "%s", why);
    return SACCADE_ERROR_FRAME;
}

static saccade_status open_lamp(void **state, const char *argument, const char *,
                                saccade_error *error) {
    const int side = *argument ? atoi(argument) : 32;
    if (side < 1 || side > 256)
        return fail(error, "its argument is a side of 1 to 256 pixels");
    unsigned *levels;
    const cudaError_t code = cudaMallocHost(&levels, MOST_FACES * sizeof *levels);
    if (code != cudaSuccess)
        return fail(error, cudaGetErrorString(code));
    *state = new lamp{side, levels, {}};
    return SACCADE_OK;
}

static saccade_status run_lamp(void *state, saccade_work *work, saccade_error *error) {
    lamp *self = static_cast<lamp *>(state);
    const unsigned count = std::min<size_t>(work->result->face_count, MOST_FACES);
    if (!count)
        return SACCADE_OK;
    const uint8_t *crops;
    const saccade_status status =
        saccade_work_crops(work, self->side, SACCADE_MEMORY_CUDA, &crops, error);
    if (status != SACCADE_OK)
        return status;

    cudaStream_t stream = static_cast<cudaStream_t>(saccade_work_stream(work));
    mean_level<<<count, WARP, 0, stream>>>(crops, self->side * self->side * 3, self->levels);
    cudaError_t code = cudaGetLastError();
    if (code != cudaSuccess || (code = cudaStreamSynchronize(stream)) != cudaSuccess)
        return fail(error, cudaGetErrorString(code));

    char *end = self->json;
    for (unsigned face = 0; face < count; face++)
        end += sprintf(end, "%c%u", face ? ',' : '[', self->levels[face]);
    sprintf(end, "]");
    return saccade_work_note(work, self->json, error);
}

static void close_lamp(void *state) {
    cudaFreeHost(static_cast<lamp *>(state)->levels);
    delete static_cast<lamp *>(state);
}

const saccade_user_stage saccade_plugin = {
    SACCADE_AFTER_TRACKING, run_lamp, open_lamp, close_lamp, nullptr, {}};
