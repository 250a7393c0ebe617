/* Decides from its content what a source is. */
#include "platform/base/error.h"
#include "platform/os/clock.h"
#include "stages/capture/awaited.h"
#include "stages/capture/files/picture_splitter.h"
#include "stages/capture/files/replay_kinds.h"
#include "stages/capture/gstreamer/gstreamer.h"
#include "stages/capture/public_name.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

enum {
    V4L2_DEVICE_MAJOR = 81
};

bool path_has_extension(const char *path, const char *extensions) {
    const char *dot = strrchr(path, '.');
    for (const char *known = extensions; dot && known; known = strchr(known + 1, '.')) {
        const size_t length = strcspn(known, " ");
        if (strlen(dot) == length && strncasecmp(dot, known, length) == 0)
            return true;
    }
    return false;
}

static bool holds_at(const byte_stream *stream, size_t offset, const char *text) {
    return stream_available(stream) >= offset + strlen(text) &&
           memcmp(stream_data(stream) + offset, text, strlen(text)) == 0;
}

static bool is_usual_container(const byte_stream *stream) {
    return holds_at(stream, 0, "nut/multi") || holds_at(stream, 0, "\x1a\x45\xdf\xa3") ||
           holds_at(stream, 4, "ftyp") || holds_at(stream, 8, "AVI ");
}

static bool is_padded_jpeg(const byte_stream *stream) {
    const uint8_t *data = stream_data(stream);
    const size_t start = jpeg_find_start(data, stream_available(stream));
    for (size_t index = 0; index < start; index++)
        if (data[index] != 0 && data[index] != 0xff)
            return false;
    return jpeg_starts_at(data + start, stream_available(stream) - start);
}

bool source_names_mjpeg(const char *format) {
    return format && (strcasecmp(format, "MJPG") == 0 || strcasecmp(format, "mjpeg") == 0 ||
                      strcasecmp(format, "JPEG") == 0);
}

static frame_encoding find_encoding(const byte_stream *stream, const source_options *options) {
    const frame_encoding encoding = picture_encoding(stream_data(stream), stream_available(stream));
    /* Raw pixels could show these short signs by chance. */
    if (options->format && options->width &&
        (encoding == ENCODING_TIFF || encoding == ENCODING_BMP))
        return ENCODING_NONE;
    /* FFmpeg reads AVIF too, as a video that is not turned upright. */
    return encoding == ENCODING_AVIF && !heif_is_installed() ? ENCODING_NONE : encoding;
}

static saccade_status open_by_content(byte_stream *stream, bool has_path,
                                      const source_options *options, source **opened,
                                      saccade_error *error) {
    const saccade_status status = stream_need(stream, PICTURE_SIGNATURE_BYTES, error);
    if (status != SACCADE_OK && (status != SACCADE_END || stream->stopped))
        return status;
    if (!stream_available(stream))
        return FAIL(error, SACCADE_ERROR_INPUT, "%s is empty", stream->name);

    const frame_encoding encoding = find_encoding(stream, options);
    if (encoding != ENCODING_NONE) {
        bool is_stream = true;
        if (has_path && stream->regular)
            TRY(picture_stream_probe(stream, encoding, &is_stream, error));
        return is_stream ? picture_stream_open(stream, encoding, opened, error)
                         : image_open(stream->name, opened, error);
    }
    if (holds_at(stream, 0, "YUV4MPEG2"))
        return y4m_open(stream, opened, error);
    if (is_usual_container(stream))
        return container_open(stream, options, opened, error);
    /* The signs below are weak enough for raw pixels to show them by chance. */
    if (options->format && !source_names_mjpeg(options->format))
        return raw_open(stream, options, opened, error);
    if (options->format || starts_as_multipart(stream_data(stream), stream_available(stream)) ||
        is_padded_jpeg(stream) || path_has_extension(stream->name, ".mjpeg .mjpg"))
        return picture_stream_open(stream, ENCODING_JPEG, opened, error);
    if (options->width)
        return raw_open(stream, options, opened, error);
    return container_open(stream, options, opened, error);
}

