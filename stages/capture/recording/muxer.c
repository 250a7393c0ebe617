#include "stages/capture/recording/muxer.h"

#include "platform/base/error.h"
#include "platform/os/clock.h"
#include "platform/os/ffmpeg.h"
#include "stages/capture/picture/picture.h"
#include "stages/capture/recording/metadata.h"
#include "stages/capture/source_kind.h"

#include <stdlib.h>
#include <string.h>

enum {
    STREAM_COUNT = 2,
    UNKNOWN_SIDE = 16 /* NUT wants a size, even if no frame has shown one */
};

static const AVRational MICROSECOND = {1, 1000000};

struct muxer {
    AVFormatContext *format;
    AVIOContext *io;
    AVPacket *packet;
    byte_buffer *output;  /* during a call */
    byte_buffer metadata; /* not yet written, a line each */
    bool started;
    int64_t next_us;
};

static int on_write(void *owner, ffmpeg_written_byte *data, int size) {
    byte_buffer *output = ((muxer *)owner)->output;
    bytes_append(output, data, (size_t)size);
    return output->failed ? AVERROR(ENOMEM) : size;
}

static saccade_status check(int code, saccade_error *error) {
    return code >= 0 ? SACCADE_OK
                     : FAIL(error, SACCADE_ERROR_OUTPUT, "cannot record a frame: %s",
                            ffmpeg_explain(code).text);
}

static void describe_source(AVFormatContext *format, const source_facts *facts) {
    AVDictionary **tags = &format->metadata;
    ffmpeg.av_dict_set_int(tags, RECORDING_VERSION_TAG, RECORDING_VERSION, 0);
    ffmpeg.av_dict_set_int(tags, RECORDING_STILLS_TAG, facts->stills, 0);
    ffmpeg.av_dict_set_int(tags, RECORDING_TURNS_TAG, facts->quarter_turns, 0);
    ffmpeg.av_dict_set(tags, "saccade_source", facts->kind, 0);
    ffmpeg.av_dict_set(tags, "saccade_mode", facts->mode, 0);
    ffmpeg.av_dict_set(tags, "saccade_clock", facts->clock, 0);
    const AVRational rate = ffmpeg.av_d2q(facts->fps, INT32_MAX);
    char text[32];
    snprintf(text, sizeof text, "%d/%d", rate.num, rate.den);
    ffmpeg.av_dict_set(tags, RECORDING_FPS_TAG, text, 0);
    if (facts->fps > 0)
        format->streams[RECORDING_PICTURES]->avg_frame_rate = rate;
}

static bool create_streams(muxer *writer) {
    writer->packet = ffmpeg.av_packet_alloc();
    writer->io = ffmpeg_io_create(writer, NULL, NULL, on_write);
    if (!writer->packet || !writer->io ||
        ffmpeg.avformat_alloc_output_context2(&writer->format, NULL, "nut", NULL) < 0)
        return false;
    writer->format->pb = writer->io;
    /* For the V4L2 fourccs that NUT's own list lacks. */
    writer->format->strict_std_compliance = FF_COMPLIANCE_UNOFFICIAL;
    for (int index = 0; index < STREAM_COUNT; index++) {
        AVStream *stream = ffmpeg.avformat_new_stream(writer->format, NULL);
        if (!stream)
            return false;
        stream->time_base = MICROSECOND;
        const bool pictures = index == RECORDING_PICTURES;
        stream->codecpar->codec_type = pictures ? AVMEDIA_TYPE_VIDEO : AVMEDIA_TYPE_SUBTITLE;
        stream->codecpar->codec_id = pictures ? AV_CODEC_ID_MJPEG : AV_CODEC_ID_TEXT;
        stream->codecpar->width = stream->codecpar->height = pictures ? UNKNOWN_SIDE : 0;
    }
    return true;
}

saccade_status muxer_open(const source_facts *facts, muxer **opened, saccade_error *error) {
    *opened = NULL;
    const char *missing = ffmpeg_load();
    if (missing)
        return FAIL(error, SACCADE_ERROR_OUTPUT, "cannot record: %s", missing);
    muxer *writer = calloc(1, sizeof *writer);
    if (!writer || !create_streams(writer)) {
        muxer_close(writer);
        return FAIL_MEMORY(error, "the recorder");
    }
    describe_source(writer->format, facts);
    *opened = writer;
    return SACCADE_OK;
}

/* The stream's header is for other programs: a replay goes by each frame's metadata. */
static void describe_encoded(AVCodecParameters *stream, const source_frame *frame) {
    const byte_buffer *encoded = &frame->encoded;
    if (picture_encoding(encoded->data, encoded->size) != frame->encoding)
        return;
    picture_walk walk = {0};
    picture_walk_to_end(&walk, frame->encoding, encoded->data, encoded->size);
    if (image_check_size(walk.width, walk.height, NULL) == SACCADE_OK) {
        stream->width = walk.width;
        stream->height = walk.height;
    }
    if (frame->encoding == ENCODING_PNG)
        stream->codec_id = AV_CODEC_ID_PNG;
    if (frame->encoding == ENCODING_PNM) {
        stream->codec_id = AV_CODEC_ID_PPM;
        stream->codec_tag = MKTAG('P', 'P', 'M', ' ');
    }
}

