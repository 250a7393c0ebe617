/* Libraries that are loaded when first used, so that a machine without them still runs the rest. */
#ifndef SACCADE_PLATFORM_LIBRARY_H
#define SACCADE_PLATFORM_LIBRARY_H

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

/* All zeros is a fresh one. Open and bind all that is needed, then look at `failure` once. */
typedef struct {
    void *latest;
    char failure[256]; /* the first one, or empty */
} library_loader;

static inline void library_note_failure(library_loader *loader) {
    const char *why = dlerror();
    if (!loader->failure[0])
        snprintf(loader->failure, sizeof loader->failure, "%s", why ? why : "unknown");
}

/* It stays loaded for good. */
static inline void library_open(library_loader *loader, const char *file) {
    loader->latest = dlopen(file, RTLD_LAZY | RTLD_LOCAL);
    if (!loader->latest)
        library_note_failure(loader);
}

static inline void library_bind(library_loader *loader, const char *name, void *pointer) {
    void *address = loader->latest ? dlsym(loader->latest, name) : NULL;
    if (!address)
        library_note_failure(loader);
    memcpy(pointer, &address, sizeof address);
}

/* Points `table.name` at the function of that name in the library opened last. */
#define LIBRARY_BIND(loader, table, name) library_bind((loader), #name, &(table).name)

#endif
