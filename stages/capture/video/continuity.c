#include "stages/capture/video/continuity.h"

#include "platform/os/ffmpeg.h"

#include <libavutil/intreadwrite.h>
#include <string.h>

enum {
    SIGNATURE_BYTES = 8,

    TRANSPORT_PACKET_BYTES = 188,
    TRANSPORT_HEADER_BYTES = 4,
    SYNC_BYTE = 0x47,
    PADDING_STREAM = TRANSPORT_STREAMS - 1,
    HAS_PAYLOAD = 0x10,
    COUNTER_VALUES = 16,

    OGG_HEADER_BYTES = 27,
    OGG_FLAGS = 5,
    OGG_SEQUENCE = 18,
    OGG_CHECKSUM = 22,
    ENDS_STREAM = 4,

    GIF_HEADER_BYTES = 13,
    GIF_FLAGS = 10,
    GIF_DESCRIPTOR_BYTES = 10,
    HAS_PALETTE = 0x80,

    GUID_BYTES = 16,
    ASF_OBJECT_BYTES = 24,
    ASF_HEADER_BYTES = 30,
    ASF_DATA_HEADER_BYTES = 50,
    ASF_PACKET_SIZE = 92,
    ASF_PACKET_MARK = 0x82,

    KLV_KEY_BYTES = 16,
    LONG_FORM = 0x80,

    BOX_HEADER_BYTES = 8
};

/* The first four bytes tell ASF's objects apart. */
static const char ASF_HEADER[] = "\x30\x26\xb2\x75", ASF_FILE_PROPERTIES[] = "\xa1\xdc\xab\x8c",
                  ASF_DATA[] = "\x36\x26\xb2\x75", ASF_SIMPLE_INDEX[] = "\x90\x08\x00\x33",
                  ASF_INDEX[] = "\xd3\x29\xe2\xd6";
static const char KLV_PREFIX[] = "\x06\x0e\x2b\x34",
                  MXF_FOOTER[] = "\x06\x0e\x2b\x34\x02\x05\x01\x01\x0d\x01\x02\x01\x01\x04";

#define STARTS_WITH(bytes, start) (memcmp((bytes), (start), sizeof(start) - 1) == 0)

typedef void unit_reader(continuity *check);

/* True if the unit has this many bytes. If not, it is taken again once it has. */
static bool has(continuity *check, size_t size) {
    check->wanted = FFMAX(check->wanted, size);
    return check->size >= size;
}

static void go_on(continuity *check, size_t skipped, unit_reader *take_unit) {
    check->position += (int64_t)skipped;
    check->take_unit = take_unit;
    check->size = 0;
    check->wanted = 1;
}

static bool follows_last_packet(continuity *check) {
    const uint8_t *header = check->unit;
    const int stream = AV_RB16(header + 1) % TRANSPORT_STREAMS;
    if (stream == PADDING_STREAM || !(header[3] & HAS_PAYLOAD))
        return true;
    const int counter = header[3] % COUNTER_VALUES, last = check->counters[stream] - 1;
    check->counters[stream] = (uint8_t)(counter + 1);
    /* A packet may be sent twice. */
    return last < 0 || counter == last || counter == (last + 1) % COUNTER_VALUES;
}

static void take_transport_packet(continuity *check) {
    if (!has(check, TRANSPORT_HEADER_BYTES))
        return;
    check->broken = check->unit[0] != SYNC_BYTE || !follows_last_packet(check);
    /* Other formats, and packets of other sizes, fail by the second packet. */
    check->recognised |= !check->broken && check->position > (int64_t)2 * TRANSPORT_PACKET_BYTES;
    go_on(check, TRANSPORT_PACKET_BYTES - check->size, take_transport_packet);
}

