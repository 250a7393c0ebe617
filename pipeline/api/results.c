/* How results reach the caller, and how it holds on to them. */
#include "pipeline/api/pipeline.h"

#include "pipeline/stream/input_push.h"
#include "platform/base/error.h"

#include <string.h>

static bool has_pushed_source(const saccade_pipeline *pipeline) {
    for (int index = 0; index < pipeline->stream_count; index++)
        if (!pipeline->streams[index].location)
            return true;
    return false;
}

saccade_status saccade_pipeline_next(saccade_pipeline *pipeline, const saccade_result **result,
                                     saccade_error *error) {
    if (!pipeline || !result || (!pipeline->context.has_own_thread && has_pushed_source(pipeline)))
        return FAIL(error, SACCADE_ERROR_USAGE,
                    "saccade_pipeline_next needs a result, and a pipeline that reads its sources "
                    "or was started");
    *result = NULL;
    TRY(pipeline_start(pipeline, false, error));
    return dispatcher_give(&pipeline->dispatch, true, result, error);
}

saccade_status saccade_pipeline_collect(saccade_pipeline *pipeline, const saccade_result **result,
                                        saccade_error *error) {
    if (!pipeline || !result || !pipeline->context.has_own_thread)
        return FAIL(error, SACCADE_ERROR_USAGE,
                    "saccade_pipeline_collect needs a result, and saccade_pipeline_start first");
    *result = NULL;
    TRY(pipeline_start(pipeline, true, error));
    return dispatcher_give(&pipeline->dispatch, false, result, error);
}

int saccade_pipeline_descriptor(const saccade_pipeline *pipeline) {
    return pipeline ? pipeline->dispatch.results.filled.descriptor : -1;
}

saccade_status saccade_frame_hold(const saccade_result *result, saccade_frame **held,
                                  saccade_error *error) {
    if (!result || !held)
        return FAIL(error, SACCADE_ERROR_USAGE,
                    "holding needs a result, and a place for its frame");
    *held = NULL;
    const saccade_frame *given = (const saccade_frame *)(const void *)result;
    saccade_pipeline *pipeline = given->pool->owner;
    frame_stream *stream = &pipeline->streams[result->source_index];
    const int most = settings_held_frames(&stream->settings);
    if (pipeline->held[stream->lane] >= most)
        return FAIL(error, SACCADE_AGAIN,
                    "%d frames of %s are held already; release one, or raise the setting \"hold\"",
                    most, result->source);
    saccade_frame *frame = frame_retain(given);
    const saccade_status status =
        frame_has_result(result) ? input_keep_pixels(&stream->input, frame, error) : SACCADE_OK;
    if (status != SACCADE_OK) {
        frame_release(frame);
        return status;
    }
    pipeline->held[stream->lane]++;
    pipeline->users++;
    *held = frame;
    return SACCADE_OK;
}

/* The pool has one frame to spare beside those that the caller may hold. */
saccade_status saccade_work_hold(saccade_work *given, saccade_frame **held, saccade_error *error) {
    if (!given || !held)
        return FAIL(error, SACCADE_ERROR_USAGE,
                    "holding needs a stage's work, and a place for its frame");
    *held = NULL;
    saccade_frame *frame = work_of(given)->frame, *none = NULL;
    const source_frame *picture = frame ? &frame->picture : NULL;
    saccade_pipeline *pipeline = frame ? frame->pool->owner : NULL;
    const size_t index = given->result->source_index;
    if (!frame || picture->encoding != ENCODING_NONE || !pixels_are_on_host(&picture->pixels) ||
        picture->pixels.buffer == &pipeline->streams[index].input.prepared)
        return FAIL(error, SACCADE_AGAIN, "these pixels are not the frame's own, so copy them");
    if (!atomic_compare_exchange_strong(&pipeline->held_by_stage[index], &none, frame))
        return FAIL(error, SACCADE_AGAIN, "a source's stages hold one frame at a time");
    pipeline->users++;
    *held = frame_retain(frame);
    return SACCADE_OK;
}

void saccade_frame_release(saccade_frame *frame) {
    if (!frame)
        return;
    saccade_pipeline *pipeline = frame->pool->owner;
    /* A stage may release its frame while the detector still writes the result. */
    int index = 0;
    while (frame->pool != &pipeline->streams[index].input.pool &&
           frame->pool != &pipeline->streams[index].bare_frames)
        index++;
    saccade_frame *expected = frame;
    const bool was_stages =
        atomic_compare_exchange_strong(&pipeline->held_by_stage[index], &expected, NULL);
    frame_release(frame);
    pipeline->held[index] -= !was_stages;
    pipeline_release(pipeline);
}

const saccade_result *saccade_frame_result(const saccade_frame *frame) {
    return frame ? &frame->result : NULL;
}

static saccade_status check_pixels(const saccade_frame *frame, const void *target,
                                   saccade_error *error) {
    if (!frame || !target)
        return FAIL(error, SACCADE_ERROR_USAGE,
                    "the call needs a frame, and a place for its pixels");
    if (!frame_has_pixels(frame))
        return FAIL(error, SACCADE_ERROR_FRAME, "a frame that is %s has no pixels",
                    saccade_outcome_name(frame->result.status));
    return SACCADE_OK;
}

saccade_status saccade_frame_pixels(const saccade_frame *frame, saccade_pixels *pixels,
                                    saccade_error *error) {
    TRY(check_pixels(frame, pixels, error));
    const source_frame *picture = &frame->picture;
    const frame_pixels *given = &picture->pixels;
    *pixels = (saccade_pixels){.image = given->image, .fourcc = layout_fourcc(given->layout)};
    pixels->chroma_stride = pixels_public_chroma(given, pixels->chroma);
    if (picture->encoding != ENCODING_NONE)
        pixels->encoded = source_frame_bytes(picture, &pixels->encoded_size);
    return SACCADE_OK;
}

static void copy_rows(const uint8_t *rgb, const saccade_result *result, bool swaps, uint8_t *pixels,
                      size_t stride) {
    const size_t row_bytes = format_row_bytes(SACCADE_FORMAT_RGB, result->width);
    for (int y = 0; y < result->height; y++, rgb += row_bytes, pixels += stride) {
        memcpy(pixels, rgb, row_bytes);
        for (size_t at = 0; swaps && at < row_bytes; at += 3) {
            pixels[at] = rgb[at + 2];
            pixels[at + 2] = rgb[at];
        }
    }
}

saccade_status saccade_frame_copy_colour(const saccade_frame *frame, saccade_format format,
                                         uint8_t *pixels, size_t stride, saccade_error *error) {
    TRY(check_pixels(frame, pixels, error));
    if ((format != SACCADE_FORMAT_RGB && format != SACCADE_FORMAT_BGR) ||
        stride < format_row_bytes(format, frame->result.width))
        return FAIL(error, SACCADE_ERROR_USAGE,
                    "colour is copied as RGB or BGR, with a stride of three bytes a pixel or more");
    byte_buffer rgb = {0}, scratch = {0};
    const saccade_status status = frame_to_rgb(frame, &rgb, &scratch, error);
    if (status == SACCADE_OK)
        copy_rows(rgb.data, &frame->result, format == SACCADE_FORMAT_BGR, pixels, stride);
    bytes_free(&rgb);
    bytes_free(&scratch);
    return status;
}
