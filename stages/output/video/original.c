#include "stages/output/video/original.h"

#include "platform/clock.h"
#include "platform/error.h"
#include "stages/output/video/failure.h"

typedef struct {
    const AVStream *copy; /* NULL for a stream that is not copied */
    int64_t last_dts;
} sound_track;

/* Playlists and scripts are left out: a file must not make the program open others. */
static const char FORMATS[] = "nut,mov,matroska,avi,mpegts,mpeg,flv,asf,ogg,ivf,mxf,h264,hevc,m4v,"
                              "mpegvideo,obu,gif,bmp_pipe,tiff_pipe,webp_pipe";

/* Timestamps that were rounded differently still mean one picture. */
static const int64_t SAME_PICTURE_NS = 2 * NS_PER_MS;

static int64_t output_ns(const original_file *original, const AVStream *stream, int64_t stamp) {
    return ffmpeg.av_rescale_q(stamp, stream->time_base, TIME_BASE_NS) - original->origin_ns;
}

static saccade_status add_track(original_file *original, const AVStream *stream, bool needs_sound,
                                AVFormatContext *output, saccade_error *error) {
    const AVCodecParameters *codec = stream->codecpar;
    const bool is_sound = codec->codec_type == AVMEDIA_TYPE_AUDIO && codec->sample_rate > 0;
    /* Matroska takes more than it admits to, and says so when its header is written. */
    const bool fits = strcmp(output->oformat->name, "matroska") == 0 ||
                      ffmpeg.avformat_query_codec(output->oformat, codec->codec_id, 0) == 1;
    if (is_sound && !fits && needs_sound)
        return FAIL(error, SACCADE_ERROR_USAGE, "%s cannot hold the sound of %s (%s): name a .mkv",
                    output->url, original->path, ffmpeg.avcodec_get_name(codec->codec_id));
    sound_track track = {.last_dts = INT64_MIN};
    if (is_sound && fits) {
        AVStream *copy = ffmpeg.avformat_new_stream(output, NULL);
        if (!copy || ffmpeg.avcodec_parameters_copy(copy->codecpar, codec) < 0 ||
            ffmpeg.av_dict_copy(&copy->metadata, stream->metadata, 0) < 0)
            return FAIL_MEMORY(error, output->url);
        copy->codecpar->codec_tag = 0;
        copy->time_base = stream->time_base;
        copy->disposition = stream->disposition;
        track.copy = copy;
    }
    bytes_append(&original->tracks, &track, sizeof track);
    return original->tracks.failed ? FAIL_MEMORY(error, output->url) : SACCADE_OK;
}

/* False at the end. Damage is the end too: the source, which reads the same bytes, reports it. */
static bool fetch(original_file *original) {
    if (original->packet_waits)
        return true;
    AVPacket *packet = original->packet;
    if (!packet || ffmpeg.av_read_frame(original->format, packet) < 0)
        return false;
    if (packet->dts == AV_NOPTS_VALUE)
        packet->dts = packet->pts;
    if (packet->pts == AV_NOPTS_VALUE)
        packet->pts = packet->dts;
    const bool is_picture = packet->stream_index == original->video->index &&
                            packet->pts != AV_NOPTS_VALUE && !(packet->flags & AV_PKT_FLAG_DISCARD);
    if (is_picture &&
        output_ns(original, original->video, packet->pts) >= original->last_picture_ns) {
        original->last_picture_ns = output_ns(original, original->video, packet->pts);
        original->pictures_end_ns =
            output_ns(original, original->video, packet->pts + packet->duration);
    }
    return original->packet_waits = true;
}

