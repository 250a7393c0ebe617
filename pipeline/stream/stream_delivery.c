/* A result's way to the sinks, with the visits that begin and end at it. */
#include "pipeline/stream/stream.h"

saccade_status stream_open_visits(frame_stream *stream, saccade_error *error) {
    const sink_runner *crops = sinks_find(&stream->context->sinks, "crops", (size_t)stream->lane);
    stream->crops = crops;
    const shared_device *device = &stream->context->device;
    const people_setup setup = {.settings = &stream->settings,
                                .net = device->net,
                                .detector = device->lanes[stream->lane].engine,
                                .has_tracks = stream->has_tracks,
                                .crop_folder = crops ? crops->self.target : NULL};
    return people_open(&stream->people, setup, &stream->input.pool, error);
}

void stream_deliver(frame_stream *stream, saccade_frame *frame) {
    /* A frame whose copy fails has no pixels for the sinks, and the next launch meets the error. */
    frame_end_copy(frame, NULL);
    sinks_deliver(&stream->context->sinks, frame);
    if (frame->crops.size && !stream->crops->shares[stream->lane].takes_next)
        people_lose_crops(&stream->people);
}

void stream_end_visits(frame_stream *stream, byte_buffer *leavings) {
    const size_t earlier_size = leavings->size;
    people_end_visits(&stream->people, leavings);
    sinks_deliver_last_visits(&stream->context->sinks, (size_t)stream->lane,
                              (const saccade_visit *)(const void *)(leavings->data + earlier_size),
                              (leavings->size - earlier_size) / sizeof(saccade_visit));
}
