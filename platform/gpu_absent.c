/* What a build with no CUDA answers. With no GPU to describe, no frame is ever foreign. */
#include "platform/error.h"
#include "platform/gpu.h"
#include "platform/gpu_foreign.h"

static saccade_status refuse(saccade_error *error) {
    return FAIL(error, SACCADE_ERROR_GPU, "this build has no CUDA");
}

saccade_status gpu_describe(gpu_facts *facts, saccade_error *error) {
    *facts = (gpu_facts){0};
    return refuse(error);
}

saccade_status foreign_order_open(gpu_stream *order, saccade_error *error) {
    *order = NULL;
    return refuse(error);
}

void foreign_order_close(gpu_stream order) {
    (void)order;
}

saccade_status foreign_reserve(foreign_pixels *pixels, size_t copy_bytes, saccade_error *error) {
    (void)pixels, (void)copy_bytes;
    return refuse(error);
}

void foreign_free(foreign_pixels *pixels) {
    (void)pixels;
}

saccade_status foreign_locate(foreign_pixels *pixels, saccade_error *error) {
    (void)pixels;
    return refuse(error);
}

saccade_status foreign_follow(foreign_pixels *pixels, gpu_stream order, void *caller_stream,
                              void *caller_event, bool copies, saccade_error *error) {
    (void)pixels, (void)order, (void)caller_stream, (void)caller_event, (void)copies;
    return refuse(error);
}

bool foreign_is_written(const foreign_pixels *pixels) {
    (void)pixels;
    return true;
}

saccade_status foreign_copy_now(foreign_pixels *pixels, gpu_stream order, saccade_error *error) {
    (void)pixels, (void)order;
    return refuse(error);
}
