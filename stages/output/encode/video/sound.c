#include "stages/output/encode/video/sound.h"

#include "stages/output/encode/video/failure.h"

enum {
    MOST_CHANNELS = 8,
    BITS_PER_CHANNEL = 96000
};

/* A decoder needs about this much of what precedes the sound that is played. */
static const double LEAD_IN_S = 0.1;

#if FFMPEG_HAS_CH_LAYOUT
#define CHANNELS(of) (of)->ch_layout.nb_channels
#define HAS_LAYOUT(of) ((of)->ch_layout.order != AV_CHANNEL_ORDER_UNSPEC)
#define SET_CHANNELS(of, count) ffmpeg.av_channel_layout_default(&(of)->ch_layout, count)
#else
#define CHANNELS(of) (of)->channels
#define HAS_LAYOUT(of) ((of)->channel_layout != 0)
#define SET_CHANNELS(of, count)                                                                    \
    ((of)->channel_layout =                                                                        \
         (uint64_t)ffmpeg.av_get_default_channel_layout((of)->channels = (count)))
#endif

/* NOLINTNEXTLINE(readability-non-const-parameter): FFmpeg sets the type */
static int discard(void *owner, ffmpeg_written_byte *data, int size) {
    (void)owner, (void)data;
    return size;
}

static int64_t seek_nowhere(void *owner, int64_t position, int whence) {
    (void)owner, (void)whence;
    return position;
}

static AVStream *add_copy(AVFormatContext *output, const AVStream *from) {
    AVStream *copy = ffmpeg.avformat_new_stream(output, NULL);
    if (!copy || ffmpeg.avcodec_parameters_copy(copy->codecpar, from->codecpar) < 0)
        return NULL;
    copy->codecpar->codec_tag = 0;
    copy->time_base = from->time_base;
    return copy;
}

/* A muxer tells what it takes only by writing a header. Vorbis has tags inside its own. */
static bool can_copy(const AVFormatContext *output, const AVStream *from) {
    AVFormatContext *trial = NULL;
    if (from->codecpar->codec_id == AV_CODEC_ID_VORBIS ||
        ffmpeg.avformat_alloc_output_context2(&trial, NULL, output->oformat->name, NULL) < 0)
        return false;
    AVIOContext *io = trial->pb =
        ffmpeg_io_create(NULL, NULL, output->pb->seekable ? seek_nowhere : NULL, discard);
    AVDictionary *settings = NULL;
    ffmpeg.av_dict_set(&settings, "movflags", "frag_keyframe+delay_moov", 0);
    trial->strict_std_compliance = output->strict_std_compliance;
    const bool takes =
        io && add_copy(trial, from) && ffmpeg.avformat_write_header(trial, &settings) >= 0;
    ffmpeg.av_dict_free(&settings);
    ffmpeg.avformat_free_context(trial);
    ffmpeg_io_free(&io);
    return takes;
}

static bool open_codecs(sound_track *track) {
    const AVCodecParameters *stored = track->from->codecpar;
    const AVCodec *reader = ffmpeg.avcodec_find_decoder(stored->codec_id);
    const AVCodec *aac = ffmpeg.avcodec_find_encoder_by_name("aac");
    const int given = CHANNELS(stored), channels = given <= 2 ? given : given <= 6 ? 6 : 8;
    if (!reader || !aac || given < 1 || given > MOST_CHANNELS)
        return false;
    AVCodecContext *decoder = track->decoder = ffmpeg.avcodec_alloc_context3(reader);
    AVCodecContext *encoder = track->encoder = ffmpeg.avcodec_alloc_context3(aac);
    if (!decoder || !encoder || ffmpeg.avcodec_parameters_to_context(decoder, stored) < 0)
        return false;
    decoder->pkt_timebase = track->from->time_base;
    SET_CHANNELS(encoder, channels);
    encoder->sample_fmt = AV_SAMPLE_FMT_FLTP;
    encoder->sample_rate = stored->sample_rate == 44100 ? 44100 : 48000;
    encoder->time_base = (AVRational){1, encoder->sample_rate};
    encoder->bit_rate = (int64_t)BITS_PER_CHANNEL * channels;
    encoder->flags |= AV_CODEC_FLAG_GLOBAL_HEADER;
    return ffmpeg.avcodec_open2(decoder, reader, NULL) >= 0 &&
           ffmpeg.avcodec_open2(encoder, aac, NULL) >= 0;
}

