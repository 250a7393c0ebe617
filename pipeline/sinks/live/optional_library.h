/* A shared library that is loaded only when a setting asks for it. */
#ifndef SACCADE_SINKS_LIVE_OPTIONAL_LIBRARY_H
#define SACCADE_SINKS_LIVE_OPTIONAL_LIBRARY_H

#include <saccade/types.h>

typedef struct {
    const char *name;
    void *pointer; /* to the function pointer that gets its address */
} library_function;

/* Fills `functions` from `file`, which stays loaded. The error names `setting` and `package`. */
void optional_library_load(const char *file, const library_function *functions, size_t count,
                           const char *setting, const char *package, saccade_error *error);

#endif
