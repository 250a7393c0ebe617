/* Checks where a run will write, before anything is overwritten or any time is spent. */
#include "pipeline/sinks/paths.h"

#include "platform/base/error.h"
#include "platform/base/file.h"
#include "platform/base/output_guard.h"
#include "stages/output/encode/picture_writer.h"

#include <dirent.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

/* Of the numbered files that it writes into a folder; NULL if it writes none. */
static const char *numbered_ending(const sink_runner *output) {
    if (output->kind->writes == WRITES_PLANES)
        return ".pgm";
    return output->kind->writes == WRITES_PICTURES &&
                   picture_target_of(output->self.target) == TARGET_FOLDER
               ? ".jpg"
               : NULL;
}

static saccade_status refuse_bare_faces(const sink_runner *output, saccade_error *error) {
    const sink *self = &output->self;
    const sink_writes writes = output->kind->writes;
    for (size_t index = 0; index < self->source_count; index++)
        if (sink_serves(self, index) && settings_hide_faces(self->sources[index].settings) &&
            writes != WRITES_TEXT && writes != WRITES_PICTURES)
            return FAIL(error, SACCADE_ERROR_USAGE,
                        "--%s would show the faces that --%s hides: leave one of them out",
                        output->kind->setting,
                        self->sources[index].settings->redact[0] ? "redact" : "redact-with");
    return SACCADE_OK;
}

/* What `path` is to a source, in a user's words; NULL if the source does not read it. */
static const char *use_of(const char *path, const sink_source *owner, bool asks_source) {
    const saccade_settings *settings = owner->settings;
    const char *const INPUTS[][2] = {{owner->location ? owner->location : "", "source"},
                                     {settings->model, "model"},
                                     {settings->source_ca, "camera's authority"},
                                     {settings->serve_token_file, "token"},
                                     {settings->mqtt_password_file, "password"},
                                     {settings->mqtt_ca, "broker's authority"},
                                     {settings->mqtt_cert, "certificate"},
                                     {settings->mqtt_key, "key"}};
    for (size_t index = 0; index < COUNT_OF(INPUTS); index++)
        if (output_is_input(path, INPUTS[index][0]))
            return INPUTS[index][1];
    for (const char *line = settings->config; *line; line += *line == '\n') {
        setting_text config;
        snprintf(config, sizeof config, "%.*s", (int)strcspn(line, "\n"), line);
        if (output_is_input(path, config))
            return "config file";
        line += strlen(config);
    }
    for (const named_stage *stage = settings->stages.stages;
         stage < settings->stages.stages + settings->stages.count; stage++)
        if (output_is_input(path, stage->path) || output_is_input(path, stage->argument))
            return "file of a stage";
    char resolved[PATH_MAX];
    output_resolve(path, resolved);
    return asks_source && owner->input && output_is_input(resolved, resolved) &&
                   source_reads_file(owner->input, resolved)
               ? "source"
               : NULL;
}

static saccade_status refuse_for(const sink_runner *output, const char *use, saccade_error *error) {
    return FAIL(error, SACCADE_ERROR_USAGE, "--%s %s would overwrite the %s", output->kind->setting,
                output->self.target, use);
}

/* Asking a folder of stills about each file of another folder would take hours. */
static saccade_status check_file(const sink_runner *output, const char *path,
                                 saccade_error *error) {
    static const replace_rule RULES[] = {[WRITES_TEXT] = MAY_REPLACE_TEXT,
                                         [WRITES_PICTURES] = MAY_REPLACE_MARKED,
                                         [WRITES_PLANES] = MAY_REPLACE_MARKED,
                                         [WRITES_CROPS] = MAY_REPLACE_MARKED,
                                         [WRITES_RECORDING] = MAY_REPLACE_NOTHING};
    const sink *self = &output->self;
    for (const sink_source *owner = self->sources; owner < self->sources + self->source_count;
         owner++) {
        const bool has_stills = owner->facts && owner->facts->stills;
        const char *use = use_of(path, owner, path == self->target || !has_stills);
        if (use)
            return refuse_for(output, use, error);
    }
    return self->settings->overwrite
               ? SACCADE_OK
               : output_check_replaceable(path, RULES[output->kind->writes], error);
}

