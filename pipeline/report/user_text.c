#include "pipeline/report/user_text.h"

#include "platform/json.h"

#include <saccade/report.h>
#include <string.h>

void keep_text(char *copy, size_t capacity, const char *text) {
    static const char CUT[] = "...";
    size_t size = 0, cut_at = 0;
    while (text && *text) {
        const size_t length = utf8_length(text);
        const size_t written = length ? length : strlen(UTF8_REPLACEMENT);
        if (size + sizeof CUT <= capacity)
            cut_at = size;
        if (size + written >= capacity) {
            memcpy(copy + cut_at, CUT, sizeof CUT);
            return;
        }
        memcpy(copy + size, length ? text : UTF8_REPLACEMENT, written);
        size += written;
        text += length ? length : 1;
    }
    copy[size] = 0;
}

void saccade_text_make_printable(char *text) {
    while (text && *text) {
        const size_t length = utf8_length(text), size = length ? length : 1;
        if (!length || utf8_is_control(text))
            memset(text, '?', size);
        text += size;
    }
}
