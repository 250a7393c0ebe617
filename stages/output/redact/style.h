#ifndef SACCADE_OUTPUT_REDACT_STYLE_H
#define SACCADE_OUTPUT_REDACT_STYLE_H

/* In the order of the words of "redact-with". */
typedef enum {
    REDACT_BLUR = 0,
    REDACT_MOSAIC,
    REDACT_SOLID
} redact_style;

#endif
