/* A frame's pixels: where they are, how they are laid out, and how they go back to their owner.
 * Every source, decoder and caller fills in this one type, and every reader asks it. */
#ifndef SACCADE_PLATFORM_PIXELS_H
#define SACCADE_PLATFORM_PIXELS_H

#include "platform/gpu/memory.h"
#include "platform/image/image.h"

typedef enum {
    PIXELS_NOWHERE = 0, /* a shape alone */
    PIXELS_HOST,        /* only the host addresses them */
    PIXELS_SHARED,      /* in `buffer`, for the host and the back end; chroma follows luma */
    PIXELS_CUDA,        /* only the GPU addresses them, once they are ready */
    PIXELS_ENCODED      /* still compressed; the shape, once known, is the decoder's to be */
} pixel_place;

/* All zeros is none. */
typedef struct {
    pixel_place where;
    const pixel_layout *layout;
    saccade_image image; /* the first plane, and how to read its samples */
    struct {
        const uint8_t *data; /* NULL in a frame that came without its colour */
        size_t stride;
    } chroma[2]; /* in the layout's order */
    const shared_buffer *buffer;
    /* In CUDA memory they are ready after this event or, with none, after the work now in this
     * stream; NULL is the default stream. */
    void *ready_event, *ready_stream;
    /* Gives lent pixels back after their last reader, on any thread. NULL if they are not lent. */
    void (*release)(void *owner, void *loan);
    void *owner, *loan;
} frame_pixels;

/* With the chroma strides that `stride` implies, and the range left AUTO. */
frame_pixels pixels_shape(const pixel_layout *layout, int width, int height, size_t stride);

/* The planes of its layout, whether they came or not. Their widths are in bytes. */
int pixels_plane_count(const frame_pixels *pixels);
plane pixels_plane(const frame_pixels *pixels, int index);
void pixels_set_plane(frame_pixels *pixels, int index, const uint8_t *data, size_t stride);
bool pixels_fit_strides(const frame_pixels *pixels);

/* Lays the planes one after another from `data`, with the strides that `stride` implies. */
void pixels_lay_out(frame_pixels *pixels, pixel_place where, const uint8_t *data, size_t stride);

/* The bytes of pixels that are laid out so, as far as their planes came. */
size_t pixels_bytes(const frame_pixels *pixels);

/* Makes `to` pixels like `like` in `buffer`, with this stride, and writes none of them. */
saccade_status pixels_reserve(frame_pixels *to, const frame_pixels *like, shared_buffer *buffer,
                              size_t stride, saccade_error *error);

/* The same, and copies `from`, which must be on the host. `to` may be `from`, if it is not lent. */
saccade_status pixels_copy(frame_pixels *to, const frame_pixels *from, shared_buffer *buffer,
                           size_t stride, saccade_error *error);

/* The public API has Cb before Cr, whatever the layout's order. Returns their stride. */
size_t pixels_public_chroma(const frame_pixels *pixels, const uint8_t *chroma[2]);

/* Gives them back if they are lent, and leaves none. */
void pixels_release(frame_pixels *pixels);

static inline bool pixels_are_on_host(const frame_pixels *pixels) {
    return pixels->where == PIXELS_HOST || pixels->where == PIXELS_SHARED;
}

#endif
