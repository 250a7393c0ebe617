/* --serve: the live page, its pictures and events, and metrics. */
#include "pipeline/sinks/live/follower.h"
#include "pipeline/sinks/serve/server.h"
#include "platform/base/error.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef WITH_SERVE
typedef struct {
    frame_follower follower;
    history_reader *history;
    web_server *server;
} serve_sink;

static saccade_status open_history(sink *self, saccade_error *error) {
    serve_sink *serving = self->state;
    history_source *sources = calloc(self->source_count, sizeof *sources);
    if (!sources)
        return FAIL_MEMORY(error, "the live page");
    for (size_t index = 0; index < self->source_count; index++) {
        const sink_source *one = &self->sources[index];
        sources[index].name = one->name;
        sources[index].is_served = sink_serves(self, index);
        /* The events' own sink has refused a name that is too long. */
        sink_fill_in_name(one->settings->events, one->name, sources[index].events, NULL);
    }
    return history_open(sources, self->source_count, serving->follower.state, &serving->history,
                        error);
}

static saccade_status open_server(sink *self, saccade_error *error) {
    const saccade_settings *settings = self->settings;
    for (size_t index = 0; index < self->source_count; index++)
        if (sink_serves(self, index) && strcmp(self->sources[index].settings->serve_token_file,
                                               settings->serve_token_file) != 0)
            return FAIL(error, SACCADE_ERROR_USAGE,
                        "the sources that are served on %s must have the same serve-token-file",
                        self->target);
    access_rules rules;
    TRY(access_decide(self->target, settings->serve_token_file, settings->serve_hosts, &rules,
                      error));
    serve_sink *serving = self->state = calloc(1, sizeof *serving);
    if (!serving)
        return FAIL_MEMORY(error, "the live page");
    TRY(follower_open(&serving->follower, self, error));
    frame_follower *follower = &serving->follower;
    follower->thumbnails = thumbnails_create(live_source_count(follower->state));
    if (!follower->thumbnails)
        return FAIL_MEMORY(error, "the thumbnails");
    TRY(open_history(self, error));
    const web_content content = {.state = follower->state,
                                 .thumbnails = follower->thumbnails,
                                 .history = serving->history,
                                 .report = self->report};
    TRY(web_server_open(&rules, &content, &serving->server, error));
    char message[EVENT_MESSAGE_BYTES];
    snprintf(message, sizeof message, "the live page is at http://%s/%s",
             endpoint_describe(&rules.place).text, rules.token[0] ? " and asks for the token" : "");
    event_queue_tell(self->notices, message);
    return SACCADE_OK;
}

static saccade_status close_server(sink *self, saccade_error *error) {
    serve_sink *serving = self->state;
    if (serving) {
        web_server_close(serving->server);
        history_close(serving->history);
        follower_close(&serving->follower);
    }
    return sink_free_state(self, error);
}
#else
static saccade_status open_server(sink *self, saccade_error *error) {
    (void)self;
    return FAIL(error, SACCADE_ERROR_USAGE,
                "this build cannot serve: install libmicrohttpd-dev, and build again");
}
#endif

const sink_kind SERVE_SINK = {
    .setting = "serve",
    .offset = offsetof(saccade_settings, serve),
    .is_address = true,
    .can_share = true,
    .queue_frames = FOLLOWER_QUEUE_FRAMES,
    .open = open_server,
#ifdef WITH_SERVE
    .wants = follower_wants,
    .take = follower_take,
    .take_last_visits = follower_take_visits,
    .close = close_server,
#endif
};
