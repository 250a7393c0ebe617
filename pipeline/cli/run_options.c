#include "run_options.h"

#include "flags.h"

#include <stdio.h>
#include <string.h>

enum {
    MAX_FLAGS = 256
};

static const flag CONFIG = {.name = "config",
                            .value = "FILE",
                            .meaning = "the same settings as an INI file; flags win over it"};

/* Returns how many there are. */
static size_t list_flags(flag flags[MAX_FLAGS]) {
    size_t count = 1;
    flags[0] = CONFIG;
    for (const saccade_setting_help *help;
         count < MAX_FLAGS && (help = saccade_settings_describe(count - 1));)
        flags[count++] = (flag){.group = help->group,
                                .name = help->name,
                                .value = help->value,
                                .meaning = help->meaning};
    return count;
}

void run_options_print_help(void) {
    flag flags[MAX_FLAGS];
    puts("Usage: saccade run SOURCE... [options]\n"
         "\n"
         "SOURCE is a V4L2 camera, a picture, a folder of pictures, an MJPEG, Y4M or raw file, a\n"
         "recording, a video file or URL, csi://N, gst:PIPELINE, or - for standard input. Several\n"
         "share the device, and are named cam0, cam1 and so on; {source} in an output's name gives "
         "each\n"
         "its own file. Defaults are in brackets.\n");
    flags_print_help(flags, list_flags(flags));
    puts("\nExit status: 0 done, 1 could not run or had to stop, 2 wrong usage, 3 a limit on "
         "misses\nis broken.");
}

/* Files are read in a first pass, so that flags win wherever --config stands. */
static saccade_status load_configs(flag_reader reader, saccade_settings *settings,
                                   saccade_error *error) {
    const flag *found;
    const char *value;
    saccade_status status;
    while ((status = flags_next(&reader, &found, &value, error)) == SACCADE_OK)
        if (found == reader.flags &&
            (status = saccade_settings_load(settings, value, error)) != SACCADE_OK)
            break;
    return status == SACCADE_END ? SACCADE_OK : status;
}

static saccade_status apply_flags(flag_reader reader, word_list *sources,
                                  saccade_settings *settings, saccade_error *error) {
    const flag *found;
    const char *value;
    saccade_status status = SACCADE_OK;
    while (status == SACCADE_OK &&
           (status = flags_next(&reader, &found, &value, error)) == SACCADE_OK) {
        const bool is_source = !found || strcmp(found->name, "source") == 0;
        if (is_source && sources->count == sources->capacity)
            return usage_error(
                error, "a run takes at most %d sources; for many pictures, name their folder",
                SACCADE_MAX_SOURCES);
        if (is_source)
            sources->items[sources->count++] = value;
        else if (found != reader.flags)
            status = saccade_settings_set(settings, found->name, value, error);
    }
    return status == SACCADE_END ? SACCADE_OK : status;
}

/* Those of the command line replace the files'. */
static saccade_status set_sources(const word_list *sources, saccade_settings *settings,
                                  saccade_error *error) {
    saccade_status status = sources->count
                                ? saccade_settings_set(settings, "source", *sources->items, error)
                                : SACCADE_OK;
    for (size_t index = 0; sources->count > 1 && index < sources->count && status == SACCADE_OK;
         index++)
        status = saccade_settings_add_source(settings, NULL, sources->items[index], error);
    return status;
}

static saccade_status check_sources(const saccade_settings *settings, saccade_error *error) {
    const char *name, *source = saccade_settings_source(settings);
    for (size_t index = 0; (name = saccade_settings_added_source(settings, index, &source));
         index++)
        if (!source)
            return usage_error(error, "[source %s] has no line \"source = ...\"", name);
    return source ? SACCADE_OK : usage_error(error, "run needs a source; see `saccade run --help`");
}

saccade_status run_options_parse(int argc, char **argv, saccade_settings *settings,
                                 saccade_error *error) {
    flag flags[MAX_FLAGS];
    const char *names[SACCADE_MAX_SOURCES];
    word_list sources = {.items = names, .capacity = SACCADE_MAX_SOURCES};
    const flag_reader reader = {.command = "run",
                                .flags = flags,
                                .count = list_flags(flags),
                                .next = argv + 1,
                                .end = argv + argc};
    saccade_status status = load_configs(reader, settings, error);
    if (status == SACCADE_OK)
        status = apply_flags(reader, &sources, settings, error);
    if (status == SACCADE_OK)
        status = set_sources(&sources, settings, error);
    return status == SACCADE_OK ? check_sources(settings, error) : status;
}
