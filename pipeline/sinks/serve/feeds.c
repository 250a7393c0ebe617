#include "pipeline/sinks/serve/feeds.h"

#include "pipeline/sinks/serve/reply.h"
#include "platform/os/clock.h"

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

/* The source whose notes the client has gone longest without, or the count if it has all. */
static size_t find_new_notes(const web_client *client) {
    live_state *state = client->site->state;
    const size_t count = live_source_count(state);
    for (size_t turn = 1; turn <= count; turn++) {
        const size_t source = (client->source + turn) % count;
        if (live_last_item(state, source, LIVE_NOTES) > client->last_notes[source])
            return source;
    }
    return count;
}

static bool has_news(const web_client *client) {
    live_state *state = client->site->state;
    if (client->feed == FEED_HISTORY)
        return client->job.is_done;
    if (client->feed == FEED_EVENTS)
        return live_last_event(state) > client->last_number ||
               find_new_notes(client) < live_source_count(state);
    return live_await_item(state, client->source, client->picture, client->last_number);
}

mhd_result feed_snapshot(web_client *client, size_t source, live_item picture) {
    live_state *state = client->site->state;
    client->picture = picture;
    if (client->feed == FEED_NONE)
        begin_feed(client, FEED_SNAPSHOT, source, live_last_item(state, source, picture));
    if (has_news(client)) {
        live_copy_item(state, source, picture, &client->item);
        return reply_bytes(client, MHD_HTTP_OK,
                           picture == LIVE_VIEW ? "application/octet-stream" : "image/jpeg",
                           &client->item);
    }
    if (client->site->is_closing || is_out_of_patience(client, clock_now_ns()))
        return reply_error(client, MHD_HTTP_SERVICE_UNAVAILABLE, "The source gives no pictures.\n");
    park(client);
    return MHD_YES;
}

static const char *argument_of(const web_client *client, const char *name) {
    return mhd.lookup_connection_value(client->connection, MHD_GET_ARGUMENT_KIND, name);
}

/* The client's job is filled in. */
static mhd_result feed_history(web_client *client, const char *type) {
    history_job *job = &client->job;
    if (client->feed == FEED_NONE) {
        begin_feed(client, FEED_HISTORY, 0, 0);
        job->answer = &client->item;
        history_ask(client->site->history, job);
    }
    if (!job->is_done) {
        park(client);
        return MHD_YES;
    }
    if (job->status == SACCADE_OK)
        return reply_bytes(client, client->item.size ? MHD_HTTP_OK : MHD_HTTP_NO_CONTENT, type,
                           &client->item);
    return reply_bytes(client,
                       job->status == SACCADE_ERROR_USAGE ? MHD_HTTP_BAD_REQUEST
                                                          : MHD_HTTP_SERVICE_UNAVAILABLE,
                       "text/plain; charset=utf-8", &client->item);
}

mhd_result feed_visits(web_client *client) {
    if (client->feed == FEED_NONE)
        client->job = (history_job){.source = argument_of(client, "source"),
                                    .day = argument_of(client, "day"),
                                    .until_utc = argument_of(client, "until")};
    return feed_history(client, "application/json");
}

mhd_result feed_thumbnail(web_client *client) {
    if (client->feed != FEED_NONE)
        return feed_history(client, "image/jpeg");
    const web_site *site = client->site;
    const char *name = argument_of(client, "source"), *id = argument_of(client, "id");
    const char *arrived_utc = argument_of(client, "arrived");
    if (!name || !id || !arrived_utc)
        return reply_error(client, MHD_HTTP_BAD_REQUEST,
                           "Give a visit's source, id and arrived.\n");
    client->job = (history_job){
        .source = name, .id = (uint32_t)strtoul(id, NULL, 10), .arrived_utc = arrived_utc};
    const size_t source = live_find_source(site->state, name);
    if (source < live_source_count(site->state) &&
        thumbnails_copy(site->thumbnails, source, client->job.id, arrived_utc, &client->item))
        return reply_bytes(client, MHD_HTTP_OK, "image/jpeg", &client->item);
    return feed_history(client, "image/jpeg");
}

/* The boundary follows the picture at once, since a browser waits for it to show the picture. */
static void load_picture(web_client *client) {
    client->last_number =
        live_copy_item(client->site->state, client->source, LIVE_SNAPSHOT, &client->item);
    bytes_printf(&client->outgoing, "Content-Type: image/jpeg\r\nContent-Length: %zu\r\n\r\n",
                 client->item.size);
    bytes_append(&client->outgoing, client->item.data, client->item.size);
    bytes_append_text(&client->outgoing, "\r\n--" BOUNDARY "\r\n");
}

/* Notes have no id: only the latest are kept, and events go before them. */
static void load_event(web_client *client) {
    live_state *state = client->site->state;
    const uint64_t number = live_copy_event(state, client->last_number, &client->item);
    if (number) {
        client->site->counts.lost_events += number - client->last_number - 1;
        client->last_number = number;
        bytes_printf(&client->outgoing, "id: %" PRIu64 "\ndata: ", number);
    } else {
        const size_t source = client->source = find_new_notes(client);
        client->last_notes[source] = live_copy_item(state, source, LIVE_NOTES, &client->item);
        bytes_append_text(&client->outgoing, "event: notes\ndata: ");
    }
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
    client->picture = LIVE_SNAPSHOT;
    return begin_stream(client, FEED_PICTURES, source,
                        live_last_item(client->site->state, source, LIVE_SNAPSHOT));
}

mhd_result feed_events(web_client *client) {
    const uint64_t last = live_last_event(client->site->state);
    memset(client->last_notes, 0, sizeof client->last_notes);
    const char *header =
        mhd.lookup_connection_value(client->connection, MHD_HEADER_KIND, "Last-Event-ID");
    const uint64_t seen = header ? strtoull(header, NULL, 10) : last;
    /* A number that this run has not reached is an earlier run's. */
    return begin_stream(client, FEED_EVENTS, 0, seen <= last ? seen : 0);
}

void feed_attend(web_client *client, int64_t now_ns) {
    if (!client->is_parked)
        return;
    if (client->feed != FEED_HISTORY && is_out_of_patience(client, now_ns)) {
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
