#include "pipeline/sinks/live/secret.h"

#include "platform/base/error.h"
#include "platform/base/file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char BYTE_ORDER_MARK[] = "\xef\xbb\xbf", SPACES[] = " \t\r\n";

static saccade_status keep_line(const char *text, size_t size, const char *origin,
                                char secret[SECRET_BYTES], saccade_error *error) {
    if (strlen(text) != size)
        return FAIL(error, SACCADE_ERROR_USAGE, "%s is not UTF-8 text; is it UTF-16?", origin);
    if (strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        text += strlen(BYTE_ORDER_MARK);
    text += strspn(text, SPACES);
    size_t length = strlen(text);
    while (length && strchr(SPACES, text[length - 1]))
        length--;
    if (!length)
        return FAIL(error, SACCADE_ERROR_USAGE, "%s is empty", origin);
    if (strcspn(text, "\r\n") < length)
        return FAIL(error, SACCADE_ERROR_USAGE, "%s has more than one line", origin);
    if (length >= SECRET_BYTES)
        return FAIL(error, SACCADE_ERROR_USAGE, "%s is longer than %d bytes", origin,
                    SECRET_BYTES - 1);
    memcpy(secret, text, length);
    secret[length] = 0;
    return SACCADE_OK;
}

saccade_status secret_read(const char *setting, const char *path, const char *variable,
                           char secret[SECRET_BYTES], saccade_error *error) {
    secret[0] = 0;
    if (!path[0]) {
        const char *value = getenv(variable);
        return value && value[0] ? keep_line(value, strlen(value), variable, secret, error)
                                 : SACCADE_OK;
    }
    if (access(path, R_OK) != 0)
        return FAIL(error, SACCADE_ERROR_INPUT, "cannot read the file that %s names: %s", setting,
                    strerror(errno));
    byte_buffer contents = {0};
    saccade_status status = file_read(path, (size_t)4 * SECRET_BYTES, &contents, error);
    if (status == SACCADE_OK)
        status = keep_line(contents.size ? (const char *)contents.data : "", contents.size, path,
                           secret, error);
    bytes_free(&contents);
    return status;
}
