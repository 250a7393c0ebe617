#include "parameters.h"

#include "log.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <rcl_yaml_param_parser/parser.h>
#include <stdio.h>
#include <string.h>

static const parameter OWN[] = {
    {.name = "topics",
     .meaning = "image topics; one that ends in /compressed is CompressedImage (image)"},
    {.name = "names", .meaning = "a name for each topic's camera (cam0, cam1, ...)"},
    {.name = "reliable", .meaning = "subscribe reliably instead of with sensor-data QoS"},
    {.name = "config", .meaning = "an INI file; the other parameters win over it"},
    {.name = "use_sim_time", .meaning = "take the time from /clock"},
};
static const size_t OWN_COUNT = sizeof OWN / sizeof *OWN;

const parameter *parameters_find(const parameters *self, const char *name) {
    for (const parameter *known = self->all; known < self->all + self->count; known++)
        if (strcmp(known->name, name) == 0)
            return known;
    return NULL;
}

/* The publisher decides where frames come from, and when. */
static bool applies(const saccade_setting_help *setting) {
    char word[PARAMETER_NAME_BYTES];
    snprintf(word, sizeof word, " %s ", setting->name);
    return strcmp(setting->group, "Camera") != 0 &&
           !strstr(" source size format stride rotate reconnect pace loop hold ", word);
}

static void use_underscores(char *name) {
    while ((name = strchr(name, '-')) != NULL)
        *name = '_';
}

static void declare(parameters *self) {
    memcpy(self->all, OWN, sizeof OWN);
    self->count = OWN_COUNT;
    const saccade_setting_help *setting;
    for (size_t index = 0; (setting = saccade_settings_describe(index)) != NULL; index++) {
        if (!applies(setting))
            continue;
        parameter *added = &self->all[self->count++];
        snprintf(added->name, sizeof added->name, "%s", setting->name);
        use_underscores(added->name);
        added->meaning = setting->meaning;
    }
}

/* A file's section names nodes by a pattern, in which two stars stand for any namespaces. */
static bool is_for_node(const char *section, const char *node) {
    char pattern[512];
    snprintf(pattern, sizeof pattern, "%s%s", section[0] == '/' ? "" : "/", section);
    char *stars = strstr(pattern, "/**");
    if (!stars)
        return fnmatch(pattern, node, FNM_PATHNAME) == 0;
    if (fnmatch(pattern, node, 0) == 0)
        return true;
    memmove(stars, stars + 3, strlen(stars + 3) + 1);
    return fnmatch(pattern, node, FNM_PATHNAME) == 0;
}

/* "door.deadline" is one camera's. A section for many nodes may hold other nodes' parameters. */
static bool override(parameters *self, const char *given, const rcl_variant_t *value,
                     bool is_shared) {
    parameter named = {.value = value};
    snprintf(named.name, sizeof named.name, "%s", given);
    use_underscores(named.name);
    const char *dot = strrchr(named.name, '.');
    const parameter *general = parameters_find(self, dot ? dot + 1 : named.name);
    if (!general || (dot && general < self->all + OWN_COUNT)) {
        log_text(is_shared ? RCUTILS_LOG_SEVERITY_WARN : RCUTILS_LOG_SEVERITY_ERROR,
                 "there is no parameter \"%s\"", given);
        return is_shared;
    }
    const parameter *known = parameters_find(self, named.name);
    if (!known && self->count == MOST_PARAMETERS)
        return REFUSE("there are more than %d parameters", MOST_PARAMETERS);
    named.meaning = general->meaning;
    self->all[known ? (size_t)(known - self->all) : self->count++] = named;
    return true;
}

/* A lone string counts as a list of one. */
static bool read_list(const parameters *self, const char *name, const char **items, size_t *count) {
    const rcl_variant_t *value = parameters_find(self, name)->value;
    const rcutils_string_array_t *array = value ? value->string_array_value : NULL;
    *count = array ? array->size : value != NULL;
    if (value && ((!array && !value->string_value) || *count > SACCADE_MAX_SOURCES))
        return REFUSE("%s takes a list of up to %d strings", name, SACCADE_MAX_SOURCES);
    for (size_t index = 0; index < *count; index++)
        items[index] = array ? array->data[index] : value->string_value;
    return true;
}

static bool read_switch(const parameters *self, const char *name, bool *is_on) {
    const rcl_variant_t *value = parameters_find(self, name)->value;
    *is_on = value && value->bool_value && *value->bool_value;
    return !value || value->bool_value || REFUSE("%s takes true or false", name);
}

