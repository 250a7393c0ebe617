/* Checks where a run will write, before anything is overwritten or any time is spent. */
#include "pipeline/sinks/sinks.h"

#include "platform/error.h"
#include "platform/file.h"

#include <string.h>
#include <sys/stat.h>

static bool is_standard_output(const char *path) {
    return strcmp(path, "-") == 0;
}

/* The shell may have pointed standard output at any file. */
static void resolve(const char *path, char resolved[PATH_MAX]) {
    file_resolve(is_standard_output(path) ? "/dev/stdout" : path, resolved);
}

static bool is_same_folder(const char *first, const char *second) {
    struct stat one, other;
    return stat(first, &one) == 0 && stat(second, &other) == 0 && S_ISDIR(one.st_mode) &&
           one.st_dev == other.st_dev && one.st_ino == other.st_ino;
}

/* True if pictures written into `folder` could take the name of `file`. */
static bool numbers_pictures_like(const char *folder, const char *file, const char *extension) {
    char parent[PATH_MAX];
    file_resolve(file, parent);
    char *slash = strrchr(parent, '/');
    const size_t digits = slash ? strspn(slash + 1, "0123456789") : 0;
    if (digits < 6 || strcmp(slash + 1 + digits, extension) != 0)
        return false;
    slash[1] = '\0';
    return is_same_folder(folder, parent);
}

/* Pictures written among the source's would replace them, or be read as frames the next time. */
static saccade_status spare_inputs(const sink_runner *output, const sink_source *owner,
                                   saccade_error *error) {
    const saccade_settings *settings = owner->settings;
    const char *victim = NULL, *ending = output->kind->numbered_ending;
    char path[PATH_MAX];
    resolve(output->self.target, path);
    if ((owner->input && source_reads_file(owner->input, path)) ||
        (owner->location &&
         (file_is_same(path, owner->location) || is_same_folder(path, owner->location) ||
          (ending && numbers_pictures_like(path, owner->location, ending)))))
        victim = "source";
    else if (settings->model[0] && file_is_same(path, settings->model))
        victim = "model";
    else if (settings->config[0] && file_is_same(path, settings->config))
        victim = "config file";
    /* A pipe, a socket or a terminal can be read and written at once. */
    struct stat facts;
    if (victim && stat(path, &facts) == 0 && (S_ISREG(facts.st_mode) || S_ISDIR(facts.st_mode)))
        return FAIL(error, SACCADE_ERROR_USAGE, "--%s %s would overwrite the %s",
                    output->kind->setting, output->self.target, victim);
    return SACCADE_OK;
}

static bool collide(const sink_runner *first, const sink_runner *second) {
    if (is_standard_output(first->self.target) && is_standard_output(second->self.target))
        return true;
    /* Numbered files that differ in their endings can share a folder. */
    const char *ending = first->kind->numbered_ending,
               *other_ending = second->kind->numbered_ending;
    if (ending && other_ending && strcmp(ending, other_ending) != 0)
        return false;
    char one[PATH_MAX], other[PATH_MAX];
    resolve(first->self.target, one);
    resolve(second->self.target, other);
    struct stat facts;
    if (stat(one, &facts) == 0 && S_ISCHR(facts.st_mode))
        return false;
    return strcmp(one, other) == 0 || file_is_same(one, other);
}

static saccade_status check_path(const run_sinks *sinks, const planned_sink *planned,
                                 saccade_error *error) {
    const sink_runner *output = &planned->runner;
    const char *target = output->self.target;
    for (size_t index = 0; index < sinks->source_count; index++)
        TRY(spare_inputs(output, &sinks->sources[index], error));
    for (const planned_sink *earlier = sinks->first; earlier != planned; earlier = earlier->next) {
        if (!earlier->runner.kind->is_address && collide(&earlier->runner, output))
            return FAIL(error, SACCADE_ERROR_USAGE, "--%s and --%s both write to %s",
                        earlier->runner.kind->setting, output->kind->setting,
                        is_standard_output(target) ? "standard output" : target);
    }
    return SACCADE_OK;
}

saccade_status sinks_check_paths(const run_sinks *sinks, saccade_error *error) {
    for (const planned_sink *planned = sinks->first; planned; planned = planned->next)
        if (!planned->runner.kind->is_address)
            TRY(check_path(sinks, planned, error));
    for (const planned_sink *planned = sinks->first; planned; planned = planned->next)
        if (planned->runner.kind->check)
            TRY(planned->runner.kind->check(planned->target, error));
    return SACCADE_OK;
}
