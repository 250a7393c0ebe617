#include "stages/capture/recording/metadata.h"

#include "stages/capture/source_kind.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char *const ENCODINGS[] = {
    [ENCODING_NONE] = "",   [ENCODING_JPEG] = "MJPG", [ENCODING_PNG] = "PNG",
    [ENCODING_PNM] = "PNM", [ENCODING_WEBP] = "WEBP", [ENCODING_TIFF] = "TIFF",
    [ENCODING_BMP] = "BMP", [ENCODING_AVIF] = "AVIF", [ENCODING_HEIC] = "HEIC"};
static const char *const RANGES[] = {[SACCADE_RANGE_AUTO] = "auto",
                                     [SACCADE_RANGE_LIMITED] = "limited",
                                     [SACCADE_RANGE_FULL] = "full"};

/* Gamma is stored as a whole number, since a decimal point depends on the locale. */
static const double PARTS_PER_MILLION = 1e6;
static const int64_t MAX_VALUE = INT64_C(1) << 60;

frame_metadata metadata_describe(const source_frame *frame, uint64_t number, int64_t time_ns) {
    frame_metadata metadata = {.number = number,
                               .time_ns = time_ns,
                               .encoding = frame->encoding,
                               .image = frame->pixels.image,
                               .file = frame->file};
    source_frame_bytes(frame, &metadata.size);
    if (!metadata.size)
        metadata.failure = frame->failure[0] ? frame->failure : "the frame is empty";
    else if (frame->encoding == ENCODING_NONE)
        metadata.fourcc = layout_fourcc(frame->pixels.layout);
    return metadata;
}

static void append_escaped(byte_buffer *text, const char *key, const char *value) {
    if (!value)
        return;
    bytes_printf(text, " %s=", key);
    for (; *value; value++)
        if (*value > ' ' && *value <= '~' && *value != '%')
            bytes_append(text, value, 1);
        else
            bytes_printf(text, "%%%02X", (unsigned char)*value);
}

static void append_layout(const frame_metadata *metadata, byte_buffer *text) {
    const saccade_image *image = &metadata->image;
    const char *fourcc = layout_from_fourcc(metadata->fourcc)->fourcc;
    bytes_printf(text, " format=%.*s width=%d height=%d stride=%zu range=%s",
                 (int)strcspn(fourcc, " "), fourcc, image->width, image->height, image->stride,
                 RANGES[image->range]);
    const saccade_raw *raw = &image->raw;
    if (raw->bits || raw->shift || raw->black_level || raw->gamma > 0)
        bytes_printf(text, " bits=%d shift=%d black_level=%d gamma_ppm=%lld", raw->bits, raw->shift,
                     raw->black_level, llround(raw->gamma * PARTS_PER_MILLION));
}

void metadata_append(const frame_metadata *metadata, byte_buffer *text) {
    bytes_printf(text, "frame=%" PRIu64 " time_ns=%" PRId64 " bytes=%zu", metadata->number,
                 metadata->time_ns, metadata->size);
    if (metadata->size && metadata->encoding == ENCODING_NONE)
        append_layout(metadata, text);
    else if (metadata->size)
        bytes_printf(text, " format=%s", ENCODINGS[metadata->encoding]);
    append_escaped(text, "file", metadata->file);
    append_escaped(text, "failure", metadata->failure);
    bytes_append_text(text, "\n");
}

static const char *unescape(char *value) {
    char *to = value;
    for (const char *from = value; *from; to++) {
        if (from[0] == '%' && from[1] && from[2]) {
            *to = (char)strtol((char[]){from[1], from[2], 0}, NULL, 16);
            from += 3;
        } else {
            *to = *from++;
        }
    }
    *to = 0;
    return value;
}

static int find_name(const char *name, const char *const *names, size_t count) {
    for (size_t index = 0; index < count; index++)
        if (strcmp(name, names[index]) == 0)
            return (int)index;
    return 0;
}

