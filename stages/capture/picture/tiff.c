/* TIFF through libtiff, which is loaded when first used. FFmpeg gives a blank picture, and no
 * error, for tiles and for JPEG compression. */
#include "platform/base/error.h"
#include "platform/image/image.h"
#include "platform/os/library.h"
#include "stages/capture/picture/levels.h"
#include "stages/capture/picture/picture.h"

#include <pthread.h>
#include <stdlib.h>

/* What is used of libtiff.so.5 and .6, which agree in it. */
enum {
    TAG_WIDTH = 256,
    TAG_HEIGHT = 257,
    TAG_BITS = 258,
    TAG_PHOTOMETRIC = 262,
    TAG_ORIENTATION = 274,
    TAG_SAMPLES = 277,
    TAG_STRIP_ROWS = 278,
    TAG_TILE_WIDTH = 322,
    TAG_TILE_HEIGHT = 323,
    TAG_SAMPLE_FORMAT = 339,
    ZERO_IS_BLACK = 1,
    UNSIGNED_SAMPLES = 1,
    REASON_BYTES = 1024
};

typedef ptrdiff_t (*tiff_transfer)(void *file, void *bytes, ptrdiff_t size);

static struct {
    void *(*ClientOpen)(const char *name, const char *mode, void *file, tiff_transfer read,
                        tiff_transfer write, uint64_t (*seek)(void *, uint64_t, int),
                        int (*close)(void *), uint64_t (*size)(void *), void *map, void *unmap);
    void (*Close)(void *tiff);
    int (*GetFieldDefaulted)(void *tiff, uint32_t tag, ...);
    int (*RGBAImageOK)(void *tiff, char reason[REASON_BYTES]);
    int (*ReadRGBAImageOriented)(void *tiff, uint32_t width, uint32_t height, uint32_t *pixels,
                                 int orientation, int stops_on_error);
    ptrdiff_t (*ReadEncodedStrip)(void *tiff, uint32_t index, void *samples, ptrdiff_t size);
    ptrdiff_t (*ReadEncodedTile)(void *tiff, uint32_t index, void *samples, ptrdiff_t size);
    void *(*SetErrorHandler)(void *handler), *(*SetWarningHandler)(void *handler);
} libtiff;
static library_loader loader;

static void load_once(void) {
    library_open(&loader, "libtiff.so.6");
    if (!loader.latest) {
        loader = (library_loader){0};
        library_open(&loader, "libtiff.so.5");
    }
#define BIND(name) library_bind(&loader, "TIFF" #name, &libtiff.name)
    BIND(ClientOpen);
    BIND(Close);
    BIND(GetFieldDefaulted);
    BIND(RGBAImageOK);
    BIND(ReadRGBAImageOriented);
    BIND(ReadEncodedStrip);
    BIND(ReadEncodedTile);
    BIND(SetErrorHandler);
    BIND(SetWarningHandler);
#undef BIND
    if (loader.failure[0])
        return;
    /* Its own would print. */
    libtiff.SetErrorHandler(NULL);
    libtiff.SetWarningHandler(NULL);
}

typedef struct {
    const byte_buffer *encoded;
    uint64_t position;
    void *tiff;
    uint32_t width, height;
    uint32_t block_width, block_height; /* of a tile or a strip */
    bool tiled;
    byte_buffer rows, block;
} tiff_reader;

static ptrdiff_t read_bytes(void *owner, void *bytes, ptrdiff_t size) {
    tiff_reader *reader = owner;
    if (reader->position >= reader->encoded->size)
        return 0;
    const size_t left = reader->encoded->size - reader->position;
    const size_t taken = (size_t)size < left ? (size_t)size : left;
    memcpy(bytes, reader->encoded->data + reader->position, taken);
    reader->position += taken;
    return (ptrdiff_t)taken;
}

static uint64_t count_bytes(void *owner) {
    return ((tiff_reader *)owner)->encoded->size;
}

static uint64_t seek_bytes(void *owner, uint64_t offset, int whence) {
    tiff_reader *reader = owner;
    return reader->position = offset + (whence == SEEK_CUR   ? reader->position
                                        : whence == SEEK_END ? count_bytes(owner)
                                                             : 0);
}

static int keep_bytes(void *owner) {
    (void)owner;
    return 0;
}

static uint16_t short_tag(const tiff_reader *reader, uint32_t tag) {
    uint16_t value = 0;
    libtiff.GetFieldDefaulted(reader->tiff, tag, &value);
    return value;
}

static uint32_t long_tag(const tiff_reader *reader, uint32_t tag) {
    uint32_t value = 0;
    libtiff.GetFieldDefaulted(reader->tiff, tag, &value);
    return value;
}

static saccade_status damaged(saccade_error *error) {
    return FAIL(error, SACCADE_ERROR_FRAME, "bad TIFF: it is cut short or damaged");
}

