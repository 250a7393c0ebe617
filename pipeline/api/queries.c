/* What a pipeline says of itself. */
#include "pipeline/api/pipeline.h"

#include "platform/base/file.h"

#include <stdio.h>

void saccade_reserve_standard_output(void) {
    file_reserve_standard_output();
}

const saccade_report *saccade_pipeline_report(const saccade_pipeline *pipeline) {
    return pipeline ? pipeline->context.sinks.report : NULL;
}

const char *saccade_pipeline_backend(const saccade_pipeline *pipeline) {
    return pipeline ? pipeline->context.device.shared->facts.backend : NULL;
}

const char *saccade_pipeline_source_name(const saccade_pipeline *pipeline, size_t source_index) {
    return pipeline && source_index < (size_t)pipeline->stream_count
               ? pipeline->streams[source_index].settings.name
               : NULL;
}

static uint64_t expected_frames(const frame_stream *stream) {
    const saccade_settings *settings = &stream->settings;
    const source *input = stream->input.source;
    const uint64_t played = input && !settings->duration_ns
                                ? source_describe(input)->frame_count * (uint64_t)settings->loops
                                : 0;
    return settings->frames && (!played || (uint64_t)settings->frames < played)
               ? (uint64_t)settings->frames
               : played;
}

const saccade_visit *saccade_pipeline_last_visits(const saccade_pipeline *pipeline, size_t *count) {
    const byte_buffer *last =
        pipeline && pipeline->dispatch.is_over ? &pipeline->dispatch.last_visits : NULL;
    if (count)
        *count = last ? last->size / sizeof(saccade_visit) : 0;
    return last ? (const saccade_visit *)(const void *)last->data : NULL;
}

uint64_t saccade_pipeline_expected_frames(const saccade_pipeline *pipeline) {
    uint64_t total = 0;
    for (int index = 0; pipeline && index < pipeline->stream_count; index++) {
        const uint64_t frames = expected_frames(&pipeline->streams[index]);
        if (!frames)
            return 0;
        total += frames;
    }
    return total;
}

const char *saccade_pipeline_take_notice(saccade_pipeline *pipeline) {
    if (!pipeline)
        return NULL;
    const char *notice = event_queue_take_untold(&pipeline->notices);
    for (int index = 0; !notice && index < pipeline->stream_count; index++) {
        frame_stream *stream = &pipeline->streams[index];
        notice = event_queue_take_untold(&stream->events);
        if (notice && pipeline->stream_count > 1) {
            snprintf(pipeline->notice, sizeof pipeline->notice, "%s: %s", stream->settings.name,
                     notice);
            return pipeline->notice;
        }
    }
    return notice;
}
