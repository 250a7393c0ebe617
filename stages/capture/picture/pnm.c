/* PGM and PPM, as bytes (P5, P6) or as text (P2, P3), with samples of up to 16 bits. */
#include "platform/base/error.h"
#include "platform/image/image.h"
#include "stages/capture/picture/levels.h"
#include "stages/capture/picture/picture.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAGIC_BYTES = 2,
    MAX_WHITE = 65535,
    MAX_NUMBER = 1000000000,
    NO_NUMBER = -1
};

typedef struct {
    const uint8_t *data;
    size_t size, offset;
    int width, height, white;
    int channels;
    bool text;
} pnm_reader;

static bool is_space(uint8_t byte) {
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

static bool is_digit(uint8_t byte) {
    return byte >= '0' && byte <= '9';
}

bool pnm_starts_at(const uint8_t *data, size_t size) {
    if (size <= MAGIC_BYTES || data[0] != 'P' || !data[1] || !strchr("2356", data[1]))
        return false;
    size_t at = MAGIC_BYTES;
    while (at < size && is_space(data[at]))
        at++;
    return at < size && (data[at] == '#' || (at > MAGIC_BYTES && is_digit(data[at])));
}

static int read_number(pnm_reader *reader) {
    for (bool comment = false; reader->offset < reader->size; reader->offset++) {
        const uint8_t byte = reader->data[reader->offset];
        comment = byte == '#' || (comment && byte != '\n' && byte != '\r');
        if (!comment && !is_space(byte))
            break;
    }
    const size_t start = reader->offset;
    int64_t number = 0;
    for (; reader->offset < reader->size && is_digit(reader->data[reader->offset]);
         reader->offset++)
        if (number < MAX_NUMBER)
            number = number * 10 + (reader->data[reader->offset] - '0');
    if (reader->offset == start)
        return NO_NUMBER;
    return number < MAX_NUMBER ? (int)number : MAX_NUMBER;
}

/* Leaves `offset` at the first sample. If it fails, `offset` is `size` only for lack of bytes. */
static saccade_status read_header(pnm_reader *reader, saccade_error *error) {
    if (!pnm_starts_at(reader->data, reader->size))
        return FAIL(error, SACCADE_ERROR_FRAME, "not a PGM or PPM picture");
    reader->text = reader->data[1] < '5';
    reader->channels = reader->data[1] == '3' || reader->data[1] == '6' ? 3 : 1;
    reader->offset = MAGIC_BYTES;
    reader->width = read_number(reader);
    reader->height = read_number(reader);
    reader->white = read_number(reader);
    if (reader->offset == reader->size || reader->white < 1 || reader->white > MAX_WHITE)
        return FAIL(error, SACCADE_ERROR_FRAME, "bad PGM or PPM: its header is damaged");
    TRY(image_check_size(reader->width, reader->height, error));
    reader->offset++;
    return SACCADE_OK;
}

static size_t row_samples(const pnm_reader *reader) {
    return (size_t)reader->width * (size_t)reader->channels;
}

/* The least that the samples can take. */
static size_t raster_bytes(const pnm_reader *reader) {
    return row_samples(reader) * (size_t)reader->height *
           (!reader->text && reader->white > 255 ? 2 : 1);
}

bool pnm_walk_to_end(picture_walk *walk, const uint8_t *data, size_t size) {
    pnm_reader reader = {.data = data, .size = size};
    if (read_header(&reader, NULL) != SACCADE_OK) {
        walk->offset = reader.offset + 1;
        return reader.offset < size;
    }
    walk->width = reader.width;
    walk->height = reader.height;
    /* Text has no known length, so it runs to the end of the input. */
    walk->offset = reader.offset + raster_bytes(&reader);
    return !reader.text && walk->offset <= size;
}

static bool read_row(pnm_reader *reader, uint8_t *row) {
    if (!reader->text && reader->white == 255) {
        memcpy(row, reader->data + reader->offset, row_samples(reader));
        reader->offset += row_samples(reader);
        return true;
    }
    const int white = reader->white;
    for (size_t index = 0; index < row_samples(reader); index++) {
        const int sample = reader->text ? read_number(reader) : reader->data[reader->offset++];
        if (sample == NO_NUMBER)
            return false;
        row[index] = (uint8_t)((min_int(sample, white) * 255 + white / 2) / white);
    }
    return true;
}

static saccade_status cut_short(saccade_error *error) {
    return FAIL(error, SACCADE_ERROR_FRAME, "bad PGM or PPM: it is cut short");
}

/* Gives text the form that binary samples have. */
static bool parse_words(pnm_reader *reader, uint8_t *words, size_t count) {
    for (size_t index = 0; index < count; index++) {
        const int sample = min_int(read_number(reader), MAX_WHITE);
        if (sample == NO_NUMBER)
            return false;
        words[2 * index] = (uint8_t)(sample >> 8);
        words[2 * index + 1] = (uint8_t)sample;
    }
    return true;
}

static saccade_status read_deep(pnm_reader *reader, source_frame *frame, saccade_error *error) {
    const size_t count = row_samples(reader) * (size_t)reader->height;
    uint8_t *parsed = reader->text ? calloc(count, 2) : NULL;
    if (reader->text && !parsed)
        return FAIL_MEMORY(error, "a PGM or PPM");
    const deep_samples samples = {.data = parsed ? parsed : reader->data + reader->offset,
                                  .stride = 2 * row_samples(reader),
                                  .row_samples = (int)row_samples(reader),
                                  .rows = reader->height,
                                  .white = reader->white,
                                  .big_endian = true};
    const bool whole = !parsed || parse_words(reader, parsed, count);
    if (whole)
        levels_narrow(&samples, frame, frame->memory.host, frame->pixels.image.stride);
    free(parsed);
    return whole ? SACCADE_OK : cut_short(error);
}

saccade_status pnm_decode(const uint8_t *data, size_t size, source_frame *frame,
                          saccade_error *error) {
    pnm_reader reader = {.data = data, .size = size};
    TRY(read_header(&reader, error));
    if (raster_bytes(&reader) > size - reader.offset)
        return cut_short(error);
    TRY(picture_reserve(frame, reader.width, reader.height, reader.channels, error));
    if (reader.white > 255)
        return read_deep(&reader, frame, error);
    for (int y = 0; y < reader.height; y++)
        if (!read_row(&reader, frame->memory.host + (size_t)y * frame->pixels.image.stride))
            return cut_short(error);
    return SACCADE_OK;
}
