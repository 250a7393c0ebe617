#include "stages/capture/video/access_unit.h"

enum {
    /* For the frames that follow a key frame and are shown before it. */
    ROOM_BEFORE_KEY = 1024
};

int unit_parser_open(unit_parser *units, const AVCodecParameters *parameters) {
    const bool h264 = parameters->codec_id == AV_CODEC_ID_H264;
    const AVBitStreamFilter *kind =
        ffmpeg.av_bsf_get_by_name(h264 ? "h264_mp4toannexb" : "hevc_mp4toannexb");
    *units = (unit_parser){.parser = ffmpeg.av_parser_init(parameters->codec_id),
                           .context = ffmpeg.avcodec_alloc_context3(NULL),
                           .packet = ffmpeg.av_packet_alloc(),
                           .reorders = parameters->video_delay > 0};
    if (!kind || !units->parser || !units->context || !units->packet ||
        ffmpeg.av_bsf_alloc(kind, &units->filter) < 0 ||
        ffmpeg.avcodec_parameters_copy(units->filter->par_in, parameters) < 0)
        return AVERROR(ENOMEM);
    units->context->codec_id = parameters->codec_id;
    units->parser->flags |= PARSER_FLAG_COMPLETE_FRAMES;
    return ffmpeg.av_bsf_init(units->filter);
}

void unit_parser_close(unit_parser *units) {
    ffmpeg.av_bsf_free(&units->filter);
    ffmpeg.av_parser_close(units->parser);
    ffmpeg.avcodec_free_context(&units->context);
    ffmpeg.av_packet_free(&units->packet);
    bytes_free(&units->bytes);
}

/* A camera may give its parameter sets in its description alone, so they go first. */
static bool rewrite(unit_parser *units, const AVPacket *packet) {
    static const uint8_t PADDING[AV_INPUT_BUFFER_PADDING_SIZE];
    const AVCodecParameters *header = units->filter->par_out;
    const bool rewritten = ffmpeg.av_packet_ref(units->packet, packet) >= 0 &&
                           ffmpeg.av_bsf_send_packet(units->filter, units->packet) >= 0 &&
                           ffmpeg.av_bsf_receive_packet(units->filter, units->packet) >= 0;
    if (rewritten) {
        if (!units->started && header->extradata_size)
            bytes_append(&units->bytes, header->extradata, (size_t)header->extradata_size);
        bytes_append(&units->bytes, units->packet->data, (size_t)units->packet->size);
        bytes_append(&units->bytes, PADDING, sizeof PADDING);
        units->bytes.size -= units->bytes.failed ? 0 : sizeof PADDING;
    }
    ffmpeg.av_packet_unref(units->packet);
    return rewritten && !units->bytes.failed;
}

/* With no reordering the count rises evenly, and H.264's by two. */
static bool skips_frames(unit_parser *units, int step) {
    if (!units->usual_step)
        units->usual_step = FFMAX(step, units->context->codec_id == AV_CODEC_ID_H264 ? 2 : 1);
    return step <= 0 || step > units->usual_step;
}

const char *unit_parser_add(unit_parser *units, const AVPacket *packet, int64_t shown,
                            access_unit *unit) {
    const bool key = packet->flags & AV_PKT_FLAG_KEY;
    bytes_clear(&units->bytes);
    if (!key && !units->started)
        return NULL;
    if (!rewrite(units, packet))
        return "a packet is malformed";
    AVCodecParserContext *parser = units->parser;
    ffmpeg.av_parser_parse2(parser, units->context, &(uint8_t *){NULL}, &(int){0},
                            units->bytes.data, (int)units->bytes.size, AV_NOPTS_VALUE,
                            AV_NOPTS_VALUE, 0);
    if (parser->format != AV_PIX_FMT_YUV420P && parser->format != AV_PIX_FMT_YUVJ420P)
        return "the hardware is given only 4:2:0 of 8 bits";
    if (parser->field_order > AV_FIELD_PROGRESSIVE)
        return "the hardware is given no interlaced video";
    const int count = parser->output_picture_number;
    const int step = (int)av_clip64((int64_t)count - units->last_count, -1, INT32_MAX);
    if (!key && !units->reorders && step < 0 && parser->pict_type == AV_PICTURE_TYPE_B)
        return "it has B-frames that its start did not show";
    const bool lacks_reference =
        !key && (units->reorders ? units->origin + count <= shown : skips_frames(units, step));
    if (key || lacks_reference)
        units->origin = units->highest + ROOM_BEFORE_KEY - count;
    *unit = (access_unit){.order = units->origin + count,
                          .number = packet->pts,
                          .dts = packet->dts,
                          .type = (enum AVPictureType)parser->pict_type,
                          .lacks_reference = lacks_reference};
    units->highest = FFMAX(units->highest, unit->order);
    units->last_count = count;
    units->started = true;
    return NULL;
}
