/* Visits on the real tracker, with no pictures. */
#include "stages/people/visits.h"
#include "tests/support/check.h"
#include "tests/support/random.h"
#include "tests/unit/people/scene.h"

#include <stdio.h>

enum {
    PLACES = 4,
    MOST_IDS = 4096
};

static const int64_t PERIOD_NS = NS_PER_S / 10;
static const zone_list NO_ZONES;
static scene view;
static char answer[32]; /* of a stage, for the next frame */
static visit_book book;
static byte_buffer events, crops;

static int begin(void **state) {
    (void)state;
    scene_begin(&view, false);
    answer[0] = 0;
    book = (visit_book){.zones = &NO_ZONES, .crop_folder = "faces", .notes = text_ring_create()};
    return 0;
}

static int end(void **state) {
    (void)state;
    visits_free(&book);
    text_ring_free(book.notes);
    bytes_free(&events);
    bytes_free(&crops);
    return 0;
}

static saccade_face face_in_place(int place, float quality) {
    static const float LANDMARKS[SACCADE_LANDMARKS][2] = {
        {11, 20}, {29, 20}, {20, 30}, {13, 39}, {27, 39}};
    saccade_face face = face_at(500 * (float)place, 100);
    face.quality = quality;
    for (int point = 0; point < SACCADE_LANDMARKS; point++) {
        face.landmarks[point][0] = face.x + LANDMARKS[point][0];
        face.landmarks[point][1] = face.y + LANDMARKS[point][1];
    }
    return face;
}

static size_t count_of(const byte_buffer *list) {
    return list->size / sizeof(saccade_visit);
}

static const saccade_visit *visit_in(const byte_buffer *list, size_t index) {
    require(index < count_of(list));
    return (const saccade_visit *)(const void *)list->data + index;
}

static void show(int frame, saccade_face *faces, size_t count, saccade_head *head) {
    const saccade_note notes[] = {{.stage = "silent"},
                                  {.stage = "who", .json = answer[0] ? answer : NULL}};
    const saccade_result result = {.frame = (uint64_t)frame,
                                   .source = "door",
                                   .faces = faces,
                                   .heads = head,
                                   .width = view.frame.width,
                                   .height = view.frame.height,
                                   .notes = notes,
                                   .note_count = COUNT_OF(notes)};
    const int64_t time_ns = frame * PERIOD_NS;
    scene_show(&view, time_ns, faces, count, head, head != NULL);
    bytes_clear(&crops);
    visits_follow(&book, &view.tracks, &view.persons,
                  &(visit_frame){.result = &result,
                                 .now = {result.frame, time_ns, time_ns},
                                 .events = &events,
                                 .crops = &crops});
}

static void show_one(int frame, float quality) {
    saccade_face face = face_in_place(0, quality);
    snprintf(answer, sizeof answer, "%d", frame);
    show(frame, &face, 1, NULL);
}

static void show_head(int frame, float score) {
    saccade_head head = head_at(0, 100, score);
    show(frame, NULL, 0, &head);
}

static const char *json_of(const saccade_visit *visit) {
    static char text[1024];
    require(saccade_visit_json(visit, text, sizeof text) < sizeof text);
    return text;
}

TEST(every_id_arrives_once_and_leaves_once_after_its_last_sighting) {
    static struct {
        int sightings, arrivals, leavings, last_frame;
        float best;
    } ids[MOST_IDS];
    uint64_t seed = 4;
    bool present[PLACES] = {false};
    for (int frame = 0; frame <= 5000; frame++) {
        saccade_face faces[PLACES];
        size_t count = 0;
        for (int place = 0; place < PLACES; place++) {
            present[place] ^= random_between(&seed, 0, present[place] ? 5 : 25) == 0;
            if (present[place])
                faces[count++] = face_in_place(place, (random_signed(&seed) + 1) / 2);
        }
        bytes_clear(&events);
        show(frame, faces, count, NULL);
        for (const saccade_face *face = faces; face < faces + count; face++) {
            require(face->id < MOST_IDS && !ids[face->id].leavings);
            ids[face->id].last_frame = frame;
            if (++ids[face->id].sightings >= SIGHTINGS_TO_CONFIRM &&
                face->quality > ids[face->id].best)
                ids[face->id].best = face->quality;
        }
        if (frame == 5000)
            visits_end(&book, &events);
        for (size_t index = 0; index < count_of(&events); index++) {
            const saccade_visit *visit = visit_in(&events, index);
            ids[visit->id].arrivals += visit->event == SACCADE_VISIT_ARRIVED;
            ids[visit->id].leavings += visit->event == SACCADE_VISIT_LEFT;
            assert_int_equal(ids[visit->id].arrivals, 1);
            assert_int_equal(visit->last.frame, ids[visit->id].last_frame);
            assert_int_equal(visit->duration_ns,
                             (visit->last.frame - visit->first.frame) * PERIOD_NS);
            assert_true(visit->best_face.quality == ids[visit->id].best);
        }
    }
    int visits = 0;
    for (int id = 1; id < MOST_IDS; id++) {
        assert_int_equal(ids[id].leavings, ids[id].sightings >= SIGHTINGS_TO_CONFIRM);
        visits += ids[id].leavings;
    }
    assert_true(visits > 50);
}

TEST(a_frame_whose_crop_was_lost_is_not_the_best) {
    for (int frame = 0; frame < 3; frame++)
        show_one(frame, 0.5F);
    assert_string_equal(visit_in(&crops, 0)->crop_name, "19700101T000000.000Z-door-1.jpg");
    show_one(3, 0.9F);
    visits_lose_crops(&book);
    show_one(4, 0.4F);
    assert_int_equal(count_of(&crops), 0);
    show_one(5, 0.6F);
    assert_int_equal(count_of(&crops), 1);
    visits_end(&book, &events);
    assert_int_equal(visit_in(&events, 1)->best.frame, 5);
    assert_string_equal(visit_in(&events, 1)->crop_folder, "faces");
}

