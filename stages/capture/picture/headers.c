/* What must be known of a WebP, TIFF, BMP, AVIF or HEIC picture before a library decodes it. */
#include "stages/capture/picture/picture.h"

#include <string.h>

enum {
    RIFF_HEADER_BYTES = 12,
    CHUNK_HEADER_BYTES = 8
};

static size_t little_endian(const uint8_t *data) {
    return data[0] | (size_t)data[1] << 8 | (size_t)data[2] << 16 | (size_t)data[3] << 24;
}

/* The generic brand leaves the codec to those that follow it. Sequences are videos. */
static frame_encoding heif_encoding(const uint8_t *data, size_t size) {
    const uint8_t *brand = data + 8;
    const size_t box_bytes = data[3] < size ? data[3] : size;
    if (memcmp(brand, "mif1", 4) == 0)
        return memmem(data, box_bytes, "avif", 4) ? ENCODING_AVIF : ENCODING_HEIC;
    if (memcmp(brand, "avif", 4) == 0)
        return ENCODING_AVIF;
    return memcmp(brand, "hei", 3) == 0 ? ENCODING_HEIC : ENCODING_NONE;
}

frame_encoding header_encoding(const uint8_t *data, size_t size) {
    if (size < PICTURE_SIGNATURE_BYTES)
        return ENCODING_NONE;
    if (memcmp(data, "RIFF", 4) == 0 && memcmp(data + 8, "WEBP", 4) == 0)
        return ENCODING_WEBP;
    if (memcmp(data, "II*\0", 4) == 0 || memcmp(data, "MM\0*", 4) == 0)
        return ENCODING_TIFF;
    if (memcmp(data, "BM", 2) == 0 && little_endian(data + 6) == 0)
        return ENCODING_BMP;
    return memcmp(data + 4, "ftyp", 4) == 0 ? heif_encoding(data, size) : ENCODING_NONE;
}

bool header_walk_to_end(picture_walk *walk, frame_encoding encoding, const uint8_t *data,
                        size_t size) {
    if (encoding == ENCODING_WEBP)
        walk->offset = CHUNK_HEADER_BYTES + little_endian(data + 4);
    if (encoding == ENCODING_BMP)
        walk->offset = little_endian(data + 2);
    /* A picture that states no length runs to the end of the input. */
    return walk->offset >= PICTURE_SIGNATURE_BYTES && walk->offset <= size;
}

static orientation webp_orientation(const uint8_t *data, size_t size) {
    static const char PREFIX[6] = "Exif\0";
    for (size_t at = RIFF_HEADER_BYTES; at + CHUNK_HEADER_BYTES <= size;) {
        const uint8_t *body = data + at + CHUNK_HEADER_BYTES;
        const size_t length = little_endian(data + at + 4);
        if (length > size - at - CHUNK_HEADER_BYTES)
            break;
        if (memcmp(data + at, "EXIF", 4) == 0) {
            /* Some writers keep the prefix that EXIF has in a JPEG. */
            const bool prefixed =
                length > sizeof PREFIX && memcmp(body, PREFIX, sizeof PREFIX) == 0;
            const size_t skipped = prefixed ? sizeof PREFIX : 0;
            return orientation_from_exif(body + skipped, length - skipped);
        }
        at += CHUNK_HEADER_BYTES + length + length % 2;
    }
    return (orientation){0};
}

orientation header_orientation(frame_encoding encoding, const uint8_t *data, size_t size) {
    if (encoding == ENCODING_TIFF)
        return orientation_from_exif(data, size);
    return encoding == ENCODING_WEBP ? webp_orientation(data, size) : (orientation){0};
}
