/* Which broker to join, as whom, and under which topics. */
#ifndef SACCADE_SINKS_MQTT_BROKER_H
#define SACCADE_SINKS_MQTT_BROKER_H

#include "pipeline/sinks/live/endpoint.h"
#include "pipeline/sinks/live/secret.h"

#include <limits.h>

#define PASSWORD_VARIABLE "SACCADE_MQTT_PASSWORD"

enum {
    PREFIX_BYTES = 256
};

typedef struct {
    endpoint place;
    bool uses_tls;
    char user[SECRET_BYTES], password[SECRET_BYTES]; /* either may be empty */
    char prefix[PREFIX_BYTES];
    char authority_path[PATH_MAX], certificate_path[PATH_MAX], key_path[PATH_MAX]; /* or empty */
} broker_options;

/* The settings beside the URL. Each may be empty. */
typedef struct {
    const char *password, *authority, *certificate, *key;
} broker_files;

/* Reads mqtt[s]://[USER[:PASSWORD]@]HOST[:PORT][/PREFIX]. No error repeats the password. */
saccade_status broker_parse_url(const char *url, broker_options *broker, saccade_error *error);

/* Adds the password and the files for TLS, and checks that they can be used. */
saccade_status broker_add_files(broker_options *broker, const broker_files *files,
                                saccade_error *error);

/* Undoes %XX. False if the text does not fit, or has %00. */
bool percent_decode(const char *text, const char *end, char *plain, size_t size);

/* True if MQTT lets a published topic begin with it. */
bool broker_is_topic_prefix(const char *prefix);

#endif
