/* Frames of one size and format, with nothing between them. */
#include "platform/base/error.h"
#include "stages/capture/files/replay_kinds.h"
#include "stages/capture/picture/packed.h"

#include <stdlib.h>

enum {
    MAX_STRIDE = 8 * SACCADE_MAX_SIDE,
    SHIFT_ROW_STEP = 15 /* odd, to meet both kinds of Bayer row */
};

typedef struct {
    source base;
    byte_stream stream;
    const pixel_layout *layout;
    const packed_format *packed; /* or NULL */
    byte_buffer packed_bytes;
    saccade_range range;
    int width, height;
    size_t stride, frame_bytes;
    bool finds_shift;
    int shift, announced_shift;
} raw_source;

/* Tegra stores ten bits at a shift of up to six under the same fourcc, and files keep that. */
static int least_shift(const saccade_image *image) {
    unsigned high_bytes = 0;
    for (int y = 0; y < image->height; y += SHIFT_ROW_STEP)
        for (size_t x = 0; x < (size_t)image->width; x++)
            high_bytes |= image->data[(size_t)y * image->stride + 2 * x + 1];
    int shift = 0;
    while (high_bytes << 8 >> (image->raw.bits + shift))
        shift++;
    return shift;
}

static void find_shift(raw_source *self, saccade_image *image) {
    image->raw.shift = self->shift = max_int(self->shift, least_shift(image));
    if (self->shift <= self->announced_shift)
        return;
    self->announced_shift = self->shift;
    event_batch_printf(
        &self->base.events, "notice",
        "the samples use more than their low %d bits, so they are read at a shift of %d; "
        "--raw-shift sets another",
        self->layout->bits, self->shift);
}

static saccade_status raw_read(source *input, source_frame *frame, saccade_error *error) {
    raw_source *self = (raw_source *)input;
    const size_t stride =
        self->packed ? format_row_bytes(self->layout->format, self->width) : self->stride;
    TRY(shared_buffer_reserve(&frame->memory,
                              layout_frame_bytes(self->layout, stride, self->height), error));
    if (self->packed && !bytes_reserve(&self->packed_bytes, self->frame_bytes))
        return FAIL_MEMORY(error, "a packed frame");
    uint8_t *stored = self->packed ? self->packed_bytes.data : frame->memory.host;
    size_t got;
    const saccade_status status =
        stream_read(&self->stream, stored, self->frame_bytes, &got, error);
    if (status == SACCADE_END && got && !self->stream.stopped)
        return FAIL(error, SACCADE_ERROR_FRAME,
                    "the last frame is cut short, at %zu of %zu bytes: check --size and --format",
                    got, self->frame_bytes);
    TRY(status);
    if (self->packed)
        packed_unpack(self->packed, stored, self->stride, self->width, self->height,
                      frame->memory.host);
    source_frame_set_pixels(frame, self->layout, frame->memory.host, self->width, self->height,
                            stride);
    frame->pixels.image.range = self->range;
    if (self->finds_shift)
        find_shift(self, &frame->pixels.image);
    return SACCADE_OK;
}

static bool raw_has_more(source *input) {
    byte_stream *stream = &((raw_source *)input)->stream;
    return stream_available(stream) || stream_top_up(stream);
}

static saccade_status raw_rewind(source *input, saccade_error *error) {
    raw_source *self = (raw_source *)input;
    self->shift = 0;
    return stream_seek(&self->stream, 0, error);
}

static void raw_close(source *input) {
    stream_close(&((raw_source *)input)->stream);
    bytes_free(&((raw_source *)input)->packed_bytes);
    free(input);
}

static saccade_status describe_frames(raw_source *self, const source_options *options,
                                      saccade_error *error) {
    if (!options->format || !options->width)
        return FAIL(error, SACCADE_ERROR_USAGE,
                    "%s has no header, so it needs both --size WxH and --format NAME",
                    self->stream.name);
    const packed_format *packed = self->packed = packed_from_name(options->format);
    const pixel_layout *layout = self->layout =
        packed ? packed_layout(packed) : layout_from_name(options->format, &self->range);
    if (!layout)
        return FAIL(error, SACCADE_ERROR_USAGE,
                    "unknown --format %s: use GREY, YUYV, UYVY, NV12, I420, RGB3, BGR3, RGBA, "
                    "BGRA, Y10, Y12, Y16, a Bayer format such as RG10 or pRAA, or MJPG",
                    options->format);
    saccade_error refusal;
    if (image_check_size(options->width, options->height, &refusal) != SACCADE_OK)
        return FAIL(error, SACCADE_ERROR_USAGE, "--size: %s", refusal.message);
    self->width = options->width;
    self->height = options->height;
    const size_t row_bytes = packed ? packed_row_bytes(packed, self->width)
                                    : format_row_bytes(layout->format, self->width);
    self->stride = options->stride ? options->stride : row_bytes;
    if (self->stride < row_bytes || self->stride > MAX_STRIDE)
        return FAIL(error, SACCADE_ERROR_USAGE, "--stride must be from %zu, a row's bytes, to %d",
                    row_bytes, MAX_STRIDE);
    if (packed && options->raw_shift > 0)
        return FAIL(error, SACCADE_ERROR_USAGE, "packed samples have no --raw-shift");
    if (layout->bits > 8 && !packed && self->stride % 2)
        return FAIL(error, SACCADE_ERROR_USAGE, "--stride must be even for 16-bit samples");
    if (layout->bits > 8 && options->raw_shift + layout->bits > 16)
        return FAIL(error, SACCADE_ERROR_USAGE, "--raw-shift is at most %d for samples of %d bits",
                    16 - layout->bits, layout->bits);
    self->frame_bytes = layout_frame_bytes(layout, self->stride, self->height);
    self->finds_shift = !packed && layout->bits > 8 && layout->bits < 16 && options->raw_shift < 0;
    return SACCADE_OK;
}

saccade_status raw_open(byte_stream *stream, const source_options *options, source **opened,
                        saccade_error *error) {
    static const source_kind KIND = {
        .read = raw_read, .has_more = raw_has_more, .rewind = raw_rewind, .close = raw_close};
    raw_source *self = calloc(1, sizeof *self);
    if (!self)
        return FAIL_MEMORY(error, stream->name);
    self->base.kind = &KIND;
    self->stream = stream_take(stream);
    self->base.stream = &self->stream;
    *opened = &self->base;
    TRY(describe_frames(self, options, error));
    const size_t length = (size_t)self->stream.length;
    if (self->stream.regular && length < self->frame_bytes)
        return FAIL(error, SACCADE_ERROR_INPUT,
                    "%s has %zu bytes, less than one %dx%d %s frame of %zu: check --size and "
                    "--format",
                    self->stream.name, length, self->width, self->height, options->format,
                    self->frame_bytes);
    self->base.facts =
        (source_facts){.kind = "raw",
                       .rewindable = self->stream.regular,
                       .frame_count = (length + self->frame_bytes - 1) / self->frame_bytes};
    return SACCADE_OK;
}
