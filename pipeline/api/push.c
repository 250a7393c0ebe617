/* The calls that bring the caller's own frames. */
#include "pipeline/api/pipeline.h"

#include "pipeline/stream/input_push.h"
#include "platform/base/error.h"

#include <string.h>

static saccade_status find_pushed(saccade_pipeline *pipeline, size_t source_index,
                                  const void *given, frame_stream **stream, saccade_error *error) {
    if (!pipeline || !given || source_index >= (size_t)pipeline->stream_count ||
        pipeline->streams[source_index].location)
        return FAIL(error, SACCADE_ERROR_USAGE,
                    "pushing needs a frame, and a pipeline opened with no source");
    *stream = &pipeline->streams[source_index];
    if (pipeline->finished)
        return FAIL(error, SACCADE_END, "the run is over");
    return SACCADE_OK;
}

static saccade_status repeat_failure(const frame_stream *stream, saccade_error *error) {
    const saccade_error *failure = &stream->failure;
    return failure->status == SACCADE_OK ? SACCADE_OK
                                         : FAIL(error, failure->status, "%s", failure->message);
}

/* For the calls that use the device on the calling thread. */
static saccade_status find_unstarted(saccade_pipeline *pipeline, size_t source_index,
                                     const void *given, frame_stream **stream,
                                     saccade_error *error) {
    TRY(find_pushed(pipeline, source_index, given, stream, error));
    if (pipeline->context.has_own_thread)
        return FAIL(error, SACCADE_ERROR_USAGE,
                    "after saccade_pipeline_start, frames are submitted, not prepared or pushed");
    TRY(repeat_failure(*stream, error));
    return (*stream)->input.stopping ? FAIL(error, SACCADE_END, "the run is over") : SACCADE_OK;
}

static saccade_status find_alone(saccade_pipeline *pipeline, const void *given,
                                 frame_stream **stream, saccade_error *error) {
    if (pipeline && pipeline->stream_count > 1)
        return FAIL(error, SACCADE_ERROR_USAGE,
                    "with several sources, frames are submitted after saccade_pipeline_start");
    return find_unstarted(pipeline, 0, given, stream, error);
}

/* With `buffer`, for frames that lie there too. */
static saccade_status prepare(frame_stream *stream, const saccade_input *like, int frame_count,
                              const shared_buffer *buffer, saccade_error *error) {
    saccade_frame *frame;
    TRY(input_make_like(&stream->input, like, &frame, error));
    saccade_status status = stream_warm_up(stream, frame, frame_count, error);
    if (status == SACCADE_OK && buffer)
        status = engine_plan(stream->context->device.lanes[stream->lane].engine, frame, buffer,
                             NULL, error);
    if (status == SACCADE_OK)
        status = stream_begin_user_warm_up(stream, frame, error);
    stream_end_user_warm_up(stream);
    input_recycle(&stream->input, frame);
    return status;
}

saccade_status saccade_pipeline_prepare_input(saccade_pipeline *pipeline, size_t source_index,
                                              const saccade_input *input, saccade_error *error) {
    frame_stream *stream;
    TRY(find_unstarted(pipeline, source_index, input, &stream, error));
    TRY(input_check_pushed(&stream->input, input, false, error));
    dispatcher_take_back(&pipeline->dispatch);
    /* One more, for a result that is on its way to another thread. */
    return prepare(stream, input, input_usual_frames(&stream->input) + 1, NULL, error);
}

saccade_status saccade_pipeline_prepare(saccade_pipeline *pipeline, const saccade_image *image,
                                        uint8_t **buffer, saccade_error *error) {
    frame_stream *stream;
    TRY(find_alone(pipeline, image, &stream, error));
    frame_input *input = &stream->input;
    const saccade_input like = {.image = *image};
    TRY(input_check_pushed(input, &like, false, error));
    dispatcher_take_back(&pipeline->dispatch);
    TRY(shared_buffer_reserve(&input->prepared, image->stride * (size_t)image->height, error));
    memset(input->prepared.host, 0, input->prepared.capacity);
    /* A push has one frame on its way at a time. */
    const int frame_count = input_usual_frames(input) - input->frames.slot_count + 1;
    TRY(prepare(stream, &like, frame_count, &input->prepared, error));
    if (buffer)
        *buffer = input->prepared.host;
    return pipeline_start(pipeline, false, error);
}

saccade_status saccade_pipeline_push_input(saccade_pipeline *pipeline, const saccade_input *input,
                                           const saccade_result **result, saccade_error *error) {
    frame_stream *stream;
    if (result)
        *result = NULL;
    TRY(find_alone(pipeline, input, &stream, error));
    if (!result)
        return FAIL(error, SACCADE_ERROR_USAGE, "pushing needs a place for the result");
    TRY(input_check_pushed(&stream->input, input, true, error));
    TRY(pipeline_start(pipeline, false, error));
    dispatcher_take_back(&pipeline->dispatch);
    TRY(input_push(&stream->input, input, true, error));
    /* The frames lost before it reach only the sinks. */
    do
        TRY(dispatcher_give(&pipeline->dispatch, true, result, error));
    while ((*result)->frame + 1 < stream->input.times.next_frame);
    return repeat_failure(stream, error);
}

saccade_status saccade_pipeline_push(saccade_pipeline *pipeline, const saccade_image *image,
                                     int64_t capture_ns, const saccade_result **result,
                                     saccade_error *error) {
    saccade_input input = {.monotonic_ns = capture_ns};
    if (image)
        input.image = *image;
    return saccade_pipeline_push_input(pipeline, image ? &input : NULL, result, error);
}

saccade_status saccade_pipeline_submit(saccade_pipeline *pipeline, size_t source_index,
                                       const saccade_input *input, saccade_error *error) {
    frame_stream *stream;
    TRY(find_pushed(pipeline, source_index, input, &stream, error));
    if (!pipeline->context.has_own_thread)
        return FAIL(error, SACCADE_ERROR_USAGE, "submitting needs saccade_pipeline_start first");
    TRY(pipeline_start(pipeline, true, error));
    TRY(input_check_pushed(&stream->input, input, true, error));
    return input_push(&stream->input, input, false, error);
}
