#include "pipeline/stream/input_push.h"

#include "platform/base/error.h"
#include "platform/os/clock.h"
#include "stages/capture/picture/picture.h"

#include <math.h>
#include <string.h>

static saccade_status check_image(const saccade_image *image, saccade_error *error) {
    const saccade_raw raw = image->raw;
    if (!format_is_known(image->format) || (unsigned)image->range > SACCADE_RANGE_FULL)
        return FAIL(error, SACCADE_ERROR_USAGE, "the frame's format %d or range %d is unknown",
                    (int)image->format, (int)image->range);
    if (image_check_size(image->width, image->height, error) != SACCADE_OK)
        return FAIL(error, SACCADE_ERROR_USAGE, "%s", error ? error->message : "");
    const size_t row_bytes = format_row_bytes(image->format, image->width);
    if (image->stride < row_bytes || image->stride > INT32_MAX / (size_t)image->height)
        return FAIL(error, SACCADE_ERROR_USAGE,
                    "a stride of %zu bytes does not suit rows of %zu, in a frame under 2 GiB",
                    image->stride, row_bytes);
    if (raw.bits < 0 || raw.shift < 0 || raw.bits > 16 || raw.shift > 16 - max_int(raw.bits, 1) ||
        raw.black_level < 0 || raw.black_level >= UINT16_MAX || !isfinite(raw.gamma) ||
        raw.gamma < 0)
        return FAIL(error, SACCADE_ERROR_USAGE,
                    "the frame's raw bits, shift, black level or gamma is out of range");
    return SACCADE_OK;
}

static frame_pixels pixels_of(const saccade_input *given) {
    frame_pixels pixels = {.where =
                               given->memory == SACCADE_MEMORY_CUDA ? PIXELS_CUDA : PIXELS_HOST,
                           .layout = layout_from_format(given->image.format),
                           .image = given->image,
                           .ready_event = given->cuda_event,
                           .ready_stream = given->cuda_stream};
    for (int index = 1; given->chroma[0] && index < pixels_plane_count(&pixels); index++)
        pixels_set_plane(&pixels, index, given->chroma[index - 1], given->chroma_stride);
    return pixels;
}

static saccade_status check_pixels(const saccade_input *given, bool reads, saccade_error *error) {
    TRY(check_image(&given->image, error));
    const frame_pixels pixels = pixels_of(given);
    if (reads && !given->image.data)
        return FAIL(error, SACCADE_ERROR_USAGE, "pushing needs the frame's pixels");
    if (!reads || !pixels.chroma[0].data)
        return SACCADE_OK;
    if (pixels_plane_count(&pixels) == 3 && !given->chroma[1])
        return FAIL(error, SACCADE_ERROR_USAGE,
                    "pushing needs the frame's Cr plane as well as its Cb plane");
    if (!pixels_fit_strides(&pixels))
        return FAIL(error, SACCADE_ERROR_USAGE,
                    "a chroma stride of %zu bytes does not suit rows of %d", given->chroma_stride,
                    pixels_plane(&pixels, 1).width);
    return SACCADE_OK;
}

saccade_status input_check_pushed(const frame_input *input, const saccade_input *given, bool reads,
                                  saccade_error *error) {
    if ((unsigned)given->memory > SACCADE_MEMORY_CUDA)
        return FAIL(error, SACCADE_ERROR_USAGE, "the frame's memory %d is unknown",
                    (int)given->memory);
    if (given->memory == SACCADE_MEMORY_CUDA && (!input->prepared.kind || given->encoded))
        return FAIL(error, SACCADE_ERROR_USAGE,
                    given->encoded ? "a compressed frame must be in host memory"
                                   : "a frame in CUDA memory needs the CUDA back end");
    if (given->lost_before > INT32_MAX || given->media_ns < 0)
        return FAIL(error, SACCADE_ERROR_USAGE,
                    "the frame's count of lost frames, or its timestamp, is out of range");
    if (given->monotonic_ns < 0 || given->monotonic_ns > clock_now_ns())
        return FAIL(error, SACCADE_ERROR_USAGE,
                    "the frame's capture time is not in the past on CLOCK_MONOTONIC");
    if (given->encoded && given->encoded_size > PICTURE_MAX_BYTES)
        return FAIL(error, SACCADE_ERROR_USAGE, "a compressed frame is at most %d MiB",
                    PICTURE_MAX_BYTES >> 20);
    return given->encoded ? SACCADE_OK : check_pixels(given, reads, error);
}

static void describe(source_frame *picture, const saccade_input *given) {
    source_frame_clear(picture);
    picture->lost_before = given->lost_before;
    if (given->encoded)
        return;
    picture->pixels = pixels_of(given);
    picture->full_width = given->image.width;
    picture->full_height = given->image.height;
}

static saccade_status take_host_pixels(frame_input *input, saccade_frame *frame, bool may_lend,
                                       saccade_error *error) {
    const shared_buffer *prepared = &input->prepared;
    frame_pixels *pixels = &frame->picture.pixels;
    const saccade_image *image = &pixels->image;
    const size_t offset = (uintptr_t)image->data - (uintptr_t)prepared->host;
    if (offset >= prepared->capacity)
        return frame_own_pixels(frame, error);
    if (offset + image_luma_bytes(image) > prepared->capacity ||
        image->stride * (size_t)image->height > prepared->capacity)
        return FAIL(error, SACCADE_ERROR_USAGE,
                    "the frame is larger than the buffer that was prepared for it");
    /* The caller writes its next frame there, while a sink may still be reading this one. */
    if (!may_lend || input_sinks_read_pixels(input) || pixels->chroma[0].data)
        return frame_own_pixels(frame, error);
    pixels->where = PIXELS_SHARED;
    pixels->buffer = prepared;
    return SACCADE_OK;
}

