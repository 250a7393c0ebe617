#include "stages/output/encode/video/original.h"

#include "platform/base/error.h"
#include "platform/os/clock.h"
#include "stages/output/encode/video/failure.h"

/* Timestamps that were rounded differently still mean one picture. */
static const int64_t SAME_PICTURE_NS = 2 * NS_PER_MS;

static int64_t output_ns(const original_file *original, const AVStream *stream, int64_t stamp) {
    return ffmpeg.av_rescale_q(stamp, stream->time_base, TIME_BASE_NS) - original->origin_ns;
}

static saccade_status add_tracks(original_file *original, const char **left_out,
                                 AVFormatContext *output, saccade_error *error) {
    original->tracks = calloc(original->format->nb_streams, sizeof *original->tracks);
    if (!original->tracks)
        return FAIL_MEMORY(error, output->url);
    original->track_count = original->format->nb_streams;
    for (unsigned index = 0; index < original->track_count; index++) {
        const AVStream *stream = original->format->streams[index];
        if (stream->codecpar->codec_type != AVMEDIA_TYPE_AUDIO || !stream->codecpar->sample_rate)
            continue;
        const int64_t origin =
            ffmpeg.av_rescale_q(original->origin_ns, TIME_BASE_NS, stream->time_base);
        TRY(sound_open(&original->tracks[index], stream, origin, output, error));
        if (!original->tracks[index].to)
            *left_out = ffmpeg.avcodec_get_name(stream->codecpar->codec_id);
    }
    return SACCADE_OK;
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

saccade_status original_open(original_file *original, const char *path, const char **left_out,
                             AVFormatContext *output, saccade_error *error) {
    char url[PATH_MAX + 8];
    snprintf(original->path, sizeof original->path, "%s", path);
    snprintf(url, sizeof url, "file:%s", path);
    AVDictionary *settings = NULL;
    ffmpeg.av_dict_set(&settings, "format_whitelist", FFMPEG_FILE_FORMATS, 0);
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
    TRY(add_tracks(original, left_out, output, error));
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

static saccade_status copy_waiting(original_file *original, saccade_error *error) {
    const unsigned index = (unsigned)original->packet->stream_index;
    if (index < original->track_count)
        TRY(sound_add(&original->tracks[index], original->packet, error));
    drop_waiting(original);
    return SACCADE_OK;
}

saccade_status original_copy_sound(original_file *original, int64_t time_ns, saccade_error *error) {
    while (fetch(original) && waiting_ns(original) < time_ns)
        TRY(copy_waiting(original, error));
    return SACCADE_OK;
}

saccade_status original_finish(original_file *original, int64_t last_ns, int64_t *end_ns,
                               saccade_error *error) {
    while (fetch(original)) {
        const bool is_cut_short = original->last_picture_ns > last_ns + SAME_PICTURE_NS;
        if (is_cut_short && waiting_ns(original) >= *end_ns + NS_PER_S)
            break;
        if (is_cut_short && waiting_ns(original) >= *end_ns)
            drop_waiting(original);
        else
            TRY(copy_waiting(original, error));
    }
    for (unsigned index = 0; index < original->track_count; index++)
        TRY(sound_add(&original->tracks[index], NULL, error));
    if (llabs(original->last_picture_ns - last_ns) <= SAME_PICTURE_NS &&
        original->pictures_end_ns > last_ns + SAME_PICTURE_NS)
        *end_ns = original->pictures_end_ns;
    return SACCADE_OK;
}

void original_close(original_file *original) {
    ffmpeg.av_packet_free(&original->packet);
    ffmpeg.avformat_close_input(&original->format);
    for (unsigned index = 0; index < original->track_count; index++)
        sound_close(&original->tracks[index]);
    free(original->tracks);
}
