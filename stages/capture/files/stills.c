/* One picture, or the pictures in a folder. */
#include "platform/base/error.h"
#include "platform/base/file.h"
#include "stages/capture/files/replay_kinds.h"
#include "stages/capture/picture/picture.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define PICTURE_KINDS "JPEG, PNG, PGM, PPM, WebP, TIFF, BMP, AVIF or HEIC"

typedef struct {
    source base;
    char **paths;
    size_t count, capacity, next;
} stills;

static saccade_status stills_read(source *input, source_frame *frame, saccade_error *error) {
    stills *self = (stills *)input;
    if (self->next == self->count)
        return SACCADE_END;
    frame->file = self->paths[self->next++];
    const saccade_status status = file_read(frame->file, PICTURE_MAX_BYTES, &frame->encoded, error);
    if (status == SACCADE_ERROR_INPUT)
        return FAIL(error, SACCADE_ERROR_FRAME, "%s", error->message);
    TRY(status);
    frame->pixels.where = PIXELS_ENCODED;
    frame->encoding = picture_encoding(frame->encoded.data, frame->encoded.size);
    if (frame->encoding == ENCODING_NONE)
        return FAIL(error, SACCADE_ERROR_FRAME, "the file is %s",
                    frame->encoded.size ? "not a " PICTURE_KINDS " picture" : "empty");
    return SACCADE_OK;
}

static bool stills_has_more(source *input) {
    const stills *self = (stills *)input;
    return self->next < self->count;
}

static bool is_at(const char *path, const struct stat *wanted) {
    struct stat facts;
    return stat(path, &facts) == 0 && facts.st_dev == wanted->st_dev &&
           facts.st_ino == wanted->st_ino;
}

/* The folder itself counts, since numbered outputs could land on its pictures. */
static bool stills_reads_file(const source *input, const char *path) {
    const stills *self = (const stills *)input;
    struct stat wanted;
    if (stat(path, &wanted) != 0)
        return false;
    for (size_t index = 0; index < self->count; index++)
        if (is_at(self->paths[index], &wanted))
            return true;
    return is_at(input->name, &wanted);
}

static saccade_status stills_rewind(source *input, saccade_error *error) {
    (void)error;
    ((stills *)input)->next = 0;
    return SACCADE_OK;
}

static void stills_close(source *input) {
    stills *self = (stills *)input;
    for (size_t index = 0; index < self->count; index++)
        free(self->paths[index]);
    free(self->paths);
    free(self);
}

static stills *stills_create(const char *kind_name, source **opened) {
    static const source_kind KIND = {.read = stills_read,
                                     .has_more = stills_has_more,
                                     .reads_file = stills_reads_file,
                                     .rewind = stills_rewind,
                                     .close = stills_close};
    stills *self = calloc(1, sizeof *self);
    if (self)
        self->base = (source){.kind = &KIND,
                              .facts = {.kind = kind_name, .stills = true, .rewindable = true}};
    *opened = (source *)self;
    return self;
}

static bool add_path(stills *self, const char *folder, const char *name) {
    if (self->count == self->capacity) {
        char **paths = reallocarray(self->paths, 2 * self->capacity + 1, sizeof *paths);
        if (!paths)
            return false;
        self->paths = paths;
        self->capacity = 2 * self->capacity + 1;
    }
    const char *slash = *folder && folder[strlen(folder) - 1] != '/' ? "/" : "";
    if (asprintf(&self->paths[self->count], "%s%s%s", folder, slash, name) < 0)
        return false;
    self->base.facts.frame_count = ++self->count;
    return true;
}

saccade_status image_open(const char *path, source **opened, saccade_error *error) {
    stills *self = stills_create("image", opened);
    return self && add_path(self, "", path) ? SACCADE_OK : FAIL_MEMORY(error, path);
}

/* A file that is named as a picture stays in, so that it fails where the user can see it. */
static bool is_picture(int folder, const char *name) {
    struct stat facts;
    const bool exists = fstatat(folder, name, &facts, 0) == 0;
    /* Cameras' raw files start as TIFF does, with a thumbnail. */
    if ((exists && !S_ISREG(facts.st_mode)) ||
        path_has_extension(name, ".mjpeg .mjpg .part .dng .cr2 .nef .nrw .arw .pef .srw"))
        return false;
    if (path_has_extension(
            name, ".jpg .jpeg .png .pgm .ppm .pnm .webp .tif .tiff .bmp .avif .heic .heif"))
        return true;
    const int file = openat(folder, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return false;
    uint8_t start[PICTURE_SIGNATURE_BYTES];
    const ssize_t size = read(file, start, sizeof start);
    close(file);
    return size > 0 && picture_encoding(start, (size_t)size) != ENCODING_NONE;
}

static int fold_case(char letter) {
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : (unsigned char)letter;
}

/* Numbers compare by value and letters without case, in every locale. */
static int compare_naturally(const void *first, const void *second) {
    static const char DIGITS[] = "0123456789";
    const char *whole_a = *(char *const *)first, *whole_b = *(char *const *)second;
    const char *a = whole_a, *b = whole_b;
    while (*a || *b) {
        if (strspn(a, DIGITS) && strspn(b, DIGITS)) {
            a += strspn(a, "0");
            b += strspn(b, "0");
            const size_t length_a = strspn(a, DIGITS), length_b = strspn(b, DIGITS);
            const int order =
                length_a == length_b ? strncmp(a, b, length_a) : (length_a < length_b ? -1 : 1);
            if (order)
                return order;
            a += length_a;
            b += length_b;
        } else if (fold_case(*a) == fold_case(*b)) {
            a++;
            b++;
        } else {
            return fold_case(*a) - fold_case(*b);
        }
    }
    return strcmp(whole_a, whole_b);
}

static saccade_status list_pictures(stills *self, DIR *folder, const char *path,
                                    saccade_error *error) {
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(folder);
        if (!entry)
            return errno ? FAIL(error, SACCADE_ERROR_INPUT, "cannot list %s: %s", path,
                                strerror(errno))
                         : SACCADE_OK;
        /* Hidden files include the "._name.jpg" that macOS leaves beside each picture. */
        if (entry->d_name[0] == '.')
            continue;
        if (!is_picture(dirfd(folder), entry->d_name))
            self->base.facts.skipped_files++;
        else if (!add_path(self, path, entry->d_name))
            return FAIL_MEMORY(error, path);
    }
}

saccade_status folder_open(const char *path, source **opened, saccade_error *error) {
    stills *self = stills_create("folder", opened);
    if (!self)
        return FAIL_MEMORY(error, path);
    DIR *folder = opendir(path);
    if (!folder)
        return FAIL(error, SACCADE_ERROR_INPUT, "cannot open %s: %s", path, strerror(errno));
    const saccade_status status = list_pictures(self, folder, path, error);
    closedir(folder);
    TRY(status);
    if (!self->count)
        return FAIL(error, SACCADE_ERROR_INPUT, "the folder %s %s", path,
                    self->base.facts.skipped_files ? "holds no " PICTURE_KINDS
                                                     " pictures (folders inside are not read)"
                                                   : "is empty");
    qsort(self->paths, self->count, sizeof *self->paths, compare_naturally);
    return SACCADE_OK;
}