static bool read_cameras(parameters *self) {
    const char *names[SACCADE_MAX_SOURCES];
    size_t name_count;
    if (!read_list(self, "topics", self->topics, &self->camera_count) ||
        !read_list(self, "names", names, &name_count))
        return false;
    if (!self->camera_count)
        self->topics[self->camera_count++] = "image";
    if (name_count && name_count != self->camera_count)
        return REFUSE("there are %zu names for %zu topics", name_count, self->camera_count);
    for (size_t index = 0; index < self->camera_count; index++) {
        char *name = self->names[index];
        if (index >= name_count)
            snprintf(name, sizeof *self->names, "cam%zu", index);
        else if ((size_t)snprintf(name, sizeof *self->names, "%s", names[index]) >=
                 sizeof *self->names)
            return REFUSE("the name %s is past %d bytes", names[index], SACCADE_MAX_SOURCE_NAME);
    }
    return true;
}

bool parameters_read(parameters *self, const rcl_context_t *context, const rcl_node_t *node) {
    declare(self);
    if (!ros_did(rcl_arguments_get_param_overrides(&context->global_arguments, &self->overrides),
                 "read the parameters"))
        return false;
    for (size_t section = 0; self->overrides && section < self->overrides->num_nodes; section++) {
        const char *pattern = self->overrides->node_names[section];
        const rcl_node_params_t *given = &self->overrides->params[section];
        if (!is_for_node(pattern, rcl_node_get_fully_qualified_name(node)))
            continue;
        for (size_t index = 0; index < given->num_params; index++)
            if (!override(self, given->parameter_names[index], &given->parameter_values[index],
                          strchr(pattern, '*') != NULL))
                return false;
    }
    return read_cameras(self) && read_switch(self, "use_sim_time", &self->uses_sim_time) &&
           read_switch(self, "reliable", &self->is_reliable);
}

void parameters_free(parameters *self) {
    if (self->overrides)
        rcl_yaml_node_struct_fini(self->overrides);
}

static bool set_text(saccade_settings *settings, const char *full_name, const char *text) {
    saccade_error error;
    const char *dot = strrchr(full_name, '.');
    if (!dot)
        return library_did(saccade_settings_set(settings, full_name, text, &error), &error);
    char camera[PARAMETER_NAME_BYTES];
    snprintf(camera, sizeof camera, "%.*s", (int)(dot - full_name), full_name);
    return library_did(saccade_settings_set_for(settings, camera, dot + 1, text, &error), &error);
}

/* YAML reads on and off as booleans, and a list of strings repeats the setting. */
static bool set_value(saccade_settings *settings, const parameter *given) {
    const rcl_variant_t *value = given->value;
    char text[1024] = "";
    if (value->string_array_value) {
        for (size_t index = 0; index < value->string_array_value->size; index++)
            if (!set_text(settings, given->name, value->string_array_value->data[index]))
                return false;
        return true;
    }
    if (value->bool_value)
        snprintf(text, sizeof text, "%s", *value->bool_value ? "on" : "off");
    else if (value->integer_value)
        snprintf(text, sizeof text, "%" PRId64, *value->integer_value);
    else if (value->double_value)
        snprintf(text, sizeof text, "%.15g", *value->double_value);
    else if (!value->string_value)
        return REFUSE("%s takes one value or a list of strings; write \"2,3\" for [2, 3]",
                      given->name);
    return set_text(settings, given->name, value->string_value ? value->string_value : text);
}

static bool load_config(const parameters *self, saccade_settings *settings) {
    saccade_error error;
    const rcl_variant_t *config = parameters_find(self, "config")->value;
    if (!config)
        return true;
    if (!config->string_value)
        return REFUSE("config takes the path of an INI file");
    if (!library_did(saccade_settings_load(settings, config->string_value, &error), &error))
        return false;
    return !saccade_settings_added_source(settings, 0, NULL) ||
           REFUSE("%s has [source] sections, but the node's sources are its topics",
                  config->string_value);
}

bool parameters_apply(const parameters *self, saccade_settings *settings) {
    saccade_error error;
    if (!set_text(settings, "gate", "on") || !load_config(self, settings) ||
        !set_text(settings, "rotate", "0"))
        return false;
    for (size_t index = 0; index < self->camera_count; index++)
        if (!library_did(saccade_settings_add_source(settings, self->names[index], NULL, &error),
                         &error))
            return false;
    /* A camera's own come last in `all`, and so win. */
    for (const parameter *given = self->all + OWN_COUNT; given < self->all + self->count; given++)
        if (given->value && !set_value(settings, given))
            return false;
    return true;
}
