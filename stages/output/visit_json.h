/* Events as JSON. docs/visits.md describes their fields. */
#ifndef SACCADE_OUTPUT_VISIT_JSON_H
#define SACCADE_OUTPUT_VISIT_JSON_H

#include "platform/base/bytes.h"

#include <saccade/visit.h>

/* Each appends one object, as the calls of platform/base/json.h do. */
void json_visit(byte_buffer *text, const char *key, const saccade_visit *visit);
void json_crossing(byte_buffer *text, const char *key, const saccade_crossing *crossing);

#endif
