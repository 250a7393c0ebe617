#include "pipeline/stream/input_push.h"

#include "platform/clock.h"
#include "platform/error.h"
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

static size_t whole_frame_bytes(const saccade_image *image) {
    return layout_frame_bytes(layout_from_format(image->format), image->stride, image->height);
}

/* Returns how many it has. A copy has its chroma after its luma, as a source's frame has. */
static int list_planes(const saccade_input *given, caller_plane planes[MAX_FOREIGN_PLANES]) {
    const saccade_image *image = &given->image;
    const pixel_layout *layout = layout_from_format(image->format);
    const size_t copy_stride = layout_chroma_stride(layout, image->stride);
    const int rows = divide_up(image->height, 1 << layout->chroma_shift_y);
    planes[0] = (caller_plane){.data = image->data,
                               .stride = image->stride,
                               .row_bytes = format_row_bytes(image->format, image->width),
                               .rows = image->height,
                               .copy_stride = image->stride};
    const int count = !copy_stride || !given->chroma[0]      ? 1
                      : image->format == SACCADE_FORMAT_NV12 ? 2
                                                             : 3;
    for (int index = 1; index < count; index++)
        planes[index] =
            (caller_plane){.data = given->chroma[index - 1],
                           .stride = given->chroma_stride,
                           .row_bytes = layout_chroma_stride(layout, (size_t)image->width),
                           .rows = rows,
                           .copy_offset = image->stride * (size_t)image->height +
                                          copy_stride * (size_t)((index - 1) * rows),
                           .copy_stride = copy_stride};
    return count;
}

