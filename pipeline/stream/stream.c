/* A stream's life: open, warm up, close. */
#include "pipeline/stream/stream.h"

#include "pipeline/device/model.h"
#include "platform/base/error.h"
#include "platform/os/clock.h"

#include <stdlib.h>
#include <string.h>

/* A caller that collects now and then does not hold up the results of a burst of drops. */
enum {
    UNCOLLECTED_MISSES = 32
};

saccade_status stream_init(frame_stream *stream, stream_context *context,
                           const saccade_settings *settings, saccade_error *error) {
    run_sinks *sinks = &context->sinks;
    const size_t index = sinks->source_count++;
    stream->context = context;
    stream->lane = (int)index;
    settings_copy_alone(&stream->settings, settings);
    event_queue_init(&stream->events);
    frame_input *input = &stream->input;
    input->settings = &stream->settings;
    input->source_index = index;
    input->events = &stream->events;
    input->sinks = sinks;
    input->detector = &context->detector;
    TRY(input_init(input, error));
    if (settings->max_face_px && settings->min_face_px > settings->max_face_px)
        return FAIL(error, SACCADE_ERROR_USAGE, "min-face %d is above max-face %d",
                    settings->min_face_px, settings->max_face_px);
    if (settings->source[0] && !(stream->location = strdup(settings->source)))
        return FAIL_MEMORY(error, "a source's name");
    source_public_name(settings->source, stream->settings.source, sizeof stream->settings.source);
    sinks->sources[index] = (sink_source){.name = stream->settings.name,
                                          .settings = &stream->settings,
                                          .location = stream->location,
                                          .events = &stream->events};
    return SACCADE_OK;
}

static int count_levels(frame_stream *stream) {
    const saccade_settings *settings = &stream->settings;
    const double full_scale = settings->scale.word ? settings->scale.number : 1;
    const bool degrades = settings->on_overload == OVERLOAD_DEGRADE;
    int levels = 1;
    /* The scales are floats, so 0.35 is a little less than 0.35. */
    while (degrades && levels < MAX_LEVELS &&
           full_scale * LEVEL_SCALES[levels] >= settings->min_scale * (1 - 1e-6))
        levels++;
    if (settings->min_scale > 0 && levels == 1)
        event_queue_add(&stream->events, "notice", 0,
                        degrades
                            ? "--min-scale leaves no lower level, so degrade works as drop does"
                            : "--min-scale is not used without --on-overload degrade");
    return levels;
}

static void choose_use(frame_stream *stream) {
    saccade_settings *settings = &stream->settings;
    const frame_input *input = &stream->input;
    const timetable *times = &input->times;
    const bool stills = input->source && source_describe(input->source)->stills;
    /* A redacted file has no deadline, so time goes to recall. */
    if (settings_hide_faces(settings) && input->source && times->pace == PACE_NONE) {
        settings->roll = settings->roll == ROLL_AUTO ? ROLL_ANY : settings->roll;
        settings->gate = settings->gate == CHOICE_AUTO ? CHOICE_OFF : settings->gate;
    }
    /* Only the user knows if pushed frames are related, or numbered pictures a stream. */
    const bool gate =
        settings->gate == CHOICE_AUTO ? input->source && !stills : settings->gate == CHOICE_ON;
    stream->use = (engine_use){.gate = gate, .levels = count_levels(stream)};
    stream->has_tracks = !stills || gate || times->pace != PACE_NONE;

    degrade_policy *degrade = &stream->degrade;
    *degrade = (degrade_policy){.levels = stream->use.levels,
                                .deadline_ns = times->deadline_ns,
                                .period_ns = times->period_ns};
    /* With no frame to warm up on, costs go by area until the first is measured. */
    for (int index = 0; index < MAX_LEVELS; index++)
        degrade->cost_ns[index] = (int64_t)(1e6F * LEVEL_SCALES[index] * LEVEL_SCALES[index]);

    lane_terms terms = {.paced = input->is_pushed || times->pace != PACE_NONE,
                        .period_ns = times->period_ns,
                        .deadline_ns = times->deadline_ns};
    /* A queue that cannot wait has a slot each for capture and the device. */
    if (input->frames.newest_wins)
        terms.kept_periods = 1;
    else if (!input->frames.source_can_wait)
        terms.kept_periods = input->frames.slot_count - 2;
    if (input->is_pushed && settings->fps > 0)
        terms.period_ns = (int64_t)(1e9 / settings->fps);
    device_set_lane(&stream->context->device, stream->lane, settings, stream->use, terms);
}

