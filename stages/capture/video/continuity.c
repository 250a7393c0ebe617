#include "stages/capture/video/continuity.h"

enum {
    SYNC_BYTE = 0x47,
    PADDING_STREAM = TRANSPORT_STREAMS - 1,
    HAS_PAYLOAD = 0x10,
    COUNTER_VALUES = 16
};

static bool follows_last(continuity *check) {
    const uint8_t *header = check->header;
    const int stream = (header[1] << 8 | header[2]) % TRANSPORT_STREAMS;
    if (header[0] != SYNC_BYTE)
        return false;
    if (stream == PADDING_STREAM || !(header[3] & HAS_PAYLOAD))
        return true;
    const int counter = header[3] % COUNTER_VALUES, last = check->counters[stream] - 1;
    check->counters[stream] = (uint8_t)(counter + 1);
    /* A packet may be sent twice. */
    return last < 0 || counter == last || counter == (last + 1) % COUNTER_VALUES;
}

void continuity_add(continuity *check, int64_t position, const uint8_t *data, size_t size) {
    const int64_t end = position + (int64_t)size;
    while (!check->broken && check->position >= position && check->position < end) {
        const size_t offset = (size_t)(check->position % TRANSPORT_PACKET_BYTES);
        check->header[offset] = data[check->position++ - position];
        if (offset + 1 < sizeof check->header)
            continue;
        check->position += TRANSPORT_PACKET_BYTES - (int64_t)sizeof check->header;
        check->broken = !follows_last(check);
        /* Other formats, and packets of other sizes, fail by the second packet. */
        check->started |= !check->broken && check->position > (int64_t)2 * TRANSPORT_PACKET_BYTES;
    }
}
