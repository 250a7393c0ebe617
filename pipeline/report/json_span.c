#include "pipeline/report/json_span.h"

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

static bool is_space(char character) {
    return character == ' ' || character == '\t' || character == '\r';
}

static json_span trimmed(json_span span) {
    while (span.start < span.end && is_space(*span.start))
        span.start++;
    while (span.start < span.end && is_space(span.end[-1]))
        span.end--;
    return span;
}

/* Takes off what comes before the first `separator` that is in no string and no brackets. */
static json_span split(json_span *text, char separator) {
    const char *at = text->start;
    bool is_quoted = false;
    for (ptrdiff_t depth = 0; at < text->end && (is_quoted || depth || *at != separator); at++) {
        if (*at == '"')
            is_quoted = !is_quoted;
        else if (is_quoted)
            at += *at == '\\' && at + 1 < text->end;
        else
            depth += (*at == '[' || *at == '{') - (*at == ']' || *at == '}');
    }
    const json_span first = {.start = text->start, .end = at};
    text->start = at + (at < text->end);
    return trimmed(first);
}

json_span json_span_next(json_span *items) {
    return split(items, ',');
}

json_span json_span_member(json_span object, const char *key) {
    const size_t size = strlen(key);
    json_span members = trimmed(object);
    split(&members, '{');
    members.end -= members.start < members.end;
    while (members.start < members.end) {
        json_span member = json_span_next(&members);
        const json_span name = split(&member, ':');
        if ((size_t)(name.end - name.start) == size + 2 && memcmp(name.start + 1, key, size) == 0)
            return trimmed(member);
    }
    return (json_span){.start = object.start, .end = object.start};
}
