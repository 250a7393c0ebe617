/* Metadata that is accepted describes pixels that lie within its frame's bytes. */
#include "stages/capture/recording/metadata.h"
#include "tests/support/fuzz.h"

#include <stdlib.h>

enum {
    MAX_FRAME_BYTES = 1 << 20
};

bool fuzz_sample(size_t index, byte_buffer *sample) {
    static const char *const NOTES[] = {
        "frame=0 time_ns=0 bytes=96 format=RG10 width=5 height=6 stride=16 bits=10 shift=6\n",
        "frame=1 time_ns=0 bytes=9 format=BA81 width=3 height=3 stride=3 black_level=16\n",
        "frame=2 time_ns=66 bytes=54 format=NV12 width=5 height=6 stride=6 range=full\n",
        "frame=3 time_ns=99 bytes=36 format=YUYV width=5 height=3 stride=12\n",
        "frame=4 time_ns=0 bytes=900 format=MJPG file=a%20b.jpg\n",
        "frame=5 time_ns=0 bytes=0 failure=cut%20short%\n"};
    if (index < sizeof NOTES / sizeof NOTES[0])
        bytes_append_text(sample, NOTES[index]);
    return sample->size > 0;
}

static void read_every_pixel(const frame_metadata *metadata) {
    uint8_t *pixels = calloc(metadata->size, 1);
    const source_frame frame = {.pixels = metadata_pixels(metadata, pixels)};
    byte_buffer rgb = {0};
    if (source_frame_to_rgb(&frame, &rgb, NULL) != SACCADE_OK)
        abort();
    bytes_free(&rgb);
    free(pixels);
}

void fuzz_one(const uint8_t *data, size_t size) {
    byte_buffer text = {0};
    bytes_append(&text, data, size);
    frame_metadata metadata;
    if (metadata_parse((char *)text.data, &metadata) && metadata.encoding == ENCODING_NONE &&
        metadata.size && metadata.size <= MAX_FRAME_BYTES)
        read_every_pixel(&metadata);
    bytes_free(&text);
}
