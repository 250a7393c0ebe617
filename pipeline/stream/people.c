#include "pipeline/stream/people.h"

#include "pipeline/engine/search.h"
#include "platform/clock.h"
#include "platform/error.h"
#include "stages/people/pose.h"

static saccade_face *faces_of(const saccade_frame *frame) {
    return (saccade_face *)(void *)frame->faces.data;
}

saccade_status people_open(stream_people *people, people_setup setup, const frame_pool *pool,
                           saccade_error *error) {
    people->setup = setup;
    people->visits = (visit_book){.zones = &setup.settings->zones,
                                  .crop_folder = setup.crop_folder,
                                  .tracks = setup.has_tracks ? &people->tracks : NULL};
    const size_t usual_bytes = USUAL_VISITS * sizeof(saccade_visit);
    bool reserved = bytes_reserve(&people->visits.followed, 4 * usual_bytes);
    for (saccade_frame *frame = pool->frames; frame < pool->frames + pool->count; frame++)
        reserved &= bytes_reserve(&frame->visits, usual_bytes) &&
                    (!setup.crop_folder || bytes_reserve(&frame->crops, usual_bytes));
    return reserved ? SACCADE_OK : FAIL_MEMORY(error, "the visits");
}

void people_close(stream_people *people) {
    visits_free(&people->visits);
}

saccade_status people_select(stream_people *people, saccade_frame *frame, saccade_error *error) {
    (void)error;
    saccade_result *result = &frame->result;
    const size_t found = result->face_count;
    result->face_count = search_choose_reported(people->setup.settings, people->setup.net, result,
                                                faces_of(frame), found);
    frame->unreported_faces = found - result->face_count;
    return SACCADE_OK;
}

saccade_status people_pose(stream_people *people, saccade_frame *frame, saccade_error *error) {
    (void)error;
    const saccade_result *result = &frame->result;
    for (size_t index = 0; index < result->face_count; index++) {
        saccade_face *face = &faces_of(frame)[index];
        face->sharpness = engine_sharpness(people->setup.detector, result, face);
        pose_from_landmarks(face);
        face->quality = pose_quality(face, result->width, result->height);
    }
    return SACCADE_OK;
}

static void follow_camera(stream_people *people, const saccade_result *result) {
    if (!people->tracks.count && !result->face_count) {
        camera_motion_forget(&people->motion);
        return;
    }
    const binarize_job *measured = engine_last_measures(people->setup.detector);
    const plane gray = measured->gray;
    float shift_px[2];
    camera_motion_estimate(&people->motion, &measured->tiles, gray.width, gray.height, shift_px);
    shift_px[0] *= (float)result->width / (float)gray.width;
    shift_px[1] *= (float)result->height / (float)gray.height;
    tracker_follow_camera(&people->tracks, shift_px, result->faces, result->face_count,
                          result->media_ns);
}

saccade_status people_tracks(stream_people *people, saccade_frame *frame, saccade_error *error) {
    (void)error;
    const people_setup *setup = &people->setup;
    const saccade_result *result = &frame->result;
    if (!setup->has_tracks)
        return SACCADE_OK;
    follow_camera(people, result);
    tracker_update(&people->tracks, faces_of(frame), result->face_count, result->media_ns,
                   setup->settings->smooth);
    if (frame->unreported_faces)
        tracker_continue(&people->tracks, faces_of(frame) + result->face_count,
                         frame->unreported_faces, search_weak_scores(setup->settings, setup->net),
                         result->media_ns);
    return SACCADE_OK;
}

saccade_status people_visits(stream_people *people, saccade_frame *frame, saccade_error *error) {
    (void)error;
    saccade_result *result = &frame->result;
    visits_follow(&people->visits, result, clock_utc_ns_at(result->monotonic_ns), &frame->visits,
                  &frame->crops);
    result->visits = (const saccade_visit *)(const void *)frame->visits.data;
    result->visit_count = frame->visits.size / sizeof *result->visits;
    return SACCADE_OK;
}

void people_lose_crops(stream_people *people) {
    visits_lose_crops(&people->visits);
}

void people_end_visits(stream_people *people, byte_buffer *leavings) {
    visits_end(&people->visits, leavings);
}
