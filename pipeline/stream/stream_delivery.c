/* A result's way to the sinks, with the visits that begin and end at it. */
#include "pipeline/stream/stream.h"

#include "platform/clock.h"
#include "platform/error.h"

saccade_status stream_open_visits(frame_stream *stream, saccade_error *error) {
    const sink_runner *crops = sinks_find(&stream->context->sinks, "crops", (size_t)stream->lane);
    stream->crops = crops;
    stream->visits = (visit_book){.zones = &stream->settings.zones,
                                  .crop_folder = crops ? crops->self.target : NULL,
                                  .tracks = stream->has_tracks ? &stream->tracks : NULL};
    const size_t usual_bytes = USUAL_VISITS * sizeof(saccade_visit);
    const frame_pool *pool = &stream->input.pool;
    bool reserved = bytes_reserve(&stream->visits.followed, 4 * usual_bytes);
    for (int index = 0; index < pool->count; index++)
        reserved &= bytes_reserve(&pool->frames[index].visits, usual_bytes) &&
                    (!crops || bytes_reserve(&pool->frames[index].crops, usual_bytes));
    return reserved ? SACCADE_OK : FAIL_MEMORY(error, "the visits");
}

void stream_deliver(frame_stream *stream, saccade_frame *frame) {
    saccade_result *result = &frame->result;
    /* A frame whose copy fails has no pixels for the sinks, and the next launch meets the error. */
    frame_end_copy(frame, NULL);
    if (frame_has_result(result)) {
        visits_follow(&stream->visits, result, clock_utc_ns_at(result->monotonic_ns),
                      &frame->visits, &frame->crops);
        result->visits = (const saccade_visit *)(const void *)frame->visits.data;
        result->visit_count = frame->visits.size / sizeof *result->visits;
    }
    sinks_deliver(&stream->context->sinks, frame);
    if (frame->crops.size && !stream->crops->shares[stream->lane].takes_next)
        visits_lose_crops(&stream->visits);
}

void stream_end_visits(frame_stream *stream, byte_buffer *leavings) {
    const size_t earlier_size = leavings->size;
    visits_end(&stream->visits, leavings);
    sinks_deliver_last_visits(&stream->context->sinks, (size_t)stream->lane,
                              (const saccade_visit *)(const void *)(leavings->data + earlier_size),
                              (leavings->size - earlier_size) / sizeof(saccade_visit));
}
