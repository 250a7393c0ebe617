#include "stages/output/crop/crop_folder.h"

#include "platform/base/error.h"
#include "platform/base/file.h"
#include "stages/output/encode/encode.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    JPEG_QUALITY = 95
};

typedef char crop_path[PATH_MAX + NAME_MAX + 2];

static int is_crop(const struct dirent *entry) {
    return fnmatch("[0-9]???????T??????.???Z-*-*[0-9].jpg", entry->d_name, 0) == 0;
}

static bool is_capped(const crop_folder *folder, const char *name) {
    const char *source = name + strlen("20260131T120000.000Z-"), *id = strrchr(name, '-') + 1;
    const size_t length = (size_t)(id - 1 - source);
    for (size_t index = 0; index < folder->source_count; index++)
        if (strlen(folder->sources[index]) == length &&
            memcmp(folder->sources[index], source, length) == 0)
            return strcmp(id + strspn(id, "0123456789"), ".jpg") == 0;
    return false;
}

static void remember(crop_folder *folder, const char *name) {
    bytes_append(&folder->names, name, strlen(name) + 1);
    folder->count++;
}

static saccade_status remove_oldest(crop_folder *folder, saccade_error *error) {
    byte_buffer *names = &folder->names;
    const char *name = (const char *)names->data + folder->first_name;
    crop_path path;
    snprintf(path, sizeof path, "%s/%s", folder->path, name);
    if (unlink(path) != 0 && errno != ENOENT)
        return FAIL(error, SACCADE_ERROR_OUTPUT, "cannot remove %s: %s", path, strerror(errno));
    folder->count--;
    folder->first_name += strlen(name) + 1;
    if (folder->first_name > names->size / 2) {
        names->size -= folder->first_name;
        memmove(names->data, names->data + folder->first_name, names->size);
        folder->first_name = 0;
    }
    return SACCADE_OK;
}

saccade_status crop_folder_open(crop_folder *folder, saccade_error *error) {
    TRY(file_make_folder(folder->path, error));
    struct dirent **entries = NULL;
    int count = access(folder->path, W_OK) == 0 ? 0 : -1;
    if (count == 0 && folder->most_crops)
        count = scandir(folder->path, &entries, is_crop, versionsort);
    if (count < 0)
        return FAIL(error, SACCADE_ERROR_OUTPUT, "cannot keep crops in %s: %s", folder->path,
                    strerror(errno));
    for (int index = 0; index < count; index++) {
        if (is_capped(folder, entries[index]->d_name))
            remember(folder, entries[index]->d_name);
        free(entries[index]);
    }
    free(entries);
    return SACCADE_OK;
}

saccade_status crop_folder_save(crop_folder *folder, const char *name, const face_crop *crop,
                                saccade_error *error) {
    crop_path path;
    snprintf(path, sizeof path, "%s/%s", folder->path, name);
    TRY(encode_jpeg((const uint8_t *)crop->rgb, SACCADE_CROP_SIDE, SACCADE_CROP_SIDE, JPEG_QUALITY,
                    &folder->encoded, error));
    if (folder->most_crops && access(path, F_OK) != 0)
        remember(folder, name);
    if (folder->names.failed)
        return FAIL_MEMORY(error, folder->path);
    TRY(file_save(path, folder->encoded.data, folder->encoded.size, error));
    while (folder->count > folder->most_crops)
        TRY(remove_oldest(folder, error));
    return SACCADE_OK;
}

void crop_folder_close(crop_folder *folder) {
    bytes_free(&folder->names);
    bytes_free(&folder->encoded);
}
