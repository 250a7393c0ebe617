#include "stages/capture/files/picture_splitter.h"

#include "platform/base/error.h"
#include "platform/base/inline.h"

#include <string.h>

bool starts_as_multipart(const uint8_t *data, size_t size) {
    static const char *const STARTS[] = {"--", "\r\n--", "\n--", "HTTP/", "Content-"};
    for (size_t index = 0; index < COUNT_OF(STARTS); index++)
        if (size >= strlen(STARTS[index]) &&
            memcmp(data, STARTS[index], strlen(STARTS[index])) == 0)
            return true;
    return false;
}

/* Those that start in the first `skipped` bytes. */
static int count_headers(const uint8_t *data, size_t skipped, size_t size) {
    static const char TYPE[] = "image/jpeg";
    const size_t reach = skipped + strlen(TYPE) - 1;
    const uint8_t *end = data + (reach < size ? reach : size);
    int count = 0;
    for (; skipped && (data = memmem(data, (size_t)(end - data), TYPE, strlen(TYPE))); data++)
        count++;
    return count;
}

bool splitter_skip_padding(picture_splitter *splitter) {
    byte_stream *stream = splitter->stream;
    const size_t size = stream_available(stream);
    if (!size)
        return false;
    const size_t start = picture_find_start(splitter->encoding, stream_data(stream), size);
    const size_t unsure = size < PICTURE_SIGNATURE_BYTES ? size : PICTURE_SIGNATURE_BYTES - 1;
    const size_t skipped = start < size ? start : size - unsure;
    if (splitter->found_picture)
        splitter->announced += count_headers(stream_data(stream), skipped, size);
    stream_consume(stream, skipped);
    return start < size;
}

saccade_status splitter_walk(picture_splitter *splitter, size_t padding_limit, picture_walk *walk,
                             saccade_error *error) {
    byte_stream *stream = splitter->stream;
    *walk = (picture_walk){0};
    for (size_t searched = 0; !splitter_skip_padding(splitter);
         searched += stream_available(stream)) {
        if (searched > padding_limit)
            return SACCADE_END;
        TRY(stream_need(stream, stream_available(stream) + 1, error));
    }
    while (!picture_walk_to_end(walk, splitter->encoding, stream_data(stream),
                                stream_available(stream))) {
        const size_t size = stream_available(stream);
        if (size > PICTURE_MAX_BYTES) {
            stream_consume(stream, size);
            return FAIL(error, SACCADE_ERROR_FRAME, "a picture is past the limit of %d bytes",
                        PICTURE_MAX_BYTES);
        }
        const saccade_status status = stream_need(stream, size + 1, error);
        if (status == SACCADE_END && !stream->stopped) {
            walk->offset = size;
            break;
        }
        TRY(status);
    }
    return SACCADE_OK;
}

saccade_status splitter_find(picture_splitter *splitter, size_t *size, saccade_error *error) {
    picture_walk walk;
    TRY(splitter_walk(splitter, SIZE_MAX, &walk, error));
    if (splitter->announced > 1) {
        splitter->announced--;
        return FAIL(error, SACCADE_ERROR_FRAME, "a part of the stream holds no picture");
    }
    splitter->found_picture = true;
    splitter->announced = 0;
    *size = walk.offset;
    return SACCADE_OK;
}
