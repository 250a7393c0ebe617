/* What an output may write over, and who else is writing it. "-" is a standard stream. */
#ifndef SACCADE_PLATFORM_OUTPUT_GUARD_H
#define SACCADE_PLATFORM_OUTPUT_GUARD_H

#include <limits.h>
#include <saccade/types.h>
#include <stdbool.h>

/* Near the start of every picture and video that Saccade writes. Stored files hold it. */
#define OUTPUT_MARK "Written by Saccade"

typedef enum {
    MAY_REPLACE_TEXT = 0,
    MAY_REPLACE_MARKED,
    MAY_REPLACE_NOTHING
} replace_rule;

/* Like file_resolve. The shell may have pointed standard output at any file. */
void output_resolve(const char *output, char resolved[PATH_MAX]);

/* True if both are one file or folder on a disk. A pipe can be read and written at once. */
bool output_is_input(const char *output, const char *input);

/* Fails if `path` holds something that the rule protects. */
saccade_status output_check_replaceable(const char *path, replace_rule rule, saccade_error *error);

/* Makes the folder, checks that `path` can be written, and keeps other runs from claiming it, in
 * this process too. With `ending`, it is a folder and the claim is for the files that end so.
 * `*claim` is -1 if there is nothing to hold; give it up even if this fails. */
saccade_status output_claim(const char *path, const char *ending, int *claim, saccade_error *error);
void output_unclaim(int *claim);

#endif
