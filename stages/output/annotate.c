#include "stages/output/annotate.h"

#include "platform/error.h"
#include "platform/file.h"
#include "platform/inline.h"
#include "stages/output/annotate_draw.h"
#include "stages/output/encode.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    QUALITY = 90
};

typedef enum {
    TARGET_FOLDER = 0,
    TARGET_PICTURE,
    TARGET_STREAM,
    TARGET_UNSUPPORTED
} target_kind;

struct annotator {
    byte_buffer encoded;
    target_kind target;
    int descriptor; /* of a stream */
    char path[PATH_MAX];
};

static target_kind choose_target(const char *path) {
    /* Whoever asks for out.mp4 does not want a folder of that name. */
    static const struct {
        const char *extension;
        target_kind target;
    } TARGETS[] = {{".jpg", TARGET_PICTURE},     {".jpeg", TARGET_PICTURE},
                   {".mjpeg", TARGET_STREAM},    {".mjpg", TARGET_STREAM},
                   {".png", TARGET_UNSUPPORTED}, {".mp4", TARGET_UNSUPPORTED},
                   {".mkv", TARGET_UNSUPPORTED}, {".avi", TARGET_UNSUPPORTED}};
    struct stat facts;
    const bool exists = stat(path, &facts) == 0;
    if (strcmp(path, "-") == 0 || (exists && (S_ISFIFO(facts.st_mode) || S_ISCHR(facts.st_mode))))
        return TARGET_STREAM;
    const char *extension = exists && S_ISDIR(facts.st_mode) ? NULL : strrchr(path, '.');
    for (size_t index = 0; extension && index < COUNT_OF(TARGETS); index++)
        if (strcasecmp(extension, TARGETS[index].extension) == 0)
            return TARGETS[index].target;
    return TARGET_FOLDER;
}

/* So that a path that cannot be written is reported before the run, not after its first frame. */
static saccade_status prepare_folder(const annotator *sink, saccade_error *error) {
    char folder[PATH_MAX] = ".";
    const char *slash = strrchr(sink->path, '/');
    if (sink->target == TARGET_FOLDER || slash)
        memcpy(folder, sink->path, sizeof folder);
    if (sink->target == TARGET_PICTURE && slash)
        folder[slash - sink->path + 1] = 0;
    TRY(file_make_folder(folder, error));
    if (access(sink->path, W_OK) != 0 && access(folder, W_OK) != 0)
        return FAIL(error, SACCADE_ERROR_OUTPUT, "cannot write %s: %s", sink->path,
                    strerror(errno));
    return SACCADE_OK;
}

static saccade_status prepare(annotator *sink, const char *path, saccade_error *error) {
    if (!*path || snprintf(sink->path, sizeof sink->path, "%s", path) >= (int)sizeof sink->path)
        return FAIL(error, SACCADE_ERROR_USAGE, "the path to annotate is empty or too long");
    sink->target = choose_target(path);
    if (sink->target == TARGET_UNSUPPORTED)
        return FAIL(error, SACCADE_ERROR_USAGE,
                    "cannot annotate into %s: name a .jpg, a .mjpeg or a folder, or - to pipe "
                    "MJPEG into `ffmpeg -f mjpeg -i - %s`",
                    path, path);
    return sink->target == TARGET_STREAM ? file_create(path, &sink->descriptor, error)
                                         : prepare_folder(sink, error);
}

saccade_status annotator_open(const char *path, annotator **opened, saccade_error *error) {
    *opened = NULL;
    annotator *sink = calloc(1, sizeof *sink);
    if (!sink)
        return FAIL_MEMORY(error, path);
    sink->descriptor = -1;
    const saccade_status status = prepare(sink, path, error);
    if (status == SACCADE_OK)
        *opened = sink;
    else
        annotator_close(sink);
    return status;
}

saccade_status annotator_write(annotator *sink, uint8_t *rgb, const saccade_result *result,
                               saccade_error *error) {
    annotate_draw(rgb, result);
    TRY(encode_jpeg(rgb, result->width, result->height, QUALITY, &sink->encoded, error));
    const byte_buffer *encoded = &sink->encoded;
    if (sink->target == TARGET_STREAM)
        return file_write(sink->descriptor, sink->path, encoded->data, encoded->size, error);
    if (sink->target == TARGET_PICTURE)
        return file_save(sink->path, encoded->data, encoded->size, error);
    char path[PATH_MAX + 32];
    snprintf(path, sizeof path, "%s/%06" PRIu64 ".jpg", sink->path, result->frame);
    return file_save(path, encoded->data, encoded->size, error);
}

void annotator_close(annotator *sink) {
    if (!sink)
        return;
    if (sink->descriptor >= 0)
        close(sink->descriptor);
    bytes_free(&sink->encoded);
    free(sink);
}
