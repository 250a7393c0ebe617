#include "pipeline/settings/values.h"

#include "pipeline/report/report.h"
#include "platform/base/error.h"
#include "platform/base/number.h"
#include "platform/image/image.h"
#include "platform/os/realtime.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define TAKES(error, ...) FAIL((error), SACCADE_ERROR_USAGE, __VA_ARGS__)

const char *const DUMP_NAMES[DUMP_COUNT] = {"grayscale", "binarize", "gradient"};

/* The place of `text` among "a|b|c", or -1. A word in capitals stands for a number. */
static int find_word(const char *words, const char *text, int *count) {
    int found = -1;
    for (*count = 0; *words && !(*words >= 'A' && *words <= 'Z'); ++*count) {
        const size_t length = strcspn(words, "|");
        if (strlen(text) == length && strncasecmp(words, text, length) == 0)
            found = *count;
        words += length + (words[length] == '|');
    }
    return found;
}

static bool is_one_of(const char *words, const char *text) {
    int count = 0;
    return find_word(words, text, &count) >= 0;
}

bool text_says_off(const char *text) {
    return is_one_of("off|no|false|none", text);
}

static bool is_in_range(setting_input input, double number) {
    return number >= input.declared->lowest && number <= input.declared->highest;
}

/* Takes a decimal, or a ratio such as 30000/1001. */
static bool parse_ratio(const char *text, double *number) {
    double divisor = 1;
    const char *rest = number_parse(text, number);
    if (rest && *rest == '/')
        rest = number_parse(rest + 1, &divisor);
    if (!rest || *rest || divisor <= 0)
        return false;
    *number /= divisor;
    return true;
}

void settings_add_notice(saccade_settings *settings, const char *format, ...) {
    if (settings->notice_count == MAX_SETTING_NOTICES) {
        snprintf(settings->notices[MAX_SETTING_NOTICES - 1], SETTING_NOTICE_BYTES,
                 "more settings have no effect; mend those above to see them");
        return;
    }
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(settings->notices[settings->notice_count++], SETTING_NOTICE_BYTES, format, arguments);
    va_end(arguments);
}

/* No shell expands the ~ of a file's line, or of --name=~/path. */
static saccade_status copy_text(char *field, const char *text, saccade_error *error) {
    const bool in_home = strcmp(text, "~") == 0 || strncmp(text, "~/", 2) == 0;
    const char *home = in_home ? getenv("HOME") : "";
    if (!home || (*text == '~' && (in_home ? !*home : strchr(text, '/') != NULL)))
        return TAKES(error, "a whole path here, as %s",
                     in_home ? "HOME is not set" : "~NAME is not expanded");
    if (!*text || strlen(home) + strlen(text + in_home) >= sizeof(setting_text))
        return TAKES(error, "a name of 1 to %zu bytes", sizeof(setting_text) - 1);
    snprintf(field, sizeof(setting_text), "%s%s", home, text + in_home);
    return SACCADE_OK;
}

saccade_status read_text(setting_input input, saccade_error *error) {
    return copy_text(input.field, input.text, error);
}

/* People switch an output as they switch anything else. */
static saccade_status copy_path(char *field, const char *text, saccade_error *error) {
    if (is_one_of("on|yes|true", text))
        return TAKES(error, "a name of its own, or off");
    if (!text_says_off(text))
        return copy_text(field, text, error);
    *field = '\0';
    return SACCADE_OK;
}

saccade_status read_path(setting_input input, saccade_error *error) {
    return copy_path(input.field, input.text, error);
}

/* For a setting whose default is a name, so that its `value` ends in the word for having none. */
saccade_status read_text_or_none(setting_input input, saccade_error *error) {
    if (text_says_off(input.text))
        return copy_text(input.field, strrchr(input.declared->help.value, '|') + 1, error);
    return copy_path(input.field, input.text, error);
}

saccade_status read_choice(setting_input input, saccade_error *error) {
    const char *words = input.declared->help.value;
    int count = 0, word = find_word(words, input.text, &count);
    if (word < 0 && is_one_of("true|yes|1", input.text))
        word = find_word(words, "on", &count);
    if (word < 0 && is_one_of("false|no|0", input.text))
        word = find_word(words, "off", &count);
    if (word < 0)
        return TAKES(error, "%s", words);
    *(int *)input.field = word;
    return SACCADE_OK;
}

saccade_status read_switch(setting_input input, saccade_error *error) {
    const bool on = is_one_of("on|true|yes|1", input.text);
    if (!on && !is_one_of("off|false|no|0", input.text))
        return TAKES(error, "on|off");
    *(bool *)input.field = on;
    return SACCADE_OK;
}

static saccade_status parse_whole(setting_input input, double *number, saccade_error *error) {
    const char *rest = number_parse(input.text, number);
    if (!rest || *rest || *number != floor(*number) || !is_in_range(input, *number))
        return TAKES(error, "a whole number from %.0f to %.0f", input.declared->lowest,
                     input.declared->highest);
    return SACCADE_OK;
}

saccade_status read_int(setting_input input, saccade_error *error) {
    double number = 0;
    TRY(parse_whole(input, &number, error));
    *(int *)input.field = (int)number;
    return SACCADE_OK;
}

saccade_status read_count(setting_input input, saccade_error *error) {
    double number = 0;
    TRY(parse_whole(input, &number, error));
    *(int64_t *)input.field = (int64_t)number;
    return SACCADE_OK;
}

