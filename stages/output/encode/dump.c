#include "stages/output/encode/dump.h"

#include "platform/base/error.h"
#include "platform/base/file.h"
#include "platform/base/output_guard.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

saccade_status dump_write(const char *folder, uint64_t frame, plane view, byte_buffer *scratch,
                          saccade_error *error) {
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/%06" PRIu64 ".pgm", folder, frame) >= (int)sizeof path)
        return FAIL(error, SACCADE_ERROR_OUTPUT, "cannot write in %s: the path is too long",
                    folder);
    bytes_clear(scratch);
    bytes_printf(scratch, "P5\n# " OUTPUT_MARK "\n%d %d\n255\n", view.width, view.height);
    for (int y = 0; y < view.height; y++)
        bytes_append(scratch, plane_row(view, y), (size_t)view.width);
    if (scratch->failed)
        return FAIL_MEMORY(error, path);
    return file_save(path, scratch->data, scratch->size, error);
}
