/* WebP and BMP pictures, through FFmpeg's decoders. */
#include "platform/base/error.h"
#include "platform/image/image.h"
#include "stages/capture/picture/picture.h"
#include "stages/capture/video/converter.h"

#include <string.h>

enum {
    ROW_ALIGNMENT = 64
};

typedef struct {
    AVCodecContext *codec;
    AVPacket *packet;
    AVFrame *picture;
    struct SwsContext *scaler;
    shared_buffer converted;
} still_reader;

static saccade_status decode(still_reader *reader, const byte_buffer *encoded,
                             frame_encoding encoding, saccade_error *error) {
    const AVCodec *decoder =
        ffmpeg.avcodec_find_decoder(encoding == ENCODING_WEBP ? AV_CODEC_ID_WEBP : AV_CODEC_ID_BMP);
    if (!decoder)
        return FAIL(error, SACCADE_ERROR_FRAME, "this FFmpeg has no decoder for %s",
                    picture_kind_name(encoding));
    reader->codec = ffmpeg.avcodec_alloc_context3(decoder);
    reader->packet = ffmpeg.av_packet_alloc();
    reader->picture = ffmpeg.av_frame_alloc();
    if (!reader->codec || !reader->packet || !reader->picture ||
        ffmpeg.av_new_packet(reader->packet, (int)encoded->size) < 0)
        return FAIL_MEMORY(error, "a picture's decoder");
    memcpy(reader->packet->data, encoded->data, encoded->size);
    reader->codec->max_pixels = SACCADE_MAX_PIXELS;
    int code = ffmpeg.avcodec_open2(reader->codec, decoder, NULL);
    if (code >= 0)
        code = ffmpeg.avcodec_send_packet(reader->codec, reader->packet);
    if (code >= 0)
        code = ffmpeg.avcodec_receive_frame(reader->codec, reader->picture);
    if (code < 0)
        return FAIL(error, SACCADE_ERROR_FRAME,
                    "bad %s: it is cut short, damaged, too large, or of a kind that FFmpeg does "
                    "not read (%s)",
                    picture_kind_name(encoding), ffmpeg_explain(code).text);
    return image_check_size(reader->picture->width, reader->picture->height, error);
}

/* Leaves RGB rows in `converted`. */
static saccade_status convert(still_reader *reader, stored_picture *stored, saccade_error *error) {
    const AVFrame *picture = reader->picture;
    const int stride = round_up(4 * picture->width, ROW_ALIGNMENT);
    /* The scaler's vector code may write a little past a row. */
    TRY(shared_buffer_reserve(&reader->converted,
                              (size_t)stride * (size_t)picture->height + ROW_ALIGNMENT, error));
    uint8_t *rows = reader->converted.host;
    *stored = (stored_picture){.rows = rows,
                               .stride = stride,
                               .width = picture->width,
                               .height = picture->height,
                               .channels = 3};
    TRY(video_change_format(&reader->scaler, picture, AV_PIX_FMT_RGBA, (uint8_t *[4]){rows},
                            (int[4]){stride}, error));
    picture_flatten(rows, (size_t)stride, picture->width, picture->height);
    return SACCADE_OK;
}

saccade_status still_decode(const byte_buffer *encoded, frame_encoding encoding,
                            source_frame *frame, saccade_error *error) {
    const char *missing = ffmpeg_load();
    if (missing)
        return FAIL(error, SACCADE_ERROR_FRAME, "cannot read a %s picture: %s",
                    picture_kind_name(encoding), missing);
    still_reader reader = {0};
    stored_picture stored;
    saccade_status status = decode(&reader, encoded, encoding, error);
    if (status == SACCADE_OK)
        status = convert(&reader, &stored, error);
    if (status == SACCADE_OK) {
        stored.turn = header_orientation(encoding, encoded->data, encoded->size);
        status = picture_place(frame, &stored, error);
    }
    shared_buffer_free(&reader.converted);
    ffmpeg.sws_freeContext(reader.scaler);
    ffmpeg.av_frame_free(&reader.picture);
    ffmpeg.av_packet_free(&reader.packet);
    ffmpeg.avcodec_free_context(&reader.codec);
    return status;
}
