/* H.264 and HEVC for a decoder that parses little: each frame in Annex B, with its place in the
 * order of display, and whether one before it is missing. */
#ifndef SACCADE_CAPTURE_ACCESS_UNIT_H
#define SACCADE_CAPTURE_ACCESS_UNIT_H

#include "platform/base/bytes.h"
#include "platform/os/ffmpeg.h"

typedef struct {
    int64_t order; /* rises with the time of display, and never repeats */
    int64_t number, dts;
    enum AVPictureType type;
    bool lacks_reference;
} access_unit;

/* All zeros is a closed one. */
typedef struct {
    AVBSFContext *filter;
    AVCodecParserContext *parser;
    AVCodecContext *context;
    AVPacket *packet;
    bool reorders, started;
    int last_count, usual_step; /* of the stream's picture order count */
    int64_t origin, highest;
    byte_buffer bytes; /* of the last unit; empty before the first key frame */
} unit_parser;

/* Returns FFmpeg's code. Close it even if this fails. */
int unit_parser_open(unit_parser *units, const AVCodecParameters *parameters);
void unit_parser_close(unit_parser *units);

/* Returns NULL, or why such a decoder must not be given the stream. `shown` is the order of the
 * last picture that it gave. */
const char *unit_parser_add(unit_parser *units, const AVPacket *packet, int64_t shown,
                            access_unit *unit);

#endif