static saccade_status check_pixels(const saccade_input *given, bool reads, saccade_error *error) {
    TRY(check_image(&given->image, error));
    caller_plane planes[MAX_FOREIGN_PLANES];
    const int count = list_planes(given, planes);
    for (const caller_plane *rows = planes; reads && rows < planes + count; rows++) {
        if (!rows->data)
            return FAIL(error, SACCADE_ERROR_USAGE, "pushing needs the frame's %s",
                        rows == planes ? "pixels" : "Cr plane as well as its Cb plane");
        if (rows->stride < rows->row_bytes || rows->stride > INT32_MAX / (size_t)rows->rows)
            return FAIL(error, SACCADE_ERROR_USAGE,
                        "a chroma stride of %zu bytes does not suit rows of %zu", rows->stride,
                        rows->row_bytes);
    }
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

/* Makes the frame's picture one like `given`, with no pixels yet. */
static void describe(source_frame *picture, const saccade_input *given) {
    bytes_clear(&picture->encoded);
    *picture = (source_frame){.pixels = picture->pixels,
                              .encoded = picture->encoded,
                              .reduce = picture->reduce,
                              .leaves_jpeg = picture->leaves_jpeg,
                              .dequeued_ns = SACCADE_NOT_MEASURED,
                              .lost_before = given->lost_before};
    if (given->encoded)
        return;
    picture->image = given->image;
    picture->image.data = NULL;
    picture->full_width = given->image.width;
    picture->full_height = given->image.height;
    picture->size =
        given->chroma[0] ? whole_frame_bytes(&given->image) : image_luma_bytes(&given->image);
}

static saccade_status copy_pixels(source_frame *picture, const saccade_input *given,
                                  saccade_error *error) {
    caller_plane planes[MAX_FOREIGN_PLANES];
    const int count = list_planes(given, planes);
    TRY(shared_buffer_reserve(&picture->pixels, whole_frame_bytes(&given->image), error));
    uint8_t *copy = picture->pixels.host;
    picture->image.data = memcpy(copy, given->image.data, image_luma_bytes(&given->image));
    for (const caller_plane *from = planes + 1; from < planes + count; from++)
        for (size_t row = 0; row < (size_t)from->rows; row++)
            memcpy(copy + from->copy_offset + row * from->copy_stride,
                   from->data + row * from->stride, from->row_bytes);
    return SACCADE_OK;
}

static bool sinks_read_pixels(const frame_input *input) {
    return sinks_frames_held(input->sinks, input->source_index) > 0;
}

static saccade_status take_host_pixels(frame_input *input, source_frame *picture,
                                       const saccade_input *given, bool may_lend,
                                       saccade_error *error) {
    const shared_buffer *prepared = &input->prepared;
    const saccade_image *image = &given->image;
    const size_t offset = (uintptr_t)image->data - (uintptr_t)prepared->host;
    if (offset >= prepared->capacity)
        return copy_pixels(picture, given, error);
    if (offset + image_luma_bytes(image) > prepared->capacity ||
        image->stride * (size_t)image->height > prepared->capacity)
        return FAIL(error, SACCADE_ERROR_USAGE,
                    "the frame is larger than the buffer that was prepared for it");
    /* The caller writes its next frame there, while a sink may still be reading this one. */
    if (!may_lend || sinks_read_pixels(input) || given->chroma[0])
        return copy_pixels(picture, given, error);
    picture->borrowed = prepared;
    picture->image.data = image->data;
    return SACCADE_OK;
}

static saccade_status reserve_foreign(frame_input *input, saccade_frame *frame,
                                      const saccade_image *image, bool with_copy,
                                      saccade_error *error) {
    if (!input->foreign_order)
        TRY(foreign_order_open(&input->foreign_order, error));
    return foreign_reserve(&frame->foreign, with_copy ? whole_frame_bytes(image) : 0, error);
}

saccade_status input_take_foreign(frame_input *input, saccade_frame *frame,
                                  const saccade_input *given, saccade_error *error) {
    foreign_pixels *foreign = &frame->foreign;
    const bool copies = sinks_read_pixels(input);
    foreign->plane_count = list_planes(given, foreign->planes);
    TRY(foreign_locate(foreign, error));
    TRY(reserve_foreign(input, frame, &given->image, copies, error));
    frame->picture.image.data = copies ? foreign->copy.host : NULL;
    return foreign_follow(foreign, input->foreign_order, given->cuda_stream, given->cuda_event,
                          copies, error);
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
        return input_take_foreign(input, frame, given, error);
    return take_host_pixels(input, &frame->picture, given, may_lend, error);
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
        doorbell_ring(&input->detector->bell);
    return status;
}

/* A frame in CUDA memory is stood in for by zeros in a buffer that the GPU can read. */
static saccade_status fill_like(frame_input *input, saccade_frame *frame,
                                const saccade_input *given, saccade_error *error) {
    source_frame *picture = &frame->picture;
    describe(picture, given);
    if (given->encoded)
        return decode(input, picture, given, error);
    const bool is_foreign = given->memory == SACCADE_MEMORY_CUDA;
    for (int index = 0; is_foreign && index <= input_usual_frames(input); index++)
        TRY(reserve_foreign(input, &input->pool.frames[index], &given->image,
                            sinks_read_pixels(input), error));
    if (is_foreign)
        TRY(reserve_foreign(input, frame, &given->image, true, error));
    else
        TRY(shared_buffer_reserve(&picture->pixels, whole_frame_bytes(&given->image), error));
    const shared_buffer *zeros = is_foreign ? &frame->foreign.copy : &picture->pixels;
    picture->image.data = memset(zeros->host, 0, zeros->capacity);
    frame->foreign.gpu = is_foreign ? zeros->gpu : NULL;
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
    source_frame *picture = &frame->picture;
    if (picture->borrowed == &input->prepared)
        return frame_own_pixels(frame, error);
    if (!frame->foreign.gpu || picture->image.data)
        return SACCADE_OK;
    TRY(foreign_reserve(&frame->foreign, whole_frame_bytes(&picture->image), error));
    TRY(foreign_copy_now(&frame->foreign, input->foreign_order, error));
    picture->image.data = frame->foreign.copy.host;
    frame_return_borrowed(frame);
    return SACCADE_OK;
}
