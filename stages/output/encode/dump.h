/* A stage's plane as a PGM file. */
#ifndef SACCADE_OUTPUT_DUMP_H
#define SACCADE_OUTPUT_DUMP_H

#include "platform/base/bytes.h"
#include "platform/image/image.h"

/* Writes `folder`/000000.pgm, by frame number. `scratch` is reused between calls. */
saccade_status dump_write(const char *folder, uint64_t frame, plane view, byte_buffer *scratch,
                          saccade_error *error);

#endif
