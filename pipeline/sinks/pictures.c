#include "pipeline/sinks/pictures.h"

#include "platform/error.h"

#include <sys/stat.h>

static bool is_regular_file(const char *path) {
    struct stat facts;
    return strcmp(path, "-") != 0 && stat(path, &facts) == 0 && S_ISREG(facts.st_mode);
}

saccade_status sink_open_pictures(const sink *self, bool needs_sound, picture_writer **opened,
                                  saccade_error *error) {
    const sink_source *owner = &self->sources[self->first_source];
    const source_facts *facts = owner->facts;
    const bool is_video = facts && strcmp(facts->kind, "video") == 0;
    const bool has_original = is_video && is_regular_file(owner->location);
    if (needs_sound && is_video && !has_original && picture_target_of(self->target) == TARGET_VIDEO)
        event_queue_tell(owner->events, "sound is kept only from a file, not from a pipe or a URL");
    const video_options options = {.original = has_original ? owner->location : NULL,
                                   .needs_sound = needs_sound,
                                   .live = !owner->waits,
                                   .fps =
                                       facts && facts->fps > 0 ? facts->fps : self->settings->fps};
    return picture_writer_open(self->target, &options, opened, error);
}

saccade_status frame_to_rgb_picture(const saccade_frame *frame, picture *copy, byte_buffer *scratch,
                                    saccade_error *error) {
    copy->width = frame->result.width;
    copy->height = frame->result.height;
    copy->layout = layout_from_format(SACCADE_FORMAT_RGB);
    copy->full_range = true;
    TRY(frame_to_rgb(frame, &copy->pixels, scratch, error));
    return bytes_reserve(&copy->pixels, copy->pixels.size + PICTURE_SPARE_BYTES)
               ? SACCADE_OK
               : FAIL_MEMORY(error, "a frame in colour");
}

static bool has_upright_planes(const saccade_frame *frame) {
    const frame_pixels *given = &frame->picture.pixels;
    return given->chroma[1].data && !given->layout->red_first && !frame->pool->quarter_turns &&
           given->image.width == frame->result.width && given->image.height == frame->result.height;
}

saccade_status frame_to_video_picture(const saccade_frame *frame, picture *copy,
                                      byte_buffer *scratch, saccade_error *error) {
    if (!has_upright_planes(frame))
        return frame_to_rgb_picture(frame, copy, scratch, error);
    const saccade_image *image = &frame->picture.pixels.image;
    copy->width = image->width;
    copy->height = image->height;
    copy->layout = frame->picture.pixels.layout;
    copy->full_range = !image_is_limited_range(image);
    const size_t size = layout_frame_bytes(copy->layout, (size_t)image->width, image->height);
    if (!bytes_reserve(&copy->pixels, size + PICTURE_SPARE_BYTES))
        return FAIL_MEMORY(error, "a frame of video");
    copy->pixels.size = size;
    for (int index = 0; index < picture_plane_count(copy); index++) {
        const plane to = picture_plane(copy, index),
                    from = pixels_plane(&frame->picture.pixels, index);
        for (int y = 0; y < to.height; y++)
            memcpy(plane_row(to, y), plane_row(from, y), (size_t)to.width);
    }
    return SACCADE_OK;
}
