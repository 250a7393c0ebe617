#include "stages/output/recorder.h"

#include "platform/clock.h"
#include "platform/error.h"
#include "platform/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct recorder {
    int descriptor;
    bool created;
    bool on_disk; /* a regular file of its own, which can be synced and cut back */
    off_t size;
    int64_t synced_ns;
    char path[PATH_MAX];
};

static saccade_status write_failure(const recorder *sink, saccade_error *error) {
    return FAIL(error, SACCADE_ERROR_OUTPUT, "cannot write %s: %s", sink->path, strerror(errno));
}

static saccade_status create(recorder *sink, bool overwrite, saccade_error *error) {
    if (strcmp(sink->path, "-") == 0)
        return file_create(sink->path, &sink->descriptor, error);
    TRY(file_make_parents(sink->path, error));
    sink->descriptor = open(sink->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    sink->created = sink->on_disk = sink->descriptor >= 0;
    if (sink->created)
        return SACCADE_OK;
    if (errno != EEXIST)
        return write_failure(sink, error);
    struct stat facts;
    sink->on_disk = stat(sink->path, &facts) != 0 || S_ISREG(facts.st_mode);
    if (sink->on_disk && !overwrite)
        return FAIL(error, SACCADE_ERROR_OUTPUT,
                    "%s exists: choose another name, or replace it with --overwrite", sink->path);
    return file_create(sink->path, &sink->descriptor, error);
}

saccade_status recorder_open(const char *path, bool overwrite, recorder **opened,
                             saccade_error *error) {
    *opened = NULL;
    if (strlen(path) >= PATH_MAX)
        return FAIL(error, SACCADE_ERROR_OUTPUT, "the path of the recording is too long");
    recorder *sink = calloc(1, sizeof *sink);
    if (!sink)
        return FAIL_MEMORY(error, path);
    snprintf(sink->path, sizeof sink->path, "%s", path);
    sink->synced_ns = clock_now_ns();
    const saccade_status status = create(sink, overwrite, error);
    if (status == SACCADE_OK)
        *opened = sink;
    else
        free(sink);
    return status;
}

/* Some file systems report a full disk only here, and some cannot sync at all. */
static saccade_status sync_to_disk(recorder *sink, saccade_error *error) {
    if (sink->on_disk && fdatasync(sink->descriptor) != 0 && errno != EINVAL)
        return write_failure(sink, error);
    sink->synced_ns = clock_now_ns();
    return SACCADE_OK;
}

saccade_status recorder_append(recorder *sink, const uint8_t *data, size_t size,
                               saccade_error *error) {
    const saccade_status status = file_write(sink->descriptor, sink->path, data, size, error);
    if (status != SACCADE_OK) {
        /* Should this fail too, a replay passes over the torn frame. */
        if (sink->on_disk && ftruncate(sink->descriptor, sink->size) == 0)
            lseek(sink->descriptor, sink->size, SEEK_SET);
        return status;
    }
    sink->size += (off_t)size;
    return clock_now_ns() - sink->synced_ns < NS_PER_S ? SACCADE_OK : sync_to_disk(sink, error);
}

saccade_status recorder_close(recorder *sink, saccade_error *error) {
    if (!sink)
        return SACCADE_OK;
    saccade_status status = sync_to_disk(sink, error);
    if (close(sink->descriptor) != 0 && status == SACCADE_OK)
        status = write_failure(sink, error);
    if (sink->created && !sink->size)
        unlink(sink->path);
    free(sink);
    return status;
}
