#include "flags.h"

#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MEANING_COLUMN = 30,
    HELP_WIDTH = 100
};

saccade_status usage_error(saccade_error *error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    return error->status = SACCADE_ERROR_USAGE;
}

bool flags_is_url(const char *word) {
    /* One that is mistyped still has its login. */
    const char *login_end = strrchr(word, '@');
    return strstr(word, "://") ||
           (login_end && word + strcspn(word, ":") < login_end && access(word, F_OK) != 0);
}

static bool is_on_or_off(const char *word) {
    return strcmp(word, "on") == 0 || strcmp(word, "off") == 0;
}

/* `word` has its dashes, and its name ends after `length` bytes. */
static const flag *find_flag(const flag_reader *reader, const char *word, size_t length) {
    for (size_t index = 0; word[1] == '-' && index < reader->count; index++) {
        const char *name = reader->flags[index].name;
        if (strlen(name) == length - 2 && strncmp(name, word + 2, length - 2) == 0)
            return &reader->flags[index];
    }
    return NULL;
}

saccade_status flags_next(flag_reader *reader, const flag **found, const char **value,
                          saccade_error *error) {
    *found = NULL;
    *value = "";
    if (reader->next < reader->end && !reader->flags_ended && strcmp(*reader->next, "--") == 0) {
        reader->flags_ended = true;
        reader->next++;
    }
    if (reader->next == reader->end)
        return SACCADE_END;
    const char *word = *value = *reader->next++;
    if (reader->flags_ended || word[0] != '-' || !word[1])
        return SACCADE_OK;
    const size_t length = strcspn(word, "=");
    const flag *row = *found = find_flag(reader, word, length);
    /* The message leaves out the value, which may hold a password. */
    if (!row)
        return usage_error(error, "unknown option %.*s; `saccade %s --help` lists them",
                           (int)length, word, reader->command);
    const bool has_next = reader->next < reader->end && strncmp(*reader->next, "--", 2) != 0;
    if (word[length])
        *value = word + length + 1;
    else if (has_next && (row->value || is_on_or_off(*reader->next)))
        *value = *reader->next++;
    else if (!row->value)
        *value = "on";
    else if (row->takes)
        return usage_error(error, "%s takes %s", word, row->takes);
    else
        return usage_error(error, "%s needs %s", word, row->value);
    return SACCADE_OK;
}

saccade_status flags_parse(flag_reader reader, word_list *operands, saccade_error *error) {
    const flag *row;
    const char *value;
    saccade_status status;
    while ((status = flags_next(&reader, &row, &value, error)) == SACCADE_OK) {
        if (row && flags_is_url(value))
            return usage_error(error, "--%s takes no URL", row->name);
        if (row && !(*value && row->read(value, row->target)))
            return usage_error(error, "--%s takes %s, not \"%s\"", row->name,
                               row->takes ? row->takes : "on or off", value);
        if (!row && !flag_read_words(value, operands))
            return usage_error(
                error, "%s takes at most %zu argument%s beside its options, not also %s",
                reader.command, operands->capacity, operands->capacity == 1 ? "" : "s",
                flags_is_url(value) ? "a URL" : value);
    }
    return status == SACCADE_END ? SACCADE_OK : status;
}

bool flag_read_word(const char *text, void *target) {
    const char **word = target;
    if (*word)
        return false;
    *word = text;
    return true;
}

bool flag_read_words(const char *text, void *target) {
    word_list *list = target;
    if (list->count == list->capacity)
        return false;
    list->items[list->count++] = text;
    return true;
}

bool flag_read_count(const char *text, void *target) {
    int64_t *count = target;
    char *end;
    errno = 0;
    *count = strtoll(text, &end, 10);
    return end != text && !*end && !errno && *count >= 0;
}

bool flag_read_fraction(const char *text, void *target) {
    double *fraction = target;
    char *end;
    *fraction = strtod(text, &end);
    if (end != text && *end == '%') {
        *fraction /= 100;
        end++;
    }
    return end != text && !*end && isfinite(*fraction) && *fraction >= 0;
}

bool flag_read_share(const char *text, void *target) {
    return flag_read_fraction(text, target) && *(double *)target <= 1;
}

bool flags_want_help(int argc, char **argv) {
    for (int index = 1; index < argc && strcmp(argv[index], "--") != 0; index++)
        if (strcmp(argv[index], "--help") == 0 || strcmp(argv[index], "-h") == 0)
            return true;
    return false;
}

static void print_flag(const flag *row) {
    int column =
        printf("  --%s%s%s", row->name, row->value ? " " : "", row->value ? row->value : "");
    if (column > MEANING_COLUMN - 2)
        column = printf("\n") - 1;
    for (const char *meaning = row->meaning; *meaning; column = 0) {
        const size_t room = HELP_WIDTH - MEANING_COLUMN;
        const char *space = strlen(meaning) > room ? memrchr(meaning, ' ', room) : NULL;
        const size_t length = space ? (size_t)(space - meaning) : strlen(meaning);
        printf("%*s%.*s\n", MEANING_COLUMN - column, "", (int)length, meaning);
        meaning += length + (space != NULL);
    }
}

void flags_print_help(const flag *flags, size_t count) {
    const char *group = "";
    for (const flag *row = flags; row < flags + count; row++) {
        if (row->group && strcmp(group, row->group) != 0)
            printf("\n%s:\n", group = row->group);
        print_flag(row);
    }
}