static void describe_pixels(AVCodecParameters *stream, const source_frame *frame) {
    const pixel_layout *layout = frame->pixels.layout;
    const saccade_image *image = &frame->pixels.image;
    const enum AVPixelFormat format = ffmpeg.av_get_pix_fmt(layout->ffmpeg_name);
    const unsigned tag = layout->red_first ? 0 : ffmpeg.avcodec_pix_fmt_to_codec_tag(format);
    stream->codec_id = AV_CODEC_ID_RAWVIDEO;
    stream->format = format;
    stream->codec_tag = tag ? tag : layout_fourcc(layout);
    /* NUT has no stride. Counting the padding as pixels keeps players from shearing the rows. */
    const bool padded = image->stride > format_row_bytes(image->format, image->width);
    stream->width =
        padded ? (int)(2 * image->stride / format_row_bytes(image->format, 2)) : image->width;
    stream->height = image->height;
}

static saccade_status write_packet(muxer *writer, int stream, const uint8_t *data, size_t size,
                                   saccade_error *error) {
    AVPacket *packet = writer->packet;
    const AVRational tick = writer->format->streams[stream]->time_base;
    packet->data = (uint8_t *)data;
    packet->size = (int)size;
    packet->stream_index = stream;
    packet->flags = AV_PKT_FLAG_KEY;
    packet->pts = packet->dts = ffmpeg.av_rescale_q(writer->next_us, MICROSECOND, tick);
    const int code = ffmpeg.av_write_frame(writer->format, packet);
    ffmpeg.av_packet_unref(packet);
    return check(code, error);
}

/* Times in a stream must rise, so frames of one microsecond are moved apart. */
static saccade_status write_metadata(muxer *writer, saccade_error *error) {
    const uint8_t *line = writer->metadata.data;
    for (size_t left = writer->metadata.size; left; writer->next_us++) {
        const size_t length = strcspn((const char *)line, "\n") + 1;
        TRY(write_packet(writer, RECORDING_METADATA, line, length, error));
        line += length;
        left -= length;
    }
    bytes_clear(&writer->metadata);
    ffmpeg.avio_flush(writer->io);
    return check(writer->io->error, error);
}

static saccade_status start(muxer *writer, saccade_error *error) {
    /* An index would grow in memory for as long as the run. NUT can be searched without one. */
    AVDictionary *options = NULL;
    ffmpeg.av_dict_set(&options, "write_index", "0", 0);
    const int code = ffmpeg.avformat_write_header(writer->format, &options);
    ffmpeg.av_dict_free(&options);
    TRY(check(code, error));
    writer->started = true;
    return write_metadata(writer, error);
}

saccade_status muxer_add(muxer *writer, const source_frame *frame, uint64_t number, int64_t time_ns,
                         byte_buffer *bytes, saccade_error *error) {
    const source_frame given = source_frame_as_given(frame);
    frame = &given;
    writer->output = bytes;
    size_t size;
    const uint8_t *data = source_frame_bytes(frame, &size);
    if (size && !writer->started) {
        AVCodecParameters *stream = writer->format->streams[RECORDING_PICTURES]->codecpar;
        (frame->encoding == ENCODING_NONE ? describe_pixels : describe_encoded)(stream, frame);
        TRY(start(writer, error));
    }
    const frame_metadata metadata = metadata_describe(frame, number, FFMAX(time_ns, 0));
    metadata_append(&metadata, &writer->metadata);
    if (writer->metadata.failed)
        return FAIL_MEMORY(error, "the recorder");
    if (!writer->started)
        return SACCADE_OK;
    writer->next_us = FFMAX(writer->next_us, time_ns / NS_PER_US);
    /* The metadata comes last, so that it vouches for a whole frame. */
    if (size)
        TRY(write_packet(writer, RECORDING_PICTURES, data, size, error));
    return write_metadata(writer, error);
}

saccade_status muxer_finish(muxer *writer, byte_buffer *bytes, saccade_error *error) {
    writer->output = bytes;
    if (!writer->started)
        TRY(start(writer, error));
    return check(ffmpeg.av_write_trailer(writer->format), error);
}

void muxer_close(muxer *writer) {
    if (!writer)
        return;
    ffmpeg.avformat_free_context(writer->format);
    ffmpeg_io_free(&writer->io);
    ffmpeg.av_packet_free(&writer->packet);
    bytes_free(&writer->metadata);
    free(writer);
}
