/* Text for people to read: numbers, and the names, paths and messages of users and logs. */
#ifndef SACCADE_REPORT_TEXT_H
#define SACCADE_REPORT_TEXT_H

#include <stddef.h>
#include <stdint.h>

enum {
    KEPT_TEXT_BYTES = 512,
    KEPT_NAME_BYTES = 100
};

/* Copies `text`, or NULL, as the log would hold it, and ends it with "..." if it is too long. */
void keep_text(char *copy, size_t capacity, const char *text);

/* Numbers are the same in every locale. They come back by value, so that
 * `duration_text(ns).text` can be an argument. NAN is written as "-". */
typedef struct {
    char text[48];
} quantity;

quantity count_text(uint64_t count);             /* 1,234,567 */
quantity frames_text(uint64_t count);            /* 1 frame, 2 frames */
quantity fixed_text(double value, int decimals); /* 0.50 */
quantity short_text(double value);               /* 0.5 */
quantity duration_text(double value_ns);         /* 812 us, 12.34 ms, 2.50 s */
quantity measured_text(int64_t value_ns);        /* the same, but "-" if negative */
quantity elapsed_text(double value_ns);          /* 4.25 s, 1:02:03 */
quantity percent_text(double share);             /* never rounds to 0% or 100% */

/* A large rise is given as a difference: as a share of a tiny start, it would mean nothing. */
quantity duration_change_text(double before_ns, double now_ns); /* +12.0%, +4.20 ms */
quantity points_change_text(double before, double now);         /* +1.5 points */

#endif
