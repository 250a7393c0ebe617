#include "pipeline/sinks/serve/routes.h"

#include "pipeline/sinks/serve/feeds.h"
#include "pipeline/sinks/serve/page.h"
#include "pipeline/sinks/serve/reply.h"
#include "pipeline/sinks/serve/status.h"
#include "platform/inline.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define JSON "application/json"
#define HTML "text/html; charset=utf-8"

enum {
    STATUS_TOO_LARGE = 413 /* the library has renamed it twice */
};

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

static unsigned write_page(web_site *site, byte_buffer *body) {
    (void)site;
    bytes_append_text(body, LIVE_PAGE);
    return MHD_HTTP_OK;
}

static unsigned write_status(web_site *site, byte_buffer *body) {
    status_write(body, site->state);
    return MHD_HTTP_OK;
}

static unsigned write_health(web_site *site, byte_buffer *body) {
    return status_write_health(body, site->state) ? MHD_HTTP_OK : MHD_HTTP_SERVICE_UNAVAILABLE;
}

static unsigned write_metrics(web_site *site, byte_buffer *body) {
    metrics_write(body, site->state, &site->counts);
    return MHD_HTTP_OK;
}

static unsigned write_report(const web_site *site, saccade_report_form form, byte_buffer *body) {
    char *text = saccade_report_render(site->report, form);
    if (text)
        bytes_append_text(body, text);
    else
        body->failed = true;
    free(text);
    return MHD_HTTP_OK;
}

static unsigned write_report_json(web_site *site, byte_buffer *body) {
    return write_report(site, SACCADE_REPORT_JSON, body);
}

static unsigned write_report_html(web_site *site, byte_buffer *body) {
    return write_report(site, SACCADE_REPORT_HTML, body);
}

static const struct {
    const char *path, *type;
    unsigned (*write)(web_site *site, byte_buffer *body);
} DOCUMENTS[] = {
    {"/", HTML, write_page},
    {"/status.json", JSON, write_status},
    {"/health", JSON, write_health},
    {"/metrics", "text/plain; version=0.0.4; charset=utf-8", write_metrics},
    {"/report.json", JSON, write_report_json},
    {"/report.html", HTML, write_report_html},
};

static bool is_path_of(const char *path, const char *folder, const char *name, const char *ending) {
    char expected[SACCADE_MAX_SOURCE_NAME + 32];
    snprintf(expected, sizeof expected, "/%s/%s.%s", folder, name, ending);
    return strcmp(path, expected) == 0;
}

mhd_result routes_answer(web_client *client, const char *path) {
    for (size_t index = 0; index < COUNT_OF(DOCUMENTS); index++) {
        if (strcmp(path, DOCUMENTS[index].path) != 0)
            continue;
        const unsigned status = DOCUMENTS[index].write(client->site, &client->item);
        return reply_bytes(client, status, DOCUMENTS[index].type, &client->item);
    }
    if (strcmp(path, "/events") == 0)
        return feed_events(client);
    for (size_t source = 0; source < live_source_count(client->site->state); source++) {
        const char *name = live_source_name(client->site->state, source);
        if (is_path_of(path, "snapshot", name, "jpg"))
            return feed_snapshot(client, source);
        if (is_path_of(path, "stream", name, "mjpeg"))
            return feed_pictures(client, source);
    }
    return reply_error(client, MHD_HTTP_NOT_FOUND, "There is no such page or source.\n");
}
