/* --mqtt: counts, visits, snapshots and deadline figures, for a broker. */
#include "pipeline/sinks/live/follower.h"
#include "pipeline/sinks/mqtt/link.h"
#include "platform/error.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#ifdef WITH_MQTT
typedef struct {
    frame_follower follower;
    broker_options broker;
    mqtt_link *link;
} mqtt_sink;

static void tell_run(void *listener, run_event event) {
    const sink *self = listener;
    if (event.kind)
        event_queue_log(self->sources[self->first_source].events, event);
    event_queue_tell(self->notices, event.message);
}

static saccade_status choose_discovery(const char *setting, const char **prefix,
                                       saccade_error *error) {
    if (!setting[0] || strcasecmp(setting, "on") == 0)
        *prefix = "homeassistant";
    else if (strcasecmp(setting, "off") == 0)
        *prefix = "";
    else if (strlen(setting) < PREFIX_BYTES && broker_is_topic_prefix(setting))
        *prefix = setting;
    else
        return FAIL(error, SACCADE_ERROR_USAGE,
                    "mqtt-discovery takes off, or a prefix of at most 255 bytes with no + or #");
    return SACCADE_OK;
}

/* Returns a bit for each place in the live state whose source has snapshots. */
static uint64_t choose_pictured(frame_follower *follower) {
    const sink *self = follower->owner;
    uint64_t pictured = 0;
    for (size_t index = 0; index < self->source_count; index++)
        if (sink_serves(self, index) && self->sources[index].settings->mqtt_snapshots) {
            follower->sources[index].pictures_arrivals = true;
            pictured |= UINT64_C(1) << follower->sources[index].place;
        }
    return pictured;
}

static saccade_status open_link(sink *self, saccade_error *error) {
    const saccade_settings *settings = self->settings;
    mqtt_sink *publishing = self->state = calloc(1, sizeof *publishing);
    if (!publishing)
        return FAIL_MEMORY(error, "MQTT");
    TRY(follower_open(&publishing->follower, self, error));
    const broker_files files = {.password = settings->mqtt_password_file,
                                .authority = settings->mqtt_ca,
                                .certificate = settings->mqtt_cert,
                                .key = settings->mqtt_key};
    mqtt_link_options options = {.broker = &publishing->broker,
                                 .pictured = choose_pictured(&publishing->follower),
                                 .state = publishing->follower.state,
                                 .tell = tell_run,
                                 .listener = self};
    TRY(broker_parse_url(self->target, &publishing->broker, error));
    TRY(broker_add_files(&publishing->broker, &files, error));
    TRY(choose_discovery(settings->mqtt_discovery, &options.discovery_prefix, error));
    return mqtt_link_open(&options, &publishing->link, error);
}

static saccade_status close_link(sink *self, saccade_error *error) {
    mqtt_sink *publishing = self->state;
    if (publishing) {
        mqtt_link_close(publishing->link);
        follower_close(&publishing->follower);
    }
    return sink_free_state(self, error);
}
#else
static saccade_status open_link(sink *self, saccade_error *error) {
    (void)self;
    return FAIL(error, SACCADE_ERROR_USAGE,
                "this build has no MQTT: install libmosquitto-dev, and build again");
}
#endif

const sink_kind MQTT_SINK = {
    .setting = "mqtt",
    .offset = offsetof(saccade_settings, mqtt),
    .is_address = true,
    .can_share = true,
    .queue_frames = FOLLOWER_QUEUE_FRAMES,
    .open = open_link,
#ifdef WITH_MQTT
    .wants = follower_wants,
    .take = follower_take,
    .take_last_visits = follower_take_visits,
    .close = close_link,
#endif
};
