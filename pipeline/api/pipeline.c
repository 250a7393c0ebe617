/* A pipeline's life: open, finish, close. */
#include "pipeline/api/pipeline.h"

#include "platform/base/error.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *saccade_version(void) {
    return SACCADE_VERSION_TEXT;
}

typedef struct {
    saccade_status (*step)(frame_stream *, saccade_error *);
    frame_stream *stream;
    saccade_error *outcome;
    thread worker;
} source_task;

static void *do_step(void *argument) {
    const source_task *task = argument;
    task->outcome->status = task->step(task->stream, task->outcome);
    return NULL;
}

static saccade_status fail_as(const saccade_pipeline *pipeline, int index, saccade_error *error) {
    const saccade_error *failure = &pipeline->early_failures[index];
    if (pipeline->stream_count == 1)
        return FAIL(error, failure->status, "%s", failure->message);
    return FAIL(error, failure->status, "%s: %s", pipeline->streams[index].settings.name,
                failure->message);
}

saccade_status pipeline_for_each_source(saccade_pipeline *pipeline,
                                        saccade_status (*step)(frame_stream *, saccade_error *),
                                        saccade_error *error) {
    source_task tasks[SACCADE_MAX_SOURCES] = {0};
    const int count = pipeline->stream_count;
    for (int index = 0; index < count; index++) {
        source_task *task = &tasks[index];
        *task = (source_task){.step = step,
                              .stream = &pipeline->streams[index],
                              .outcome = &pipeline->early_failures[index]};
        if (task->outcome->status != SACCADE_OK)
            continue;
        if (count == 1 || !task->stream->location)
            do_step(task);
        else
            thread_start(&task->worker, "saccade-open", do_step, task, task->outcome);
    }
    int failures = 0;
    for (int index = 0; index < count; index++)
        thread_join(&tasks[index].worker);
    for (int index = 0; index < count; index++) {
        const saccade_status status = tasks[index].outcome->status;
        if (status != SACCADE_OK && status != SACCADE_ERROR_INPUT && status != SACCADE_ERROR_FRAME)
            return fail_as(pipeline, index, error);
        failures += status != SACCADE_OK;
    }
    return failures == count ? fail_as(pipeline, 0, error) : SACCADE_OK;
}

static void tell_choices(saccade_pipeline *pipeline) {
    const backend_facts *facts = &pipeline->context.device.shared->facts;
    char message[600];
    if (facts->gpu[0])
        snprintf(message, sizeof message, "using CUDA on %s, with %s memory", facts->gpu,
                 facts->memory);
    else
        snprintf(message, sizeof message, "using the CPU (%s): %s", facts->kernels, facts->reason);
    if (pipeline->settings.backend == BACKEND_AUTO)
        event_queue_tell(&pipeline->notices, message);
    if (pipeline->context.device.fell_back_to_pinned) {
        snprintf(message, sizeof message, "using pinned memory, since %s", facts->reason);
        event_queue_tell(&pipeline->notices, message);
    }
    for (int index = 0; index < pipeline->settings.notice_count; index++)
        event_queue_tell(&pipeline->notices, pipeline->settings.notices[index]);
    for (int index = 0; index < pipeline->stream_count; index++) {
        const source_facts *input = pipeline->context.sinks.sources[index].facts;
        if (!input || !input->mode)
            continue;
        snprintf(message, sizeof message, "the %s gives %s, by %s",
                 input->live ? "camera" : "source", input->mode, input->io ? input->io : "copy");
        event_queue_tell(&pipeline->streams[index].events, message);
    }
}

static saccade_status add_streams(saccade_pipeline *pipeline, const saccade_settings *settings,
                                  saccade_error *error) {
    const int count = max_int(settings->source_count, 1);
    pipeline->streams = calloc((size_t)count, sizeof *pipeline->streams);
    pipeline->early_failures = calloc((size_t)count, sizeof *pipeline->early_failures);
    if (!pipeline->streams || !pipeline->early_failures)
        return FAIL_MEMORY(error, "the pipeline");
    int on_standard_input = 0;
    while (pipeline->stream_count < count) {
        const saccade_settings *own =
            settings->source_count ? settings->sources[pipeline->stream_count] : settings;
        on_standard_input += strcmp(own->source, "-") == 0;
        frame_stream *stream = &pipeline->streams[pipeline->stream_count++];
        TRY(stream_init(stream, &pipeline->context, own, error));
        /* The sources share one network, which has heads if any of them asks for those. */
        pipeline->settings.heads = own->heads || (stream->lane && pipeline->settings.heads);
        settings_note_unused(&stream->settings);
        for (int index = own == settings ? own->notice_count : 0;
             index < stream->settings.notice_count; index++)
            event_queue_tell(&stream->events, stream->settings.notices[index]);
    }
    if (on_standard_input > 1)
        return FAIL(error, SACCADE_ERROR_USAGE, "only one source can be standard input");
    return SACCADE_OK;
}

static saccade_status open_parts(saccade_pipeline *pipeline, const saccade_settings *settings,
                                 saccade_error *error) {
    stream_context *context = &pipeline->context;
    TRY(event_fd_open(&context->detector.wakeup, error));
    context->run = people_new_run();
    TRY(add_streams(pipeline, settings, error));
    context->sinks.notices = &pipeline->notices;
    TRY(sinks_plan(&context->sinks, &pipeline->settings, error));
    TRY(shared_device_open(&context->device, &pipeline->settings, pipeline->stream_count, error));
    TRY(pipeline_for_each_source(pipeline, stream_open_source, error));
    device_choose_overlap(&context->device);
    for (frame_stream *stream = pipeline->streams;
         stream < pipeline->streams + pipeline->stream_count; stream++) {
        stream->input.pool.owner = stream->bare_frames.owner = pipeline;
        TRY(stream_open_stages(stream, error));
    }
    TRY(sinks_check_paths(&context->sinks, error));
    tell_choices(pipeline);
    TRY(dispatcher_open(&pipeline->dispatch, context, pipeline->streams, settings->wait, error));
    return sinks_open(&context->sinks, error);
}

