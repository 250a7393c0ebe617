#include "pipeline/user/views.h"

#include "platform/base/error.h"
#include "stages/capture/picture/picture.h"
#include "stages/output/crop/align.h"

#include <saccade/stage.h>

enum {
    USUAL_CROPS = 16 /* so that one more face seldom allocates */
};

void views_init(frame_views *views, gpu_stream stream, int quarter_turns) {
    views->stream = stream;
    views->quarter_turns = quarter_turns;
    views->colour.memory.kind = views->host_copy.kind = views->crops.host.kind =
        views->whole.host.kind = stream ? USER_GPU.pinned : NULL;
}

void views_free(frame_views *views) {
    source_frame_free(&views->colour);
    jpeg_reader_free(views->reader);
    shared_buffer_free(&views->host_copy);
    shared_buffer_free(&views->crops.host);
    shared_buffer_free(&views->whole.host);
    if (!views->stream)
        return;
    USER_GPU.free(&views->crops.device);
    USER_GPU.free(&views->whole.device);
    USER_GPU.free(&views->device_tones);
}

void views_begin_frame(frame_views *views, const source_frame *picture) {
    views->picture = picture;
    views->pixels = NULL;
}

static saccade_status drain(frame_views *views, bool reclaims, saccade_error *error) {
    const shared_buffer *lent = reclaims && views->is_lent ? views->pixels->buffer : NULL;
    views->is_lent &= !reclaims;
    return USER_GPU.drain(lent, views->stream, error);
}

saccade_status views_end_stage(frame_views *views, saccade_error *error) {
    const bool was_used = views->stream_is_used;
    views->stream_is_used = views->host_has_view = false;
    return was_used ? drain(views, true, error) : SACCADE_OK;
}

/* Detection decodes only a JPEG's luma, and perhaps at a smaller size. */
static saccade_status find_pixels(frame_views *views, saccade_memory memory, saccade_error *error) {
    const source_frame *picture = views->picture;
    if ((unsigned)memory > SACCADE_MEMORY_CUDA)
        return FAIL(error, SACCADE_ERROR_USAGE, "the memory %d is unknown", (int)memory);
    if (memory == SACCADE_MEMORY_CUDA && !views->stream)
        return FAIL(error, SACCADE_ERROR_USAGE, "CUDA memory needs the CUDA back end");
    if (views->pixels)
        return SACCADE_OK;
    if (picture->encoding != ENCODING_NONE) {
        views->colour.levels = picture->levels;
        TRY(picture_decode(&views->reader, &picture->encoded, picture->encoding, true,
                           &views->colour, error));
        picture = &views->colour;
    }
    views->pixels = &picture->pixels;
    return SACCADE_OK;
}

/* Gives the addresses that kernels use. */
static saccade_status lend_pixels(frame_views *views, frame_pixels *on_gpu, saccade_error *error) {
    const shared_buffer *buffer = views->pixels->buffer;
    *on_gpu = *views->pixels;
    views->stream_is_used = true;
    if (on_gpu->where == PIXELS_CUDA)
        return SACCADE_OK;
    if (!views->is_lent)
        TRY(USER_GPU.lend(buffer, views->stream, error));
    views->is_lent = true;
    for (int index = 0; index < pixels_plane_count(on_gpu); index++) {
        const plane rows = pixels_plane(on_gpu, index);
        if (rows.data)
            pixels_set_plane(on_gpu, index, buffer->gpu + (rows.data - buffer->host), rows.stride);
    }
    return SACCADE_OK;
}

static saccade_status bring_to_host(frame_views *views, frame_pixels *on_host,
                                    saccade_error *error) {
    const frame_pixels *pixels = views->pixels;
    *on_host = *pixels;
    if (pixels->where != PIXELS_CUDA)
        return views->is_lent ? drain(views, true, error) : SACCADE_OK;
    TRY(pixels_reserve(on_host, pixels, &views->host_copy, pixels->image.stride, error));
    views->stream_is_used = true;
    for (int index = 0; index < pixels_plane_count(pixels); index++)
        if (pixels_plane(pixels, index).data)
            TRY(USER_GPU.copy(pixels_plane(on_host, index), pixels_plane(pixels, index), false,
                              views->stream, error));
    return drain(views, false, error);
}

saccade_status views_pixels(frame_views *views, saccade_memory memory, saccade_pixels *pixels,
                            saccade_error *error) {
    frame_pixels seen;
    TRY(find_pixels(views, memory, error));
    views->host_has_view = memory == SACCADE_MEMORY_HOST;
    TRY((views->host_has_view ? bring_to_host : lend_pixels)(views, &seen, error));
    *pixels = (saccade_pixels){.image = seen.image, .fourcc = layout_fourcc(seen.layout)};
    pixels->chroma_stride = pixels_public_chroma(&seen, pixels->chroma);
    if (views->picture->encoding != ENCODING_NONE) {
        pixels->encoded = views->picture->encoded.data;
        pixels->encoded_size = views->picture->encoded.size;
    }
    return SACCADE_OK;
}

