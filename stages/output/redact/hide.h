/* Hides what masks cover. */
#ifndef SACCADE_OUTPUT_HIDE_H
#define SACCADE_OUTPUT_HIDE_H

#include "stages/output/picture.h"
#include "stages/output/redact/style.h"
#include "stages/output/redact/trails.h"

/* Applies those of `masks` that are for `frame`. If memory ran out for one, all is hidden. */
void hide_masked(const picture *shown, uint64_t frame, const byte_buffer *masks,
                 redact_style style);
void hide_everything(const picture *shown);

#endif
