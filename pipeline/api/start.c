/* From an open pipeline to a running clock. */
#include "pipeline/api/pipeline.h"

#include "pipeline/api/run_info.h"
#include "pipeline/stream/load.h"
#include "platform/base/error.h"
#include "platform/os/clock.h"
#include "platform/os/cpu.h"

enum {
    FEWEST_CORES_TO_SPIN = 4 /* the detector, the stages, capture and the sinks */
};

/* The first frame is not to pay for waking the capture threads. */
static const int64_t WAKING_NS = 2 * NS_PER_MS, WAKING_EACH_NS = 500 * NS_PER_US;

static saccade_status prime(frame_stream *stream, saccade_error *error) {
    return stream->location ? stream_prime(stream, error) : SACCADE_OK;
}

static bool can_run(const saccade_pipeline *pipeline, const frame_stream *stream) {
    return pipeline->early_failures[stream->lane].status == SACCADE_OK;
}

static saccade_status get_ready(saccade_pipeline *pipeline, frame_stream *stream,
                                saccade_error *error) {
    frame_input *input = &stream->input;
    const bool has_own_thread = pipeline->context.has_own_thread;
    if (!can_run(pipeline, stream)) {
        scheduler_retire(&pipeline->context.device.scheduler, stream->lane);
        return SACCADE_OK;
    }
    if (has_own_thread)
        input_allow_for_collector(input);
    /* A frame past a limit will fail in its turn. */
    const saccade_status warmed =
        stream->first ? stream_warm_up(stream, stream->first, input_usual_frames(input), error)
                      : SACCADE_OK;
    if (warmed != SACCADE_ERROR_FRAME)
        TRY(warmed);
    /* A push waits for its own result anyway, so its stages run within it. */
    if (has_own_thread || !input->is_pushed)
        TRY(user_stages_start_thread(&stream->stages.user, error));
    const bool reads_on_demand =
        input->times.pace == PACE_NONE && pipeline->stream_count == 1 && !has_own_thread;
    return input->is_pushed || reads_on_demand ? SACCADE_OK : input_start_thread(input, error);
}

/* After the engines, whose costs they would spoil, and side by side, as they will run. */
static saccade_status warm_up_user_stages(saccade_pipeline *pipeline, saccade_error *error) {
    frame_stream *const streams = pipeline->streams, *const end = streams + pipeline->stream_count;
    stream_context *context = &pipeline->context;
    const int wait = pipeline->settings.wait;
    context->spins_for_stages =
        wait == WAIT_SPIN || (wait == WAIT_AUTO && context->device.scheduler.overlapping &&
                              cpu_usable_cores() >= FEWEST_CORES_TO_SPIN);
    for (frame_stream *stream = streams; stream < end; stream++)
        if (stream->first && can_run(pipeline, stream))
            TRY(stream_begin_user_warm_up(stream, stream->first, error));
    for (frame_stream *stream = streams; stream < end; stream++)
        stream_end_user_warm_up(stream);
    return SACCADE_OK;
}

static void start_clocks(saccade_pipeline *pipeline) {
    const int64_t now_ns = clock_now_ns(),
                  waking_ns = WAKING_NS + WAKING_EACH_NS * (pipeline->stream_count - 1);
    for (int index = 0; index < pipeline->stream_count; index++) {
        frame_input *input = &pipeline->streams[index].input;
        input_start_clock(input, now_ns + (timetable_is_scheduled(&input->times) ? waking_ns : 0));
        if (!can_run(pipeline, &pipeline->streams[index]))
            input_fail(input, &pipeline->early_failures[index]);
    }
}

static saccade_status start(saccade_pipeline *pipeline, saccade_error *error) {
    stream_context *context = &pipeline->context;
    frame_stream *const streams = pipeline->streams, *const end = streams + pipeline->stream_count;
    TRY(pipeline_for_each_source(pipeline, prime, error));
    for (frame_stream *stream = streams; stream < end; stream++)
        TRY(get_ready(pipeline, stream, error));
    TRY(warm_up_user_stages(pipeline, error));
    const run_load load = load_assess(context, streams);
    if (pipeline->stream_count > 1)
        load_tell(&load, context, streams, &pipeline->notices);
    if (context->has_own_thread)
        TRY(dispatcher_start_thread(&pipeline->dispatch, error));
    pipeline->started = true;
    priority_take(&pipeline->priority, &pipeline->settings, &pipeline->dispatch,
                  &pipeline->notices);
    for (frame_stream *stream = streams; stream < end; stream++)
        TRY(run_info_begin(stream, &pipeline->priority, &load, error));
    start_clocks(pipeline);
    dispatcher_begin(&pipeline->dispatch);
    return SACCADE_OK;
}

saccade_status pipeline_start(saccade_pipeline *pipeline, bool on_own_thread,
                              saccade_error *error) {
    saccade_error *failure = &pipeline->failure;
    if (pipeline->finished)
        return FAIL(error, SACCADE_END, "the run is over");
    if (!pipeline->started && failure->status == SACCADE_OK) {
        pipeline->context.has_own_thread = on_own_thread;
        failure->status = start(pipeline, failure);
    }
    return failure->status == SACCADE_OK ? SACCADE_OK
                                         : FAIL(error, failure->status, "%s", failure->message);
}

saccade_status saccade_pipeline_start(saccade_pipeline *pipeline, saccade_error *error) {
    if (!pipeline || (pipeline->started && !pipeline->context.has_own_thread))
        return FAIL(error, SACCADE_ERROR_USAGE,
                    "saccade_pipeline_start needs a pipeline that has not detected on the "
                    "caller's thread");
    return pipeline_start(pipeline, true, error);
}
