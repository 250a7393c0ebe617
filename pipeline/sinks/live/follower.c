#include "pipeline/sinks/live/follower.h"

#include "platform/error.h"
#include "stages/output/annotate_draw.h"
#include "stages/output/encode.h"
#include "stages/output/redact.h"
#include "stages/output/visit_json.h"

/* After this long, a frame that the runner never handed over no longer keeps out the next. */
#define CLAIM_NS NS_PER_S

enum {
    JPEG_QUALITY = 80
};

saccade_status follower_open(frame_follower *follower, const sink *owner, saccade_error *error) {
    const char *names[SACCADE_MAX_SOURCES];
    size_t count = 0;
    follower->owner = owner;
    monitor_init(&follower->guard);
    for (size_t index = 0; index < owner->source_count; index++)
        if (sink_serves(owner, index)) {
            follower->sources[index].place = count;
            names[count++] = owner->sources[index].name;
        }
    follower->state = live_state_create(names, count);
    return follower->state ? SACCADE_OK : FAIL_MEMORY(error, "the live figures");
}

void follower_close(frame_follower *follower) {
    for (size_t index = 0; index < SACCADE_MAX_SOURCES; index++) {
        masks_free(&follower->sources[index].followed);
        masks_free(&follower->sources[index].claimed_masks);
    }
    masks_free(&follower->masks);
    bytes_free(&follower->event);
    bytes_free(&follower->rgb);
    bytes_free(&follower->scratch);
    bytes_free(&follower->jpeg);
    live_state_free(follower->state);
    monitor_destroy(&follower->guard);
}

static const saccade_settings *settings_of(const frame_follower *follower,
                                           const saccade_frame *frame) {
    return follower->owner->sources[frame->result.source_index].settings;
}

static void add_visit(frame_follower *follower, const saccade_visit *visit) {
    const followed_source *watched = &follower->sources[visit->source_index];
    const size_t place = watched->place;
    const bool arrived = visit->event == SACCADE_VISIT_ARRIVED;
    bytes_clear(&follower->event);
    json_visit(&follower->event, NULL, visit);
    if (!follower->event.failed)
        live_add_visit_event(follower->state, place, arrived, (const char *)follower->event.data);
    if (arrived && watched->pictures_arrivals)
        live_await_picture(follower->state, place, UINT64_MAX);
}

void follower_take_visits(sink *self, const saccade_visit *visits, size_t count) {
    for (size_t index = 0; index < count; index++)
        add_visit(self->state, &visits[index]);
}

/* One frame at a time, so that an unpaced source is not held up by the encoder either. */
static bool claim(frame_follower *follower, followed_source *watched, const saccade_frame *frame) {
    const int64_t now_ns = clock_now_ns();
    monitor_enter(&follower->guard);
    const bool is_free = !watched->claimed_ns || now_ns - watched->claimed_ns > CLAIM_NS;
    if (is_free) {
        watched->claimed_ns = now_ns;
        watched->claimed_frame = frame->result.frame;
        masks_copy(&watched->claimed_masks, &watched->followed);
    }
    monitor_leave(&follower->guard);
    return is_free;
}

bool follower_wants(sink *self, const saccade_frame *frame) {
    frame_follower *follower = self->state;
    const saccade_result *result = &frame->result;
    followed_source *watched = &follower->sources[result->source_index];
    const frame_record record = frame_as_record(frame, false, false);
    live_add_frame(follower->state, watched->place, &record);
    follower_take_visits(self, result->visits, result->visit_count);
    if (settings_hide_faces(settings_of(follower, frame))) {
        const saccade_result found = frame_as_found(frame);
        masks_follow(&watched->followed, &found);
    }
    return frame_has_pixels(frame) && live_wants_picture(follower->state, watched->place) &&
           claim(follower, watched, frame);
}

static bool encode_picture(frame_follower *follower, const saccade_frame *frame) {
    const saccade_result *result = &frame->result;
    const saccade_settings *settings = settings_of(follower, frame);
    if (frame_to_rgb(frame, &follower->rgb, &follower->scratch, NULL) != SACCADE_OK)
        return false;
    uint8_t *rgb = follower->rgb.data;
    if (settings_hide_faces(settings))
        redact_rgb(rgb, result->width, result->height, &follower->masks,
                   settings_redact_style(settings));
    annotate_draw(rgb, result);
    return encode_jpeg(rgb, result->width, result->height, JPEG_QUALITY, &follower->jpeg, NULL) ==
           SACCADE_OK;
}

saccade_status follower_take(sink *self, const saccade_frame *frame, saccade_error *error) {
    frame_follower *follower = self->state;
    (void)error;
    followed_source *watched = &follower->sources[frame->result.source_index];
    monitor_enter(&follower->guard);
    const bool has_its_masks = watched->claimed_frame == frame->result.frame;
    masks_copy(&follower->masks, &watched->claimed_masks);
    monitor_leave(&follower->guard);
    if (!has_its_masks)
        return SACCADE_OK;
    if (encode_picture(follower, frame))
        live_put_picture(follower->state, watched->place, &follower->jpeg);
    monitor_enter(&follower->guard);
    if (watched->claimed_frame == frame->result.frame)
        watched->claimed_ns = 0;
    monitor_leave(&follower->guard);
    return SACCADE_OK;
}
