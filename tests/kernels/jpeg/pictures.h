/* Seeded JPEGs of every kind that the GPU's decoder takes, and ways to damage them. */
#ifndef SACCADE_TESTS_JPEG_PICTURES_H
#define SACCADE_TESTS_JPEG_PICTURES_H

#include "platform/base/bytes.h"

typedef enum {
    SAMPLING_GRAY,
    SAMPLING_420,
    SAMPLING_422,
    SAMPLING_444,
    SAMPLING_440,
    SAMPLING_411,
    SAMPLING_422_TALL, /* as FFmpeg writes it, two blocks high */
    SAMPLING_COUNT
} jpeg_sampling;

typedef enum {
    TABLES_STANDARD,
    TABLES_LEFT_OUT,
    TABLES_OPTIMISED,
    TABLES_LONG_CODES, /* most are past what the lookup holds */
    TABLES_COUNT
} jpeg_tables;

typedef enum {
    CONTENT_PATCHES, /* of slopes, edges and noise */
    CONTENT_FLAT,
    CONTENT_NOISE
} jpeg_content;

typedef struct {
    int width, height, quality;
    jpeg_sampling sampling;
    jpeg_tables tables;
    jpeg_content content;
    int restart_interval; /* in MCUs */
    uint64_t seed;
} picture_recipe;

picture_recipe random_recipe(uint64_t *seed, int longest_side);

/* Its codes take longer to fall into step than a run-up, or if `slowest` than a group's rounds. */
picture_recipe slow_recipe(bool slowest);

/* Replaces `bytes`. */
void make_picture(byte_buffer *bytes, picture_recipe recipe);

/* Flips bits, plants markers, drops bytes or cuts the end off, past the header. */
void damage_scan(byte_buffer *bytes, uint64_t *seed);

#endif
