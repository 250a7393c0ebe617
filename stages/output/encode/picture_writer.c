#include "stages/output/encode/picture_writer.h"

#include "platform/base/error.h"
#include "platform/base/file.h"
#include "platform/base/output_file.h"
#include "stages/output/encode/encode.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

enum {
    JPEG_QUALITY = 90
};

struct picture_writer {
    char path[PATH_MAX];
    picture_target target;
    output_file stream;
    video_writer *video;
    byte_buffer encoded;
};

static bool ends_in(const char *path, const char *extension) {
    const char *found = strrchr(path, '.');
    return found && strcasecmp(found, extension) == 0;
}

static bool names_jpeg(const char *path) {
    return ends_in(path, ".jpg") || ends_in(path, ".jpeg");
}

picture_target picture_target_of(const char *path) {
    /* Whoever asks for out.avi does not want a folder of that name. */
    static const char *const UNSUPPORTED[] = {".avi", ".webm", ".ts",  ".mpg",  ".y4m", ".gif",
                                              ".bmp", ".webp", ".tif", ".tiff", ".pgm", ".ppm"};
    struct stat facts;
    const bool exists = stat(path, &facts) == 0;
    if (exists && S_ISDIR(facts.st_mode) && strcmp(path, "-") != 0)
        return TARGET_FOLDER;
    if (video_container(path))
        return TARGET_VIDEO;
    if (file_is_standard_output(path) || ends_in(path, ".mjpeg") || ends_in(path, ".mjpg") ||
        (exists && (S_ISFIFO(facts.st_mode) || S_ISCHR(facts.st_mode))))
        return TARGET_STREAM;
    for (size_t index = 0; index < COUNT_OF(UNSUPPORTED); index++)
        if (ends_in(path, UNSUPPORTED[index]))
            return TARGET_UNSUPPORTED;
    return names_jpeg(path) || ends_in(path, ".png") ? TARGET_PICTURE : TARGET_FOLDER;
}

void picture_name_for_still(const char *still, char *name, size_t size) {
    const bool keeps_ending = names_jpeg(still) || ends_in(still, ".png");
    snprintf(name, size, "%s%s", basename(still), keeps_ending ? "" : ".png");
}

saccade_status picture_writer_open(const char *path, const video_options *options,
                                   picture_writer **opened, saccade_error *error) {
    picture_writer *writer = *opened = calloc(1, sizeof *writer);
    if (!writer)
        return FAIL_MEMORY(error, path);
    if (!*path || snprintf(writer->path, sizeof writer->path, "%s", path) >= PATH_MAX)
        return FAIL(error, SACCADE_ERROR_USAGE, "the path for pictures is empty or too long");
    switch (writer->target = picture_target_of(path)) {
    case TARGET_UNSUPPORTED:
        return FAIL(error, SACCADE_ERROR_USAGE,
                    "cannot write %s: name a .mp4, .mkv, .mjpeg, .jpg, .png or a folder, or - to "
                    "pipe MJPEG into `ffmpeg -f mjpeg -i - %s`",
                    path, path);
    case TARGET_VIDEO:
        return video_writer_open(path, options, &writer->video, error);
    case TARGET_STREAM:
        return output_open(&writer->stream, writer->path, OUTPUT_REPLACES, error);
    default:
        return SACCADE_OK;
    }
}

picture_target picture_writer_target(const picture_writer *writer) {
    return writer->target;
}

static saccade_status encode_for(picture_writer *writer, const char *path, const picture *shown,
                                 saccade_error *error) {
    return ends_in(path, ".png") && writer->target != TARGET_STREAM
               ? encode_picture_png(shown, &writer->encoded, error)
               : encode_picture_jpeg(shown, JPEG_QUALITY, &writer->encoded, error);
}

static saccade_status save(picture_writer *writer, const char *path, const picture *shown,
                           saccade_error *error) {
    TRY(encode_for(writer, path, shown, error));
    return file_save(path, writer->encoded.data, writer->encoded.size, error);
}

static saccade_status save_in_folder(picture_writer *writer, const picture *shown,
                                     picture_label label, saccade_error *error) {
    char name[NAME_MAX + 8], path[PATH_MAX + sizeof name];
    if (label.file)
        picture_name_for_still(label.file, name, sizeof name);
    else
        snprintf(name, sizeof name, "%06" PRIu64 ".jpg", label.frame);
    snprintf(path, sizeof path, "%s/%s", writer->path, name);
    return save(writer, path, shown, error);
}

saccade_status picture_writer_add(picture_writer *writer, const picture *shown, picture_label label,
                                  saccade_error *error) {
    switch (writer->target) {
    case TARGET_VIDEO:
        return video_writer_add(writer->video, shown, label.time_ns, error);
    case TARGET_STREAM:
        TRY(encode_for(writer, writer->path, shown, error));
        return output_write(&writer->stream, writer->encoded.data, writer->encoded.size, error);
    case TARGET_PICTURE:
        return save(writer, writer->path, shown, error);
    default:
        return save_in_folder(writer, shown, label, error);
    }
}

saccade_status picture_writer_close(picture_writer *writer, saccade_error *error) {
    if (!writer)
        return SACCADE_OK;
    const saccade_status status = writer->video ? video_writer_close(writer->video, error)
                                                : output_close(&writer->stream, error);
    bytes_free(&writer->encoded);
    free(writer);
    return status;
}