saccade_status stream_open_source(frame_stream *stream, saccade_error *error) {
    stream_context *context = stream->context;
    frame_input *input = &stream->input;
    const int bare_frames = UNCOLLECTED_MISSES +
                            sinks_frames_held(&context->sinks, input->source_index) +
                            settings_held_frames(&stream->settings);
    TRY(frame_pool_open(&stream->bare_frames, bare_frames, NULL, error));
    stream->bare_frames.returned = &context->detector.wakeup;
    const saccade_status status =
        input_open(input, stream->location, context->device.shared->facts.frame_memory, error);
    if (input->source)
        input->pool.quarter_turns = stream->settings.quarter_turns =
            (stream->settings.quarter_turns + source_describe(input->source)->quarter_turns) % 4;
    choose_use(stream);
    input->gpu_takes_jpeg = input->is_pushed && context->device.shared->facts.decodes_jpeg;
    sink_source *seen = &context->sinks.sources[input->source_index];
    seen->input = input->source;
    seen->facts = input->source ? source_describe(input->source) : NULL;
    /* Pushed frames come on the caller's clock, which a sink must not hold up. */
    seen->waits = input->source && input->times.pace == PACE_NONE;
    return status;
}

static saccade_status check_finds_boxes(frame_stream *stream, saccade_error *error) {
    if (!model_is_none(&stream->settings) || stream->stages.user.box_count)
        return SACCADE_OK;
    if (settings_hide_faces(&stream->settings))
        return FAIL(error, SACCADE_ERROR_USAGE,
                    "with --model none, redaction needs a stage that brings the boxes, or it would "
                    "hide nothing");
    event_queue_add(&stream->events, "notice", 0,
                    "with --model none and no stage before tracking, no face will be found");
    return SACCADE_OK;
}

saccade_status stream_open_stages(frame_stream *stream, saccade_error *error) {
    stream_context *context = stream->context;
    const engine *detector = context->device.lanes[stream->lane].engine;
    const frame_pool *pool = &stream->input.pool;
    user_stages *user = &stream->stages.user;
    const people_setup setup = {.settings = &stream->settings,
                                .net = context->device.net,
                                .engine = detector,
                                .has_tracks = stream->has_tracks,
                                .crop_folder =
                                    sinks_crop_folder(&context->sinks, (size_t)stream->lane),
                                .run = context->run};
    TRY(people_open(&stream->stages.people, setup, pool, error));
    TRY(user_stages_open(user, &stream->settings, engine_stream(detector), pool,
                         &context->detector.wakeup, error));
    context->device.scheduler.lanes[stream->lane].terms.user_jobs =
        user_stages_exist(user, SACCADE_BEFORE_TRACKING) +
        user_stages_exist(user, SACCADE_AFTER_TRACKING);
    return check_finds_boxes(stream, error);
}

saccade_status stream_prime(frame_stream *stream, saccade_error *error) {
    frame_input *input = &stream->input;
    TRY(input_prime(input, &stream->first, error));
    /* Only now, since it takes a whole decode to know that the first frame is sound. */
    input->gpu_takes_jpeg = input->primed->picture.gpu_takes_jpeg =
        stream->context->device.shared->facts.decodes_jpeg;
    if (!stream->first || stream->context->sinks.source_count == 1)
        return SACCADE_OK;
    /* The first decode also paid for its memory. */
    const int64_t start_ns = clock_thread_cpu_ns();
    source_decode(input->source, &stream->first->picture, NULL);
    stream->decode_ns = clock_thread_cpu_ns() - start_ns;
    return SACCADE_OK;
}

