#include "stages/capture/video/ledger.h"

#include "platform/base/error.h"
#include "stages/capture/timing/media_clock.h"
#include "stages/capture/video/demuxer.h"

enum {
    MOST_HELD_PACKETS = 32
};

static packet_record *record_of(packet_ledger *ledger, int64_t number) {
    return &ledger->records[(uint64_t)number % LEDGER_RECORDS];
}

void ledger_begin(packet_ledger *ledger, const AVStream *stream) {
    *ledger = (packet_ledger){.tick = stream->time_base,
                              .starts_anywhere = stream->codecpar->codec_id == AV_CODEC_ID_H264,
                              .last_pts = INT64_MIN,
                              .last_dts = INT64_MIN};
}

void ledger_add(packet_ledger *ledger, AVPacket *packet, packet_history history) {
    packet_record *record = record_of(ledger, ledger->sent);
    record->key = packet->flags & AV_PKT_FLAG_KEY;
    ledger->sent_key |= record->key;
    ledger->undecodable += !ledger->sent_key && !ledger->gave_picture;
    record->follows_key = ledger->sent_key;
    record->last_key = ledger->last_key = record->key ? ledger->sent : ledger->last_key;
    record->corrupt = packet->flags & AV_PKT_FLAG_CORRUPT;
    record->answered = false;
    record->pts = packet->pts;
    record->buffers = 0;
    record->history = history;
    packet->pts = ledger->sent++;
}

/* H.264 and HEVC make up a gray or repeated picture for a reference that never came, and flag
 * nothing. The only sign is that one packet takes a second buffer. */
void ledger_count_buffer(packet_ledger *ledger, int64_t number) {
    packet_record *record = record_of(ledger, number);
    if (++record->buffers > 1 && !record->key && record->follows_key)
        ledger->made_up_at = number;
}

/* Some containers, such as AVI, have sound times only in the order of decoding. */
static int64_t choose_stamp_ns(packet_ledger *ledger, int64_t pts, int64_t dts) {
    if (pts != AV_NOPTS_VALUE) {
        ledger->pts_faults += pts <= ledger->last_pts;
        ledger->last_pts = pts;
    }
    if (dts != AV_NOPTS_VALUE) {
        ledger->dts_faults += dts <= ledger->last_dts;
        ledger->last_dts = dts;
    }
    const bool trusts_pts = ledger->pts_faults <= ledger->dts_faults || dts == AV_NOPTS_VALUE;
    return demuxer_stamp_ns(pts != AV_NOPTS_VALUE && trusts_pts ? pts : dts, ledger->tick);
}

/* Why the picture cannot be trusted, or NULL. */
static const char *find_damage(packet_ledger *ledger, const AVFrame *picture,
                               const packet_record *record) {
    const bool stands_alone = record->key || picture->pict_type == AV_PICTURE_TYPE_I;
    const int64_t made_up_at = ledger->made_up_at;
    const bool lacks_reference =
        record->buffers > 1 || (record->last_key < made_up_at && made_up_at < picture->pts);
    const char *damage = NULL;
    if (record->corrupt || picture->decode_error_flags || (picture->flags & AV_FRAME_FLAG_CORRUPT))
        damage = "part of it is missing";
    else if (!stands_alone && (lacks_reference || ledger->damaged))
        damage = "a frame that it is predicted from is missing or damaged";
    if (stands_alone || picture->pict_type != AV_PICTURE_TYPE_B)
        ledger->damaged = damage != NULL;
    return damage;
}

/* After a lost key frame, H.264's pictures seem out of order, and FFmpeg gives none of them. Other
 * packets rightly have no picture of their own, such as a second field. */
static uint64_t write_off_packets(packet_ledger *ledger, int64_t before_number) {
    const int64_t unanswered = before_number - ledger->answered;
    if (unanswered <= 0)
        return 0;
    ledger->answered = before_number;
    const bool lacked_reference = ledger->made_up_at > ledger->written_off_at;
    ledger->written_off_at = before_number;
    return lacked_reference ? (uint64_t)unanswered : 0;
}

saccade_status ledger_judge_end(packet_ledger *ledger, saccade_error *error) {
    const uint64_t withheld = write_off_packets(ledger, ledger->sent);
    if (!withheld)
        return SACCADE_END;
    ledger->withheld = withheld - 1;
    ledger->stamp_ns = NO_STAMP;
    return FAIL(error, SACCADE_ERROR_FRAME, "bad video frame: its key frame is missing");
}

saccade_status ledger_judge(packet_ledger *ledger, const AVFrame *picture, saccade_error *error) {
    const int64_t number = picture->pts == AV_NOPTS_VALUE ? ledger->sent - 1 : picture->pts;
    packet_record *record = record_of(ledger, number);
    /* A stream may be joined between key frames. */
    if (!ledger->gave_picture && !record->follows_key) {
        if (picture->pict_type != AV_PICTURE_TYPE_I && !ledger->starts_anywhere)
            return SACCADE_AGAIN;
        ledger->undecodable = (uint64_t)FFMAX(picture->pts, 0);
    }
    const char *damage = find_damage(ledger, picture, record);
    if (record->answered && number < ledger->repeated_until)
        return SACCADE_AGAIN;
    ledger->gave_picture = record->answered = true;
    ledger->withheld = record->key ? write_off_packets(ledger, picture->pts) : 0;
    ledger->answered++;
    ledger->stamp_ns = choose_stamp_ns(ledger, record->pts, picture->pkt_dts);
    ledger->history = record->history;
    return damage ? FAIL(error, SACCADE_ERROR_FRAME, "bad video frame: %s", damage) : SACCADE_OK;
}

saccade_status ledger_judge_error(packet_ledger *ledger, int64_t number, int code,
                                  saccade_error *error) {
    packet_record *record = record_of(ledger, number);
    if (!ledger->sent_key && !ledger->gave_picture)
        return SACCADE_AGAIN;
    ledger->damaged = true;
    if (record->answered && number < ledger->repeated_until)
        return SACCADE_AGAIN;
    record->answered = true;
    ledger->answered++;
    ledger->stamp_ns = NO_STAMP;
    return FAIL(error, SACCADE_ERROR_FRAME, "bad video frame: %s", ffmpeg_explain(code).text);
}

int64_t ledger_pending(const packet_ledger *ledger) {
    return ledger->sent - ledger->answered;
}

int64_t ledger_go_back(packet_ledger *ledger) {
    int64_t owed = FFMAX(ledger->sent - MOST_HELD_PACKETS, 0);
    while (owed < ledger->sent && record_of(ledger, owed)->answered)
        owed++;
    const int64_t key = owed < ledger->sent ? record_of(ledger, owed)->last_key : ledger->last_key;
    const bool key_is_kept = key > ledger->sent - LEDGER_RECORDS;
    const int64_t first = key_is_kept ? key : owed;
    for (int64_t number = first; number < ledger->sent; number++)
        record_of(ledger, number)->buffers = 0;
    ledger->repeated_until = ledger->sent;
    ledger->damaged = !key_is_kept;
    ledger->made_up_at = key_is_kept ? 0 : owed;
    return first;
}
