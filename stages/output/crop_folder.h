/* A folder with one picture for each visit. */
#ifndef SACCADE_OUTPUT_CROP_FOLDER_H
#define SACCADE_OUTPUT_CROP_FOLDER_H

#include "platform/bytes.h"
#include "stages/output/align.h"

/* Fill in the first two, and leave the rest zeros. */
typedef struct {
    const char *path;
    size_t most_crops; /* 0 for no cap */

    byte_buffer names; /* with a cap: its crops, oldest first, each with its terminator */
    size_t first_name; /* where in `names` those that were not removed start */
    size_t count;
    byte_buffer encoded;
} crop_folder;

/* Sets `crop_name`. Names sort by date, and differ between runs and sources. */
void crop_name_visit(saccade_visit *visit);

/* Makes the folder. Crops of earlier runs count towards the cap, and other files never do. */
saccade_status crop_folder_open(crop_folder *folder, saccade_error *error);

/* Writes or replaces a crop, whole or not at all, and removes the oldest ones past the cap. */
saccade_status crop_folder_save(crop_folder *folder, const char *name, const face_crop *crop,
                                saccade_error *error);
void crop_folder_close(crop_folder *folder);

#endif
