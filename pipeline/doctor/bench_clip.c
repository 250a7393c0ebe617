#include "pipeline/doctor/bench_clip.h"

#include "platform/base/error.h"
#include "stages/capture/video/clip_writer.h"

#include <saccade/doctor.h>
#include <stdlib.h>

saccade_status bench_clip_write(const char *path, const char *codec, int width, int height,
                                double fps, int frames, saccade_error *error) {
    TRY(image_check_size(width, height, error));
    const plane scene = {.data = malloc((size_t)width * (size_t)height),
                         .width = width,
                         .height = height,
                         .stride = (size_t)width};
    if (!scene.data)
        return FAIL_MEMORY(error, "the scene");
    saccade_doctor_draw_scene(scene.data, width, height, scene.stride);
    const saccade_status status = clip_write(path, codec, scene, fps, frames, error);
    free(scene.data);
    return status;
}
