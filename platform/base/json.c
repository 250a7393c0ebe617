#include "platform/base/json.h"

#include "platform/os/clock.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static const uint64_t POWERS_OF_TEN[] = {1,      10,      100,      1000,      10000,
                                         100000, 1000000, 10000000, 100000000, 1000000000};

size_t utf8_length(const char *text) {
    const uint8_t *bytes = (const uint8_t *)text;
    const uint8_t lead = bytes[0];
    if (lead < 0x80)
        return 1;
    if (lead < 0xc2 || lead > 0xf4)
        return 0;
    /* These bounds rule out overlong forms, surrogates and values past U+10FFFF. */
    const uint8_t lowest = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
    const uint8_t highest = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
    if (bytes[1] < lowest || bytes[1] > highest)
        return 0;
    const size_t length = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
    for (size_t index = 2; index < length; index++)
        if ((bytes[index] & 0xc0) != 0x80)
            return 0;
    return length;
}

bool utf8_is_control(const char *text) {
    const uint8_t *bytes = (const uint8_t *)text;
    const bool is_c0 = bytes[0] < ' ' || bytes[0] == 0x7f;
    const bool is_c1 = bytes[0] == 0xc2 && bytes[1] < 0xa0;
    const bool is_bidirectional =
        bytes[0] == 0xe2 && ((bytes[1] == 0x80 && bytes[2] >= 0xaa && bytes[2] <= 0xae) ||
                             (bytes[1] == 0x81 && bytes[2] >= 0xa6 && bytes[2] <= 0xa9));
    return is_c0 || is_c1 || is_bidirectional;
}

/* JSON allows most controls bare, but a log is often shown on a terminal. */
static void append_escaped_control(byte_buffer *text, const char *control, size_t length) {
    unsigned value = (uint8_t)control[0] & 0x7fU >> (length > 1 ? length : 0);
    for (size_t index = 1; index < length; index++)
        value = value << 6 | ((uint8_t)control[index] & 0x3f);
    bytes_printf(text, "\\u%04x", value);
}

static void append_char(byte_buffer *text, char character) {
    bytes_append(text, &character, 1);
}

static void separate(byte_buffer *text) {
    const uint8_t last = text->size ? text->data[text->size - 1] : '\n';
    if (last != '{' && last != '[' && last != ',' && last != '\n' && last != ' ')
        append_char(text, ',');
}

static void append_quoted(byte_buffer *text, const char *value) {
    append_char(text, '"');
    const char *pending = value;
    while (*value) {
        const uint8_t byte = (uint8_t)*value;
        const size_t length = utf8_length(value);
        if (length && !utf8_is_control(value) && byte != '"' && byte != '\\') {
            value += length;
            continue;
        }
        bytes_append(text, pending, (size_t)(value - pending));
        if (!length)
            bytes_append_text(text, UTF8_REPLACEMENT);
        else if (utf8_is_control(value))
            append_escaped_control(text, value, length);
        else
            bytes_printf(text, "\\%c", byte);
        pending = value += length ? length : 1;
    }
    bytes_append(text, pending, (size_t)(value - pending));
    append_char(text, '"');
}

static void begin_value(byte_buffer *text, const char *key) {
    separate(text);
    if (key) {
        append_quoted(text, key);
        append_char(text, ':');
    }
}

/* Writes units / 10^decimals without trailing zeros. printf would follow the locale. */
static void append_decimal(byte_buffer *text, bool negative, uint64_t units, int decimals) {
    char digits[32];
    char *const end = digits + sizeof digits, *first = end;
    for (; decimals > 0 && units % 10 == 0; decimals--)
        units /= 10;
    for (int place = 0; units || place <= decimals; place++, units /= 10) {
        if (decimals && place == decimals)
            *--first = '.';
        *--first = (char)('0' + units % 10);
    }
    if (negative)
        *--first = '-';
    bytes_append(text, first, (size_t)(end - first));
}

void json_open(byte_buffer *text, const char *key, char bracket) {
    begin_value(text, key);
    append_char(text, bracket);
}

void json_close(byte_buffer *text, char bracket) {
    append_char(text, bracket);
}

void json_new_line(byte_buffer *text, int indent) {
    separate(text);
    bytes_printf(text, "\n%*s", indent, "");
}

void json_string(byte_buffer *text, const char *key, const char *value) {
    begin_value(text, key);
    append_quoted(text, value);
}

void json_bool(byte_buffer *text, const char *key, bool value) {
    begin_value(text, key);
    bytes_append_text(text, value ? "true" : "false");
}

void json_null(byte_buffer *text, const char *key) {
    begin_value(text, key);
    bytes_append_text(text, "null");
}

void json_count(byte_buffer *text, const char *key, uint64_t value) {
    begin_value(text, key);
    append_decimal(text, false, value, 0);
}

void json_microseconds(byte_buffer *text, const char *key, int64_t value_ns) {
    begin_value(text, key);
    append_decimal(text, value_ns < 0, value_ns < 0 ? -(uint64_t)value_ns : (uint64_t)value_ns, 3);
}

/* NAN past the range in which a double holds every integer. */
static double to_units(double value, int decimals) {
    const double units = round(value * (double)POWERS_OF_TEN[decimals]);
    return fabs(units) < 1e15 ? units : NAN;
}

double json_rounded(double value, int decimals) {
    return to_units(value, decimals) / (double)POWERS_OF_TEN[decimals];
}

void json_number(byte_buffer *text, const char *key, double value, int decimals) {
    const double units = to_units(value, decimals);
    if (isnan(units)) {
        json_null(text, key);
        return;
    }
    begin_value(text, key);
    append_decimal(text, units < 0, (uint64_t)fabs(units), decimals);
}

void json_date(byte_buffer *text, const char *key, int64_t utc_ns) {
    const time_t seconds = utc_ns / NS_PER_S;
    char date[48];
    const size_t length = strftime(date, sizeof date, "%FT%T", gmtime_r(&seconds, &(struct tm){0}));
    snprintf(date + length, sizeof date - length, ".%03dZ", (int)(utc_ns % NS_PER_S / NS_PER_MS));
    json_string(text, key, date);
}

void json_verbatim(byte_buffer *text, const char *key, const char *json) {
    begin_value(text, key);
    while (*json) {
        const size_t length = utf8_length(json);
        if (!length)
            bytes_append_text(text, UTF8_REPLACEMENT);
        else if (!utf8_is_control(json))
            bytes_append(text, json, length);
        else if ((uint8_t)*json >= ' ')
            append_escaped_control(text, json, length);
        json += length ? length : 1;
    }
    /* A space at the end would hide that a comma is due. */
    while (text->size && text->data[text->size - 1] == ' ')
        text->data[--text->size] = 0;
}
