#include "tests/support/check.h"

#include <saccade/visit.h>

static const saccade_visit LEFT = {
    .event = SACCADE_VISIT_LEFT,
    .id = 7,
    .run = 0xabc,
    .source = "door",
    .first = {.frame = 3, .utc_ns = 1700000000005000000, .media_ns = 100000000},
    .last = {.frame = 78, .utc_ns = 1700000002505000000, .media_ns = 2600000000},
    .best = {.frame = 30, .utc_ns = 1700000000905000000, .media_ns = 1000000000},
    .duration_ns = 2500000000,
    .best_face = {.x = 1, .y = 2, .width = 30, .height = 40.5F, .score = 0.75F},
    .zones = {"porch", "\"mat\"\n"},
    .zone_count = 2,
    .crop_folder = "crops",
    .crop_name = "a.jpg"};

TEST(a_leaving_has_its_last_sighting_and_its_crop) {
    char text[1024];
    const size_t length = saccade_visit_json(&LEFT, text, sizeof text);
    assert_int_equal(length, strlen(text));
    assert_contains(text,
                    "{\"event\":\"left\",\"source\":\"door\",\"run\":\"0000000000000abc\",\"id\":7,"
                    "\"utc\":\"2023-11-14T22:13:22.505Z\",\"frame\":78,\"media_us\":2600000,"
                    "\"arrived_utc\":\"2023-11-14T22:13:20.005Z\",\"duration_s\":2.5,"
                    "\"zones\":[\"porch\",\"\\\"mat\\\"\\u000a\"],");
    assert_contains(text, "\"frame\":30,\"media_us\":1000000,\"box\":[1,2,30,40.5],\"score\":0.75");
    assert_contains(text, "\"crop\":\"crops/a.jpg\"}");
}

TEST(an_arrival_has_its_first_sighting) {
    saccade_visit arrived = LEFT;
    arrived.event = SACCADE_VISIT_ARRIVED;
    arrived.crop_folder = NULL;
    char text[1024];
    saccade_visit_json(&arrived, text, sizeof text);
    assert_contains(
        text, "{\"event\":\"arrived\",\"source\":\"door\",\"run\":\"0000000000000abc\",\"id\":7,"
              "\"utc\":\"2023-11-14T22:13:20.005Z\",\"frame\":3,");
    assert_null(strstr(text, "crop"));
}

TEST(a_crossing_has_its_line_as_text_and_the_counts) {
    const saccade_crossing crossing = {.id = 7,
                                       .direction = SACCADE_DIRECTION_OUT,
                                       .source = "door",
                                       .line = "\"gate\"",
                                       .at = LEFT.first,
                                       .run = 1,
                                       .in = 4,
                                       .out = 2};
    char text[1024];
    saccade_crossing_json(&crossing, text, sizeof text);
    assert_string_equal(
        text,
        "{\"event\":\"crossed\",\"source\":\"door\",\"run\":\"0000000000000001\",\"id\":7,"
        "\"line\":\"\\\"gate\\\"\",\"direction\":\"out\",\"utc\":\"2023-11-14T22:13:20.005Z\","
        "\"frame\":3,\"media_us\":100000,\"in\":4,\"out\":2}");
}

TEST(a_short_buffer_learns_the_length) {
    char whole[1024], part[10];
    const size_t length = saccade_visit_json(&LEFT, whole, sizeof whole);
    assert_int_equal(saccade_visit_json(&LEFT, part, sizeof part), length);
    assert_int_equal(saccade_visit_json(&LEFT, NULL, 0), length);
    assert_string_equal(part, "{\"event\":");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_leaving_has_its_last_sighting_and_its_crop),
        cmocka_unit_test(an_arrival_has_its_first_sighting),
        cmocka_unit_test(a_crossing_has_its_line_as_text_and_the_counts),
        cmocka_unit_test(a_short_buffer_learns_the_length),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