static void parse_format(const char *name, frame_metadata *metadata) {
    saccade_range unused;
    const pixel_layout *layout = layout_from_name(name, &unused);
    metadata->encoding = (frame_encoding)find_name(name, ENCODINGS, COUNT_OF(ENCODINGS));
    metadata->fourcc = layout ? layout_fourcc(layout) : 0;
    metadata->image.format = layout ? layout->format : SACCADE_FORMAT_GREY;
}

static bool parse_field(const char *key, char *value, frame_metadata *metadata) {
    const int64_t number = strtoll(value, NULL, 10);
    const int small = number < INT32_MAX ? (int)number : INT32_MAX;
    saccade_image *image = &metadata->image;
    if (strcmp(key, "frame") == 0)
        metadata->number = (uint64_t)number;
    else if (strcmp(key, "time_ns") == 0)
        metadata->time_ns = number;
    else if (strcmp(key, "bytes") == 0)
        metadata->size = (size_t)number;
    else if (strcmp(key, "width") == 0)
        image->width = small;
    else if (strcmp(key, "height") == 0)
        image->height = small;
    else if (strcmp(key, "stride") == 0)
        image->stride = (size_t)small;
    else if (strcmp(key, "bits") == 0)
        image->raw.bits = small;
    else if (strcmp(key, "shift") == 0)
        image->raw.shift = small;
    else if (strcmp(key, "black_level") == 0)
        image->raw.black_level = small;
    else if (strcmp(key, "gamma_ppm") == 0)
        image->raw.gamma = (float)(small / PARTS_PER_MILLION);
    else {
        if (strcmp(key, "format") == 0)
            parse_format(value, metadata);
        else if (strcmp(key, "range") == 0)
            image->range = (saccade_range)find_name(value, RANGES, COUNT_OF(RANGES));
        else if (strcmp(key, "file") == 0)
            metadata->file = unescape(value);
        else if (strcmp(key, "failure") == 0)
            metadata->failure = unescape(value);
        return true;
    }
    return number >= 0 && number <= MAX_VALUE;
}

static bool pixels_fit(const frame_metadata *metadata) {
    const saccade_image *image = &metadata->image;
    if (!metadata->fourcc || image_check_size(image->width, image->height, NULL) != SACCADE_OK ||
        image->stride < format_row_bytes(image->format, image->width) ||
        image_luma_bytes(image) > metadata->size)
        return false;
    const int word_bits = layout_from_format(image->format)->bits;
    const saccade_raw *raw = &image->raw;
    const int bits = raw->bits ? raw->bits : word_bits - raw->shift;
    return bits > 0 && bits <= 16 && raw->shift <= word_bits - bits && raw->black_level < 1 << bits;
}

frame_pixels metadata_pixels(const frame_metadata *metadata, const uint8_t *data) {
    const saccade_image *image = &metadata->image;
    frame_pixels pixels = {.layout = layout_from_fourcc(metadata->fourcc), .image = *image};
    if (metadata->size >= layout_frame_bytes(pixels.layout, image->stride, image->height))
        pixels_lay_out(&pixels, PIXELS_HOST, data, image->stride);
    pixels.where = PIXELS_HOST;
    pixels.image.data = data;
    return pixels;
}

bool metadata_parse(char *text, frame_metadata *metadata) {
    *metadata = (frame_metadata){.number = UINT64_MAX, .time_ns = -1};
    char *end = strchr(text, '\n'), *rest;
    if (!end)
        return false;
    *end = 0;
    for (char *key = strtok_r(text, " ", &rest); key; key = strtok_r(NULL, " ", &rest)) {
        char *equals = strchr(key, '=');
        if (!equals)
            return false;
        *equals = 0;
        if (!parse_field(key, equals + 1, metadata))
            return false;
    }
    if (metadata->number == UINT64_MAX || metadata->time_ns < 0)
        return false;
    if (!metadata->size)
        return metadata->failure != NULL;
    return metadata->encoding != ENCODING_NONE || pixels_fit(metadata);
}