static saccade_status decode(frame_input *input, source_frame *picture, const saccade_input *given,
                             saccade_error *error) {
    const frame_encoding encoding = picture_encoding(given->encoded, given->encoded_size);
    if (encoding == ENCODING_NONE)
        return FAIL(error, SACCADE_ERROR_FRAME, "the compressed frame is no picture that is known");
    bytes_append(&picture->encoded, given->encoded, given->encoded_size);
    if (picture->encoded.failed)
        return FAIL_MEMORY(error, "a compressed frame");
    picture->encoding = encoding;
    return picture_decode(&input->reader, &picture->encoded, encoding, false, picture, error);
}

static saccade_status fill(frame_input *input, saccade_frame *frame, const saccade_input *given,
                           bool may_lend, saccade_error *error) {
    describe(&frame->picture, given);
    if (given->encoded)
        return decode(input, &frame->picture, given, error);
    if (given->memory == SACCADE_MEMORY_CUDA)
        return input_follow_cuda(input, frame, error);
    return take_host_pixels(input, frame, may_lend, error);
}

/* False if the frame comes after the run's end. */
static bool give_times(frame_input *input, saccade_frame *frame, const saccade_input *given,
                       int64_t called_ns) {
    timetable *times = &input->times;
    const int64_t release_ns = given->monotonic_ns ? given->monotonic_ns : called_ns;
    if (!times->next_frame) {
        times->start_ns = release_ns;
        frame->picture.lost_before = 0;
    }
    frame->picture.time_ns = given->media_ns       ? given->media_ns
                             : given->monotonic_ns ? release_ns - times->start_ns
                                                   : SACCADE_NOT_MEASURED;
    missed_frames lost;
    const bool in_run = timetable_issue(times, &frame->picture, release_ns, &lost, &frame->timing);
    if (lost.count)
        input_add_missed(input, &lost);
    frame->timing.source_ns = called_ns - release_ns;
    frame->timing.decode_ns = clock_now_ns() - called_ns;
    return in_run;
}

static saccade_status admit(frame_input *input, const saccade_input *given, bool may_lend,
                            saccade_error *error) {
    const int64_t called_ns = clock_now_ns();
    if (input->stopping)
        return FAIL(error, SACCADE_END, "the run is over");
    saccade_frame *frame = input_take_slot(input);
    if (!frame)
        return FAIL(error, SACCADE_AGAIN,
                    "there is no room for a frame until results are collected");
    saccade_error failure;
    saccade_status status = fill(input, frame, given, may_lend, &failure);
    const bool counts = status == SACCADE_OK || status == SACCADE_ERROR_FRAME;
    if (counts && !give_times(input, frame, given, called_ns))
        status = FAIL(&failure, SACCADE_END, "the run is over");
    if (status == SACCADE_END || timetable_is_over(&input->times))
        input->stopping = true;
    if (status == SACCADE_OK) {
        input_add_frame(input, frame);
    } else if (status == SACCADE_ERROR_FRAME) {
        input_add_failed(input, frame, SACCADE_CAUSE_BAD_FRAME, failure.message);
    } else {
        input_recycle(input, frame);
        return FAIL(error, status, "%s", failure.message);
    }
    return SACCADE_OK;
}

saccade_status input_push(frame_input *input, const saccade_input *given, bool may_lend,
                          saccade_error *error) {
    input->is_pushing = true;
    const saccade_status status = admit(input, given, may_lend, error);
    input->is_pushing = false;
    if (input->stopping)
        event_fd_signal(&input->detector->wakeup);
    return status;
}

/* A frame in CUDA memory is stood in for by zeros in a buffer that the GPU can read. */
static saccade_status fill_like(frame_input *input, saccade_frame *frame,
                                const saccade_input *given, saccade_error *error) {
    source_frame *picture = &frame->picture;
    describe(picture, given);
    if (given->encoded)
        return decode(input, picture, given, error);
    frame_pixels *pixels = &picture->pixels;
    const bool in_cuda = pixels->where == PIXELS_CUDA;
    for (int index = 0; in_cuda && index <= input_usual_frames(input); index++)
        TRY(external_reserve(&input->pool.frames[index].external, &input->external_order,
                             input_sinks_read_pixels(input) ? pixels : NULL, error));
    if (in_cuda)
        TRY(external_reserve(&frame->external, &input->external_order, pixels, error));
    shared_buffer *zeros = in_cuda ? &frame->external.pinned : &picture->memory;
    TRY(pixels_reserve(pixels, pixels, zeros, given->image.stride, error));
    memset(zeros->host, 0, zeros->capacity);
    if (in_cuda) {
        pixels->buffer = NULL;
        pixels_lay_out(pixels, PIXELS_CUDA, zeros->gpu, given->image.stride);
    }
    return SACCADE_OK;
}

saccade_status input_make_like(frame_input *input, const saccade_input *given, saccade_frame **made,
                               saccade_error *error) {
    *made = input_take_slot(input);
    if (!*made)
        return FAIL(error, SACCADE_AGAIN, "there is no room for a frame until one is released");
    const saccade_status status = fill_like(input, *made, given, error);
    if (status != SACCADE_OK)
        input_recycle(input, *made);
    return status;
}

saccade_status input_keep_pixels(frame_input *input, saccade_frame *frame, saccade_error *error) {
    const frame_pixels *pixels = &frame->picture.pixels;
    if (pixels->buffer == &input->prepared)
        return frame_own_pixels(frame, error);
    if (pixels->where == PIXELS_CUDA)
        TRY(external_begin_copy(&frame->external, &input->external_order, pixels, error));
    return frame_end_copy(frame, error);
}
