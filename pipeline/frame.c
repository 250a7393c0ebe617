#include "pipeline/frame.h"

#include "platform/base/error.h"

#include <stdlib.h>
#include <string.h>

enum {
    RGB_BYTES = 3
};

saccade_status frame_pool_open(frame_pool *pool, int count, const memory_kind *memory,
                               saccade_error *error) {
    pool->frames = calloc((size_t)count, sizeof *pool->frames);
    if (!pool->frames)
        return FAIL_MEMORY(error, "the frames");
    monitor_init(&pool->guard);
    pool->free_count = pool->count = count;
    for (int index = count - 1; index >= 0; index--) {
        saccade_frame *frame = &pool->frames[index];
        frame->pool = pool;
        frame->picture.memory.kind = memory;
        frame->next_free = pool->first_free;
        pool->first_free = frame;
    }
    return SACCADE_OK;
}

void frame_pool_close(frame_pool *pool) {
    if (!pool->frames)
        return;
    for (saccade_frame *frame = pool->frames; frame < pool->frames + pool->count; frame++) {
        source_frame_free(&frame->picture);
        external_free(&frame->external);
        byte_buffer *const buffers[] = {&frame->faces,     &frame->heads, &frame->visits,
                                        &frame->crossings, &frame->crops, &frame->masks,
                                        &frame->note_text};
        for (size_t index = 0; index < COUNT_OF(buffers); index++)
            bytes_free(buffers[index]);
        for (int stage = 0; stage < DUMP_COUNT; stage++)
            shared_buffer_free(&frame->dump_memory[stage]);
    }
    monitor_destroy(&pool->guard);
    free(pool->frames);
    pool->frames = NULL;
}

saccade_frame *frame_pool_take(frame_pool *pool) {
    monitor_enter(&pool->guard);
    saccade_frame *frame = pool->first_free;
    if (frame) {
        pool->first_free = frame->next_free;
        pool->free_count--;
    }
    monitor_leave(&pool->guard);
    if (!frame)
        return NULL;
    frame->references = 1;
    frame->gpu_refused_jpeg = false;
    frame_clear_result(frame);
    return frame;
}

void frame_clear_result(saccade_frame *frame) {
    frame->unreported_faces = frame->unreported_heads = 0;
    bytes_clear(&frame->crossings);
    bytes_clear(&frame->masks);
    bytes_clear(&frame->visits);
    bytes_clear(&frame->crops);
    frame->result = (saccade_result){.latency_ns = SACCADE_NOT_MEASURED,
                                     .dequeue_latency_ns = SACCADE_NOT_MEASURED};
    for (int stage = 0; stage < SACCADE_STAGE_SLOTS; stage++)
        frame->result.stage_ns[stage] = SACCADE_NOT_MEASURED;
}

saccade_frame *frame_retain(const saccade_frame *frame) {
    saccade_frame *kept = &frame->pool->frames[frame - frame->pool->frames];
    kept->references++;
    return kept;
}

void frame_release(saccade_frame *frame) {
    if (!frame || --frame->references > 0)
        return;
    frame_pool *pool = frame->pool;
    pixels_release(&frame->picture.pixels);
    monitor_enter(&pool->guard);
    frame->next_free = pool->first_free;
    pool->first_free = frame;
    const bool was_empty = pool->free_count++ == 0;
    monitor_leave(&pool->guard);
    if (was_empty && pool->returned)
        event_fd_signal(pool->returned);
}

saccade_status frame_own_pixels(saccade_frame *frame, saccade_error *error) {
    source_frame *picture = &frame->picture;
    frame_pixels lent = picture->pixels;
    TRY(pixels_copy(&picture->pixels, &lent, &picture->memory, lent.image.stride, error));
    pixels_release(&lent);
    return SACCADE_OK;
}

saccade_status frame_end_copy(saccade_frame *frame, saccade_error *error) {
    frame_pixels *pixels = &frame->picture.pixels;
    if (pixels->where != PIXELS_CUDA || !frame->external.copy.where)
        return SACCADE_OK;
    return external_end_copy(&frame->external, pixels, error);
}

bool frame_has_pixels(const saccade_frame *frame) {
    const frame_pixels *pixels = &frame->picture.pixels;
    return frame_has_result(&frame->result) &&
           (pixels_are_on_host(pixels) || pixels->where == PIXELS_ENCODED);
}

/* Turns the source's picture as grayscale does. The size is that of the result. */
static void turn(const uint8_t *from, int quarter_turns, int width, int height, uint8_t *to) {
    for (ptrdiff_t y = 0; y < height; y++)
        for (ptrdiff_t x = 0; x < width; x++, to += RGB_BYTES) {
            const ptrdiff_t left = width - 1 - x, up = height - 1 - y;
            const ptrdiff_t at = quarter_turns == 1   ? left * height + y
                                 : quarter_turns == 2 ? up * width + left
                                                      : x * height + up;
            memcpy(to, from + at * RGB_BYTES, RGB_BYTES);
        }
}

saccade_status frame_to_rgb(const saccade_frame *frame, byte_buffer *rgb, byte_buffer *scratch,
                            saccade_error *error) {
    const int quarter_turns = frame->pool->quarter_turns;
    if (!quarter_turns)
        return source_frame_to_rgb(&frame->picture, rgb, error);
    TRY(source_frame_to_rgb(&frame->picture, scratch, error));
    if (!bytes_reserve(rgb, scratch->size))
        return FAIL_MEMORY(error, "a frame in colour");
    rgb->size = scratch->size;
    turn(scratch->data, quarter_turns, frame->result.width, frame->result.height, rgb->data);
    return SACCADE_OK;
}

saccade_result frame_as_found(const saccade_frame *frame) {
    saccade_result found = frame->result;
    found.face_count += frame->unreported_faces;
    found.head_count += frame->unreported_heads;
    return found;
}

frame_record frame_as_record(const saccade_frame *frame, bool names_source, bool with_run_info) {
    return (frame_record){.result = &frame->result,
                          .run = with_run_info ? frame->run_info : NULL,
                          .telemetry = frame->has_telemetry ? &frame->telemetry : NULL,
                          .events = frame->events.events,
                          .event_count = frame->events.count,
                          .names_source = names_source};
}