void source_public_name(const char *name, char *text, size_t size) {
    (gstreamer_description(name) ? gstreamer_public_name : url_public_name)(name, text, size);
}

static bool names_camera(const char *name) {
    struct stat facts;
    /* A camera that is not plugged in gets the camera's advice too. */
    return stat(name, &facts) == 0
               ? S_ISCHR(facts.st_mode) && major(facts.st_rdev) == V4L2_DEVICE_MAJOR
               : strncmp(name, "/dev/video", 10) == 0 || strncmp(name, "/dev/v4l/", 9) == 0;
}

static saccade_status open_by_name(const char *name, const source_options *options, source **opened,
                                   saccade_error *error) {
    const bool has_path = strcmp(name, "-") != 0;
    struct stat facts;
    const bool exists = has_path && stat(name, &facts) == 0;
    if (!exists && gstreamer_description(name))
        return gstreamer_open(gstreamer_description(name), options, opened, error);
    if (!exists && strncmp(name, CSI_PREFIX, strlen(CSI_PREFIX)) == 0)
        return csi_open(name, options, opened, error);
    if (exists && S_ISDIR(facts.st_mode))
        return folder_open(name, opened, error);
    if (names_camera(name)) {
        TRY(camera_open(name, options, opened, error));
        (*opened)->is_camera = true;
        return SACCADE_OK;
    }
    if (!exists && source_is_url(name))
        return url_open(name, options, opened, error);
    char shown[PATH_MAX];
    source_public_name(name, shown, sizeof shown);
    if (strncmp(name, shown, sizeof shown - 1) != 0)
        return FAIL(
            error, SACCADE_ERROR_INPUT,
            "%.500s: no such file; a camera's URL is written rtsp://USER:PASSWORD@HOST/PATH",
            shown);
    byte_stream stream;
    saccade_status status = stream_open(&stream, name, options->stop_descriptor, error);
    if (status == SACCADE_OK)
        status = open_by_content(&stream, has_path, options, opened, error);
    stream_close(&stream);
    return status;
}

/* With `may_wait`, a camera that is away gets a stand-in. */
static saccade_status open_source(const char *name, const source_options *options, bool may_wait,
                                  source **opened, saccade_error *error);

static saccade_status open_now(const char *name, const source_options *options, source **opened,
                               saccade_error *error) {
    return open_source(name, options, false, opened, error);
}

static bool may_come_later(const char *name, const source *failed) {
    const bool is_remote = strstr(name, "://") || gstreamer_description(name);
    return !(failed && failed->is_hopeless) &&
           (names_camera(name) || (is_remote && access(name, F_OK) != 0));
}

static saccade_status open_source(const char *name, const source_options *options, bool may_wait,
                                  source **opened, saccade_error *error) {
    *opened = NULL;
    char *kept_name = strdup(name);
    if (!kept_name)
        return FAIL_MEMORY(error, "a source's name");
    source *input = NULL;
    saccade_error failure = {0};
    saccade_status status = open_by_name(kept_name, options, &input, &failure);
    const bool is_away = status == SACCADE_ERROR_INPUT && may_wait && may_come_later(name, input) &&
                         !refusal_is_of_login(&failure);
    if (status != SACCADE_OK)
        source_close(input);
    if (is_away)
        status = awaited_open(kept_name, options, open_now, &failure, &input, &failure);
    if (status != SACCADE_OK) {
        free(kept_name);
        return FAIL(error, status, "%s",
                    status == SACCADE_END ? "stopped before the first frame" : failure.message);
    }
    input->name = kept_name;
    input->options = *options;
    input->options.format = input->options.controls = NULL;
    if (input->facts.fps == 0)
        input->facts.fps = options->fps;
    input->facts.piped = input->stream && !input->stream->regular;
    if (input->facts.fps > 0)
        input->pipe_clock.stated_period_ns = llround(NS_PER_S / input->facts.fps);
    if (!is_away)
        source_notice_unused_options(input, options);
    *opened = input;
    return SACCADE_OK;
}

saccade_status source_open(const char *name, const source_options *options, source **opened,
                           saccade_error *error) {
    return open_source(name, options, options->reconnect, opened, error);
}
