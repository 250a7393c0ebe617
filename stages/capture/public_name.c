#include "stages/capture/public_name.h"

#include "platform/base/inline.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

enum {
    LONGEST_WORD = 15,
    LEAST_MIXED_BYTES = 8,
    LEAST_CHANGES = 4,
    MOST_DIGITS = 8
};

static int class_of(unsigned char sign) {
    return isdigit(sign) ? 0 : isupper(sign) ? 1 : 2;
}

/* Words such as "h264Preview" and "Channels" stay. Keys are longer, or change class more often. */
static bool looks_random(const char *word, size_t length) {
    int changes = 0;
    size_t digits = 0;
    for (size_t at = 0; at < length; at++) {
        changes += at && class_of((unsigned char)word[at]) != class_of((unsigned char)word[at - 1]);
        digits += isdigit((unsigned char)word[at]) != 0;
    }
    return length > LONGEST_WORD || digits > MOST_DIGITS ||
           (length >= LEAST_MIXED_BYTES && changes >= LEAST_CHANGES);
}

static bool mentions_secret(const char *segment, size_t length) {
    static const char *const WORDS[] = {"token", "key",  "secret",  "pass",
                                        "pwd",   "auth", "session", "sig"};
    for (size_t index = 0; index < COUNT_OF(WORDS); index++)
        for (size_t at = 0; at + strlen(WORDS[index]) <= length; at++)
            if (strncasecmp(segment + at, WORDS[index], strlen(WORDS[index])) == 0)
                return true;
    return false;
}

static bool could_be_secret(const char *segment, size_t length) {
    enum {
        LONGEST_SEGMENT = 23
    };
    if (length > LONGEST_SEGMENT || strcspn(segment, "=;:%&+") < length)
        return true;
    for (size_t at = 0; at < length; at++) {
        const size_t word = strcspn(segment + at, "/?#._-");
        if (looks_random(segment + at, word))
            return true;
        at += word;
    }
    return false;
}

static void append(char *text, size_t size, const char *part, size_t length) {
    const size_t used = strlen(text);
    snprintf(text + used, size - used, "%.*s", (int)length, part);
}

/* What follows a segment such as "token" is hidden with it. */
static void append_path(char *text, size_t size, const char *path) {
    for (bool announced = false; *path == '/';) {
        const size_t length = strcspn(++path, "/?#");
        const bool mentions = mentions_secret(path, length);
        const bool hidden = length && (announced || mentions || could_be_secret(path, length));
        append(text, size, hidden ? "/***" : path - 1, hidden ? 4 : length + 1);
        announced = mentions;
        path += length;
    }
}

void url_public_name(const char *name, char *text, size_t size) {
    const char *scheme_end = strstr(name, "://"), *login_end = strrchr(name, '@');
    /* A URL that is mistyped keeps its login and its query, if not its scheme. */
    const bool may_be_url = scheme_end || strpbrk(name, "?=") ||
                            (login_end && strcspn(name, ":") < (size_t)(login_end - name));
    if (!may_be_url || strncmp(name, "file:", 5) == 0 || access(name, F_OK) == 0) {
        snprintf(text, size, "%s", name);
        return;
    }
    /* A password may hold any sign, so all up to the last @ goes; if that is in a query, all goes.
     */
    const char *login = scheme_end && (!login_end || scheme_end < login_end) &&
                                strcspn(name, ":") == (size_t)(scheme_end - name)
                            ? scheme_end + 3
                            : name;
    const char *host = login_end ? login_end + 1 : login;
    snprintf(text, size, "%.*s", (int)(login - name), name);
    if (memchr(login, '?', (size_t)(host - login)))
        return;
    const size_t host_length = strcspn(host, "/?#");
    append(text, size, host, host_length);
    append_path(text, size, host + host_length);
}

void text_hide_logins(char *text, size_t size) {
    static const char BREAKS[] = " \t\n\"'";
    char given[2048], word[sizeof given], shown[sizeof given];
    snprintf(given, sizeof given, "%s", text);
    *text = '\0';
    for (const char *rest = given; *rest;) {
        const size_t length = strchr(BREAKS, *rest) ? 1 : strcspn(rest, BREAKS);
        snprintf(word, sizeof word, "%.*s", (int)length, rest);
        url_public_name(word, shown, sizeof shown);
        const char *kept = strchr(word, '@') || strstr(word, "://") ? shown : word;
        append(text, size, kept, strlen(kept));
        rest += length;
    }
}
