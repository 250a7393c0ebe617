/* The sources of a run, each with settings of its own. */
#include "pipeline/settings/values.h"

#include "platform/base/error.h"
#include "platform/base/json.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void settings_copy_alone(saccade_settings *copy, const saccade_settings *settings) {
    *copy = settings ? *settings : DEFAULT_SETTINGS;
    copy->source_count = 0;
}

void settings_remove_sources(saccade_settings *settings) {
    while (settings->source_count > 0)
        free(settings->sources[--settings->source_count]);
}

static saccade_settings *append_copy(saccade_settings *settings, const saccade_settings *of) {
    saccade_settings *added = malloc(sizeof *added);
    if (!added)
        return NULL;
    settings_copy_alone(added, of);
    return settings->sources[settings->source_count++] = added;
}

saccade_status settings_copy(saccade_settings *copy, const saccade_settings *settings,
                             saccade_error *error) {
    settings_copy_alone(copy, settings);
    for (int index = 0; index < settings->source_count; index++)
        if (!append_copy(copy, settings->sources[index]))
            return FAIL_MEMORY(error, "the settings");
    return SACCADE_OK;
}

saccade_settings *settings_find_source(const saccade_settings *settings, const char *name) {
    for (int index = 0; index < settings->source_count; index++)
        if (strcmp(settings->sources[index]->name, name) == 0)
            return settings->sources[index];
    return NULL;
}

/* A name becomes part of paths, URLs and topics, so it holds nothing that means something there. */
static bool is_fit_name(const char *name) {
    static const char FIT[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_. ";
    const size_t size = strlen(name);
    if (!size || size > SACCADE_MAX_SOURCE_NAME || strchr(" .-", *name) || name[size - 1] == ' ')
        return false;
    for (size_t length; *name; name += length) {
        length = utf8_length(name);
        const bool is_control = length == 2 && (uint8_t)name[0] == 0xc2 && (uint8_t)name[1] < 0xa0;
        if (!length || is_control || (length == 1 && !strchr(FIT, *name)))
            return false;
    }
    return true;
}

saccade_status saccade_settings_add_source(saccade_settings *settings, const char *name,
                                           const char *source, saccade_error *error) {
    if (!settings)
        return FAIL(error, SACCADE_ERROR_USAGE, "adding a source needs settings");
    if (settings->source_count == SACCADE_MAX_SOURCES)
        return FAIL(error, SACCADE_ERROR_USAGE, "a run takes at most %d sources",
                    SACCADE_MAX_SOURCES);
    char numbered[SACCADE_MAX_SOURCE_NAME + 1];
    snprintf(numbered, sizeof numbered, "cam%d", settings->source_count);
    name = name ? name : numbered;
    if (!is_fit_name(name))
        return FAIL(error, SACCADE_ERROR_USAGE,
                    "a source's name is 1 to %d bytes of letters and digits, with any of \"-_. \" "
                    "inside, not \"%.100s\"",
                    SACCADE_MAX_SOURCE_NAME, name);
    if (settings_find_source(settings, name))
        return FAIL(error, SACCADE_ERROR_USAGE, "two sources are named %s", name);
    saccade_settings *added = append_copy(settings, settings);
    if (!added)
        return FAIL_MEMORY(error, "the settings");
    snprintf(added->name, sizeof added->name, "%s", name);
    added->source[0] = '\0';
    added->notice_count = 0;
    memset(added->given, 0, sizeof added->given);
    const saccade_status status =
        source ? saccade_settings_set(added, "source", source, error) : SACCADE_OK;
    if (status != SACCADE_OK)
        free(settings->sources[--settings->source_count]);
    return status;
}

const char *saccade_settings_added_source(const saccade_settings *settings, size_t index,
                                          const char **source) {
    if (!settings || index >= (size_t)settings->source_count)
        return NULL;
    if (source)
        *source = saccade_settings_source(settings->sources[index]);
    return settings->sources[index]->name;
}
