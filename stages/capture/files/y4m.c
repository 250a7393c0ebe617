/* YUV4MPEG2: a line that describes the frames, then for each a FRAME line and its planes. */
#include "platform/base/error.h"
#include "stages/capture/files/replay_kinds.h"
#include "stages/capture/picture/aspect.h"
#include "stages/capture/picture/deinterlace.h"
#include "stages/capture/picture/levels.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_LINE_BYTES = 1024
};

static const char STREAM_MARK[] = "YUV4MPEG2";
static const char FRAME_MARK[] = "FRAME";

typedef struct {
    int width, height;
    double fps, aspect;
    const pixel_layout *layout;
    int bits;
    bool has_alpha;
    saccade_range range;
    char first_field; /* 't' or 'b' if it is interlaced */
} y4m_header;

typedef struct {
    source base;
    byte_stream stream;
    y4m_header header;
    byte_buffer scratch; /* for samples that are yet to be narrowed or stretched */
} y4m_source;

/* Takes 420jpeg, 422, 444alpha, 420p10, mono12 and their like. */
static bool parse_colour_space(const char *name, y4m_header *header) {
    static const char *const LAYOUTS[][2] = {
        {"420", "YU12"}, {"422", "422P"}, {"444", "YM24"}, {"411", "411P"}, {"mono", "GREY"}};
    for (size_t index = 0; index < COUNT_OF(LAYOUTS); index++) {
        const size_t length = strlen(LAYOUTS[index][0]);
        if (strncmp(name, LAYOUTS[index][0], length) != 0)
            continue;
        const char *variant = name + length;
        saccade_range unused;
        header->layout = layout_from_name(LAYOUTS[index][1], &unused);
        header->has_alpha = strcmp(variant, "alpha") == 0;
        header->bits = 8;
        if (!*variant || header->has_alpha || strcmp(variant, "jpeg") == 0 ||
            strcmp(variant, "mpeg2") == 0 || strcmp(variant, "paldv") == 0)
            return true;
        char *end;
        const long bits = strtol(variant + (*variant == 'p'), &end, 10);
        header->bits = (int)bits;
        return !*end && bits >= 8 && bits <= 16;
    }
    return false;
}

static double parse_ratio(const char *text) {
    char *colon;
    const double above = (double)strtoll(text, &colon, 10);
    const double below = *colon == ':' ? (double)strtoll(colon + 1, NULL, 10) : 0;
    const double ratio = below > 0 ? above / below : 0;
    return ratio >= 1e-3 && ratio <= 1e6 ? ratio : 0;
}

static saccade_status parse_header(char *line, const char *name, y4m_header *header,
                                   saccade_error *error) {
    *header = (y4m_header){.layout = layout_from_format(SACCADE_FORMAT_I420), .bits = 8};
    int64_t width = 0, height = 0;
    char *rest;
    for (char *word = strtok_r(line, " \r", &rest); word; word = strtok_r(NULL, " \r", &rest)) {
        if (*word == 'W')
            width = strtoll(word + 1, NULL, 10);
        else if (*word == 'H')
            height = strtoll(word + 1, NULL, 10);
        else if (*word == 'F')
            header->fps = parse_ratio(word + 1);
        else if (*word == 'A')
            header->aspect = parse_ratio(word + 1);
        else if (*word == 'I')
            header->first_field = word[1];
        else if (*word == 'C' && !parse_colour_space(word + 1, header))
            return FAIL(error, SACCADE_ERROR_INPUT, "%s: unknown Y4M colour space %s", name, word);
        else if (strcmp(word, "XCOLORRANGE=FULL") == 0)
            header->range = SACCADE_RANGE_FULL;
        else if (strcmp(word, "XCOLORRANGE=LIMITED") == 0)
            header->range = SACCADE_RANGE_LIMITED;
    }
    saccade_error refusal;
    if (image_check_size(width, height, &refusal) != SACCADE_OK)
        return FAIL(error, SACCADE_ERROR_INPUT, "%s: %s", name, refusal.message);
    header->width = (int)width;
    header->height = (int)height;
    return SACCADE_OK;
}

/* Consumes a line. SACCADE_ERROR_FRAME, with no message, if it is too long to be one. */
static saccade_status read_line(byte_stream *stream, char line[MAX_LINE_BYTES],
                                saccade_error *error) {
    for (size_t length = 0; length < MAX_LINE_BYTES; length++) {
        TRY(stream_need(stream, length + 1, error));
        line[length] = (char)stream_data(stream)[length];
        if (line[length] == '\n') {
            line[length] = 0;
            stream_consume(stream, length + 1);
            return SACCADE_OK;
        }
    }
    return SACCADE_ERROR_FRAME;
}

static saccade_status read_header(y4m_source *self, saccade_error *error) {
    char line[MAX_LINE_BYTES];
    const saccade_status status = read_line(&self->stream, line, error);
    if (status == SACCADE_ERROR_FRAME || (status == SACCADE_END && !self->stream.stopped))
        return FAIL(error, SACCADE_ERROR_INPUT, "%s: the Y4M header has no end", self->stream.name);
    TRY(status);
    return parse_header(line, self->stream.name, &self->header, error);
}

static size_t stored_frame_bytes(const y4m_header *header) {
    const size_t alpha = header->has_alpha ? (size_t)header->width * (size_t)header->height : 0;
    return (layout_frame_bytes(header->layout, (size_t)header->width, header->height) + alpha) *
           (header->bits > 8 ? 2 : 1);
}