static plane as_row(const uint8_t *bytes, size_t size) {
    return (plane){.data = (uint8_t *)bytes, .width = (int)size, .height = 1, .stride = size};
}

static saccade_status describe_source(frame_views *views, warp_source *seen, saccade_error *error) {
    frame_pixels pixels = *views->pixels;
    if (views->stream)
        TRY(lend_pixels(views, &pixels, error));
    *seen = warp_describe(&pixels, views->tones);
    if (!views->stream || !seen->tones)
        return SACCADE_OK;
    TRY(USER_GPU.reserve(&views->device_tones, WARP_TONES, error));
    seen->tones = views->device_tones.data;
    return USER_GPU.copy(as_row(seen->tones, WARP_TONES), as_row(views->tones, WARP_TONES), true,
                         views->stream, error);
}

/* What is to be made: the crops of `faces` or, if that is NULL, the whole picture. */
typedef struct {
    const saccade_face *faces;
    size_t count, room; /* the latter is the count to allocate for */
    int width, height;
} batch_order;

static size_t batch_bytes(batch_order order, size_t count) {
    return count * (size_t)order.width * (size_t)order.height * 3;
}

static saccade_status warp_all(frame_views *views, const saccade_result *result, batch_order order,
                               uint8_t *rgb, saccade_error *error) {
    warp_job job = {.width = order.width, .height = order.height};
    TRY(describe_source(views, &job.source, error));
    for (size_t done = 0; done < order.count;) {
        job.rgb = rgb + batch_bytes(order, done);
        for (job.count = 0; job.count < WARP_MAPS_IN_A_JOB && done < order.count; done++)
            job.maps[job.count++] =
                warp_map_unturn(order.faces ? align_map(&order.faces[done], order.width)
                                            : warp_map_whole(order.width, order.height,
                                                             result->width, result->height),
                                views->quarter_turns, result->width, result->height);
        if (views->stream)
            TRY(USER_GPU.warp(&job, views->stream, error));
        else
            warp_run(&job);
    }
    return SACCADE_OK;
}

static saccade_status make_batch(frame_views *views, const saccade_result *result,
                                 batch_order order, picture_batch *batch, saccade_memory memory,
                                 const uint8_t **rgb, saccade_error *error) {
    const bool for_host = memory == SACCADE_MEMORY_HOST;
    const size_t size = batch_bytes(order, order.count);
    const size_t room = batch_bytes(order, order.room) <= SACCADE_MAX_BATCH_BYTES / 16
                            ? batch_bytes(order, order.room)
                            : size;
    TRY(find_pixels(views, memory, error));
    if (for_host)
        TRY(shared_buffer_reserve(&batch->host, room, error));
    if (views->stream)
        TRY(USER_GPU.reserve(&batch->device, room, error));
    TRY(warp_all(views, result, order, views->stream ? batch->device.data : batch->host.host,
                 error));
    *rgb = for_host ? batch->host.host : batch->device.data;
    if (views->stream && for_host)
        TRY(USER_GPU.copy(as_row(batch->host.host, size), as_row(batch->device.data, size), false,
                          views->stream, error));
    /* The stage may go on reading the host's view, which the GPU's use would make fault. */
    return views->stream && (for_host || views->host_has_view)
               ? drain(views, views->host_has_view, error)
               : SACCADE_OK;
}

saccade_status views_crops(frame_views *views, const saccade_result *result, int side,
                           saccade_memory memory, const uint8_t **rgb, saccade_error *error) {
    batch_order order = {result->faces, result->face_count, USUAL_CROPS, side, side};
    if (side < 1 || side > SACCADE_MAX_SIDE ||
        batch_bytes(order, order.count) > SACCADE_MAX_BATCH_BYTES)
        return FAIL(error, SACCADE_ERROR_USAGE,
                    "%zu crops of %d pixels a side are empty, or past the limit of %u MiB",
                    order.count, side, SACCADE_MAX_BATCH_BYTES >> 20);
    while (order.room < order.count)
        order.room *= 2;
    *rgb = NULL;
    /* With no face, a JPEG need not be decoded. */
    return order.count ? make_batch(views, result, order, &views->crops, memory, rgb, error)
                       : SACCADE_OK;
}

saccade_status views_picture(frame_views *views, const saccade_result *result, int width,
                             int height, saccade_memory memory, const uint8_t **rgb,
                             saccade_error *error) {
    TRY(image_check_size(width, height, error));
    return make_batch(views, result, (batch_order){NULL, 1, 1, width, height}, &views->whole,
                      memory, rgb, error);
}
