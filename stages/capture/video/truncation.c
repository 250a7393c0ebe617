#include "stages/capture/video/truncation.h"

#include <string.h>

enum {
    /* Of a cluster and a block together. */
    MOST_HEADER_BYTES = 96,
    /* What tags and an index may take after the last packet. */
    TRAILER_BYTES = 4096,
    INDEX_ENTRY_BYTES = 32,
    /* Pictures come out of a decoder up to this many packets after theirs went in. */
    SUSPECT_PACKETS = 64,
    /* Days of frames. More is a damaged header, and would flood the log. */
    MOST_MISSING = 1 << 24
};

static bool is_format(const demuxer *input, const char *name) {
    return strstr(input->format->iformat->name, name) != NULL;
}

/* An EBML size, whose leading zeros count its further bytes. 0 if it is left open or cut off. */
static int64_t read_ebml_size(const uint8_t *head, size_t size, size_t *at) {
    if (*at >= size || !head[*at])
        return 0;
    const size_t length = (size_t)__builtin_clz(head[*at]) - 23;
    if (*at + length > size)
        return 0;
    int64_t value = head[(*at)++] & 0xff >> length;
    for (size_t index = 1; index < length; index++)
        value = value << 8 | head[(*at)++];
    return value == (INT64_C(1) << 7 * length) - 1 ? 0 : value;
}

static int64_t find_stated_bytes(const demuxer *input) {
    const uint8_t *head = input->head;
    if (is_format(input, "avi")) {
        /* A writer that cannot seek leaves zeros or ones. */
        const uint32_t size = MKTAG(head[4], head[5], head[6], head[7]);
        return size && size != UINT32_MAX ? size + INT64_C(8) : 0;
    }
    if (!is_format(input, "matroska"))
        return 0;
    size_t at = 4;
    const size_t header_bytes = (size_t)read_ebml_size(head, sizeof input->head, &at);
    at += header_bytes + 4;
    if (at > sizeof input->head || memcmp(head + at - 4, "\x18\x53\x80\x67", 4) != 0)
        return 0;
    const int64_t segment_bytes = read_ebml_size(head, sizeof input->head, &at);
    return segment_bytes ? (int64_t)at + segment_bytes : 0;
}

truncation_check truncation_begin(const demuxer *input) {
    return (truncation_check){.input = input,
                              .back_to_back = is_format(input, "matroska") ||
                                              is_format(input, "avi") || is_format(input, "flv"),
                              .stated_bytes = find_stated_bytes(input)};
}

void truncation_note_damage(truncation_check *file) {
    file->suspect_until = file->packets + SUSPECT_PACKETS;
}

void truncation_add(truncation_check *file, const AVPacket *packet) {
    if (file->back_to_back && packet->pos >= 0) {
        if (file->packets && packet->pos - file->next_position > MOST_HEADER_BYTES) {
            file->passed_over_bytes = true;
            truncation_note_damage(file);
        }
        /* The packets of one laced block share its position. */
        file->next_position = FFMAX(file->next_position, packet->pos) + packet->size;
        for (int index = 0; index < packet->side_data_elems; index++)
            if (packet->side_data[index].type == AV_PKT_DATA_MATROSKA_BLOCKADDITIONAL)
                file->next_position += (int64_t)packet->side_data[index].size;
    }
    file->packets++;
    file->last_was_cut = packet->flags & AV_PKT_FLAG_CORRUPT;
    const int64_t stamp = FFMAX(packet->pts, packet->dts);
    if (stamp == AV_NOPTS_VALUE)
        return;
    const AVRational tick = file->input->format->streams[packet->stream_index]->time_base;
    const double end_s = ((double)stamp + (double)packet->duration) * av_q2d(tick);
    file->reached_s = fmax(file->reached_s, end_s);
    if (packet->stream_index == file->input->video_index)
        file->video_reached_s = fmax(file->video_reached_s, end_s);
}

static bool is_shorter_than_stated(const truncation_check *file) {
    const int64_t length = demuxer_length(file->input);
    return length >= 0 && length < FFMAX(file->stated_bytes, file->input->framing.asf_data_end);
}

bool truncation_explains_gap(const truncation_check *file) {
    return file->packets < file->suspect_until || is_shorter_than_stated(file) ||
           continuity_has_hole(&file->input->framing);
}

/* How much earlier the packets ended than the header says. */
static double find_shortfall_s(const truncation_check *file) {
    const AVFormatContext *format = file->input->format;
    const AVStream *video = demuxer_video(file->input);
    if (is_format(file->input, "avi"))
        return file->stated_bytes
                   ? (double)video->nb_frames * av_q2d(video->time_base) - file->video_reached_s
                   : 0;
    if (format->duration_estimation_method != AVFMT_DURATION_FROM_STREAM || format->duration <= 0)
        return 0;
    if (is_format(file->input, "mp4") || is_format(file->input, "mxf"))
        return (double)video->duration * av_q2d(video->time_base) - file->video_reached_s;
    return (double)format->duration / AV_TIME_BASE - file->reached_s;
}

uint64_t truncation_count_missing(const truncation_check *file, double fps) {
    const demuxer *input = file->input;
    const int64_t unread_bytes =
        file->back_to_back ? demuxer_length(input) - file->next_position : 0;
    /* A Matroska file that was written as a stream states no length, and has no index. */
    const bool ends_inside_block = is_format(input, "matroska") && !file->stated_bytes &&
                                   unread_bytes > MOST_HEADER_BYTES && input->format->duration <= 0;
    const bool ends_inside_packet = continuity_lacks_end(&input->framing, demuxer_length(input));
    const bool download_broke = demuxer_is_url(input) && input->io && input->io->error &&
                                input->io->pos < demuxer_length(input);
    /* RTSP shows no bytes, and the length that it states is rough. */
    const bool hung_up = !input->io && find_shortfall_s(file) > 1;
    /* These state their length to a frame. */
    const bool lacks_frames =
        (is_format(input, "ivf") || is_format(input, "mxf")) && find_shortfall_s(file) * fps > 1.5;
    const bool damaged = lacks_frames || download_broke || hung_up ||
                         is_shorter_than_stated(file) || input->broke_off || file->last_was_cut ||
                         (file->passed_over_bytes && is_format(input, "avi")) ||
                         unread_bytes > TRAILER_BYTES + INDEX_ENTRY_BYTES * (int64_t)file->packets;
    const double missing = damaged ? round(find_shortfall_s(file) * fps) : 0;
    return missing >= 1 ? (uint64_t)fmin(missing, MOST_MISSING)
                        : ends_inside_block || ends_inside_packet || download_broke;
}
