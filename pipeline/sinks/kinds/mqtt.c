/* --mqtt: counts, visits, snapshots and deadline figures, for a broker. */
#include "pipeline/sinks/live/follower.h"
#include "pipeline/sinks/mqtt/link.h"
#include "platform/base/error.h"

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

/* Early and for much, so that the detector's thread, which all sources share, seldom waits. */
static void wait_for_room(sink *self) {
    const mqtt_sink *publishing = self->state;
    mqtt_link_wait(publishing->link, LIVE_KEPT_EVENTS / 4);
}

static void wait_before_event(sink *self, size_t source_index) {
    const mqtt_sink *publishing = self->state;
    if (self->sources[source_index].waits)
        mqtt_link_wait(publishing->link, LIVE_KEPT_EVENTS * 3 / 4);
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
                                 .state = publishing->follower.state,
                                 .tell = tell_run,
                                 .listener = self};
    publishing->follower.before_event = wait_before_event;
    for (size_t index = 0; index < self->source_count; index++) {
        const sink_source *one = &self->sources[index];
        publishing->follower.sources[index].snapshots_arrivals = one->settings->mqtt_snapshots;
        options.is_unpaced |= sink_serves(self, index) && one->waits;
    }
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
    .wait_for_room = wait_for_room,
    .wants = follower_wants,
    .take = follower_take,
    .take_last_visits = follower_take_visits,
    .close = close_link,
#endif
};
