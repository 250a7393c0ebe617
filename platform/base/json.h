/* Writes JSON that is valid for any bytes and the same in every locale. Each call looks at the end
 * of `text` to see whether a comma is due. A NULL key writes an element of an array. */
#ifndef SACCADE_PLATFORM_JSON_H
#define SACCADE_PLATFORM_JSON_H

#include "platform/base/bytes.h"

/* How many decimals the log keeps. Reports round alike, so that a log gives the live figures. */
enum {
    FACE_PX_DECIMALS = 2,
    SHARE_DECIMALS = 4,
    SENSOR_DECIMALS = 2
};

/* `bracket` is '{' or '['. */
void json_open(byte_buffer *text, const char *key, char bracket);
void json_close(byte_buffer *text, char bracket);

/* Puts the next member or element on a new line. */
void json_new_line(byte_buffer *text, int indent);

void json_string(byte_buffer *text, const char *key, const char *value);
void json_bool(byte_buffer *text, const char *key, bool value);
void json_null(byte_buffer *text, const char *key);
void json_count(byte_buffer *text, const char *key, uint64_t value);

/* Exact: three decimals at most. */
void json_microseconds(byte_buffer *text, const char *key, int64_t value_ns);

/* At most `decimals` (0 to 9) decimals; null if the value is not finite or too large. */
void json_number(byte_buffer *text, const char *key, double value, int decimals);

/* A date since 1970, as "2026-01-31T12:00:00.000Z". */
void json_date(byte_buffer *text, const char *key, int64_t utc_ns);

/* Copies a value that is JSON already, onto one line and as valid UTF-8. */
void json_verbatim(byte_buffer *text, const char *key, const char *json);

/* The value that json_number writes, or NAN for null. */
double json_rounded(double value, int decimals);

#define UTF8_REPLACEMENT "\xef\xbf\xbd"

/* The bytes of the character at `text`, which a terminator follows; 0 if it is not UTF-8. */
size_t utf8_length(const char *text);

/* True if that character, being valid, drives a terminal or reorders the text after it. */
bool utf8_is_control(const char *text);

#endif