static void take_ogg_page(continuity *check) {
    uint8_t *page = check->unit;
    if (!has(check, OGG_HEADER_BYTES) || (check->broken = !STARTS_WITH(page, "OggS")))
        return;
    check->complete = false;
    const size_t segments = page[OGG_HEADER_BYTES - 1];
    size_t size = OGG_HEADER_BYTES + segments;
    if (!has(check, size))
        return;
    for (size_t index = 0; index < segments; index++)
        size += page[OGG_HEADER_BYTES + index];
    if (!has(check, size))
        return;
    const uint32_t stated = AV_RB32(page + OGG_CHECKSUM);
    memset(page + OGG_CHECKSUM, 0, sizeof stated);
    check->broken = stated != ffmpeg.av_crc(ffmpeg.av_crc_get_table(AV_CRC_32_IEEE), 0, page, size);
    if (page[OGG_FLAGS] & ENDS_STREAM)
        check->pages_of_ended_streams += (uint64_t)AV_RL32(page + OGG_SEQUENCE) + 1;
    check->complete = ++check->pages == check->pages_of_ended_streams && !check->broken;
    go_on(check, 0, take_ogg_page);
}

static size_t palette_bytes(uint8_t flags) {
    return flags & HAS_PALETTE ? (size_t)6 << (flags & 7) : 0;
}

static void take_gif_block(continuity *check);

static void take_gif_data(continuity *check) {
    go_on(check, check->unit[0], check->unit[0] ? take_gif_data : take_gif_block);
}

/* An extension's label, or a picture's code size, comes before its data. */
static void take_gif_block(continuity *check) {
    const uint8_t kind = check->unit[0];
    check->complete = kind == ';';
    check->broken = kind != '!' && kind != ',';
    if (kind == '!')
        go_on(check, 1, take_gif_data);
    else if (kind == ',' && has(check, GIF_DESCRIPTOR_BYTES))
        go_on(check, palette_bytes(check->unit[GIF_DESCRIPTOR_BYTES - 1]) + 1, take_gif_data);
}

static void take_gif_header(continuity *check) {
    if (has(check, GIF_HEADER_BYTES))
        go_on(check, palette_bytes(check->unit[GIF_FLAGS]), take_gif_block);
}

/* Goes past a unit that states its whole size. */
static void pass_unit(continuity *check, uint64_t bytes, unit_reader *take_unit) {
    static const uint64_t MOST_BYTES = UINT64_C(1) << 48;
    check->broken |= bytes < check->size || bytes > MOST_BYTES;
    if (check->broken)
        return;
    go_on(check, bytes - check->size, take_unit);
    check->stated_end = FFMAX(check->stated_end, check->position);
}

/* What follows the last frame may be anything. */
static void take_trailer(continuity *check) {
    check->complete = check->broken = true;
}

static void take_asf_packet(continuity *check) {
    const uint8_t *start = check->unit;
    if (!has(check, sizeof(uint32_t)))
        return;
    if (STARTS_WITH(start, ASF_SIMPLE_INDEX) || STARTS_WITH(start, ASF_INDEX)) {
        check->broken = true;
        check->complete = !check->asf_data_end;
        return;
    }
    /* Either all packets begin with the same error correction flags, or none has any. */
    check->broken = check->asf_packets_are_marked ? *start != ASF_PACKET_MARK : !AV_RL32(start);
    check->asf_packets_are_marked |= *start == ASF_PACKET_MARK;
    pass_unit(check, check->asf_packet_bytes, take_asf_packet);
    if (check->asf_data_end && check->position >= check->asf_data_end)
        check->take_unit = take_trailer;
}

static void take_asf_object(continuity *check) {
    const uint8_t *object = check->unit;
    if (!has(check, ASF_OBJECT_BYTES))
        return;
    const uint64_t bytes = AV_RL64(object + GUID_BYTES);
    if (STARTS_WITH(object, ASF_FILE_PROPERTIES)) {
        if (!has(check, ASF_PACKET_SIZE + sizeof(uint32_t)))
            return;
        check->asf_packet_bytes = AV_RL32(object + ASF_PACKET_SIZE);
    }
    if (!STARTS_WITH(object, ASF_DATA)) {
        pass_unit(check, STARTS_WITH(object, ASF_HEADER) ? ASF_HEADER_BYTES : bytes,
                  take_asf_object);
        return;
    }
    /* A writer that cannot seek states no packets. */
    if (bytes > ASF_DATA_HEADER_BYTES && bytes < INT64_MAX / 2)
        check->stated_end = check->asf_data_end =
            check->position - ASF_OBJECT_BYTES + (int64_t)bytes;
    check->recognised = true;
    pass_unit(check, ASF_DATA_HEADER_BYTES, take_asf_packet);
}

