#include "stages/capture/picture/jpeg_pool.h"

#include "platform/base/inline.h"

#include <stdlib.h>

enum {
    /* libjpeg-turbo's vector code wants aligned rows, and works on to the next multiple of this. */
    ALIGNMENT = 64,
    /* Small changes, such as a longer comment, should not cost a new block. */
    SLACK_BYTES = 16384
};

static void *take(j_common_ptr codec, int lifetime, size_t size) {
    (void)lifetime;
    jpeg_pool *pool = codec->client_data;
    const size_t offset = pool->wanted;
    size = round_up_size(size, ALIGNMENT);
    pool->wanted += size;
    return pool->wanted <= pool->capacity ? pool->block + offset
                                          : pool->fallback(codec, JPOOL_IMAGE, size);
}

static JSAMPARRAY take_rows(j_common_ptr codec, int lifetime, JDIMENSION width, JDIMENSION count) {
    const size_t stride = round_up_size(width, ALIGNMENT);
    JSAMPARRAY rows = take(codec, lifetime, count * sizeof *rows);
    JSAMPLE *samples = take(codec, lifetime, count * stride);
    for (size_t row = 0; row < count; row++)
        rows[row] = samples + row * stride;
    return rows;
}

void jpeg_pool_attach(jpeg_pool *pool, j_common_ptr codec) {
    codec->client_data = pool;
    pool->fallback = codec->mem->alloc_large;
    codec->mem->alloc_small = take;
    codec->mem->alloc_large = take;
    codec->mem->alloc_sarray = take_rows;
}

void jpeg_pool_reset(jpeg_pool *pool) {
    if (pool->wanted > pool->capacity) {
        free(pool->block);
        pool->block = aligned_alloc(ALIGNMENT, pool->wanted + SLACK_BYTES);
        pool->capacity = pool->block ? pool->wanted + SLACK_BYTES : 0;
    }
    pool->wanted = 0;
}

void jpeg_pool_free(jpeg_pool *pool) {
    free(pool->block);
    *pool = (jpeg_pool){0};
}
