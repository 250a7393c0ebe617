/* A small picture of each recent visit, in memory, replaced when a better view comes. */
#ifndef SACCADE_SINKS_LIVE_THUMBNAILS_H
#define SACCADE_SINKS_LIVE_THUMBNAILS_H

#include "platform/base/bytes.h"

#include <saccade/visit.h>

typedef struct thumbnail_store thumbnail_store;

/* NULL if memory ran out. */
thumbnail_store *thumbnails_create(size_t source_count);
void thumbnails_free(thumbnail_store *store);

void thumbnails_expect(thumbnail_store *store, size_t source, const saccade_visit *arrival);

/* True if the result shows a visit better than its thumbnail does. */
bool thumbnails_want(thumbnail_store *store, size_t source, const saccade_result *result);

/* Cuts those views from the result's picture. One thread at a time. */
void thumbnails_cut(thumbnail_store *store, size_t source, const saccade_result *result,
                    const uint8_t *rgb);

/* Replaces `jpeg`. False if there is none of the visit that began at that date. */
bool thumbnails_copy(thumbnail_store *store, size_t source, uint32_t id, const char *arrived_utc,
                     byte_buffer *jpeg);

#endif