saccade_status original_open(original_file *original, const char *path, bool needs_sound,
                             AVFormatContext *output, saccade_error *error) {
    char url[PATH_MAX + 8];
    snprintf(original->path, sizeof original->path, "%s", path);
    snprintf(url, sizeof url, "file:%s", path);
    AVDictionary *settings = NULL;
    ffmpeg.av_dict_set(&settings, "format_whitelist", FORMATS, 0);
    const int code = ffmpeg.avformat_open_input(&original->format, url, NULL, &settings);
    ffmpeg.av_dict_free(&settings);
    TRY_FFMPEG(code, "read the sound of", path);
    AVFormatContext *format = original->format;
    /* Its failure does not matter if the packets can be read all the same. */
    ffmpeg.avformat_find_stream_info(format, NULL);
    const int video = ffmpeg.av_find_best_stream(format, AVMEDIA_TYPE_VIDEO, -1, -1, NULL, 0);
    TRY_FFMPEG(video, "find the video in", path);
    original->video = format->streams[video];
    /* A broadcast's clock starts anywhere. Other files keep their times, a late start included. */
    if (format->iformat->flags & AVFMT_TS_DISCONT)
        original->origin_ns = FFMAX(format->start_time, 0) * (NS_PER_S / AV_TIME_BASE);
    for (unsigned index = 0; index < format->nb_streams; index++)
        TRY(add_track(original, format->streams[index], needs_sound, output, error));
    original->packet = ffmpeg.av_packet_alloc();
    if (!original->packet)
        return FAIL_MEMORY(error, path);
    /* FFmpeg finds no start in a video of a few frames, where the first packet tells it. */
    fetch(original);
    const int64_t start = original->video->start_time;
    original->first_picture_ns = start == AV_NOPTS_VALUE
                                     ? original->last_picture_ns
                                     : FFMAX(output_ns(original, original->video, start), 0);
    return SACCADE_OK;
}

static int64_t waiting_ns(const original_file *original) {
    const AVPacket *packet = original->packet;
    return packet->dts == AV_NOPTS_VALUE
               ? INT64_MIN
               : output_ns(original, original->format->streams[packet->stream_index], packet->dts);
}

static void drop_waiting(original_file *original) {
    ffmpeg.av_packet_unref(original->packet);
    original->packet_waits = false;
}

static saccade_status copy_waiting(original_file *original, AVFormatContext *output,
                                   saccade_error *error) {
    AVPacket *packet = original->packet;
    const size_t index = (size_t)packet->stream_index;
    sound_track *tracks = (sound_track *)original->tracks.data;
    if (index < original->tracks.size / sizeof *tracks && tracks[index].copy &&
        packet->dts != AV_NOPTS_VALUE) {
        sound_track *track = &tracks[index];
        const AVRational tick = track->copy->time_base;
        ffmpeg.av_packet_rescale_ts(packet, original->format->streams[index]->time_base, tick);
        const int64_t dts =
            packet->dts - ffmpeg.av_rescale_q(original->origin_ns, TIME_BASE_NS, tick);
        /* At a splice the times go back, which no muxer takes: the sound then runs straight on. */
        const bool goes_back = dts <= track->last_dts;
        track->last_dts = goes_back ? track->last_dts + FFMAX(packet->duration, 1) : dts;
        packet->pts = packet->dts = track->last_dts;
        packet->stream_index = track->copy->index;
        packet->pos = -1;
        TRY_FFMPEG(ffmpeg.av_interleaved_write_frame(output, packet), "write", output->url);
    }
    drop_waiting(original);
    return SACCADE_OK;
}

saccade_status original_copy_sound(original_file *original, AVFormatContext *output,
                                   int64_t time_ns, saccade_error *error) {
    while (fetch(original) && waiting_ns(original) < time_ns)
        TRY(copy_waiting(original, output, error));
    return SACCADE_OK;
}

saccade_status original_finish(original_file *original, AVFormatContext *output, int64_t last_ns,
                               int64_t *end_ns, saccade_error *error) {
    while (fetch(original)) {
        const bool is_cut_short = original->last_picture_ns > last_ns + SAME_PICTURE_NS;
        if (is_cut_short && waiting_ns(original) >= *end_ns + NS_PER_S)
            return SACCADE_OK;
        if (is_cut_short && waiting_ns(original) >= *end_ns)
            drop_waiting(original);
        else
            TRY(copy_waiting(original, output, error));
    }
    if (llabs(original->last_picture_ns - last_ns) <= SAME_PICTURE_NS &&
        original->pictures_end_ns > last_ns + SAME_PICTURE_NS)
        *end_ns = original->pictures_end_ns;
    return SACCADE_OK;
}

void original_close(original_file *original) {
    ffmpeg.av_packet_free(&original->packet);
    ffmpeg.avformat_close_input(&original->format);
    bytes_free(&original->tracks);
}
