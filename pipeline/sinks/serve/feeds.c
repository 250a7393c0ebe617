#include "pipeline/sinks/serve/feeds.h"

#include "pipeline/sinks/serve/reply.h"
#include "platform/clock.h"

#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

#define BOUNDARY "saccade-frame"

/* After this long with nothing to send, a snapshot fails and a stream checks on its reader. */
#define PATIENCE_NS (5 * NS_PER_S)

enum {
    BLOCK_BYTES = 16 << 10
};

static void begin_feed(web_client *client, feed_kind feed, size_t source, uint64_t last_number) {
    client->feed = feed;
    client->source = source;
    client->last_number = last_number;
    client->fed_ns = clock_now_ns();
    client->has_hung_up = false;
}

static void park(web_client *client) {
    client->is_parked = true;
    mhd.suspend_connection(client->connection);
}

static bool is_out_of_patience(const web_client *client, int64_t now_ns) {
    return now_ns - client->fed_ns >= PATIENCE_NS;
}

static bool has_news(const web_client *client) {
    live_state *state = client->site->state;
    return client->feed == FEED_EVENTS
               ? live_last_visit_event(state) > client->last_number
               : live_await_picture(state, client->source, client->last_number);
}

mhd_result feed_snapshot(web_client *client, size_t source) {
    live_state *state = client->site->state;
    if (client->feed == FEED_NONE)
        begin_feed(client, FEED_SNAPSHOT, source, live_last_picture(state, source));
    if (has_news(client)) {
        live_copy_picture(state, source, &client->item);
        return reply_bytes(client, MHD_HTTP_OK, "image/jpeg", &client->item);
    }
    if (client->site->is_closing || is_out_of_patience(client, clock_now_ns()))
        return reply_error(client, MHD_HTTP_SERVICE_UNAVAILABLE, "The source gives no pictures.\n");
    park(client);
    return MHD_YES;
}

/* The boundary follows the picture at once, since a browser waits for it to show the picture. */
static void load_picture(web_client *client) {
    client->last_number = live_copy_picture(client->site->state, client->source, &client->item);
    bytes_printf(&client->outgoing, "Content-Type: image/jpeg\r\nContent-Length: %zu\r\n\r\n",
                 client->item.size);
    bytes_append(&client->outgoing, client->item.data, client->item.size);
    bytes_append_text(&client->outgoing, "\r\n--" BOUNDARY "\r\n");
}

static void load_event(web_client *client) {
    const uint64_t number =
        live_copy_visit_event(client->site->state, client->last_number, &client->item);
    client->site->counts.lost_events += number - client->last_number - 1;
    client->last_number = number;
    bytes_printf(&client->outgoing, "id: %" PRIu64 "\ndata: ", number);
    bytes_append(&client->outgoing, client->item.data, client->item.size);
    bytes_append_text(&client->outgoing, "\n\n");
}

static void load_next(web_client *client) {
    const int64_t now_ns = clock_now_ns();
    const bool is_events = client->feed == FEED_EVENTS;
    bytes_clear(&client->outgoing);
    client->sent = 0;
    if (has_news(client))
        (is_events ? load_event : load_picture)(client);
    else if (is_events && is_out_of_patience(client, now_ns))
        bytes_append_text(&client->outgoing, ":\n\n"); /* keeps a proxy from timing out */
    client->fed_ns = now_ns;
}

static ssize_t read_stream(void *argument, uint64_t position, char *block, size_t room) {
    web_client *client = argument;
    (void)position;
    if (client->sent == client->outgoing.size)
        load_next(client);
    if (client->has_hung_up || client->item.failed || client->outgoing.failed)
        return MHD_CONTENT_READER_END_WITH_ERROR;
    const size_t left = client->outgoing.size - client->sent, size = left < room ? left : room;
    if (!size && client->site->is_closing)
        return MHD_CONTENT_READER_END_OF_STREAM;
    if (size)
        memcpy(block, client->outgoing.data + client->sent, size);
    else
        park(client);
    client->sent += size;
    return (ssize_t)size;
}

static mhd_result begin_stream(web_client *client, feed_kind feed, size_t source,
                               uint64_t last_number) {
    if (client->site->counts.viewers == MAX_VIEWERS)
        return reply_refusal(client, MHD_HTTP_SERVICE_UNAVAILABLE, "Too many streams are open.\n");
    client->site->counts.viewers++;
    begin_feed(client, feed, source, last_number);
    bytes_append_text(&client->outgoing, feed == FEED_EVENTS ? ":\n\n" : "--" BOUNDARY "\r\n");
    return reply_with(client, MHD_HTTP_OK,
                      feed == FEED_EVENTS ? "text/event-stream"
                                          : "multipart/x-mixed-replace; boundary=" BOUNDARY,
                      mhd.create_response_from_callback(MHD_SIZE_UNKNOWN, BLOCK_BYTES, read_stream,
                                                        client, NULL));
}

mhd_result feed_pictures(web_client *client, size_t source) {
    return begin_stream(client, FEED_PICTURES, source,
                        live_last_picture(client->site->state, source));
}

mhd_result feed_events(web_client *client) {
    const uint64_t last = live_last_visit_event(client->site->state);
    const char *header =
        mhd.lookup_connection_value(client->connection, MHD_HEADER_KIND, "Last-Event-ID");
    const uint64_t seen = header ? strtoull(header, NULL, 10) : last;
    /* A number that this run has not reached is an earlier run's. */
    return begin_stream(client, FEED_EVENTS, 0, seen <= last ? seen : 0);
}

void feed_attend(web_client *client, int64_t now_ns) {
    if (!client->is_parked)
        return;
    if (is_out_of_patience(client, now_ns)) {
        /* The library does not watch a parked connection. */
        struct pollfd peer = {.fd = client->descriptor, .events = POLLRDHUP};
        client->has_hung_up = poll(&peer, 1, 0) > 0;
    } else if (!client->site->is_closing && !has_news(client)) {
        return;
    }
    client->is_parked = false;
    mhd.resume_connection(client->connection);
}

void feed_end(web_client *client) {
    client->site->counts.viewers -= client->feed == FEED_PICTURES || client->feed == FEED_EVENTS;
    client->feed = FEED_NONE;
    client->sent = 0;
    bytes_free(&client->item);
    bytes_free(&client->outgoing);
}
