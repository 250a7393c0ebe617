#include "platform/base/output_file.h"

#include "platform/base/error.h"
#include "platform/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

saccade_status output_open(output_file *file, const char *path, output_mode mode,
                           saccade_error *error) {
    const bool is_standard = file_is_standard_output(path);
    const int flags = O_WRONLY | O_CREAT | O_CLOEXEC | (mode == OUTPUT_SEEKS ? 0 : O_APPEND);
    TRY(file_make_parents(path, error));
    const bool is_new = !is_standard && access(path, F_OK) != 0;
    const int descriptor =
        is_standard ? fcntl(file_standard_output(), F_DUPFD_CLOEXEC, 0) : open(path, flags, 0666);
    if (descriptor < 0)
        return file_write_failure(path, errno, error);
    struct stat facts;
    *file = (output_file){.path = path,
                          .mode = mode,
                          .descriptor = descriptor,
                          .is_regular = !is_standard && fstat(descriptor, &facts) == 0 &&
                                        S_ISREG(facts.st_mode),
                          .was_created = is_new};
    return SACCADE_OK;
}

off_t output_size(const output_file *file) {
    struct stat facts;
    return file->is_regular && fstat(file->descriptor, &facts) == 0 ? facts.st_size : 0;
}

static bool ends_a_line(const output_file *file) {
    const off_t size = output_size(file);
    const int reader = size ? open(file->path, O_RDONLY | O_CLOEXEC) : -1;
    char last = 0;
    const bool ends = !size || (pread(reader, &last, 1, size - 1) == 1 && last == '\n');
    if (reader >= 0)
        close(reader);
    return ends;
}

saccade_status output_begin(output_file *file, saccade_error *error) {
    const bool has_earlier = !file->has_begun && file->is_regular;
    file->has_begun = true;
    if (has_earlier && file->mode == OUTPUT_ADDS_LINES)
        return file_write(file->descriptor, file->path, "\n", !ends_a_line(file), error);
    if (has_earlier && ftruncate(file->descriptor, 0) != 0)
        return file_write_failure(file->path, errno, error);
    return SACCADE_OK;
}

saccade_status output_write(output_file *file, const void *data, size_t size,
                            saccade_error *error) {
    TRY(output_begin(file, error));
    return file_write(file->descriptor, file->path, data, size, error);
}

/* Some file systems report a full disk only here, and some cannot sync at all. */
saccade_status output_sync(const output_file *file, saccade_error *error) {
    if (file->is_regular && fdatasync(file->descriptor) != 0 && errno != EINVAL)
        return file_write_failure(file->path, errno, error);
    return SACCADE_OK;
}

bool output_was_moved(const output_file *file) {
    struct stat opened, named;
    return file->is_regular && fstat(file->descriptor, &opened) == 0 &&
           (stat(file->path, &named) != 0 || named.st_dev != opened.st_dev ||
            named.st_ino != opened.st_ino);
}

saccade_status output_close(output_file *file, saccade_error *error) {
    if (!file->path)
        return SACCADE_OK;
    if (file->was_created && !file->has_begun && !output_was_moved(file)) {
        char created[PATH_MAX];
        file_resolve(file->path, created);
        unlink(created);
    }
    const saccade_status status =
        close(file->descriptor) == 0 ? SACCADE_OK : file_write_failure(file->path, errno, error);
    *file = (output_file){0};
    return status;
}
