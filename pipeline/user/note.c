/* cJSON cannot be the judge here: it allocates, and takes "01", bare controls and bad UTF-8. Each
 * skip_ function moves `*at` past one thing, or returns false with `*at` near the fault. */
#include "pipeline/user/note.h"

#include "platform/base/error.h"
#include "platform/base/json.h"

#include <saccade/stage.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_NUMBER_BYTES = 63 /* that cJSON reads back */
};

static void skip_space(const char **at) {
    *at += strspn(*at, " \t\r\n");
}

static bool skip_text(const char **at, const char *text) {
    const bool found = strncmp(*at, text, strlen(text)) == 0;
    *at += found ? strlen(text) : 0;
    return found;
}

static bool skip_digits(const char **at) {
    const size_t count = strspn(*at, "0123456789");
    *at += count;
    return count;
}

static bool skip_number(const char **at) {
    const char *start = *at;
    skip_text(at, "-");
    if (!(skip_text(at, "0") || skip_digits(at)) || (skip_text(at, ".") && !skip_digits(at)))
        return false;
    if (skip_text(at, "e") || skip_text(at, "E")) {
        *at += **at == '+' || **at == '-';
        if (!skip_digits(at))
            return false;
    }
    return *at - start <= MOST_NUMBER_BYTES;
}

/* The value of a \uXXXX, or -1. */
static long skip_code_unit(const char **at) {
    char digits[5] = "";
    if (!skip_text(at, "\\u") || strnlen(*at, 4) < 4 ||
        strspn(memcpy(digits, *at, 4), "0123456789abcdefABCDEF") < 4)
        return -1;
    *at += 4;
    return strtol(digits, NULL, 16);
}

static bool skip_escape(const char **at) {
    if ((*at)[1] && strchr("\"\\/bfnrt", (*at)[1])) {
        *at += 2;
        return true;
    }
    const long unit = skip_code_unit(at);
    if (unit < 0xd800 || unit > 0xdfff)
        return unit >= 0;
    const long second = unit < 0xdc00 ? skip_code_unit(at) : -1;
    return second >= 0xdc00 && second <= 0xdfff;
}

static bool skip_string(const char **at) {
    if (!skip_text(at, "\""))
        return false;
    while (**at != '"') {
        const size_t length = utf8_length(*at);
        if (!length || (uint8_t) * *at < ' ')
            return false;
        if (**at != '\\')
            *at += length;
        else if (!skip_escape(at))
            return false;
    }
    return skip_text(at, "\"");
}

static bool skip_key(const char **at) {
    skip_space(at);
    if (!skip_string(at))
        return false;
    skip_space(at);
    return skip_text(at, ":");
}

/* NOLINTNEXTLINE(misc-no-recursion): `depth` bounds it */
static bool skip_value(const char **at, int depth) {
    skip_space(at);
    const bool is_object = **at == '{';
    if (**at == '"')
        return skip_string(at);
    if (!is_object && **at != '[')
        return skip_text(at, "true") || skip_text(at, "false") || skip_text(at, "null") ||
               skip_number(at);
    if (depth == SACCADE_MAX_NOTE_DEPTH)
        return false;
    const char *closing = is_object ? "}" : "]";
    ++*at;
    skip_space(at);
    if (skip_text(at, closing))
        return true;
    do {
        if ((is_object && !skip_key(at)) || !skip_value(at, depth + 1))
            return false;
        skip_space(at);
    } while (skip_text(at, ","));
    return skip_text(at, closing);
}

static saccade_status refuse_size(saccade_error *error) {
    return FAIL(error, SACCADE_ERROR_USAGE, "its answer is past the limit of %d bytes",
                SACCADE_MAX_NOTE_BYTES);
}

saccade_status note_take(byte_buffer *note, const char *json, saccade_error *error) {
    bytes_clear(note);
    if (strnlen(json, SACCADE_MAX_NOTE_BYTES + 1) > SACCADE_MAX_NOTE_BYTES)
        return refuse_size(error);
    const char *at = json;
    const bool is_value = skip_value(&at, 0);
    if (is_value)
        skip_space(&at);
    if (!is_value || *at)
        return FAIL(error, SACCADE_ERROR_USAGE,
                    "its answer is not JSON in UTF-8, at most %d deep: see byte %td",
                    SACCADE_MAX_NOTE_DEPTH, at - json + 1);
    skip_space(&json);
    if (*json != 'n')
        json_verbatim(note, NULL, json);
    /* Characters that drive a terminal were escaped, and take more bytes now. */
    const saccade_status status = note->failed ? FAIL_MEMORY(error, "its answer")
                                  : note->size > SACCADE_MAX_NOTE_BYTES ? refuse_size(error)
                                                                        : SACCADE_OK;
    if (status != SACCADE_OK)
        bytes_clear(note);
    return status;
}
