/* The parsers that work in memory, on exactly the bytes given, so that any over-read shows. */
#include "stages/capture/picture/orientation.h"
#include "stages/capture/picture/picture.h"
#include "tests/support/fuzz.h"
#include "tests/unit/capture/samples.h"

#include <png.h>
#include <stdlib.h>

bool fuzz_sample(size_t index, byte_buffer *sample) {
    static const char WEBP[] =
        "RIFF\x24\0\0\0WEBPVP8X\1\0\0\0\0\0EXIF\x0e\0\0\0Exif\0\0II*\0\0\0\0\0";
    if (index < 2)
        sample_tiff(sample, 6, index);
    else if (index < 4)
        sample_jpeg(sample, (jpeg_recipe){9, 9, .own_tables = true, .thumbnail = index == 2,
                                          .companions = true});
    else if (index == 4)
        sample_png(sample, (png_recipe){3, 2, 0, PNG_COLOR_TYPE_GRAY, 8, false, 0});
    else if (index < 7)
        sample_pnm(sample, index == 5 ? 3 : 5, 3, 2, 1000, 0);
    else if (index == 7)
        bytes_append(sample, WEBP, sizeof WEBP - 1);
    return index < 8;
}

void fuzz_one(const uint8_t *data, size_t size) {
    orientation_from_exif(data, size);
    const frame_encoding encoding = picture_encoding(data, size);
    if (encoding == ENCODING_NONE)
        return;
    header_orientation(encoding, data, size);
    picture_walk walk = {0};
    if (picture_walk_to_end(&walk, encoding, data, size) && (!walk.offset || walk.offset > size))
        abort();
    source_frame frame = {0};
    if (encoding == ENCODING_PNM)
        pnm_decode(data, size, &frame, NULL);
    source_frame_free(&frame);
}
