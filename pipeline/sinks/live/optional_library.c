#include "pipeline/sinks/live/optional_library.h"

#include "platform/error.h"
#include "platform/library.h"

void optional_library_load(const char *file, const library_function *functions, size_t count,
                           const char *setting, const char *package, saccade_error *error) {
    library_loader loader = {0};
    library_open(&loader, file);
    for (size_t index = 0; index < count; index++)
        library_bind(&loader, functions[index].name, functions[index].pointer);
    if (loader.failure[0])
        error_write(error, SACCADE_ERROR_USAGE, "%s needs the package %s (%s)", setting, package,
                    loader.failure);
}
