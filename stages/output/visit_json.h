/* A visit's event as JSON. docs/visits.md describes its fields. */
#ifndef SACCADE_OUTPUT_VISIT_JSON_H
#define SACCADE_OUTPUT_VISIT_JSON_H

#include "platform/bytes.h"

#include <saccade/visit.h>

/* Appends one object, as the calls of platform/json.h do. */
void json_visit(byte_buffer *text, const char *key, const saccade_visit *visit);

#endif