/* As RGBA it would keep only its top eight bits, which an infrared camera leaves flat. */
static saccade_status read_deep_gray(tiff_reader *reader, source_frame *frame,
                                     saccade_error *error) {
    const size_t stride = 2 * (size_t)reader->width, block_stride = 2 * (size_t)reader->block_width;
    if (!bytes_reserve(&reader->block, block_stride * reader->block_height))
        return FAIL_MEMORY(error, "a TIFF");
    uint32_t index = 0;
    for (size_t top = 0; top < reader->height; top += reader->block_height)
        for (size_t left = 0; left < stride; left += block_stride) {
            const size_t rows =
                (size_t)min_int((int)reader->block_height, (int)(reader->height - top));
            const ptrdiff_t size = (ptrdiff_t)(rows * block_stride);
            if ((reader->tiled ? libtiff.ReadEncodedTile : libtiff.ReadEncodedStrip)(
                    reader->tiff, index++, reader->block.data, size) != size)
                return damaged(error);
            for (size_t y = 0; y < rows; y++)
                memcpy(reader->rows.data + (top + y) * stride + left,
                       reader->block.data + y * block_stride,
                       (size_t)min_int((int)block_stride, (int)(stride - left)));
        }
    const deep_samples samples = {.data = reader->rows.data,
                                  .stride = stride,
                                  .row_samples = (int)reader->width,
                                  .rows = (int)reader->height,
                                  .white = UINT16_MAX};
    levels_narrow(&samples, frame, reader->rows.data, reader->width);
    return SACCADE_OK;
}

static saccade_status read_colour(tiff_reader *reader, saccade_error *error) {
    char reason[REASON_BYTES];
    if (!libtiff.RGBAImageOK(reader->tiff, reason))
        return FAIL(error, SACCADE_ERROR_FRAME, "libtiff cannot read this TIFF: %s", reason);
    uint8_t *bytes = reader->rows.data;
    /* Asking for the file's own orientation leaves the rows as they are stored. */
    if (!libtiff.ReadRGBAImageOriented(reader->tiff, reader->width, reader->height, (void *)bytes,
                                       short_tag(reader, TAG_ORIENTATION), true))
        return damaged(error);
    for (size_t pixel = 0; pixel < (size_t)reader->width * reader->height; pixel++)
        memmove(bytes + 3 * pixel, bytes + 4 * pixel, 3);
    return SACCADE_OK;
}

static saccade_status read_picture(tiff_reader *reader, source_frame *frame, saccade_error *error) {
    const uint32_t width = reader->width = long_tag(reader, TAG_WIDTH);
    const uint32_t height = reader->height = long_tag(reader, TAG_HEIGHT);
    TRY(image_check_size(width, height, error));
    const uint32_t tile_width = long_tag(reader, TAG_TILE_WIDTH);
    const uint32_t strip_rows = long_tag(reader, TAG_STRIP_ROWS);
    reader->tiled = tile_width != 0;
    reader->block_width = reader->tiled ? tile_width : width;
    reader->block_height = reader->tiled         ? long_tag(reader, TAG_TILE_HEIGHT)
                           : strip_rows < height ? strip_rows
                                                 : height;
    if (!reader->block_height ||
        (uint64_t)reader->block_width * reader->block_height > SACCADE_MAX_PIXELS)
        return damaged(error);
    if (!bytes_reserve(&reader->rows, (size_t)4 * width * height))
        return FAIL_MEMORY(error, "a TIFF");
    const bool deep_gray = short_tag(reader, TAG_SAMPLES) == 1 &&
                           short_tag(reader, TAG_BITS) == 16 &&
                           short_tag(reader, TAG_SAMPLE_FORMAT) == UNSIGNED_SAMPLES &&
                           short_tag(reader, TAG_PHOTOMETRIC) == ZERO_IS_BLACK;
    TRY(deep_gray ? read_deep_gray(reader, frame, error) : read_colour(reader, error));
    const int channels = deep_gray ? 1 : 3;
    const stored_picture stored = {
        .rows = reader->rows.data,
        .stride = (ptrdiff_t)channels * width,
        .width = (int)width,
        .height = (int)height,
        .channels = channels,
        .turn = header_orientation(ENCODING_TIFF, reader->encoded->data, reader->encoded->size)};
    return picture_place(frame, &stored, error);
}

saccade_status tiff_decode(const byte_buffer *encoded, source_frame *frame, saccade_error *error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_once);
    if (loader.failure[0])
        return FAIL(error, SACCADE_ERROR_FRAME,
                    "TIFF pictures need libtiff: install libtiff5 or libtiff6");
    tiff_reader reader = {.encoded = encoded};
    reader.tiff = libtiff.ClientOpen("", "rm", &reader, read_bytes, read_bytes, seek_bytes,
                                     keep_bytes, count_bytes, NULL, NULL);
    if (!reader.tiff)
        return damaged(error);
    const saccade_status status = read_picture(&reader, frame, error);
    libtiff.Close(reader.tiff);
    bytes_free(&reader.rows);
    bytes_free(&reader.block);
    return status;
}
