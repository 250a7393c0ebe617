#include "stages/capture/video/continuity.h"

#include "platform/os/ffmpeg.h"

#include <libavutil/intreadwrite.h>
#include <string.h>

enum {
    SIGNATURE_BYTES = 4,

    TRANSPORT_PACKET_BYTES = 188,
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
    HAS_PALETTE = 0x80
};

/* True if the unit has this many bytes. If not, it is taken again once it has. */
static bool has(continuity *check, size_t size) {
    check->wanted = FFMAX(check->wanted, size);
    return check->size >= size;
}

static void go_on(continuity *check, size_t skipped, void (*take_unit)(continuity *)) {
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
    if (!has(check, SIGNATURE_BYTES))
        return;
    check->broken = check->unit[0] != SYNC_BYTE || !follows_last_packet(check);
    /* Other formats, and packets of other sizes, fail by the second packet. */
    check->recognised |= !check->broken && check->position > (int64_t)2 * TRANSPORT_PACKET_BYTES;
    go_on(check, TRANSPORT_PACKET_BYTES - SIGNATURE_BYTES, take_transport_packet);
}

static void take_ogg_page(continuity *check) {
    uint8_t *page = check->unit;
    if (!has(check, OGG_HEADER_BYTES) || (check->broken = memcmp(page, "OggS", 4) != 0))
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

static void take_signature(continuity *check) {
    if (!has(check, SIGNATURE_BYTES))
        return;
    const bool ogg = memcmp(check->unit, "OggS", SIGNATURE_BYTES) == 0;
    check->recognised = ogg || memcmp(check->unit, "GIF8", SIGNATURE_BYTES) == 0;
    check->take_unit = ogg                 ? take_ogg_page
                       : check->recognised ? take_gif_header
                                           : take_transport_packet;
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
    return check->recognised &&
           (check->take_unit == take_transport_packet ? length % TRANSPORT_PACKET_BYTES > 0
                                                      : !check->complete);
}
