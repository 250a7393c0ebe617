/* Makes FFmpeg check a server's certificate, which by itself it does not. */
#ifndef SACCADE_CAPTURE_TLS_H
#define SACCADE_CAPTURE_TLS_H

#include "platform/os/ffmpeg.h"

#include <stdbool.h>

typedef struct {
    const char *ca; /* as in source_options */
    AVIOInterruptCB watch;
    const char *refusal; /* why an open failed, if a certificate is the cause; else NULL */
} tls_policy;

extern const char TLS_UNTRUSTED[];

bool tls_trusts_any(const tls_policy *policy);

/* Does avio_open2's work. `settings` may be NULL. */
int tls_open(tls_policy *policy, AVIOContext **io, const char *url, int flags,
             const AVDictionary *settings);

/* FFmpeg's code for a connection by `protocol`, "tcp" or "tls", to the URL's server, which is sent
 * nothing. */
int server_knock(const char *protocol, const char *url, int usual_port,
                 const AVIOInterruptCB *watch);

#endif