/* Five bytes tell the two marks apart, and even the shortest frame has them. */
static bool starts_with(const byte_stream *stream, const char *mark) {
    return stream_available(stream) >= strlen(FRAME_MARK) &&
           memcmp(stream_data(stream), mark, strlen(FRAME_MARK)) == 0;
}

/* Moves on to the next FRAME line, so that one damaged frame fails alone. */
static saccade_status skip_damage(byte_stream *stream, saccade_error *error) {
    saccade_status status;
    do {
        stream_consume(stream, 1);
        status = stream_need(stream, strlen(FRAME_MARK), error);
    } while (status == SACCADE_OK && !starts_with(stream, FRAME_MARK));
    if (status == SACCADE_END && !stream->stopped)
        stream_consume(stream, stream_available(stream));
    else
        TRY(status);
    return FAIL(error, SACCADE_ERROR_FRAME, "a Y4M frame lacks its FRAME line");
}

static saccade_status read_frame_line(y4m_source *self, saccade_error *error) {
    byte_stream *stream = &self->stream;
    saccade_status status;
    /* Each of several files that were joined has its own header. */
    while ((status = stream_need(stream, strlen(FRAME_MARK), error)) == SACCADE_OK &&
           starts_with(stream, STREAM_MARK))
        TRY(read_header(self, error));
    char line[MAX_LINE_BYTES];
    if (status == SACCADE_OK)
        status =
            starts_with(stream, FRAME_MARK) ? read_line(stream, line, error) : SACCADE_ERROR_FRAME;
    const bool cut = status == SACCADE_END && !stream->stopped && stream_available(stream);
    return cut || status == SACCADE_ERROR_FRAME ? skip_damage(stream, error) : status;
}

static void narrow_samples(const uint8_t *words, size_t count, int bits, uint8_t *samples) {
    const int shift = bits - 8, half = 1 << (shift - 1);
    for (size_t index = 0; index < count; index++)
        samples[index] =
            (uint8_t)min_int(((words[2 * index] | words[2 * index + 1] << 8) + half) >> shift, 255);
}

/* True if the frame is gray that needs levels of its own, and now has them. */
static bool narrow_by_levels(const y4m_header *header, const uint8_t *words, source_frame *frame) {
    if (header->layout->format != SACCADE_FORMAT_GREY)
        return false;
    const deep_samples samples = {.data = words,
                                  .stride = 2 * (size_t)header->width,
                                  .row_samples = header->width,
                                  .rows = header->height,
                                  .white = (1 << header->bits) - 1};
    const level_window window = levels_choose(&samples, frame->levels);
    frame->was_deep = true;
    if (levels_are_plain(&samples, window))
        return false;
    levels_apply(&samples, window, frame->memory.host, (size_t)header->width);
    return true;
}

static saccade_status y4m_read(source *input, source_frame *frame, saccade_error *error) {
    y4m_source *self = (y4m_source *)input;
    TRY(read_frame_line(self, error));
    const y4m_header *header = &self->header;
    const bool wide = header->bits > 8;
    const size_t size = stored_frame_bytes(header);
    TRY(shared_buffer_reserve(&frame->memory, wide ? size / 2 : size, error));
    if (wide && !bytes_reserve(&self->scratch, size))
        return FAIL_MEMORY(error, "a Y4M frame");
    size_t got;
    const saccade_status status = stream_read(
        &self->stream, wide ? self->scratch.data : frame->memory.host, size, &got, error);
    if (status == SACCADE_END && !self->stream.stopped)
        return FAIL(error, SACCADE_ERROR_FRAME, "the last frame is cut short, at %zu of %zu bytes",
                    got, size);
    TRY(status);
    const bool levelled = wide && narrow_by_levels(header, self->scratch.data, frame);
    if (wide && !levelled)
        narrow_samples(self->scratch.data, size / 2, header->bits, frame->memory.host);
    source_frame_set_pixels(frame, header->layout, frame->memory.host, header->width,
                            header->height, (size_t)header->width);
    frame->pixels.image.range = levelled ? SACCADE_RANGE_FULL : header->range;
    if (header->first_field == 't' || header->first_field == 'b')
        deinterlace_pixels(&frame->pixels, header->first_field == 't');
    return aspect_correct(frame, header->aspect, &self->scratch, error);
}

static bool y4m_has_more(source *input) {
    byte_stream *stream = &((y4m_source *)input)->stream;
    return stream_available(stream) || stream_top_up(stream);
}

static saccade_status y4m_rewind(source *input, saccade_error *error) {
    return stream_seek(&((y4m_source *)input)->stream, 0, error);
}

static void y4m_close(source *input) {
    y4m_source *self = (y4m_source *)input;
    stream_close(&self->stream);
    bytes_free(&self->scratch);
    free(self);
}

saccade_status y4m_open(byte_stream *stream, source **opened, saccade_error *error) {
    static const source_kind KIND = {
        .read = y4m_read, .has_more = y4m_has_more, .rewind = y4m_rewind, .close = y4m_close};
    y4m_source *self = calloc(1, sizeof *self);
    if (!self)
        return FAIL_MEMORY(error, stream->name);
    self->base.kind = &KIND;
    self->stream = stream_take(stream);
    self->base.stream = &self->stream;
    *opened = &self->base;
    TRY(read_header(self, error));
    source_facts *facts = &self->base.facts;
    *facts =
        (source_facts){.kind = "y4m", .rewindable = self->stream.regular, .fps = self->header.fps};
    if (self->stream.regular)
        facts->frame_count = (uint64_t)(self->stream.length - stream_position(&self->stream)) /
                             (stored_frame_bytes(&self->header) + sizeof FRAME_MARK);
    return SACCADE_OK;
}
