/* A recording is a NUT file of two streams: the source's bytes, and after each frame its metadata:
 * a line of text that says how to read them. docs/recording.md describes both. */
#ifndef SACCADE_CAPTURE_METADATA_H
#define SACCADE_CAPTURE_METADATA_H

#include "stages/capture/source.h"

#define RECORDING_VERSION_TAG "saccade_recording"
#define RECORDING_FPS_TAG "saccade_fps"
#define RECORDING_STILLS_TAG "saccade_stills"
#define RECORDING_TURNS_TAG "saccade_quarter_turns"

enum {
    RECORDING_VERSION = 1,
    RECORDING_PICTURES = 0, /* the streams' indices */
    RECORDING_METADATA = 1
};

typedef struct {
    uint64_t number; /* counts lost frames too */
    int64_t time_ns;
    size_t size; /* of its bytes; 0 for a frame whose read failed */
    frame_encoding encoding;
    uint32_t fourcc;     /* with no encoding, like the next */
    saccade_image image; /* without `data` */
    const char *file;    /* or NULL, like the next */
    const char *failure;
} frame_metadata;

frame_metadata metadata_describe(const source_frame *frame, uint64_t number, int64_t time_ns);
void metadata_append(const frame_metadata *metadata, byte_buffer *text);

/* Parses in place, so the metadata's strings point into `text`. False if it is cut short, or
 * describes pixels that its bytes cannot hold. Keys that it does not know are passed over. */
bool metadata_parse(char *text, frame_metadata *metadata);

/* A view of the `size` bytes of a frame that has no encoding. They may lack its chroma. */
frame_pixels metadata_pixels(const frame_metadata *metadata, const uint8_t *data);

#endif
