#include "stages/output/encode/video/plain_mp4.h"

#include "platform/os/ffmpeg.h"

#include "platform/base/file.h"
#include "platform/base/output_guard.h"
#include <stdbool.h>

#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static bool copy_streams(const AVFormatContext *from, AVFormatContext *to) {
    for (unsigned index = 0; index < from->nb_streams; index++) {
        const AVStream *stream = from->streams[index];
        AVStream *copy = ffmpeg.avformat_new_stream(to, NULL);
        if (!copy || ffmpeg.avcodec_parameters_copy(copy->codecpar, stream->codecpar) < 0 ||
            ffmpeg.av_dict_copy(&copy->metadata, stream->metadata, 0) < 0 ||
            ffmpeg.av_dict_set(&copy->metadata, "encoder", OUTPUT_MARK, 0) < 0)
            return false;
        copy->codecpar->codec_tag = 0;
        copy->time_base = stream->time_base;
        copy->disposition = stream->disposition;
        copy->sample_aspect_ratio = stream->sample_aspect_ratio;
    }
    return true;
}

/* Packets from fragments come without their lengths, of which a muxer needs only the last. */
static bool copy_packets(AVFormatContext *from, AVFormatContext *to, int64_t last_picture_ticks) {
    AVPacket *packet = ffmpeg.av_packet_alloc();
    int code = packet ? 0 : AVERROR(ENOMEM);
    while (code >= 0 && (code = ffmpeg.av_read_frame(from, packet)) >= 0) {
        if (from->streams[packet->stream_index]->codecpar->codec_type == AVMEDIA_TYPE_VIDEO)
            packet->duration = last_picture_ticks;
        ffmpeg.av_packet_rescale_ts(packet, from->streams[packet->stream_index]->time_base,
                                    to->streams[packet->stream_index]->time_base);
        code = ffmpeg.av_interleaved_write_frame(to, packet);
    }
    ffmpeg.av_packet_free(&packet);
    return code == AVERROR_EOF && ffmpeg.av_write_trailer(to) >= 0 && to->pb->error >= 0;
}

static bool copy_file(const char *url, const char *copy_url, const char *container,
                      int64_t last_picture_ticks) {
    AVFormatContext *from = NULL, *to = NULL;
    AVDictionary *settings = NULL;
    ffmpeg.av_dict_set(&settings, "movflags", "faststart", 0);
    bool copied = ffmpeg.avformat_open_input(&from, url, NULL, NULL) >= 0 &&
                  ffmpeg.avformat_find_stream_info(from, NULL) >= 0 &&
                  ffmpeg.avformat_alloc_output_context2(&to, NULL, container, copy_url) >= 0;
    if (copied) {
        to->strict_std_compliance = FF_COMPLIANCE_EXPERIMENTAL;
        copied = copy_streams(from, to) &&
                 ffmpeg.avio_open2(&to->pb, copy_url, AVIO_FLAG_WRITE, NULL, NULL) >= 0 &&
                 ffmpeg.avformat_write_header(to, &settings) >= 0 &&
                 copy_packets(from, to, last_picture_ticks);
        copied &= ffmpeg.avio_closep(&to->pb) >= 0;
    }
    ffmpeg.av_dict_free(&settings);
    ffmpeg.avformat_free_context(to);
    ffmpeg.avformat_close_input(&from);
    return copied;
}

void plain_mp4_replace(const char *path, const char *container, int64_t last_picture_ticks) {
    char file[PATH_MAX], url[PATH_MAX + 8], draft_url[PATH_MAX + 40];
    const char *draft = draft_url + strlen("file:");
    struct stat facts;
    struct rlimit limit;
    file_resolve(path, file);
    /* FFmpeg's own write past a limit on size would raise a signal that ends the process. */
    if (stat(file, &facts) != 0 || getrlimit(RLIMIT_FSIZE, &limit) != 0 ||
        limit.rlim_cur / 2 < (rlim_t)facts.st_size)
        return;
    snprintf(url, sizeof url, "file:%s", file);
    snprintf(draft_url, sizeof draft_url, "%s.%ld.part", url, (long)getpid());
    if (!copy_file(url, draft_url, container, last_picture_ticks) ||
        chmod(draft, facts.st_mode & 0777) != 0 || rename(draft, file) != 0)
        unlink(draft);
}
