/* Settings from an INI file, as editors save them. */
#include "pipeline/settings/values.h"

#include "platform/base/error.h"
#include "platform/base/file.h"

#include <ini.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    MAX_CONFIG_BYTES = 1 << 20
};

typedef struct {
    saccade_settings settings; /* a copy, so that a bad file changes nothing */
    char *rest;
    const char *value; /* of the current line */
    int line, failed_line, version, entries;
    const char *section_source; /* the name in the current [source NAME], or NULL */
    uint64_t sections_seen;     /* a bit for each source */
    bool has_lone_source;
    /* Of any version: sections that each have a source. Two or more are sources by those names. */
    int section, sourced_count, sourced[SACCADE_MAX_SOURCES + 1];
    bool is_survey; /* the first reading, which only finds those sections */
    saccade_error failure;
} config_reader;

static const char SPACE[] = " \t";

/* Text pasted from a web page has no-break spaces. Only those inside a word are meant. */
static void blank_no_break_spaces(char *line) {
    for (char *at = line; (at = strstr(at, "\xc2\xa0")); at += 2)
        if (at == line || strchr(" \t=", at[-1]) || strchr(" \t=;#", at[2]) ||
            strncmp(at + 2, "\xc2\xa0", 2) == 0)
            at[0] = at[1] = ' ';
}

/* Ends the value before a comment or trailing space, and takes its quotes off. */
static const char *clean_value(char *value) {
    value += strspn(value, SPACE);
    char *end = *value == '"' || *value == '\'' ? strchr(value + 1, *value) : NULL;
    if (end && strchr(";#", end[1 + strspn(end + 1, SPACE)])) {
        *end = '\0';
        return value + 1;
    }
    for (end = value; *end && !(strchr(";#", *end) && strchr(SPACE, end[-1]));)
        end++;
    while (end > value && strchr(SPACE, end[-1]))
        end--;
    *end = '\0';
    return value;
}

/* The NAME of "[source NAME]" or, with `any`, of "[NAME]"; or NULL. It ends the line there. */
static char *source_section_name(char *line, bool any) {
    char *name = line + 1 + strspn(line + 1, SPACE), *end = strchr(line, ']');
    const size_t length = strlen("source");
    const bool says_source =
        end && strncasecmp(name, "source", length) == 0 && strchr(" \t:", name[length]);
    if (!end || (!says_source && !any))
        return NULL;
    if (says_source)
        name += length + strspn(name + length, " \t:");
    while (end > name && strchr(SPACE, end[-1]))
        end--;
    if (end - name >= 2 && strchr("\"'", *name) && end[-1] == *name)
        name++, end--;
    *end = '\0';
    return *name ? name : NULL;
}

static bool is_one_of_several_sources(const config_reader *reader) {
    for (int index = 0; index < reader->sourced_count; index++)
        if (reader->sourced[index] == reader->section)
            return reader->sourced_count > 1;
    return false;
}

static saccade_status begin_section(config_reader *reader, char *line, saccade_error *error) {
    saccade_settings *settings = &reader->settings;
    reader->section++;
    if (reader->is_survey)
        return SACCADE_OK;
    const bool has_source = is_one_of_several_sources(reader);
    const char *name = source_section_name(line, has_source);
    /* Version 1 has sections only as headings. */
    if (reader->version != 2 && !has_source) {
        if (name)
            settings_add_notice(settings,
                                "the config file has a [source NAME] section, which names a source "
                                "of its own only after a first line \"version = 2\"");
        reader->entries += name != NULL;
        reader->section_source = NULL;
        return SACCADE_OK;
    }
    if (!name && reader->section_source)
        return FAIL(error, SACCADE_ERROR_USAGE,
                    "only [source NAME] can follow a source's section; settings for all sources "
                    "go before the first");
    if (!name)
        return SACCADE_OK;
    if (reader->has_lone_source)
        return FAIL(error, SACCADE_ERROR_USAGE,
                    "a source is named outside the [source NAME] sections too; give it its own");
    if (!settings_find_source(settings, name))
        TRY(saccade_settings_add_source(settings, name, NULL, error));
    int index = 0;
    while (strcmp(settings->sources[index]->name, name) != 0)
        index++;
    if (reader->sections_seen >> index & 1)
        return FAIL(error, SACCADE_ERROR_USAGE, "two sources are named %s", name);
    reader->sections_seen |= UINT64_C(1) << index;
    reader->section_source = settings->sources[index]->name;
    return SACCADE_OK;
}

/* inih would take an indented line for more of the value before, and cuts lines at 200 bytes.
 * So it gets each line without its indent or its value. */
static char *next_line(char *text, int size, void *state) {
    config_reader *reader = state;
    if (!*reader->rest)
        return NULL;
    char *line = reader->rest, *end = line + strcspn(line, "\r\n");
    reader->rest = end + (end[0] == '\r' && end[1] == '\n') + (*end != '\0');
    reader->line++;
    *end = '\0';
    blank_no_break_spaces(line);
    line += strspn(line, SPACE);
    char *separator = line + strcspn(line, *line == '[' ? "" : "=:");
    const int length = (int)(separator - line) + (*separator != '\0');
    snprintf(text, (size_t)size, "%.*s\n", length < size - 3 ? length : size - 3, line);
    reader->value = *separator ? clean_value(separator + 1) : "";
    /* inih tells of a section only with an entry, and cuts its name short. */
    if (*line == '[' && !reader->failed_line &&
        begin_section(reader, line, &reader->failure) != SACCADE_OK)
        reader->failed_line = reader->line;
    return text;
}

