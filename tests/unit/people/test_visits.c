/* Visits on the real tracker, with no pictures. */
#include "platform/clock.h"
#include "stages/people/visits.h"
#include "tests/support/check.h"
#include "tests/support/random.h"

enum {
    PLACES = 4,
    MOST_IDS = 4096
};

static const int64_t PERIOD_NS = NS_PER_S / 10;
static const zone_list NO_ZONES;
static tracker tracks;
static visit_book book;
static byte_buffer events, crops;

static int begin(void **state) {
    (void)state;
    memset(&tracks, 0, sizeof tracks);
    book = (visit_book){.zones = &NO_ZONES, .crop_folder = "faces", .tracks = &tracks};
    return 0;
}

static int end(void **state) {
    (void)state;
    visits_free(&book);
    bytes_free(&events);
    bytes_free(&crops);
    return 0;
}

static saccade_face face_at(int place, float quality) {
    return (saccade_face){.x = 500 * (float)place,
                          .y = 100,
                          .width = 40,
                          .height = 50,
                          .score = 0.9F,
                          .quality = quality};
}

static size_t count_of(const byte_buffer *list) {
    return list->size / sizeof(saccade_visit);
}

static const saccade_visit *visit_in(const byte_buffer *list, size_t index) {
    require(index < count_of(list));
    return (const saccade_visit *)(const void *)list->data + index;
}

static void show(int frame, saccade_face *faces, size_t count) {
    const saccade_result result = {.frame = (uint64_t)frame,
                                   .source = "door",
                                   .width = 2000,
                                   .height = 1000,
                                   .media_ns = frame * PERIOD_NS,
                                   .faces = faces,
                                   .face_count = count};
    tracker_update(&tracks, faces, count, result.media_ns, false);
    bytes_clear(&crops);
    visits_follow(&book, &result, result.media_ns, &events, &crops);
}

static void show_one(int frame, float quality) {
    saccade_face face = face_at(0, quality);
    show(frame, &face, 1);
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
                faces[count++] = face_at(place, (random_signed(&seed) + 1) / 2);
        }
        bytes_clear(&events);
        show(frame, faces, count);
        for (const saccade_face *face = faces; face < faces + count; face++) {
            require(face->id < MOST_IDS && !ids[face->id].leavings);
            ids[face->id].last_frame = frame;
            if (++ids[face->id].sightings >= SIGHTINGS_TO_ARRIVE &&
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
        assert_int_equal(ids[id].leavings, ids[id].sightings >= SIGHTINGS_TO_ARRIVE);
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

#define VISIT_TEST(name) cmocka_unit_test_setup_teardown(name, begin, end)

int main(void) {
    const struct CMUnitTest tests[] = {
        VISIT_TEST(every_id_arrives_once_and_leaves_once_after_its_last_sighting),
        VISIT_TEST(a_frame_whose_crop_was_lost_is_not_the_best),
        VISIT_TEST(a_visit_whose_only_crop_was_lost_names_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
