#include "stages/capture/video/decoder.h"

#include "platform/error.h"
#include "platform/image.h"
#include "stages/capture/timing/media_clock.h"

#include <sched.h>
#include <signal.h>

enum {
    MOST_THREADS = 4
};

/* Each packet is sent with its number in place of its timestamp, which leads back here. */
static packet_record *record_of(video_decoder *decoder, int64_t number) {
    return &decoder->records[(uint64_t)number % DECODER_RECORDS];
}

/* H.264 and HEVC make up a gray or repeated picture for a reference that never came, and flag
 * nothing. The only sign is that one packet takes a second buffer. */
static int count_buffer(AVCodecContext *codec, AVFrame *picture, int flags) {
    video_decoder *decoder = codec->opaque;
    packet_record *record = record_of(decoder, picture->pts);
    if (picture->pts != AV_NOPTS_VALUE && ++record->buffers > 1 && !record->key &&
        record->follows_key)
        decoder->made_up_at = picture->pts;
    return ffmpeg.avcodec_default_get_buffer2(codec, picture, flags);
}

static void watch_for_damage(video_decoder *decoder) {
    AVCodecContext *codec = decoder->codec;
    const bool h264 = codec->codec_id == AV_CODEC_ID_H264;
    if (h264 || codec->codec_id == AV_CODEC_ID_HEVC) {
        codec->opaque = decoder;
        codec->get_buffer2 = count_buffer;
#ifdef AV_CODEC_EXPORT_DATA_FILM_GRAIN
        /* Adding grain would take a second buffer too. */
        codec->export_side_data |= AV_CODEC_EXPORT_DATA_FILM_GRAIN;
#endif
    }
    /* A cut JPEG is not flagged, and H.264's threads lose the flags of reordered pictures. */
    if (codec->codec_id == AV_CODEC_ID_MJPEG || (h264 && decoder->threaded && codec->has_b_frames))
        codec->err_recognition |= AV_EF_EXPLODE;
}

static int count_threads(void) {
    cpu_set_t cpus;
    return sched_getaffinity(0, sizeof cpus, &cpus) ? 1 : min_int(CPU_COUNT(&cpus), MOST_THREADS);
}

/* FFmpeg's threads inherit the mask, and signals are to stay the application's. */
static int open_without_signals(AVCodecContext *codec, const AVCodec *kind) {
    sigset_t blocked, earlier;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    pthread_sigmask(SIG_BLOCK, &blocked, &earlier);
    const int code = ffmpeg.avcodec_open2(codec, kind, NULL);
    pthread_sigmask(SIG_SETMASK, &earlier, NULL);
    return code;
}

static saccade_status start_codec(video_decoder *decoder, saccade_error *error) {
    const AVCodec *kind = ffmpeg.avcodec_find_decoder(decoder->parameters->codec_id);
    if (!kind)
        return FAIL(error, SACCADE_ERROR_INPUT, "%s: this FFmpeg has no decoder for %s",
                    decoder->name, ffmpeg.avcodec_get_name(decoder->parameters->codec_id));
    AVCodecContext *codec = decoder->codec = ffmpeg.avcodec_alloc_context3(kind);
    if (!codec || ffmpeg.avcodec_parameters_to_context(codec, decoder->parameters) < 0)
        return FAIL_MEMORY(error, decoder->name);
    codec->max_pixels = SACCADE_MAX_PIXELS;
    codec->thread_count = decoder->threaded ? count_threads() : 1;
    codec->thread_type = FF_THREAD_FRAME;
    watch_for_damage(decoder);
    const int code = open_without_signals(codec, kind);
    if (code < 0)
        return FAIL(error, SACCADE_ERROR_INPUT, "cannot decode %s: %s", decoder->name,
                    ffmpeg_explain(code).text);
    return SACCADE_OK;
}

saccade_status decoder_open(video_decoder *decoder, const demuxer *input, bool threaded,
                            saccade_error *error) {
    const AVStream *stream = demuxer_video(input);
    const char *name = input->name;
    const AVRational aspect = stream->sample_aspect_ratio;
    *decoder = (video_decoder){.name = name,
                               .parameters = ffmpeg.avcodec_parameters_alloc(),
                               .tick = stream->time_base,
                               .threaded = threaded,
                               .picture = ffmpeg.av_frame_alloc(),
                               .converter = {.turn = video_orientation(stream),
                                             .fields = stream->codecpar->field_order,
                                             .aspect = aspect.den > 0 ? av_q2d(aspect) : 0},
                               .last_pts = INT64_MIN,
                               .last_dts = INT64_MIN};
    if (!decoder->parameters || !decoder->picture ||
        ffmpeg.avcodec_parameters_copy(decoder->parameters, stream->codecpar) < 0)
        return FAIL_MEMORY(error, name);
    saccade_error refusal;
    if (stream->codecpar->width &&
        image_check_size(stream->codecpar->width, stream->codecpar->height, &refusal) != SACCADE_OK)
        return FAIL(error, SACCADE_ERROR_INPUT, "%s: %s", name, refusal.message);
    return start_codec(decoder, error);
}

saccade_status decoder_use_threads(video_decoder *decoder, saccade_error *error) {
    ffmpeg.avcodec_free_context(&decoder->codec);
    decoder->threaded = true;
    const saccade_status status = start_codec(decoder, error);
    if (status != SACCADE_OK)
        ffmpeg.avcodec_free_context(&decoder->codec);
    return status;
}

