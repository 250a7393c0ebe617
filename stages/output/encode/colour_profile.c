#include "stages/output/encode/colour_profile.h"

#include <endian.h>
#include <png.h>
#include <string.h>

/* From ICC.1: where the header's fields lie, and the sizes of a tag's entry and of its type. */
enum {
    SPACE_AT = 16,
    SIGNATURE_AT = 36,
    DIGEST_AT = 84,
    DIGEST_BYTES = 16,
    TAG_COUNT_AT = 128,
    TAGS_AT = 132,
    ENTRY_BYTES = 12,
    TYPE_BYTES = 8,
    MOST_BYTES = 4 << 20
};

static size_t word_at(const uint8_t *at) {
    uint32_t word;
    memcpy(&word, at, sizeof word);
    return be32toh(word);
}

/* It is cut into APP2 segments, each behind a name and two numbers. */
static void read_from_jpeg(const uint8_t *file, size_t size, byte_buffer *profile) {
    static const char NAME[] = "ICC_PROFILE";
    const size_t skipped = 4 + sizeof NAME + 2;
    for (size_t at = 2, length; at + 4 <= size && file[at] == 0xff && file[at + 1] != 0xda;
         at += length) {
        length = file[at + 1] == 0xff ? 1 : 2 + (word_at(file + at) & 0xffff);
        if (file[at + 1] == 0xe2 && length > skipped && at + length <= size &&
            memcmp(file + at + 4, NAME, sizeof NAME) == 0)
            bytes_append(profile, file + at + skipped, length - skipped);
    }
}

static void on_png_message(png_structp codec, const char *message) {
    (void)codec, (void)message;
}

static void on_png_error(png_structp codec, const char *message) {
    (void)message;
    png_longjmp(codec, 1);
}

static void copy_png_profile(png_structp codec, png_infop facts, FILE *file, byte_buffer *profile) {
    if (setjmp(png_jmpbuf(codec)))
        return;
    char *name;
    int compression;
    png_bytep data;
    png_uint_32 size;
    png_init_io(codec, file);
    png_read_info(codec, facts);
    if (png_get_iCCP(codec, facts, &name, &compression, &data, &size))
        bytes_append(profile, data, size);
}

static void read_from_png(const uint8_t *file, size_t size, byte_buffer *profile) {
    FILE *stream = fmemopen((void *)file, size, "r");
    png_structp codec =
        png_create_read_struct(PNG_LIBPNG_VER_STRING, NULL, on_png_error, on_png_message);
    png_infop facts = png_create_info_struct(codec);
    if (stream && facts)
        copy_png_profile(codec, facts, stream, profile);
    png_destroy_read_struct(&codec, &facts, NULL);
    if (stream)
        fclose(stream);
}

/* WebP, TIFF, HEIF and BMP store it as it is. */
static void read_from_other(const uint8_t *file, size_t size, byte_buffer *profile) {
    const uint8_t *found =
        size > TAGS_AT ? memmem(file + SPACE_AT, size - SPACE_AT, "RGB XYZ ", 8) : NULL;
    const uint8_t *start = found ? found - SPACE_AT : NULL;
    if (start && word_at(start) <= size - (size_t)(start - file))
        bytes_append(profile, start, word_at(start));
}

static bool is_text(const uint8_t *type) {
    return !memcmp(type, "desc", 4) || !memcmp(type, "text", 4) || !memcmp(type, "mluc", 4) ||
           !memcmp(type, "dict", 4) || !memcmp(type, "mmod", 4);
}

/* False unless it is a whole profile for RGB. */
static bool blank_texts(uint8_t *data, size_t size) {
    if (size < TAGS_AT || size > MOST_BYTES || word_at(data) > size ||
        memcmp(data + SIGNATURE_AT, "acsp", 4) != 0 || memcmp(data + SPACE_AT, "RGB ", 4) != 0)
        return false;
    const size_t count = word_at(data + TAG_COUNT_AT);
    if (count > (size - TAGS_AT) / ENTRY_BYTES || count > UINT8_MAX)
        return false;
    memset(data + DIGEST_AT, 0, DIGEST_BYTES);
    for (size_t index = 0; index < count; index++) {
        const uint8_t *entry = data + TAGS_AT + index * ENTRY_BYTES;
        const size_t at = word_at(entry + 4), length = word_at(entry + 8);
        if (at + length > size)
            return false;
        /* A list of translations keeps its count and record size, to stay well-formed. */
        const size_t kept =
            length > TYPE_BYTES && !memcmp(data + at, "mluc", 4) ? 2 * TYPE_BYTES : TYPE_BYTES;
        if (length > kept && is_text(data + at))
            memset(data + at + kept, 0, length - kept);
    }
    return true;
}

void colour_profile_read(const uint8_t *file, size_t size, byte_buffer *profile) {
    bytes_clear(profile);
    if (size > 2 && file[0] == 0xff && file[1] == 0xd8)
        read_from_jpeg(file, size, profile);
    else if (size > 8 && png_sig_cmp(file, 0, 8) == 0)
        read_from_png(file, size, profile);
    else
        read_from_other(file, size, profile);
    if (profile->failed || !blank_texts(profile->data, profile->size))
        bytes_clear(profile);
    else
        profile->size = word_at(profile->data);
}
