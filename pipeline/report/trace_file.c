#include "pipeline/report/trace_file.h"

#include "pipeline/report/trace.h"
#include "platform/error.h"
#include "platform/file.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

enum {
    CHUNK_BYTES = 1 << 16
};

static saccade_status flush(trace_file *trace, saccade_error *error) {
    if (trace->text.failed)
        return FAIL_MEMORY(error, "the trace");
    const saccade_status status =
        file_write(trace->descriptor, trace->path, trace->text.data, trace->text.size, error);
    bytes_clear(&trace->text);
    return status;
}

saccade_status trace_file_add(trace_file *trace, const frame_record *record, saccade_error *error) {
    if (!trace->path)
        return SACCADE_OK;
    if (!trace->is_open) {
        TRY(file_create(trace->path, &trace->descriptor, error));
        trace->is_open = true;
        trace_begin(&trace->text);
    }
    trace_append(&trace->text, record);
    return trace->text.size >= CHUNK_BYTES ? flush(trace, error) : SACCADE_OK;
}

saccade_status trace_file_close(trace_file *trace, saccade_error *error) {
    if (!trace->is_open)
        return SACCADE_OK;
    trace_end(&trace->text);
    const saccade_status status = flush(trace, error);
    bytes_free(&trace->text);
    if (close(trace->descriptor) != 0 && status == SACCADE_OK)
        return FAIL(error, SACCADE_ERROR_OUTPUT, "cannot write %s: %s", trace->path,
                    strerror(errno));
    return status;
}
