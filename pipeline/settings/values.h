/* How each kind of setting is read from text. */
#ifndef SACCADE_PIPELINE_SETTING_VALUES_H
#define SACCADE_PIPELINE_SETTING_VALUES_H

#include "pipeline/settings/settings.h"

typedef struct setting setting;

typedef struct {
    const setting *declared;
    saccade_settings *settings;
    void *field;
    const char *text;
} setting_input;

/* A reader that fails changes nothing, and its error says only what it takes. */
typedef saccade_status setting_reader(setting_input input, saccade_error *error);

struct setting {
    saccade_setting_help help; /* its `value` lists the words of a choice, as "a|b|c" */
    setting_reader *read;
    size_t offset;
    double lowest, highest;
};

setting_reader read_text, read_path, read_text_or_none, read_choice, read_switch, read_int,
    read_count, read_number, read_fraction, read_time, read_word_or_number, read_word_or_int,
    read_size, read_cpus, read_control, read_report, read_dump, read_zone, read_line, read_ignore,
    read_stage;

bool text_says_off(const char *text);

/* For the files of this folder. Remove the copy's sources even if copying fails. */
saccade_status settings_copy(saccade_settings *copy, const saccade_settings *settings,
                             saccade_error *error);
/* Whether a value of `stage` adds one, rather than turning one off. */
bool stage_names_plugin(const char *text);

void settings_add_notice(saccade_settings *settings, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void settings_remove_sources(saccade_settings *settings);
saccade_settings *settings_find_source(const saccade_settings *settings, const char *name);

#endif
