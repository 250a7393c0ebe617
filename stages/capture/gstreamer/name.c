#include "stages/capture/gstreamer/gstreamer.h"

#include "platform/base/file.h"
#include "stages/capture/public_name.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

static const char PREFIX[] = "gst:";

const char *gstreamer_description(const char *name) {
    return strncmp(name, PREFIX, strlen(PREFIX)) == 0 ? name + strlen(PREFIX) : NULL;
}

static const char *value_after(const char *equals) {
    return equals + 1 + strspn(equals + 1, " \t\n");
}

/* A value ends at a space that is neither quoted nor escaped. */
static size_t value_length(const char *value) {
    const char *end = value;
    for (char quote = 0; *end && (quote || !isspace((unsigned char)*end)); end++) {
        if (*end == '\\' && end[1])
            end++;
        else if (*end == quote)
            quote = 0;
        else if (!quote && (*end == '"' || *end == '\''))
            quote = *end;
    }
    return (size_t)(end - value);
}

/* Whether the property whose name is the last word of `text` holds a secret. */
static bool names_secret(const char *text, size_t length) {
    static const char *const SIGNS[] = {"-pw", "pass", "secret", "token", "access-key", "headers"};
    while (length && isspace((unsigned char)text[length - 1]))
        length--;
    size_t start = length;
    while (start && !isspace((unsigned char)text[start - 1]))
        start--;
    for (size_t index = 0; index < COUNT_OF(SIGNS); index++) {
        const char *found =
            memmem(text + start, length - start, SIGNS[index], strlen(SIGNS[index]));
        /* "passthrough" is none. */
        if (found && strncmp(found, "passt", 5) != 0)
            return true;
    }
    return false;
}

/* A URL may also stand alone, as the pipeline's first element. */
static const char *skip_lone_url(const char *name, char *text, size_t size) {
    const char *first = name + strlen(PREFIX);
    first += strspn(first, " \t\n");
    const size_t length = value_length(first);
    const bool is_url = strcspn(first, ":") < strcspn(first, "= \t\n!(");
    char whole[4096], shown[sizeof whole];
    snprintf(whole, sizeof whole, "%.*s", is_url ? (int)length : 0, first);
    url_public_name(whole, shown, sizeof shown);
    snprintf(text, size, "%.*s%s", (int)(first - name), name, shown);
    return is_url ? first + length : first;
}

void gstreamer_public_name(const char *name, char *text, size_t size) {
    name = skip_lone_url(name, text, size);
    size_t used = strlen(text);
    for (const char *equals; (equals = strchr(name, '=')) != NULL && used < size;) {
        const char *value = value_after(equals);
        char whole[4096], shown[sizeof whole] = "...";
        const size_t length = value_length(value);
        snprintf(whole, sizeof whole, "%.*s", (int)length, value);
        if (!names_secret(name, (size_t)(equals - name)) && length < sizeof whole)
            url_public_name(whole, shown, sizeof shown);
        used +=
            (size_t)snprintf(text + used, size - used, "%.*s%s", (int)(value - name), name, shown);
        name = value + length;
    }
    if (used < size)
        snprintf(text + used, size - used, "%s", name);
}

bool gstreamer_names_file(const char *name, const char *path) {
    for (const char *equals = name; (equals = strchr(equals, '=')) != NULL; equals++) {
        const char *value = value_after(equals), *end = value + value_length(value);
        char file[4096] = "";
        for (size_t used = 0; value < end && used + 1 < sizeof file; value++)
            if (*value != '"' && (*value != '\\' || ++value < end))
                file[used++] = *value;
        if (file_is_same(strncmp(file, "file://", 7) == 0 ? file + 7 : file, path))
            return true;
    }
    return false;
}
