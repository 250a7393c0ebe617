/* A file that an output writes as the run goes. Opening it changes nothing that was there, so a
 * run that never begins leaves no trace. */
#ifndef SACCADE_PLATFORM_OUTPUT_FILE_H
#define SACCADE_PLATFORM_OUTPUT_FILE_H

#include <saccade/types.h>
#include <stdbool.h>
#include <sys/types.h>

typedef enum {
    OUTPUT_REPLACES = 0, /* each write goes to the end, wherever another program has cut it */
    OUTPUT_SEEKS,        /* it replaces too, and its writer may go back */
    OUTPUT_ADDS_LINES    /* to those of earlier runs */
} output_mode;

/* All zeros is a closed one. */
typedef struct {
    const char *path; /* not copied; NULL when closed */
    output_mode mode;
    int descriptor;
    bool is_regular; /* and its own: not standard output */
    bool was_created, has_begun;
} output_file;

/* `path` may be a pipe, or "-" for standard output. Its folder is made. */
saccade_status output_open(output_file *file, const char *path, output_mode mode,
                           saccade_error *error);

/* Empties the file, or ends its half-written line. Only the first call does; a write makes one. */
saccade_status output_begin(output_file *file, saccade_error *error);
saccade_status output_write(output_file *file, const void *data, size_t size, saccade_error *error);

/* What was written then survives a power cut. */
saccade_status output_sync(const output_file *file, saccade_error *error);

/* 0 unless it is regular. */
off_t output_size(const output_file *file);
bool output_was_moved(const output_file *file);

/* A file that was created and never begun is removed. */
saccade_status output_close(output_file *file, saccade_error *error);

#endif