static AVStream *add_conversion(sound_track *track) {
    const AVCodecContext *encoder = track->encoder;
    track->resampler = ffmpeg.swr_alloc();
    track->samples = ffmpeg.av_audio_fifo_alloc(encoder->sample_fmt, CHANNELS(encoder), 1);
    track->decoded = ffmpeg.av_frame_alloc();
    track->converted = ffmpeg.av_frame_alloc();
    track->encoded = ffmpeg.av_packet_alloc();
    track->samples_pts = AV_NOPTS_VALUE;
    AVStream *added = ffmpeg.avformat_new_stream(track->output, NULL);
    if (!track->resampler || !track->samples || !track->decoded || !track->converted ||
        !track->encoded || !added ||
        ffmpeg.avcodec_parameters_from_context(added->codecpar, encoder) < 0)
        return NULL;
    added->time_base = encoder->time_base;
    return added;
}

saccade_status sound_open(sound_track *track, const AVStream *from, int64_t origin,
                          AVFormatContext *output, saccade_error *error) {
    *track = (sound_track){.output = output, .from = from, .origin = origin, .last_dts = INT64_MIN};
    const bool copies = can_copy(output, from);
    if (!copies && !open_codecs(track))
        return SACCADE_OK;
    track->to = copies ? add_copy(output, from) : add_conversion(track);
    if (!track->to)
        return FAIL_MEMORY(error, output->url);
    track->to->disposition = from->disposition;
    /* The other tags may name a person, a device or a date. */
    const AVDictionaryEntry *language = ffmpeg.av_dict_get(from->metadata, "language", NULL, 0);
    if (language)
        ffmpeg.av_dict_set(&track->to->metadata, "language", language->value, 0);
    return SACCADE_OK;
}

static saccade_status write_packet(sound_track *track, AVPacket *packet, AVRational tick,
                                   saccade_error *error) {
    ffmpeg.av_packet_rescale_ts(packet, tick, track->to->time_base);
    /* At a splice the times go back, which no muxer takes: the sound then runs straight on. */
    const bool may_repeat = track->output->oformat->flags & AVFMT_TS_NONSTRICT;
    const bool goes_back = packet->dts + may_repeat <= track->last_dts;
    track->last_dts = goes_back ? track->last_dts + FFMAX(packet->duration, 1) : packet->dts;
    packet->pts = packet->dts = track->last_dts;
    packet->stream_index = track->to->index;
    packet->pos = -1;
    TRY_FFMPEG(ffmpeg.av_interleaved_write_frame(track->output, packet), "write",
               track->output->url);
    return SACCADE_OK;
}

/* A file that was trimmed without encoding still holds what was cut, flagged for players to skip.
 */
static saccade_status copy(sound_track *track, AVPacket *packet, saccade_error *error) {
    if (!packet || packet->dts == AV_NOPTS_VALUE)
        return SACCADE_OK;
    packet->dts -= track->origin;
    const double time_s = (double)packet->dts * av_q2d(track->from->time_base);
    const bool is_cut = packet->flags & AV_PKT_FLAG_DISCARD && (time_s < -LEAD_IN_S || time_s >= 0);
    return is_cut ? SACCADE_OK : write_packet(track, packet, track->from->time_base, error);
}

static saccade_status encode(sound_track *track, const AVFrame *frame, saccade_error *error) {
    TRY_FFMPEG(ffmpeg.avcodec_send_frame(track->encoder, frame), "encode the sound of",
               track->output->url);
    while (ffmpeg.avcodec_receive_packet(track->encoder, track->encoded) >= 0)
        TRY(write_packet(track, track->encoded, track->encoder->time_base, error));
    return SACCADE_OK;
}

