#include "pipeline/sinks/outputs.h"

#include "pipeline/report/report.h"
#include "pipeline/report/trace.h"
#include "platform/error.h"

/* Half of it waits for a blocked writer: some 7,000 lines with a face each, minutes of a camera. */
enum {
    TEXT_QUEUE_BYTES = 8 << 20,
    LINE_BYTES = 64 << 10 /* hundreds of faces, so that one more seldom allocates */
};

saccade_status outputs_open(run_outputs *outputs, const saccade_settings *settings,
                            event_queue *events, bool may_wait, const atomic_bool *interrupted,
                            saccade_error *error) {
    *outputs = (run_outputs){
        .settings = settings, .events = events, .may_wait = may_wait, .report = report_create()};
    if (!outputs->report || !bytes_reserve(&outputs->line, LINE_BYTES) ||
        !bytes_reserve(&outputs->trace_text, LINE_BYTES))
        return FAIL_MEMORY(error, "the report");
    TRY(picture_sink_open(settings, interrupted, &outputs->pictures, error));
    if (settings->output[0])
        TRY(text_sink_open(settings->output, TEXT_QUEUE_BYTES, interrupted, &outputs->log, error));
    if (settings->trace[0]) {
        TRY(text_sink_open(settings->trace, TEXT_QUEUE_BYTES, interrupted, &outputs->trace, error));
        trace_begin(&outputs->trace_text);
        text_sink_add(outputs->trace, &outputs->trace_text);
    }
    return sensors_start(&outputs->sensors, "", error);
}

/* A line that finds the log full is kept until the next, so that the run's last is never lost. */
static void log_and_report(run_outputs *outputs, frame_record record, run_event *events) {
    run_event *gap = &events[record.event_count];
    record.event_count += outputs->unlogged > 0;
    *gap = (run_event){"log_gap", 1, NULL};
    report_add(outputs->report, &record);
    if (!outputs->log)
        return;
    gap->count = outputs->unlogged;
    bytes_clear(&outputs->line);
    frame_log_append(&outputs->line, &record);
    if (text_sink_has_room(outputs->log, outputs->may_wait)) {
        text_sink_add(outputs->log, &outputs->line);
        outputs->unlogged = 0;
    } else {
        outputs->unlogged++;
    }
}

void outputs_deliver(run_outputs *outputs, const saccade_result *result, engine *detector,
                     const source_frame *frame) {
    if (frame && outputs->pictures &&
        !picture_sink_offer(outputs->pictures, detector, frame, result, outputs->may_wait))
        event_queue_add(outputs->events, "picture_lost", 1, NULL);
    const bool traced = outputs->trace && text_sink_has_room(outputs->trace, outputs->may_wait);
    if (outputs->trace && !traced)
        event_queue_add(outputs->events, "trace_gap", 1, NULL);

    queued_event queued[MAX_EVENTS];
    run_event events[MAX_EVENTS + 1];
    frame_telemetry reading;
    const frame_record record = {
        .result = result,
        .run = outputs->delivered++ == 0 ? (const char *)outputs->conditions.data : NULL,
        .telemetry = sensors_take(&outputs->sensors, &reading) ? &reading : NULL,
        .events = events,
        .event_count = event_queue_take_unlogged(outputs->events, queued),
    };
    for (size_t index = 0; index < record.event_count; index++)
        events[index] = (run_event){queued[index].kind, queued[index].count,
                                    queued[index].message[0] ? queued[index].message : NULL};
    log_and_report(outputs, record, events);
    if (traced) {
        bytes_clear(&outputs->trace_text);
        trace_append(&outputs->trace_text, &record);
        text_sink_add(outputs->trace, &outputs->trace_text);
    }
}

bool outputs_have_failed(run_outputs *outputs) {
    return (outputs->log && text_sink_has_failed(outputs->log)) ||
           (outputs->trace && text_sink_has_failed(outputs->trace)) ||
           (outputs->pictures && picture_sink_has_failed(outputs->pictures));
}

static saccade_error *if_first(saccade_error *first) {
    return first->status == SACCADE_OK ? first : NULL;
}

saccade_status outputs_finish(run_outputs *outputs, saccade_error *error) {
    saccade_error first = {0};
    sensors_stop(&outputs->sensors);
    if (outputs->delivered)
        event_queue_tell_unlogged(outputs->events);
    /* Reports first, since a blocked reader of the log can hold up the rest. */
    for (int index = 0; outputs->delivered && index < outputs->settings->report_count; index++)
        saccade_report_save(outputs->report, outputs->settings->reports[index], if_first(&first));
    if (outputs->unlogged)
        text_sink_add(outputs->log, &outputs->line);
    if (outputs->trace) {
        bytes_clear(&outputs->trace_text);
        trace_end(&outputs->trace_text);
        text_sink_add(outputs->trace, &outputs->trace_text);
    }
    text_sink_close(outputs->log, if_first(&first));
    text_sink_close(outputs->trace, if_first(&first));
    picture_sink_close(outputs->pictures, if_first(&first));
    bytes_free(&outputs->conditions);
    bytes_free(&outputs->line);
    bytes_free(&outputs->trace_text);
    *outputs = (run_outputs){.report = outputs->report};
    if (first.status != SACCADE_OK && error)
        *error = first;
    return first.status;
}
