/* AVIF and HEIC through libheif, which joins their tiles and turns them upright. It is loaded when
 * first used, so neither the build nor other pictures need it. */
#include "platform/base/error.h"
#include "platform/image/image.h"
#include "platform/os/library.h"
#include "stages/capture/picture/picture.h"

#include <pthread.h>
#include <string.h>

/* What is used of libheif.so.1, whose interface has held since version 1.0. */
enum {
    COLOURSPACE_RGB = 1,
    CHROMA_INTERLEAVED_RGBA = 11,
    CHANNEL_INTERLEAVED = 10
};

typedef struct {
    int code, subcode;
    const char *message;
} heif_outcome;

static struct {
    bool loaded;
    void *(*context_alloc)(void);
    void (*context_free)(void *context);
    heif_outcome (*context_read_from_memory_without_copy)(void *context, const void *data,
                                                          size_t size, const void *options);
    heif_outcome (*context_get_primary_image_handle)(void *context, void **handle);
    int (*image_handle_get_width)(const void *handle);
    int (*image_handle_get_height)(const void *handle);
    void (*image_handle_release)(const void *handle);
    heif_outcome (*decode_image)(const void *handle, void **image, int colourspace, int chroma,
                                 const void *options);
    int (*image_get_width)(const void *image, int channel);
    int (*image_get_height)(const void *image, int channel);
    uint8_t *(*image_get_plane)(void *image, int channel, int *stride);
    void (*image_release)(const void *image);
} heif;

static void load_once(void) {
    library_loader loader = {0};
    library_open(&loader, "libheif.so.1");
#define BIND(name) library_bind(&loader, "heif_" #name, &heif.name)
    BIND(context_alloc);
    BIND(context_free);
    BIND(context_read_from_memory_without_copy);
    BIND(context_get_primary_image_handle);
    BIND(image_handle_get_width);
    BIND(image_handle_get_height);
    BIND(image_handle_release);
    BIND(decode_image);
    BIND(image_get_width);
    BIND(image_get_height);
    BIND(image_get_plane);
    BIND(image_release);
#undef BIND
    heif.loaded = !loader.failure[0];
}

bool heif_is_installed(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_once);
    return heif.loaded;
}

typedef struct {
    const char *kind;
    void *context, *handle, *image;
} heif_reader;

static saccade_status check(const heif_reader *reader, heif_outcome outcome, saccade_error *error) {
    return outcome.code ? FAIL(error, SACCADE_ERROR_FRAME, "libheif cannot read this %s: %s",
                               reader->kind, outcome.message)
                        : SACCADE_OK;
}

static saccade_status read_picture(heif_reader *reader, const byte_buffer *encoded,
                                   source_frame *frame, saccade_error *error) {
    TRY(check(reader,
              heif.context_read_from_memory_without_copy(reader->context, encoded->data,
                                                         encoded->size, NULL),
              error));
    TRY(check(reader, heif.context_get_primary_image_handle(reader->context, &reader->handle),
              error));
    TRY(image_check_size(heif.image_handle_get_width(reader->handle),
                         heif.image_handle_get_height(reader->handle), error));
    TRY(check(reader,
              heif.decode_image(reader->handle, &reader->image, COLOURSPACE_RGB,
                                CHROMA_INTERLEAVED_RGBA, NULL),
              error));
    const int width = heif.image_get_width(reader->image, CHANNEL_INTERLEAVED);
    const int height = heif.image_get_height(reader->image, CHANNEL_INTERLEAVED);
    TRY(image_check_size(width, height, error));
    int stride;
    uint8_t *rows = heif.image_get_plane(reader->image, CHANNEL_INTERLEAVED, &stride);
    picture_flatten(rows, (size_t)stride, width, height);
    return picture_place(
        frame,
        &(stored_picture){
            .rows = rows, .stride = stride, .width = width, .height = height, .channels = 3},
        error);
}

saccade_status heif_decode(const byte_buffer *encoded, frame_encoding encoding, source_frame *frame,
                           saccade_error *error) {
    heif_reader reader = {.kind = picture_kind_name(encoding)};
    if (!heif_is_installed())
        return FAIL(error, SACCADE_ERROR_FRAME,
                    "%s pictures need libheif: install libheif1, or convert them to JPEG",
                    reader.kind);
    reader.context = heif.context_alloc();
    if (!reader.context)
        return FAIL_MEMORY(error, "libheif");
    const saccade_status status = read_picture(&reader, encoded, frame, error);
    if (reader.image)
        heif.image_release(reader.image);
    if (reader.handle)
        heif.image_handle_release(reader.handle);
    heif.context_free(reader.context);
    return status;
}
