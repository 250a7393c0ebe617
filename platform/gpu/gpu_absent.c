/* What a build with no CUDA answers. With no GPU to describe, no frame lies in CUDA memory. */
#include "platform/base/error.h"
#include "platform/gpu/external_memory.h"
#include "platform/gpu/gpu.h"

static saccade_status refuse(saccade_error *error) {
    return FAIL(error, SACCADE_ERROR_GPU, "this build has no CUDA");
}

saccade_status gpu_describe(gpu_facts *facts, saccade_error *error) {
    *facts = (gpu_facts){0};
    return refuse(error);
}

saccade_status external_reserve(external_memory *self, gpu_stream *order, const frame_pixels *like,
                                saccade_error *error) {
    (void)self, (void)order, (void)like;
    return refuse(error);
}

void external_free(external_memory *self) {
    (void)self;
}

void external_close_order(gpu_stream order) {
    (void)order;
}

saccade_status external_follow(external_memory *self, gpu_stream *order, frame_pixels *pixels,
                               saccade_error *error) {
    return external_reserve(self, order, pixels, error);
}

bool external_is_ready(const frame_pixels *pixels) {
    (void)pixels;
    return true;
}

saccade_status external_begin_copy(external_memory *self, gpu_stream *order,
                                   const frame_pixels *pixels, saccade_error *error) {
    return external_reserve(self, order, pixels, error);
}

saccade_status external_end_copy(external_memory *self, frame_pixels *pixels,
                                 saccade_error *error) {
    return external_reserve(self, NULL, pixels, error);
}
