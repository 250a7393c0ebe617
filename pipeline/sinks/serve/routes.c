#include "pipeline/sinks/serve/routes.h"

#include "pipeline/sinks/serve/feeds.h"
#include "pipeline/sinks/serve/reply.h"
#include "pipeline/sinks/serve/status.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define JSON "application/json"
#define HTML "text/html; charset=utf-8"

enum {
    STATUS_TOO_LARGE = 413 /* the library has renamed it twice */
};

/* One document, so that a token in its address is all that a browser needs to load it. */
extern const char LIVE_PAGE[] __attribute__((visibility("hidden")));
__asm__(".pushsection .rodata\n"
        "LIVE_PAGE:\n"
        ".incbin \"index.html\"\n"
        ".ascii \"<style>\"\n"
        ".incbin \"style.css\"\n"
        ".ascii \"</style><script>\"\n"
        ".incbin \"common.js\"\n"
        ".incbin \"overlay.js\"\n"
        ".incbin \"editor.js\"\n"
        ".incbin \"visits.js\"\n"
        ".incbin \"sources.js\"\n"
        ".asciz \"</script>\"\n"
        ".popsection\n");

static const char *header(const web_client *client, const char *name) {
    return mhd.lookup_connection_value(client->connection, MHD_HEADER_KIND, name);
}

static bool has_token(const web_client *client) {
    static const char BEARER[] = "Bearer ";
    const access_rules *rules = &client->site->rules;
    const char *authorization = header(client, "Authorization");
    if (authorization && strncasecmp(authorization, BEARER, strlen(BEARER)) == 0)
        return access_is_token(rules, authorization + strlen(BEARER));
    if (access_is_token(
            rules, mhd.lookup_connection_value(client->connection, MHD_GET_ARGUMENT_KIND, "token")))
        return true;
    char *password = NULL;
    char *user = mhd.basic_auth_get_username_password(client->connection, &password);
    const bool is_token = access_is_token(rules, password);
    mhd.free(user);
    mhd.free(password);
    return is_token;
}

static bool has_body(const web_client *client) {
    const char *length = header(client, "Content-Length");
    return header(client, "Transfer-Encoding") || (length && strcmp(length, "0") != 0);
}

static mhd_result add_size(void *total, enum MHD_ValueKind kind, const char *key,
                           const char *value) {
    (void)kind;
    *(size_t *)total += strlen(key) + (value ? strlen(value) : 0) + strlen(": \r\n");
    return MHD_YES;
}

/* The library's own figure, MHD_CONNECTION_INFO_REQUEST_HEADER_SIZE, is wrong in 0.9.72. */
static size_t request_size(const web_client *client, const char *path) {
    size_t total = strlen(path);
    mhd.get_connection_values(client->connection, MHD_HEADER_KIND, add_size, &total);
    mhd.get_connection_values(client->connection, MHD_GET_ARGUMENT_KIND, add_size, &total);
    return total;
}

mhd_result routes_screen(web_client *client, const char *method, const char *path) {
    const access_rules *rules = &client->site->rules;
    if (request_size(client, path) > MAX_REQUEST_BYTES)
        return reply_refusal(client, MHD_HTTP_REQUEST_HEADER_FIELDS_TOO_LARGE,
                             "The request is too large.\n");
    if (!access_allows_host(rules, header(client, "Host")))
        return reply_refusal(client, MHD_HTTP_FORBIDDEN,
                             "The Host header does not name this machine. If the name is its own, "
                             "give it to --serve-hosts.\n");
    if (rules->token[0] && !has_token(client))
        return reply_refusal(client, MHD_HTTP_UNAUTHORIZED,
                             "Give the token as a password, as a bearer token, or as ?token=.\n");
    if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0)
        return reply_refusal(client, MHD_HTTP_METHOD_NOT_ALLOWED, "Nothing here can be changed.\n");
    if (has_body(client))
        return reply_refusal(client, STATUS_TOO_LARGE, "A request may have no body.\n");
    return MHD_YES;
}

static mhd_result reply_report(web_client *client, saccade_report_form form, const char *type) {
    char *text = saccade_report_render(client->site->report, form);
    bytes_append_text(&client->item, text ? text : "");
    client->item.failed |= !text;
    free(text);
    return reply_bytes(client, MHD_HTTP_OK, type, &client->item);
}

static bool is_path_of(const char *path, const char *folder, const char *name, const char *ending) {
    char expected[SACCADE_MAX_SOURCE_NAME + 32];
    snprintf(expected, sizeof expected, "/%s/%s.%s", folder, name, ending);
    return strcmp(path, expected) == 0;
}

mhd_result routes_answer(web_client *client, const char *path) {
    live_state *state = client->site->state;
    byte_buffer *body = &client->item;
    if (strcmp(path, "/") == 0) {
        bytes_append_text(body, LIVE_PAGE);
        return reply_bytes(client, MHD_HTTP_OK, HTML, body);
    }
    if (strcmp(path, "/status.json") == 0) {
        status_write(body, state, client->site->started_ns);
        return reply_bytes(client, MHD_HTTP_OK, JSON, body);
    }
    if (strcmp(path, "/regions.json") == 0) {
        status_write_regions(body, state);
        return reply_bytes(client, MHD_HTTP_OK, JSON, body);
    }
    if (strcmp(path, "/health") == 0) {
        const bool is_healthy = status_write_health(body, state);
        return reply_bytes(client, is_healthy ? MHD_HTTP_OK : MHD_HTTP_SERVICE_UNAVAILABLE, JSON,
                           body);
    }
    if (strcmp(path, "/metrics") == 0) {
        metrics_write(body, state, &client->site->counts);
        return reply_bytes(client, MHD_HTTP_OK, "text/plain; version=0.0.4; charset=utf-8", body);
    }
    if (strcmp(path, "/report.json") == 0)
        return reply_report(client, SACCADE_REPORT_JSON, JSON);
    if (strcmp(path, "/report.html") == 0)
        return reply_report(client, SACCADE_REPORT_HTML, HTML);
    if (strcmp(path, "/visits.json") == 0)
        return feed_visits(client);
    if (strcmp(path, "/thumbnail.jpg") == 0)
        return feed_thumbnail(client);
    if (strcmp(path, "/events") == 0)
        return feed_events(client);
    for (size_t source = 0; source < live_source_count(state); source++) {
        const char *name = live_source(state, source).name;
        if (is_path_of(path, "snapshot", name, "jpg"))
            return feed_snapshot(client, source, LIVE_SNAPSHOT);
        if (is_path_of(path, "view", name, "bin"))
            return feed_snapshot(client, source, LIVE_VIEW);
        if (is_path_of(path, "stream", name, "mjpeg"))
            return feed_pictures(client, source);
    }
    return reply_error(client, MHD_HTTP_NOT_FOUND, "There is no such page or source.\n");
}
