/* What an open demuxer knows of its input. */
#include "platform/clock.h"
#include "stages/capture/container/demuxer.h"
#include "stages/capture/container/metadata.h"
#include "stages/capture/timing/media_clock.h"

#include <math.h>

void demuxer_keep_only_video(demuxer *input) {
    for (unsigned index = 0; index < input->format->nb_streams; index++)
        if ((int)index != input->video_index)
            input->format->streams[index]->discard = AVDISCARD_ALL;
}

bool demuxer_has_video_packet(const demuxer *input) {
    return input->packet->stream_index == input->video_index && input->packet->size;
}

int64_t demuxer_length(const demuxer *input) {
    if (!input->io)
        return -1;
    const int64_t length =
        demuxer_is_url(input) || input->stream.regular ? ffmpeg.avio_size(input->io) : -1;
    return length < 0 && input->ended ? input->io->pos : length;
}

bool demuxer_is_live(const demuxer *input) {
    if (!input->format)
        return input->endless_pictures;
    return demuxer_is_url(input) && input->format->duration <= 0 && demuxer_length(input) < 0;
}

bool demuxer_can_rewind(const demuxer *input) {
    return demuxer_is_url(input) || input->stream.regular;
}

bool demuxer_has_bytes(demuxer *input) {
    return input->io && (input->io->buf_ptr < input->io->buf_end ||
                         stream_available(&input->stream) || stream_top_up(&input->stream));
}

static bool is_plausible(double fps) {
    return fps >= 1e-3 && fps < NO_RATE;
}

double demuxer_rate(const demuxer *input) {
    if (!input->format)
        return 0;
    AVStream *stream = input->format->streams[input->video_index];
    const double fps = av_q2d(ffmpeg.av_guess_frame_rate(input->format, stream, NULL));
    return is_plausible(fps) ? fps : 0;
}

bool demuxer_has_timestamps(const demuxer *input) {
    return input->format && !input->bare && !(input->format->iformat->flags & AVFMT_NOTIMESTAMPS);
}

const char *demuxer_tag(const demuxer *input, const char *key) {
    const AVDictionaryEntry *tag = ffmpeg.av_dict_get(input->format->metadata, key, NULL, 0);
    return tag ? tag->value : NULL;
}

/* A video made from a recording keeps its tags, but not its metadata. */
bool demuxer_holds_recording(const demuxer *input) {
    return input->format && demuxer_tag(input, RECORDING_VERSION_TAG) &&
           input->format->nb_streams == 2 &&
           input->format->streams[RECORDING_METADATA]->codecpar->codec_id == AV_CODEC_ID_TEXT;
}

int64_t demuxer_stamp_ns(int64_t stamp, AVRational tick) {
    const int64_t limit_ns = INT64_MAX / 4;
    if (stamp == AV_NOPTS_VALUE ||
        !(fabs((double)stamp * av_q2d(tick) * NS_PER_S) < (double)limit_ns))
        return NO_STAMP;
    return ffmpeg.av_rescale_q(stamp, tick, (AVRational){.num = 1, .den = NS_PER_S});
}
