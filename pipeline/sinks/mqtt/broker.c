#include "pipeline/sinks/mqtt/broker.h"

#include "platform/base/error.h"
#include "platform/base/json.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

enum {
    PLAIN_PORT = 1883,
    TLS_PORT = 8883
};

static const char SYSTEM_AUTHORITIES[] = "/etc/ssl/certs/ca-certificates.crt";

static saccade_status refuse_url(const char *fault, saccade_error *error) {
    return FAIL(error, SACCADE_ERROR_USAGE,
                "mqtt takes mqtt://[USER[:PASSWORD]@]HOST[:PORT][/PREFIX], or mqtts:// for TLS, "
                "but %s",
                fault);
}

bool percent_decode(const char *text, const char *end, char *plain, size_t size) {
    for (; text < end && size > 1; size--) {
        const bool is_escape = end - text >= 3 && text[0] == '%' && isxdigit((uint8_t)text[1]) &&
                               isxdigit((uint8_t)text[2]);
        *plain = *text;
        if (is_escape)
            *plain = (char)strtol((const char[]){text[1], text[2], 0}, NULL, 16);
        if (!*plain++)
            return false;
        text += is_escape ? 3 : 1;
    }
    *plain = 0;
    return text == end;
}

static bool is_plain_text(const char *text) {
    for (size_t length; *text; text += length) {
        length = utf8_length(text);
        const uint8_t first = (uint8_t)text[0], second = (uint8_t)text[1];
        const bool is_control = first < ' ' || first == 0x7f || (first == 0xc2 && second < 0xa0);
        if (!length || is_control)
            return false;
    }
    return true;
}

bool broker_is_topic_prefix(const char *prefix) {
    return prefix[0] && prefix[0] != '$' && !strpbrk(prefix, "+#") && is_plain_text(prefix);
}

static saccade_status parse_login(const char *login, const char *end, broker_options *broker,
                                  saccade_error *error) {
    const char *colon = memchr(login, ':', (size_t)(end - login));
    if (!percent_decode(login, colon ? colon : end, broker->user, sizeof broker->user) ||
        (colon && !percent_decode(colon + 1, end, broker->password, sizeof broker->password)))
        return refuse_url("its login is too long, or has %00", error);
    return is_plain_text(broker->user) ? SACCADE_OK : refuse_url("its user is not text", error);
}

static saccade_status parse_prefix(const char *path, broker_options *broker, saccade_error *error) {
    path += strspn(path, "/");
    const char *end = path + strlen(path);
    while (end > path && end[-1] == '/')
        end--;
    if (path == end) {
        char machine[HOST_NAME_MAX + 1] = "";
        gethostname(machine, sizeof machine - 1);
        snprintf(broker->prefix, sizeof broker->prefix, "saccade/%s", machine);
    } else if (strchr(path, '?')) {
        return refuse_url("it has a query", error);
    } else if (!percent_decode(path, end, broker->prefix, sizeof broker->prefix)) {
        return refuse_url("its prefix is longer than 255 bytes, or has %00", error);
    }
    if (!broker_is_topic_prefix(broker->prefix))
        return refuse_url("its prefix has +, # or a control character, or begins with $", error);
    return SACCADE_OK;
}

saccade_status broker_parse_url(const char *url, broker_options *broker, saccade_error *error) {
    *broker = (broker_options){.uses_tls = strncasecmp(url, "mqtts://", strlen("mqtts://")) == 0};
    const char *scheme_end = strstr(url, "://");
    if (scheme_end && !broker->uses_tls && strncasecmp(url, "mqtt://", strlen("mqtt://")) != 0)
        return refuse_url("it has another scheme", error);
    if (!scheme_end && fnmatch("mqtt*[:/]/*", url, FNM_CASEFOLD) == 0)
        return refuse_url("its scheme is not followed by ://", error);
    const char *host = scheme_end ? scheme_end + strlen("://") : url;
    /* The last @, so that a password may have @ and / as it is typed. */
    const char *login_end = strrchr(host, '@');
    if (login_end) {
        TRY(parse_login(host, login_end, broker, error));
        host = login_end + 1;
    }
    const size_t host_length = strcspn(host, "/");
    if (!endpoint_parse(host, host_length, &broker->place) || !broker->place.host[0] ||
        !broker->place.port)
        return refuse_url("its host or port is not valid", error);
    if (broker->place.port == NO_PORT)
        broker->place.port = broker->uses_tls ? TLS_PORT : PLAIN_PORT;
    return parse_prefix(host + host_length, broker, error);
}

static saccade_status keep_path(const char *path, char kept[PATH_MAX], saccade_error *error) {
    if (path[0] && access(path, R_OK) != 0)
        return FAIL(error, SACCADE_ERROR_INPUT, "cannot read %s: %s", path, strerror(errno));
    snprintf(kept, PATH_MAX, "%s", path);
    return SACCADE_OK;
}

saccade_status broker_add_files(broker_options *broker, const broker_files *files,
                                saccade_error *error) {
    if (files->password[0] || (broker->user[0] && !broker->password[0]))
        TRY(secret_read("mqtt-password-file", files->password, PASSWORD_VARIABLE, broker->password,
                        error));
    if (broker->password[0] && !broker->user[0])
        return FAIL(error, SACCADE_ERROR_USAGE, "a password needs a user, as in mqtt://USER@HOST");
    if (!broker->uses_tls && (files->authority[0] || files->certificate[0] || files->key[0]))
        return FAIL(error, SACCADE_ERROR_USAGE,
                    "mqtt-ca, mqtt-cert and mqtt-key are for TLS, so the URL needs mqtts://");
    if (!files->certificate[0] != !files->key[0])
        return FAIL(error, SACCADE_ERROR_USAGE, "mqtt-cert and mqtt-key need each other");
    if (!broker->uses_tls)
        return SACCADE_OK;
    TRY(keep_path(files->authority[0] ? files->authority : SYSTEM_AUTHORITIES,
                  broker->authority_path, error));
    TRY(keep_path(files->certificate, broker->certificate_path, error));
    return keep_path(files->key, broker->key_path, error);
}