TEST(a_visit_whose_only_crop_was_lost_names_none) {
    for (int frame = 0; frame < 3; frame++)
        show_one(frame, 0.5F);
    visits_lose_crops(&book);
    visits_end(&book, &events);
    assert_null(visit_in(&events, 1)->crop_folder);
}

TEST(a_face_with_a_landmark_astray_is_the_best_only_if_no_sound_one_was_seen) {
    for (int frame = 0; frame < 20; frame++) {
        saccade_face face = face_in_place(0, frame == 8 ? 0.1F : 0.5F + 0.01F * (float)frame);
        face.landmarks[frame % SACCADE_LANDMARKS][1] += frame == 8 ? 0 : frame % 2 ? 12.0F : -12.0F;
        show(frame, &face, 1, NULL);
        assert_int_equal(count_of(&crops), frame >= 2 && frame <= 8);
    }
    visits_end(&book, &events);
    assert_int_equal(visit_in(&events, 1)->best.frame, 8);
}

TEST(with_heads_a_tilted_face_loses_to_an_upright_one_that_is_nearly_as_good) {
    scene_begin(&view, true);
    for (int frame = 0; frame < 10; frame++) {
        saccade_face face = face_in_place(0, frame == 4 ? 0.5F : 0.53F);
        saccade_head head = head_at(0, 100, STRONG);
        face.roll = frame == 4 ? 2 : -17;
        show(frame, &face, 1, &head);
    }
    visits_end(&book, &events);
    assert_int_equal(visit_in(&events, 1)->best.frame, 4);
}

TEST(a_faceless_visit_has_its_best_head_and_no_crop) {
    scene_begin(&view, true);
    for (int frame = 0; frame < 10; frame++) {
        show_head(frame, frame == 6 ? 0.95F : STRONG);
        assert_int_equal(count_of(&crops), 0);
    }
    visits_end(&book, &events);
    const saccade_visit *left = visit_in(&events, 1);
    assert_true(left->is_faceless && left->best.frame == 6 && !left->crop_folder);
    assert_contains(json_of(left), "\"box\":[-9,84,58,70],\"score\":0.95}}");
}

TEST(one_glimpse_of_the_face_beats_every_view_of_the_head) {
    scene_begin(&view, true);
    for (int frame = 0; frame < 20; frame++)
        if (frame == 10)
            show_one(frame, 0.01F);
        else
            show_head(frame, 0.99F);
    visits_end(&book, &events);
    assert_int_equal(count_of(&events), 2);
    const saccade_visit *left = visit_in(&events, 1);
    assert_true(visit_in(&events, 0)->is_faceless);
    assert_true(!left->is_faceless && left->best.frame == 10 && left->crop_folder);
    assert_true(left->first.frame == 0 && left->last.frame == 19);
}

TEST(a_copy_of_a_visit_has_the_notes_of_its_best_face_or_none) {
    for (int frame = 0; frame < 9; frame++) {
        show_one(frame, frame == 5 ? 0.8F : frame == 7 ? 0.9F : 0.5F);
        if (frame == 7)
            visits_lose_crops(&book);
    }
    visits_end(&book, &events);
    const saccade_visit arrived = *visit_in(&events, 0), left = *visit_in(&events, 1);
    assert_contains(json_of(&arrived), "\"index\":0,\"notes\":{\"who\":2}}");
    for (int later = 1; later < TEXT_RING_SLOTS; later++)
        text_ring_add(book.notes, later % 2 ? "1" : "0");
    char text[32];
    assert_int_equal(saccade_visit_notes(&arrived, text, sizeof text), 0);
    saccade_visit_notes(&left, text, sizeof text);
    assert_string_equal(text, "{\"who\":5}");
}

TEST(in_a_still_each_person_is_one_visit) {
    const saccade_face face = face_in_place(0, 0.5F);
    const saccade_head heads[] = {head_at(900, 100, STRONG), head_at(0, 100, STRONG)};
    const saccade_result result = {.source = "photos",
                                   .width = 2000,
                                   .height = 1000,
                                   .faces = &face,
                                   .face_count = 1,
                                   .heads = heads,
                                   .head_count = 2};
    visits_take_still(&book, &(visit_frame){.result = &result, .events = &events, .crops = &crops});
    assert_true(count_of(&events) == 4 && count_of(&crops) == 1);
    assert_true(!visit_in(&events, 1)->is_faceless && visit_in(&events, 3)->is_faceless);
}

#define VISIT_TEST(name) cmocka_unit_test_setup_teardown(name, begin, end)

int main(void) {
    const struct CMUnitTest tests[] = {
        VISIT_TEST(every_id_arrives_once_and_leaves_once_after_its_last_sighting),
        VISIT_TEST(a_frame_whose_crop_was_lost_is_not_the_best),
        VISIT_TEST(a_visit_whose_only_crop_was_lost_names_none),
        VISIT_TEST(a_face_with_a_landmark_astray_is_the_best_only_if_no_sound_one_was_seen),
        VISIT_TEST(with_heads_a_tilted_face_loses_to_an_upright_one_that_is_nearly_as_good),
        VISIT_TEST(a_faceless_visit_has_its_best_head_and_no_crop),
        VISIT_TEST(one_glimpse_of_the_face_beats_every_view_of_the_head),
        VISIT_TEST(a_copy_of_a_visit_has_the_notes_of_its_best_face_or_none),
        VISIT_TEST(in_a_still_each_person_is_one_visit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