static saccade_status read_version(config_reader *reader, saccade_error *error) {
    const bool is_two = strcmp(reader->value, "2") == 0;
    if (!is_two && strcmp(reader->value, "1") != 0)
        return FAIL(error, SACCADE_ERROR_USAGE,
                    "this Saccade reads versions 1 and 2 of the format, not \"%.20s\"",
                    reader->value);
    if (reader->entries > 1 && is_two != (reader->version == 2))
        return FAIL(error, SACCADE_ERROR_USAGE,
                    "the version goes first; the lines before it were read as version %d of the "
                    "format",
                    is_two ? 1 : 2);
    reader->version = is_two ? 2 : 1;
    return SACCADE_OK;
}

static saccade_status apply(config_reader *reader, const char *name, saccade_error *error) {
    reader->entries++;
    if (strcasecmp(name, "version") == 0)
        return read_version(reader, error);
    if (reader->section_source) {
        const saccade_status status = saccade_settings_set_for(
            &reader->settings, reader->section_source, name, reader->value, error);
        /* In version 1, a setting of the whole run may stand under any heading. */
        if (status == SACCADE_OK || reader->version == 2 || strcasecmp(name, "source") == 0)
            return status;
    }
    reader->has_lone_source |= strcasecmp(name, "source") == 0;
    return saccade_settings_set(&reader->settings, name, reader->value, error);
}

static int take_entry(void *state, const char *section, const char *name, const char *value) {
    config_reader *reader = state;
    (void)section, (void)value;
    if (reader->is_survey) {
        const int count = reader->sourced_count;
        if (strcasecmp(name, "source") == 0 && reader->section && count <= SACCADE_MAX_SOURCES &&
            (!count || reader->sourced[count - 1] != reader->section))
            reader->sourced[reader->sourced_count++] = reader->section;
        return 1;
    }
    if (!reader->failed_line && apply(reader, name, &reader->failure) != SACCADE_OK)
        reader->failed_line = reader->line;
    return 1;
}

static saccade_status parse(config_reader *reader, const byte_buffer *contents, const char *path,
                            saccade_error *error) {
    if (!contents->size)
        return SACCADE_OK;
    char *text = (char *)contents->data;
    text[contents->size] = '\0';
    if (strlen(text) != contents->size)
        return FAIL(error, SACCADE_ERROR_USAGE,
                    "%s is not UTF-8 text; if it is UTF-16, save it as UTF-8", path);
    text += strncmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    char *surveyed = reader->rest = strdup(text);
    if (!surveyed)
        return FAIL_MEMORY(error, "the settings");
    reader->is_survey = true;
    ini_parse_stream(next_line, reader, take_entry, reader);
    free(surveyed);
    reader->is_survey = false;
    reader->line = reader->section = 0;
    reader->rest = text;
    const int bad_line = ini_parse_stream(next_line, reader, take_entry, reader);
    if (bad_line && (!reader->failed_line || bad_line < reader->failed_line))
        return FAIL(error, SACCADE_ERROR_USAGE,
                    "%s, line %d: expected name = value, a [section] or a comment", path, bad_line);
    if (reader->failed_line)
        return FAIL(error, SACCADE_ERROR_USAGE, "%s, line %d: %s", path, reader->failed_line,
                    reader->failure.message);
    return SACCADE_OK;
}

/* What comes after a file is meant to win over what came before it. */
static void forget_what_was_given(saccade_settings *settings) {
    memset(settings->given, 0, sizeof settings->given);
    for (int index = 0; index < settings->source_count; index++)
        memset(settings->sources[index]->given, 0, sizeof settings->given);
}

static void note_config(saccade_settings *settings, const char *path) {
    settings->reports_from_config = true;
    const size_t used = strlen(settings->config);
    snprintf(settings->config + used, sizeof settings->config - used, "%s%s", used ? "\n" : "",
             path);
}

saccade_status saccade_settings_load(saccade_settings *settings, const char *path,
                                     saccade_error *error) {
    if (!settings || !path)
        return FAIL(error, SACCADE_ERROR_USAGE, "loading settings needs a path");
    if (text_has_url(path))
        return FAIL(error, SACCADE_ERROR_USAGE, "config takes a file, not a URL");
    config_reader *reader = calloc(1, sizeof *reader);
    if (!reader)
        return FAIL_MEMORY(error, "the settings");
    byte_buffer contents = {0};
    saccade_status status = settings_copy(&reader->settings, settings, error);
    forget_what_was_given(&reader->settings);
    if (status == SACCADE_OK)
        status = file_read(path, MAX_CONFIG_BYTES, &contents, error);
    if (status == SACCADE_OK)
        status = parse(reader, &contents, path, error);
    settings_remove_sources(status == SACCADE_OK ? settings : &reader->settings);
    if (status == SACCADE_OK) {
        *settings = reader->settings;
        forget_what_was_given(settings);
        note_config(settings, path);
        for (int index = 0; index < settings->source_count; index++)
            note_config(settings->sources[index], path);
    }
    bytes_free(&contents);
    free(reader);
    return status;
}
