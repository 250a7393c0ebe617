/* Cuts JSON text at its commas without parsing it, which takes no memory. Whoever parses the
 * pieces finds out whether they are valid. */
#ifndef SACCADE_REPORT_JSON_SPAN_H
#define SACCADE_REPORT_JSON_SPAN_H

typedef struct {
    const char *start, *end;
} json_span;

/* Takes the first item off the inside of an array or an object, without the space around it. */
json_span json_span_next(json_span *items);

/* The value of an object's member. If there is none, an empty span at the object's start. */
json_span json_span_member(json_span object, const char *key);

#endif