void decoder_send(video_decoder *decoder, AVPacket *packet, packet_history history) {
    if (packet) {
        packet_record *record = record_of(decoder, decoder->sent);
        record->key = packet->flags & AV_PKT_FLAG_KEY;
        decoder->sent_key |= record->key;
        decoder->undecodable += !decoder->sent_key && !decoder->gave_picture;
        record->follows_key = decoder->sent_key;
        record->last_key = decoder->last_key = record->key ? decoder->sent : decoder->last_key;
        record->corrupt = packet->flags & AV_PKT_FLAG_CORRUPT;
        record->pts = packet->pts;
        record->buffers = 0;
        record->history = history;
        packet->pts = decoder->sent++;
    }
    decoder->refusal = ffmpeg.avcodec_send_packet(decoder->codec, packet);
}

/* Some containers, such as AVI, have sound times only in the order of decoding. */
static int64_t choose_stamp_ns(video_decoder *decoder, int64_t pts, int64_t dts) {
    if (pts != AV_NOPTS_VALUE) {
        decoder->pts_faults += pts <= decoder->last_pts;
        decoder->last_pts = pts;
    }
    if (dts != AV_NOPTS_VALUE) {
        decoder->dts_faults += dts <= decoder->last_dts;
        decoder->last_dts = dts;
    }
    const bool trusts_pts = decoder->pts_faults <= decoder->dts_faults || dts == AV_NOPTS_VALUE;
    return demuxer_stamp_ns(pts != AV_NOPTS_VALUE && trusts_pts ? pts : dts, decoder->tick);
}

/* Why the picture cannot be trusted, or NULL. */
static const char *find_damage(video_decoder *decoder, const packet_record *record) {
    const AVFrame *picture = decoder->picture;
    const bool stands_alone = record->key || picture->pict_type == AV_PICTURE_TYPE_I;
    const int64_t made_up_at = decoder->made_up_at;
    const bool lacks_reference =
        record->buffers > 1 || (record->last_key < made_up_at && made_up_at < picture->pts);
    const char *damage = NULL;
    if (record->corrupt || picture->decode_error_flags || (picture->flags & AV_FRAME_FLAG_CORRUPT))
        damage = "part of it is missing";
    else if (!stands_alone && (lacks_reference || decoder->damaged))
        damage = "a frame that it is predicted from is missing or damaged";
    if (stands_alone || picture->pict_type != AV_PICTURE_TYPE_B)
        decoder->damaged = damage != NULL;
    return damage;
}

/* After a lost key frame, H.264's pictures seem out of order, and FFmpeg gives none of them. Other
 * packets rightly have no picture of their own, such as a second field. */
static uint64_t write_off_packets(video_decoder *decoder, int64_t before_number) {
    const int64_t unanswered = before_number - decoder->answered;
    if (unanswered <= 0)
        return 0;
    decoder->answered = before_number;
    const bool lacked_reference = decoder->made_up_at > decoder->written_off_at;
    decoder->written_off_at = before_number;
    return lacked_reference ? (uint64_t)unanswered : 0;
}

static saccade_status end_pictures(video_decoder *decoder, saccade_error *error) {
    const uint64_t withheld = write_off_packets(decoder, decoder->sent);
    if (!withheld)
        return SACCADE_END;
    decoder->withheld = withheld - 1;
    decoder->stamp_ns = NO_STAMP;
    return FAIL(error, SACCADE_ERROR_FRAME, "bad video frame: its key frame is missing");
}

static saccade_status judge_picture(video_decoder *decoder, saccade_error *error) {
    const AVFrame *picture = decoder->picture;
    const packet_record *record =
        record_of(decoder, picture->pts == AV_NOPTS_VALUE ? decoder->sent - 1 : picture->pts);
    /* A stream may be joined between key frames. */
    if (!decoder->gave_picture && !record->follows_key) {
        if (picture->pict_type != AV_PICTURE_TYPE_I && decoder->codec->codec_id != AV_CODEC_ID_H264)
            return SACCADE_AGAIN;
        decoder->undecodable = (uint64_t)FFMAX(picture->pts, 0);
    }
    decoder->gave_picture = true;
    decoder->withheld = record->key ? write_off_packets(decoder, picture->pts) : 0;
    decoder->answered++;
    decoder->stamp_ns = choose_stamp_ns(decoder, record->pts, picture->pkt_dts);
    decoder->history = record->history;
    const char *damage = find_damage(decoder, record);
    return damage ? FAIL(error, SACCADE_ERROR_FRAME, "bad video frame: %s", damage) : SACCADE_OK;
}

saccade_status decoder_receive(video_decoder *decoder, saccade_error *error) {
    decoder->withheld = 0;
    for (;;) {
        const int code = decoder->refusal < 0
                             ? decoder->refusal
                             : ffmpeg.avcodec_receive_frame(decoder->codec, decoder->picture);
        decoder->refusal = 0;
        if (code == AVERROR(EAGAIN) || code == AVERROR_EOF)
            return code == AVERROR_EOF ? end_pictures(decoder, error) : SACCADE_AGAIN;
        if (code < 0 && (decoder->sent_key || decoder->gave_picture)) {
            decoder->damaged = true;
            decoder->answered++;
            decoder->stamp_ns = NO_STAMP;
            return FAIL(error, SACCADE_ERROR_FRAME, "bad video frame: %s",
                        ffmpeg_explain(code).text);
        }
        const saccade_status status = code < 0 ? SACCADE_AGAIN : judge_picture(decoder, error);
        if (status != SACCADE_AGAIN)
            return status;
    }
}

void decoder_close(video_decoder *decoder) {
    ffmpeg.avcodec_free_context(&decoder->codec);
    ffmpeg.avcodec_parameters_free(&decoder->parameters);
    ffmpeg.av_frame_free(&decoder->picture);
    video_converter_free(&decoder->converter);
    decoder->converter = (video_converter){0};
}