saccade_status read_number(setting_input input, saccade_error *error) {
    double number = 0;
    if (!parse_ratio(input.text, &number) || !is_in_range(input, number))
        return TAKES(error, "a number from %g to %g", input.declared->lowest,
                     input.declared->highest);
    *(double *)input.field = number;
    return SACCADE_OK;
}

saccade_status read_fraction(setting_input input, saccade_error *error) {
    double number = 0;
    const char *rest = number_parse(input.text, &number);
    if (rest && strcmp(rest, "%") == 0)
        number /= 100;
    else if (!rest || *rest)
        number = -1;
    if (number < 0 || number > 1)
        return TAKES(error, "a number from 0 to 1");
    *(double *)input.field = number;
    return SACCADE_OK;
}

saccade_status read_time(setting_input input, saccade_error *error) {
    static const double UNIT_NS[] = {1, 1e3, 1e3, 1e3, 1e6, 1e9, 60e9, 60e9, 3600e9};
    double number = 0;
    int count = 0;
    const char *rest = number_parse(input.text, &number);
    const int unit =
        rest ? find_word("ns|us|\xc2\xb5s|\xce\xbcs|ms|s|m|min|h", rest + strspn(rest, " "), &count)
             : -1;
    if (unit < 0 || number * UNIT_NS[unit] < 1 || number * UNIT_NS[unit] > 1e17)
        return TAKES(error, "a time above zero with its unit, such as 500us, 33ms, 2s or 5min");
    *(int64_t *)input.field = llround(number * UNIT_NS[unit]);
    return SACCADE_OK;
}

static saccade_status read_word_or(setting_input input, bool whole, saccade_error *error) {
    word_or_number value = {0};
    int count = 0;
    value.word = find_word(input.declared->help.value, input.text, &count);
    if (value.word < 0) {
        if (!parse_ratio(input.text, &value.number) || !is_in_range(input, value.number) ||
            (whole && value.number != floor(value.number)))
            return TAKES(error, "%s, the last a %snumber from %g to %g", input.declared->help.value,
                         whole ? "whole " : "", input.declared->lowest, input.declared->highest);
        value.word = count;
    }
    *(word_or_number *)input.field = value;
    return SACCADE_OK;
}

saccade_status read_word_or_number(setting_input input, saccade_error *error) {
    return read_word_or(input, false, error);
}

saccade_status read_word_or_int(setting_input input, saccade_error *error) {
    return read_word_or(input, true, error);
}

saccade_status read_size(setting_input input, saccade_error *error) {
    char digits[2][8];
    int length = 0;
    double size[2] = {0};
    if (sscanf(input.text, "%7[0-9] %*1[xX] %7[0-9]%n", digits[0], digits[1], &length) != 2 ||
        input.text[length] || !number_parse(digits[0], &size[0]) ||
        !number_parse(digits[1], &size[1]) ||
        image_check_size((int64_t)size[0], (int64_t)size[1], NULL) != SACCADE_OK)
        return TAKES(error,
                     "a size such as 1280x720, within the limits of %d a side and 8192x8192 in all",
                     SACCADE_MAX_SIDE);
    for (int axis = 0; axis < 2; axis++)
        ((int *)input.field)[axis] = (int)size[axis];
    return SACCADE_OK;
}

saccade_status read_cpus(setting_input input, saccade_error *error) {
    cpu_set_t cpus;
    if (!cpu_list_parse(input.text, &cpus))
        return TAKES(error, "a list of CPUs such as 2,4-5");
    *(cpu_set_t *)input.field = cpus;
    return SACCADE_OK;
}

saccade_status read_control(setting_input input, saccade_error *error) {
    char *controls = input.field;
    const char *equals = strchr(input.text, '=');
    const size_t used = strlen(controls);
    if (!equals || equals == input.text || !equals[1] ||
        used + strlen(input.text) + 2 > sizeof(setting_text))
        return TAKES(error, "NAME=VALUE");
    snprintf(controls + used, sizeof(setting_text) - used, "%s%s", used ? "," : "", input.text);
    return SACCADE_OK;
}

saccade_status read_report(setting_input input, saccade_error *error) {
    saccade_settings *settings = input.settings;
    if (text_says_off(input.text)) {
        memset(settings->reports, 0, sizeof settings->reports);
        settings->report_count = 0;
        return SACCADE_OK;
    }
    const int kept = settings->reports_from_config ? 0 : settings->report_count;
    if (report_check_path(input.text, NULL) != SACCADE_OK || kept == MAX_REPORTS)
        return TAKES(error, "up to %d names that end in .json, .html or .txt", MAX_REPORTS);
    TRY(copy_text(settings->reports[kept], input.text, error));
    settings->report_count = kept + 1;
    settings->reports_from_config = false;
    return SACCADE_OK;
}

saccade_status read_dump(setting_input input, saccade_error *error) {
    if (text_says_off(input.text)) {
        memset(input.settings->dumps, 0, sizeof input.settings->dumps);
        return SACCADE_OK;
    }
    for (int stage = 0; stage < DUMP_COUNT; stage++) {
        const size_t length = strlen(DUMP_NAMES[stage]);
        if (strncasecmp(input.text, DUMP_NAMES[stage], length) == 0 && input.text[length] == '=')
            return copy_path(input.settings->dumps[stage], input.text + length + 1, error);
    }
    return TAKES(error, "grayscale=DIR, binarize=DIR or gradient=DIR");
}