/* Fills `still` with the source's picture that a redaction would save under `name`, if any. */
static bool find_still(const char *location, const char *name, char still[PATH_MAX]) {
    struct stat facts;
    const bool is_folder = stat(location, &facts) == 0 && S_ISDIR(facts.st_mode);
    const size_t length = strlen(name), added = strlen(".png");
    for (size_t cut = 0; cut <= added && cut < length; cut += added) {
        char saved[NAME_MAX + 8];
        snprintf(still, PATH_MAX, is_folder ? "%s/%.*s" : "%s", location, (int)(length - cut),
                 name);
        picture_name_for_still(still, saved, sizeof saved);
        if (strcmp(saved, name) == 0 && stat(still, &facts) == 0)
            return true;
    }
    return false;
}

static saccade_status check_entry(const sink_runner *output, const char *folder, const char *name,
                                  saccade_error *error) {
    const sink_source *owner = &output->self.sources[output->self.first_source];
    char path[PATH_MAX + NAME_MAX + 2], still[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    if (output->kind->keeps_names && owner->facts && owner->facts->stills &&
        find_still(owner->location, name, still))
        return output_is_input(path, still) ? refuse_for(output, "source", error)
                                            : check_file(output, path, error);
    const size_t digits = strspn(name, "0123456789");
    return digits >= 6 && strcmp(name + digits, numbered_ending(output)) == 0
               ? check_file(output, path, error)
               : SACCADE_OK;
}

static saccade_status check_folder(const sink_runner *output, saccade_error *error) {
    char folder[PATH_MAX];
    file_resolve(output->self.target, folder);
    DIR *listing = opendir(folder);
    saccade_status status = SACCADE_OK;
    for (struct dirent *entry; listing && status == SACCADE_OK && (entry = readdir(listing));)
        status = check_entry(output, folder, entry->d_name, error);
    if (listing)
        closedir(listing);
    return status;
}

saccade_status paths_check(const sink_runner *output, saccade_error *error) {
    TRY(refuse_bare_faces(output, error));
    TRY(check_file(output, output->self.target, error));
    return numbered_ending(output) ? check_folder(output, error) : SACCADE_OK;
}

static bool collide(const sink_runner *first, const sink_runner *second) {
    if (file_is_standard_output(first->self.target) && file_is_standard_output(second->self.target))
        return true;
    /* Numbered files that differ in their endings can share a folder. */
    const char *ending = numbered_ending(first), *other_ending = numbered_ending(second);
    if (ending && other_ending && strcmp(ending, other_ending) != 0)
        return false;
    char one[PATH_MAX], other[PATH_MAX];
    output_resolve(first->self.target, one);
    output_resolve(second->self.target, other);
    struct stat facts;
    if (stat(one, &facts) == 0 && S_ISCHR(facts.st_mode))
        return false;
    return strcmp(one, other) == 0 || file_is_same(one, other);
}

saccade_status paths_check_apart(const sink_runner *first, const sink_runner *second,
                                 saccade_error *error) {
    const char *target = second->self.target;
    return collide(first, second)
               ? FAIL(error, SACCADE_ERROR_USAGE, "--%s and --%s both write to %s",
                      first->kind->setting, second->kind->setting,
                      file_is_standard_output(target) ? "standard output" : target)
               : SACCADE_OK;
}

/* No two runs give a crop the same name, so they may share its folder. */
saccade_status paths_claim(const sink_runner *output, int *claim, saccade_error *error) {
    return output->kind->writes == WRITES_CROPS
               ? SACCADE_OK
               : output_claim(output->self.target, numbered_ending(output), claim, error);
}
