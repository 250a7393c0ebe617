/* The command line of every command: --name VALUE, --name=VALUE, --switch and operands, which
 * "--" protects. One table gives the parsing, the messages and --help. */
#ifndef SACCADE_CLI_FLAGS_H
#define SACCADE_CLI_FLAGS_H

#include <saccade/types.h>
#include <stdbool.h>

typedef struct {
    const char *group; /* its heading in --help, or NULL */
    const char *name;  /* without the dashes */
    const char *value; /* such as "FILE"; NULL for a switch, which may be followed by on or off */
    const char *meaning;
    /* For flags_parse: */
    const char *takes;                            /* the values that are right, in words */
    bool (*read)(const char *text, void *target); /* false for a value that is not */
    void *target;
} flag;

/* Start with `command`, `flags`, `count`, `next` = argv + 1 and `end` = argv + argc. */
typedef struct {
    const char *command;
    const flag *flags;
    size_t count;
    char **next, **end;
    bool flags_ended;
} flag_reader;

/* Gives the next flag and its value ("on" for a bare switch), or NULL and an operand.
 * SACCADE_END after the last. */
saccade_status flags_next(flag_reader *reader, const flag **found, const char **value,
                          saccade_error *error);

/* Set `items` and `capacity`. */
typedef struct {
    const char **items;
    size_t count, capacity;
} word_list;

/* Reads every flag into its target, and the rest into `operands`. */
saccade_status flags_parse(flag_reader reader, word_list *operands, saccade_error *error);

/* Readers for a table, with the type of their target. */
bool flag_read_word(const char *text, void *target);     /* const char *, NULL at first; once */
bool flag_read_words(const char *text, void *target);    /* word_list; may be repeated */
bool flag_read_count(const char *text, void *target);    /* int64_t, 0 or more */
bool flag_read_fraction(const char *text, void *target); /* double, 0 or more: 0.1 or 10% */
bool flag_read_share(const char *text, void *target);    /* the same, 1 at most */

bool flags_want_help(int argc, char **argv);
void flags_print_help(const flag *flags, size_t count);

/* A message must not repeat such a word, since it may hold a password. */
bool flags_is_url(const char *word);

/* Fills `error`, and returns SACCADE_ERROR_USAGE. */
saccade_status usage_error(saccade_error *error, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

#endif
