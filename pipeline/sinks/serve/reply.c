#include "pipeline/sinks/serve/reply.h"

#include <string.h>

static const char POLICY[] = "default-src 'none'; script-src 'unsafe-inline'; "
                             "style-src 'unsafe-inline'; img-src 'self' blob: data:; "
                             "connect-src 'self'; base-uri 'none'; form-action 'none'";

mhd_result reply_with(web_client *client, unsigned status, const char *type,
                      struct MHD_Response *response) {
    if (!response)
        return MHD_NO;
    mhd.add_response_header(response, "Content-Type", type);
    mhd.add_response_header(response, "Cache-Control", "no-store");
    mhd.add_response_header(response, "Content-Security-Policy", POLICY);
    mhd.add_response_header(response, "X-Content-Type-Options", "nosniff");
    mhd.add_response_header(response, "Referrer-Policy", "no-referrer");
    if (status == MHD_HTTP_UNAUTHORIZED)
        mhd.add_response_header(response, "WWW-Authenticate",
                                "Basic realm=\"Saccade: any name, and the token as the password\"");
    if (status == MHD_HTTP_METHOD_NOT_ALLOWED)
        mhd.add_response_header(response, "Allow", "GET, HEAD");
    const mhd_result queued = mhd.queue_response(client->connection, status, response);
    mhd.destroy_response(response);
    return queued;
}

mhd_result reply_bytes(web_client *client, unsigned status, const char *type,
                       const byte_buffer *body) {
    if (body->failed)
        return reply_error(client, MHD_HTTP_INTERNAL_SERVER_ERROR, "Out of memory.\n");
    return reply_with(
        client, status, type,
        mhd.create_response_from_buffer(body->size, body->data, MHD_RESPMEM_MUST_COPY));
}

mhd_result reply_error(web_client *client, unsigned status, const char *message) {
    return reply_with(
        client, status, "text/plain; charset=utf-8",
        mhd.create_response_from_buffer(strlen(message), (void *)message, MHD_RESPMEM_PERSISTENT));
}

mhd_result reply_refusal(web_client *client, unsigned status, const char *message) {
    client->site->counts.refused_requests++;
    return reply_error(client, status, message);
}