/* Later frames come in other buffers, whose pages and graphs are needed before the clock runs. */
static saccade_status plan_for_later_frames(frame_stream *stream, const saccade_frame *first,
                                            int frame_count, saccade_error *error) {
    engine *detector = stream->context->device.lanes[stream->lane].engine;
    frame_input *input = &stream->input;
    const frame_pixels *pixels = &first->picture.pixels;
    const bool in_own_buffer = pixels->buffer == &first->picture.memory;
    for (saccade_frame *spare = input->pool.frames; spare < input->pool.frames + frame_count;
         spare++) {
        shared_buffer *buffer = in_own_buffer ? &spare->picture.memory : NULL;
        /* A sink, or the caller, may still have it from before. */
        if (spare->references)
            continue;
        if (buffer) {
            TRY(shared_buffer_reserve(buffer, first->picture.memory.capacity, error));
            memset(buffer->host, 0, buffer->capacity);
        }
        TRY(engine_plan(detector, first, buffer, spare, error));
    }
    size_t count = 0;
    const shared_buffer *buffers = pixels->release ? source_buffers(input->source, &count) : NULL;
    for (size_t index = 0; index < count; index++)
        TRY(engine_plan(detector, first, &buffers[index], NULL, error));
    return SACCADE_OK;
}

saccade_status stream_warm_up(frame_stream *stream, saccade_frame *first, int frame_count,
                              saccade_error *error) {
    engine_costs costs = {0};
    const source_facts *facts = stream->context->sinks.sources[stream->lane].facts;
    int64_t lead_ns = stream->decode_ns;
    /* A file's video is decoded ahead of its release, and a camera's after it. */
    if (facts && facts->networked)
        lead_ns += later_ns(later_ns(facts->decode_cpu_ns, facts->decode_engine_ns), 0);
    TRY(device_warm_up(&stream->context->device, stream->lane, first, lead_ns, &costs, error));
    memcpy(stream->degrade.cost_ns, costs.level_ns, sizeof costs.level_ns);
    stream->degrade.load = 1;
    return plan_for_later_frames(stream, first, frame_count, error);
}

saccade_status stream_begin_user_warm_up(frame_stream *stream, const saccade_frame *first,
                                         saccade_error *error) {
    const saccade_result named = {.source = stream->settings.name,
                                  .source_index = stream->input.source_index,
                                  .deadline_ns = stream->input.times.deadline_ns};
    /* The first run pays for loading, so costs that matter come from a second. */
    const bool costs_matter = stream->use.levels > 1 || stream->context->sinks.source_count > 1;
    return stream->stages.user.count
               ? user_stages_begin_warm_up(&stream->stages.user, &first->picture, named,
                                           1 + costs_matter, error)
               : SACCADE_OK;
}

void stream_end_user_warm_up(frame_stream *stream) {
    user_stages *user = &stream->stages.user;
    while (user->state == STAGES_WORKING && !stream_give_up_if_stuck(stream))
        event_fd_wait(&stream->context->detector.wakeup, stream_stuck_at_ns(stream));
    lane_claim *claim = &stream->context->device.scheduler.lanes[stream->lane];
    if (user->state == STAGES_STUCK)
        claim->user_ns = (double)(clock_now_ns() - user->began_ns);
    if (user_stages_collect(user, NULL) != SACCADE_OK)
        return;
    claim->user_ns = (double)user_stages_time_ns(user);
    stream->user_cpu_ns = user->cpu_ns;
}

void stream_free(frame_stream *stream) {
    input_close(&stream->input);
    frame_pool_close(&stream->bare_frames);
    people_close(&stream->stages.people);
    user_stages_close(&stream->stages.user);
    bytes_free(&stream->run_info);
    event_queue_destroy(&stream->events);
    free(stream->location);
}
