/* Adds stages: plugins by the setting "stage", and a caller's functions. */
#include "pipeline/settings/values.h"

#include "platform/base/error.h"

#include <stdio.h>
#include <string.h>

#define TAKES(error, ...) FAIL((error), SACCADE_ERROR_USAGE, __VA_ARGS__)

static const char SPACE[] = " \t";

/* A name becomes a key of JSON, a label of metrics and a row among the built-in stages. */
static saccade_status set_name(named_stage *stage, const char *name, size_t length,
                               saccade_error *error) {
    static const char FIT[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_";
    if (!length || length > SACCADE_MAX_STAGE_NAME || strspn(name, FIT) < length)
        return TAKES(error, "a name of 1 to %d letters, digits, - and _", SACCADE_MAX_STAGE_NAME);
    memcpy(stage->name, name, length);
    for (saccade_stage built_in = 0; built_in < SACCADE_STAGE_COUNT; built_in++)
        if (strcmp(stage->name, saccade_stage_name(built_in)) == 0)
            return TAKES(error, "a name that no built-in stage has");
    return SACCADE_OK;
}

static int find_stage(const user_stage_list *list, const char *name) {
    int index = 0;
    while (index < list->count && strcmp(list->stages[index].name, name) != 0)
        index++;
    return index;
}

/* A stage whose name is taken replaces the earlier one, as any other setting would. */
static saccade_status put_stage(user_stage_list *list, const named_stage *stage,
                                saccade_error *error) {
    const int index = find_stage(list, stage->name);
    if (index == SACCADE_MAX_STAGES)
        return TAKES(error, "up to %d stages for a source", SACCADE_MAX_STAGES);
    list->stages[index] = *stage;
    list->count += index == list->count;
    return SACCADE_OK;
}

static void remove_stage(user_stage_list *list, const char *name) {
    const int index = find_stage(list, name);
    list->count -= index < list->count;
    memmove(list->stages + index, list->stages + index + 1,
            (size_t)(list->count - index) * sizeof *list->stages);
}

static size_t trimmed_length(const char *text, const char *end) {
    while (end > text && strchr(SPACE, end[-1]))
        end--;
    return (size_t)(end - text);
}

/* A folder's name may have a comma too, so the one that follows ".so" is looked for first. */
static saccade_status set_plugin(named_stage *stage, const char *text, saccade_error *error) {
    const char *library = strstr(text, ".so");
    const char *end = strchrnul(library ? library : text, ',');
    const char *argument = *end ? end + 1 + strspn(end + 1, SPACE) : end;
    const size_t length = trimmed_length(text, end);
    if (!length || length + sizeof "./" > sizeof stage->path ||
        strlen(argument) >= sizeof stage->argument)
        return TAKES(error, "a plugin's path, and an argument of up to %zu bytes",
                     sizeof stage->argument - 1);
    /* Without a slash, dlopen would search the system's folders instead of this one. */
    snprintf(stage->path, sizeof stage->path, "%s%.*s", memchr(text, '/', length) ? "" : "./",
             (int)length, text);
    snprintf(stage->argument, sizeof stage->argument, "%s", argument);
    return SACCADE_OK;
}

bool stage_names_plugin(const char *text) {
    const char *equals = strchr(text, '=');
    return equals && !text_says_off(equals + 1 + strspn(equals + 1, SPACE));
}

saccade_status read_stage(setting_input input, saccade_error *error) {
    user_stage_list *list = input.field;
    const char *name = input.text + strspn(input.text, SPACE), *equals = strchr(name, '=');
    if (text_says_off(name)) {
        list->count = 0;
        return SACCADE_OK;
    }
    if (!equals)
        return TAKES(error, "%s", input.declared->help.value);
    named_stage stage = {0};
    TRY(set_name(&stage, name, trimmed_length(name, equals), error));
    if (!stage_names_plugin(name)) {
        remove_stage(list, stage.name);
        return SACCADE_OK;
    }
    TRY(set_plugin(&stage, equals + 1 + strspn(equals + 1, SPACE), error));
    return put_stage(list, &stage, error);
}

static saccade_status add_stage(saccade_settings *settings, const char *name,
                                const saccade_user_stage *calls, saccade_error *error) {
    named_stage stage = {.calls = *calls};
    TRY(set_name(&stage, name, strlen(name), error));
    TRY(put_stage(&settings->stages, &stage, error));
    for (int index = 0; index < settings->source_count; index++)
        TRY(put_stage(&settings->sources[index]->stages, &stage, error));
    return SACCADE_OK;
}

saccade_status saccade_settings_add_stage(saccade_settings *settings, const char *source_name,
                                          const char *name, const saccade_user_stage *stage,
                                          saccade_error *error) {
    if (!settings || !name || !stage || !stage->run)
        return FAIL(error, SACCADE_ERROR_USAGE,
                    "adding a stage needs settings, a name and a function to run");
    if (source_name && !(settings = settings_find_source(settings, source_name)))
        return FAIL(error, SACCADE_ERROR_USAGE, "no source named \"%.100s\" was added",
                    source_name);
    saccade_error takes;
    if (add_stage(settings, name, stage, &takes) == SACCADE_OK)
        return SACCADE_OK;
    return FAIL(error, SACCADE_ERROR_USAGE, "cannot add the stage \"%.100s\": Saccade takes %s",
                name, takes.message);
}