static void take_klv(continuity *check) {
    const uint8_t *key = check->unit, *length = key + KLV_KEY_BYTES;
    if (!has(check, KLV_KEY_BYTES + 1) || (check->broken = !STARTS_WITH(key, KLV_PREFIX)))
        return;
    const size_t digits = *length & LONG_FORM ? *length - LONG_FORM : 0;
    if (!has(check, KLV_KEY_BYTES + 1 + digits))
        return;
    uint64_t bytes = digits ? 0 : *length;
    for (size_t index = 1; index <= digits; index++)
        bytes = bytes << 8 | length[index];
    check->recognised = true;
    pass_unit(check, check->size + bytes, STARTS_WITH(key, MXF_FOOTER) ? take_trailer : take_klv);
}

/* An MP4 without fragments lists its frames, so FFmpeg misses none. */
static void take_box(continuity *check) {
    const uint8_t *type = check->unit + sizeof(uint32_t);
    if (!has(check, BOX_HEADER_BYTES))
        return;
    const uint32_t short_size = AV_RB32(check->unit);
    if (short_size == 1 && !has(check, BOX_HEADER_BYTES + sizeof(uint64_t)))
        return;
    const bool is_fragment = STARTS_WITH(type, "moof");
    const bool is_last = STARTS_WITH(type, "mfra") || (!short_size && STARTS_WITH(type, "mdat"));
    check->recognised |= is_fragment;
    if (is_last)
        take_trailer(check);
    else
        pass_unit(check, short_size == 1 ? AV_RB64(type + 4) : short_size, take_box);
    /* A fragment's frames follow it, in a box of their own. */
    check->stated_end += is_fragment ? BOX_HEADER_BYTES : 0;
}

static unit_reader *reader_for(const uint8_t *head) {
    return STARTS_WITH(head, "OggS")       ? take_ogg_page
           : STARTS_WITH(head, "GIF8")     ? take_gif_header
           : STARTS_WITH(head, ASF_HEADER) ? take_asf_object
           : STARTS_WITH(head, KLV_PREFIX) ? take_klv
           : STARTS_WITH(head + 4, "ftyp") ? take_box
           : *head == SYNC_BYTE            ? take_transport_packet
                                           : NULL;
}

bool continuity_may_follow(const uint8_t *head) {
    return reader_for(head) != NULL;
}

static void take_signature(continuity *check) {
    if (!has(check, SIGNATURE_BYTES))
        return;
    check->take_unit = reader_for(check->unit);
    check->recognised = check->take_unit == take_ogg_page || check->take_unit == take_gif_header;
    if (!(check->broken = !check->take_unit))
        check->take_unit(check);
}

void continuity_add(continuity *check, int64_t position, const uint8_t *data, size_t size) {
    const int64_t end = position + (int64_t)size;
    while (!check->broken && check->position >= position && check->position < end) {
        const size_t taken = FFMIN(check->wanted - check->size, (size_t)(end - check->position));
        memcpy(check->unit + check->size, data + (check->position - position), taken);
        check->size += taken;
        check->position += (int64_t)taken;
        if (check->size == check->wanted)
            (check->take_unit ? check->take_unit : take_signature)(check);
    }
}

bool continuity_lacks_end(const continuity *check, int64_t length) {
    if (!check->recognised || check->complete)
        return false;
    if (check->take_unit == take_transport_packet)
        return length % TRANSPORT_PACKET_BYTES > 0;
    /* FFmpeg may seek past a unit that states its size, which ends the check and proves nothing. */
    return !check->stated_end || check->broken || (length >= 0 && check->stated_end > length) ||
           (check->size && check->position == length);
}
