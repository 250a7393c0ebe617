#include "stages/capture/network/tls.h"

#include "platform/base/file.h"
#include "platform/os/library.h"

#include <pthread.h>
#include <strings.h>

enum {
    NAME_BYTES = 256,
    HTTP_PORT = 80,
    HTTPS_PORT = 443,
    MOST_FILE_BYTES = 1 << 20,
    GNUTLS_PEM = 1,
    GNUTLS_DNS_NAME = 1
};

const char TLS_UNTRUSTED[] =
    "its certificate, or that of a server it leads to, is not trusted or is for another name; give "
    "a camera's own with --source-ca FILE";
static const char NAME_UNCHECKED[] =
    "this FFmpeg is built without GnuTLS, so it would take a certificate for any other name; give "
    "the server's own with --source-ca FILE";

typedef struct {
    const uint8_t *data;
    unsigned size;
} gnutls_bytes;

/* What is used of the library with which Debian's and Ubuntu's FFmpeg does TLS. */
static struct {
    int (*init)(void **certificate);
    void (*deinit)(void *certificate);
    int (*import)(void *certificate, const gnutls_bytes *bytes, int format);
    int (*get_subject_alt_name)(void *certificate, unsigned index, char *name, size_t *size,
                                unsigned *critical);
    int (*get_dn_by_oid)(void *certificate, const char *oid, unsigned index, unsigned raw,
                         char *name, size_t *size);
} x509;
static library_loader loader;

static void load_once(void) {
    library_open(&loader, "libgnutls.so.30");
#define BIND(name) library_bind(&loader, "gnutls_x509_crt_" #name, &x509.name)
    BIND(init);
    BIND(deinit);
    BIND(import);
    BIND(get_subject_alt_name);
    BIND(get_dn_by_oid);
#undef BIND
}

static bool read_owner(const char *path, char name[NAME_BYTES]) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_once);
    static const char COMMON_NAME[] = "2.5.4.3";
    byte_buffer file = {0};
    void *certificate;
    bool found = false;
    if (!loader.failure[0] && file_read(path, MOST_FILE_BYTES, &file, NULL) == SACCADE_OK &&
        x509.init(&certificate) == 0) {
        found =
            x509.import(certificate, &(gnutls_bytes){file.data, (unsigned)file.size}, GNUTLS_PEM) ==
                0 &&
            (x509.get_subject_alt_name(certificate, 0, name, &(size_t){NAME_BYTES}, NULL) ==
                 GNUTLS_DNS_NAME ||
             x509.get_dn_by_oid(certificate, COMMON_NAME, 0, 0, name, &(size_t){NAME_BYTES}) == 0);
        x509.deinit(certificate);
    }
    bytes_free(&file);
    return found;
}

bool tls_trusts_any(const tls_policy *policy) {
    return policy->ca && strcmp(policy->ca, "any") == 0;
}

/* With OpenSSL, FFmpeg checks who signed a certificate but not for whom, and anyone can have one
 * that the system's authorities signed. */
static bool would_trust_strangers(const tls_policy *policy) {
    return !policy->ca && !strstr(ffmpeg.avformat_configuration(), "--enable-gnutls");
}

/* These settings follow a redirection too. */
static int open_checked(const tls_policy *policy, AVIOContext **io, const char *url, int flags,
                        const AVDictionary *settings, const char *owner) {
    AVDictionary *all = NULL;
    ffmpeg.av_dict_copy(&all, settings, 0);
    if (!tls_trusts_any(policy)) {
        ffmpeg.av_dict_set_int(&all, "tls_verify", 1, 0);
        ffmpeg.av_dict_set(&all, "ca_file", policy->ca, 0);
        ffmpeg.av_dict_set(&all, "verifyhost", owner, 0);
    }
    if (would_trust_strangers(policy))
        ffmpeg.av_dict_set(&all, "protocol_blacklist", "tls", 0);
    const int code = ffmpeg.avio_open2(io, url, flags, &policy->watch, &all);
    ffmpeg.av_dict_free(&all);
    return code;
}

int server_knock(const char *protocol, const char *url, int usual_port,
                 const AVIOInterruptCB *watch) {
    char host[NAME_BYTES], server[2 * NAME_BYTES];
    int port;
    ffmpeg.av_url_split(NULL, 0, NULL, 0, host, sizeof host, &port, NULL, 0, url);
    const bool ipv6 = strchr(host, ':') != NULL;
    snprintf(server, sizeof server, "%s://%s%s%s:%d", protocol, ipv6 ? "[" : "", host,
             ipv6 ? "]" : "", port < 0 ? usual_port : port);
    AVIOContext *io = NULL;
    const int code = ffmpeg.avio_open2(&io, server, AVIO_FLAG_READ, watch, NULL);
    ffmpeg.avio_closep(&io);
    return code;
}

int tls_open(tls_policy *policy, AVIOContext **io, const char *url, int flags,
             const AVDictionary *settings) {
    int code = open_checked(policy, io, url, flags, settings, NULL);
    if (code == AVERROR(EINVAL) && would_trust_strangers(policy))
        policy->refusal = NAME_UNCHECKED;
    if (code != AVERROR(EIO) || tls_trusts_any(policy))
        return code;
    /* A camera's own certificate seldom names the address at which it is reached. */
    char owner[NAME_BYTES];
    if (policy->ca && read_owner(policy->ca, owner))
        code = open_checked(policy, io, url, flags, settings, owner);
    /* A name that is not found has the same code. So has a redirection to a refused server. */
    const bool plain = strncasecmp(url, "http://", 7) == 0;
    if (code == AVERROR(EIO) && server_knock(plain ? "tcp" : "tls", url,
                                             plain ? HTTP_PORT : HTTPS_PORT, &policy->watch) >= 0)
        policy->refusal = TLS_UNTRUSTED;
    return code;
}
