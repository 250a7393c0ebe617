#include "pipeline/sinks/live/optional_library.h"

#include "platform/error.h"

#include <dlfcn.h>
#include <string.h>

void optional_library_load(const char *file, const library_function *functions, size_t count,
                           const char *setting, const char *package, saccade_error *error) {
    void *library = dlopen(file, RTLD_LAZY | RTLD_LOCAL), *address = library;
    for (size_t index = 0; address && index < count; index++) {
        address = dlsym(library, functions[index].name);
        memcpy(functions[index].pointer, &address, sizeof address);
    }
    if (!address)
        error_write(error, SACCADE_ERROR_USAGE, "%s needs the package %s (%s)", setting, package,
                    dlerror());
}