static AVFrame *empty_converted(sound_track *track) {
    AVFrame *frame = track->converted;
    ffmpeg.av_frame_unref(frame);
    frame->format = track->encoder->sample_fmt;
    frame->sample_rate = track->encoder->sample_rate;
    SET_CHANNELS(frame, CHANNELS(track->encoder));
    return frame;
}

static saccade_status encode_samples(sound_track *track, int least, saccade_error *error) {
    for (int left; (left = ffmpeg.av_audio_fifo_size(track->samples)) >= least;) {
        AVFrame *frame = empty_converted(track);
        frame->nb_samples = FFMIN(left, track->encoder->frame_size);
        TRY_FFMPEG(ffmpeg.av_frame_get_buffer(frame, 0), "encode the sound of", track->output->url);
        ffmpeg.av_audio_fifo_read(track->samples, (void **)frame->data, frame->nb_samples);
        frame->pts = track->samples_pts;
        track->samples_pts += frame->nb_samples;
        TRY(encode(track, frame, error));
    }
    return SACCADE_OK;
}

/* Samples are counted, and a timestamp is followed only at the start and across a gap. */
static void place_in_time(sound_track *track) {
    const int64_t stamp = track->decoded->best_effort_timestamp;
    const int64_t pts = stamp == AV_NOPTS_VALUE
                            ? 0
                            : ffmpeg.av_rescale_q(stamp - track->origin, track->from->time_base,
                                                  track->encoder->time_base) -
                                  ffmpeg.av_audio_fifo_size(track->samples);
    if (track->samples_pts == AV_NOPTS_VALUE ||
        (double)(pts - track->samples_pts) > LEAD_IN_S * track->encoder->sample_rate)
        track->samples_pts = pts;
}

static saccade_status resample(sound_track *track, saccade_error *error) {
    AVFrame *decoded = track->decoded;
    place_in_time(track);
    if (!HAS_LAYOUT(decoded))
        SET_CHANNELS(decoded, CHANNELS(decoded));
    int code = ffmpeg.swr_convert_frame(track->resampler, empty_converted(track), decoded);
    if (code < 0) { /* a broadcast changes its channels between programmes */
        ffmpeg.swr_close(track->resampler);
        code = ffmpeg.swr_convert_frame(track->resampler, empty_converted(track), decoded);
    }
    if (code >= 0)
        code = ffmpeg.av_audio_fifo_write(track->samples, (void **)track->converted->data,
                                          track->converted->nb_samples);
    TRY_FFMPEG(code, "convert the sound for", track->output->url);
    return encode_samples(track, track->encoder->frame_size, error);
}

/* A damaged packet leaves a gap, as in a player. */
static saccade_status convert(sound_track *track, const AVPacket *packet, saccade_error *error) {
    ffmpeg.avcodec_send_packet(track->decoder, packet);
    while (ffmpeg.avcodec_receive_frame(track->decoder, track->decoded) >= 0)
        TRY(resample(track, error));
    if (packet)
        return SACCADE_OK;
    TRY(encode_samples(track, 1, error));
    return encode(track, NULL, error);
}

saccade_status sound_add(sound_track *track, AVPacket *packet, saccade_error *error) {
    if (!track->to)
        return SACCADE_OK;
    return track->encoder ? convert(track, packet, error) : copy(track, packet, error);
}

void sound_close(sound_track *track) {
    ffmpeg.avcodec_free_context(&track->decoder);
    ffmpeg.avcodec_free_context(&track->encoder);
    ffmpeg.swr_free(&track->resampler);
    ffmpeg.av_audio_fifo_free(track->samples);
    ffmpeg.av_frame_free(&track->decoded);
    ffmpeg.av_frame_free(&track->converted);
    ffmpeg.av_packet_free(&track->encoded);
}
