/* Pictures in memory: where one starts, where it ends, and its pixels. */
#ifndef SACCADE_CAPTURE_PICTURE_H
#define SACCADE_CAPTURE_PICTURE_H

#include "stages/capture/frame.h"
#include "stages/capture/picture/orientation.h"

enum {
    PICTURE_SIGNATURE_BYTES = 12, /* enough to tell any source; no picture is shorter */
    PICTURE_MAX_BYTES = 512 << 20 /* the largest 16-bit PPM fits */
};

/* ENCODING_NONE if these bytes do not start a picture. */
frame_encoding picture_encoding(const uint8_t *data, size_t size);

/* Such as "WebP", for messages. */
const char *picture_kind_name(frame_encoding encoding);

/* The offset of the first picture of this encoding, or `size`. */
size_t picture_find_start(frame_encoding encoding, const uint8_t *data, size_t size);

/* How far a picture's structure has been followed. It starts as zeros. */
typedef struct {
    size_t offset;
    int width, height;   /* as stored; 0 until the header is passed */
    bool has_companions; /* a JPEG that announces further pictures in its file (MPF) */
} picture_walk;

/* True once `offset` is the end of the picture, or the place where another cuts it short. After
 * false, call it again with more bytes. */
bool picture_walk_to_end(picture_walk *walk, frame_encoding encoding, const uint8_t *data,
                         size_t size);

typedef struct jpeg_reader jpeg_reader;

/* Fills the `pixels` and the full size of `frame`, upright, as GREY or RGB. A JPEG gives only
 * its luma unless `colour` is set, and follows `frame->reduce`. `reader` starts as NULL. */
saccade_status picture_decode(jpeg_reader **reader, const byte_buffer *encoded,
                              frame_encoding encoding, bool colour, source_frame *frame,
                              saccade_error *error);
void jpeg_reader_free(jpeg_reader *reader);

/* The same jobs, for each encoding. */
bool jpeg_starts_at(const uint8_t *data, size_t size);
size_t jpeg_find_start(const uint8_t *data, size_t size);
bool jpeg_walk_to_end(picture_walk *walk, const uint8_t *data, size_t size);
saccade_status jpeg_decode(jpeg_reader **reader, const uint8_t *data, size_t size, bool colour,
                           source_frame *frame, saccade_error *error);

bool png_starts_at(const uint8_t *data, size_t size);
bool png_walk_to_end(picture_walk *walk, const uint8_t *data, size_t size);
saccade_status png_decode(const uint8_t *data, size_t size, source_frame *frame,
                          saccade_error *error);

bool pnm_starts_at(const uint8_t *data, size_t size);
bool pnm_walk_to_end(picture_walk *walk, const uint8_t *data, size_t size);
saccade_status pnm_decode(const uint8_t *data, size_t size, source_frame *frame,
                          saccade_error *error);

/* The other encodings are decoded by FFmpeg (video/still.c), libtiff or libheif. */
frame_encoding header_encoding(const uint8_t *data, size_t size);
bool header_walk_to_end(picture_walk *walk, frame_encoding encoding, const uint8_t *data,
                        size_t size);
orientation header_orientation(frame_encoding encoding, const uint8_t *data, size_t size);
saccade_status still_decode(const byte_buffer *encoded, frame_encoding encoding,
                            source_frame *frame, saccade_error *error);
saccade_status tiff_decode(const byte_buffer *encoded, source_frame *frame, saccade_error *error);
bool heif_is_installed(void);
saccade_status heif_decode(const byte_buffer *encoded, frame_encoding encoding, source_frame *frame,
                           saccade_error *error);

typedef struct {
    const uint8_t *rows;
    ptrdiff_t stride;
    int width, height, channels;
    orientation turn;
} stored_picture;

/* For the decoders: turns RGBA into RGB over black, in place. What no viewer shows must not come to
 * light in a redacted picture. */
void picture_flatten(uint8_t *rows, size_t stride, int width, int height);

/* For the decoders: copies a picture into the frame, upright. */
saccade_status picture_place(source_frame *frame, const stored_picture *stored,
                             saccade_error *error);
/* What a picture's pixels will be like, once decoded. */
frame_pixels picture_shape(int width, int height, int channels);

/* For the decoders: gives the frame `pixels` in its own memory, of one or three channels. */
saccade_status picture_reserve(source_frame *frame, int width, int height, int channels,
                               saccade_error *error);

#endif