saccade_status saccade_pipeline_open_sources(const saccade_settings *settings,
                                             saccade_pipeline **opened, saccade_error *error) {
    if (!opened || !settings)
        return FAIL(error, SACCADE_ERROR_USAGE,
                    "opening needs settings, and somewhere to put the pipeline");
    *opened = NULL;
    saccade_pipeline *pipeline = calloc(1, sizeof *pipeline);
    if (!pipeline)
        return FAIL_MEMORY(error, "the pipeline");
    settings_copy_alone(&pipeline->settings, settings);
    event_queue_init(&pipeline->notices);
    pipeline->users = 1;
    const saccade_status status = open_parts(pipeline, settings, error);
    if (status == SACCADE_OK)
        *opened = pipeline;
    else
        saccade_pipeline_close(pipeline);
    return status;
}

saccade_status saccade_pipeline_open(const char *name, const saccade_settings *settings,
                                     saccade_pipeline **opened, saccade_error *error) {
    if (opened)
        *opened = NULL;
    saccade_settings *alone = saccade_settings_create();
    if (!alone)
        return FAIL_MEMORY(error, "the pipeline");
    settings_copy_alone(alone, settings);
    alone->source[0] = '\0';
    saccade_status status = name ? saccade_settings_set(alone, "source", name, error) : SACCADE_OK;
    if (status == SACCADE_OK)
        status = saccade_pipeline_open_sources(alone, opened, error);
    saccade_settings_free(alone);
    return status;
}

void saccade_pipeline_stop_source(saccade_pipeline *pipeline, size_t source_index) {
    if (pipeline && source_index < (size_t)pipeline->stream_count)
        input_stop(&pipeline->streams[source_index].input);
}

void saccade_pipeline_stop(saccade_pipeline *pipeline) {
    if (!pipeline)
        return;
    pipeline->context.sinks.interrupted = true;
    for (int index = 0; index < pipeline->stream_count; index++)
        input_stop(&pipeline->streams[index].input);
}

void saccade_pipeline_flush(saccade_pipeline *pipeline) {
    if (pipeline)
        sinks_flush(&pipeline->context.sinks);
}

/* With several sources, each has its own limits. */
static saccade_status check_limits(const saccade_pipeline *pipeline, saccade_error *error) {
    const saccade_report *report = pipeline->context.sinks.report;
    for (int index = 0; report && index < pipeline->stream_count; index++) {
        const saccade_settings *settings = &pipeline->streams[index].settings;
        saccade_error broken;
        if (saccade_report_check(saccade_report_of_source(report, (size_t)index),
                                 settings->max_miss_rate, settings->max_consecutive_misses,
                                 &broken) != SACCADE_OK)
            return FAIL(error, broken.status, "%s%s%s",
                        pipeline->stream_count > 1 ? settings->name : "",
                        pipeline->stream_count > 1 ? ": " : "", broken.message);
    }
    return SACCADE_OK;
}

static void release_owner(void *pipeline) {
    pipeline_release(pipeline);
}

/* A stage that is stuck keeps the pipeline, as a held frame does. */
static void end_user_stages(saccade_pipeline *pipeline) {
    for (int index = 0; index < pipeline->stream_count; index++) {
        pipeline->users++;
        user_stages_end(&pipeline->streams[index].stages.user, release_owner, pipeline);
    }
}

static saccade_status finish(saccade_pipeline *pipeline, saccade_error *error) {
    if (pipeline->started)
        dispatcher_finish(&pipeline->dispatch);
    priority_give_back(&pipeline->priority);
    const saccade_status closed = sinks_close(&pipeline->context.sinks, error);
    end_user_stages(pipeline);
    TRY(closed);
    return check_limits(pipeline, error);
}

saccade_status saccade_pipeline_finish(saccade_pipeline *pipeline, saccade_error *error) {
    if (!pipeline)
        return FAIL(error, SACCADE_ERROR_USAGE, "saccade_pipeline_finish needs a pipeline");
    if (!atomic_exchange(&pipeline->finished, true))
        pipeline->verdict.status = finish(pipeline, &pipeline->verdict);
    if (pipeline->verdict.status != SACCADE_OK && error)
        *error = pipeline->verdict;
    return pipeline->verdict.status;
}

void pipeline_release(saccade_pipeline *pipeline) {
    if (--pipeline->users > 0)
        return;
    stream_context *context = &pipeline->context;
    dispatcher_close(&pipeline->dispatch);
    for (int index = 0; index < pipeline->stream_count; index++)
        stream_free(&pipeline->streams[index]);
    shared_device_close(&context->device);
    sinks_free(&context->sinks);
    event_fd_close(&context->detector.wakeup);
    event_queue_destroy(&pipeline->notices);
    free(pipeline->streams);
    free(pipeline->early_failures);
    free(pipeline);
}

void saccade_pipeline_close(saccade_pipeline *pipeline) {
    if (!pipeline)
        return;
    saccade_pipeline_finish(pipeline, NULL);
    pipeline_release(pipeline);
}
