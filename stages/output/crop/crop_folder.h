/* A folder with one picture for each visit. */
#ifndef SACCADE_OUTPUT_CROP_FOLDER_H
#define SACCADE_OUTPUT_CROP_FOLDER_H

#include "platform/base/bytes.h"
#include "stages/output/crop/align.h"

/* Fill in the first four, and leave the rest zeros. */
typedef struct {
    const char *path;
    size_t most_crops;                        /* 0 for no cap */
    const char *sources[SACCADE_MAX_SOURCES]; /* whose crops the cap is for */
    size_t source_count;

    byte_buffer names; /* with a cap: their crops, oldest first, each with its terminator */
    size_t first_name; /* where in `names` those that were not removed start */
    size_t count;
    byte_buffer encoded;
} crop_folder;

/* Makes the folder. The sources' crops of earlier runs count towards the cap, and no other file. */
saccade_status crop_folder_open(crop_folder *folder, saccade_error *error);

/* Writes or replaces a crop, whole or not at all, and removes the oldest ones past the cap. */
saccade_status crop_folder_save(crop_folder *folder, const char *name, const face_crop *crop,
                                saccade_error *error);
void crop_folder_close(crop_folder *folder);

#endif
