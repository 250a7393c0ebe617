/* Visits as a program gets them. */
#include "client.h"

#include <stdio.h>

static saccade_error error;

typedef struct {
    char text[1 << 16];
    size_t size;
    int arrivals, leavings;
} visit_lines;

static void note_visits(visit_lines *lines, const saccade_visit *visits, size_t count) {
    for (const saccade_visit *visit = visits; count--; visit++) {
        const size_t room = sizeof lines->text - lines->size - 2;
        const size_t length = saccade_visit_json(visit, lines->text + lines->size, room);
        require(length > 0 && length < room);
        lines->size += length;
        lines->text[lines->size++] = '\n';
        lines->arrivals += visit->event == SACCADE_VISIT_ARRIVED;
        lines->leavings += visit->event == SACCADE_VISIT_LEFT;
        assert_int_equal(visit->zone_count, 1);
        assert_string_equal(visit->zones[0], "all");
    }
}

static void expect_file(const visit_lines *lines) {
    static char written[sizeof lines->text];
    FILE *file = fopen("events.jsonl", "r");
    require(file);
    written[fread(written, 1, sizeof written - 1, file)] = '\0';
    fclose(file);
    assert_string_equal(written, lines->text);
    assert_true(lines->arrivals > 0);
    assert_int_equal(lines->leavings, lines->arrivals);
}

static void follow_clip(int frames) {
    static visit_lines lines;
    memset(&lines, 0, sizeof lines);
    remove("events.jsonl");
    saccade_pipeline *pipeline = OPEN("clip.y4m", "heads", "off", "pace", "none", "events",
                                      "events.jsonl", "zone", "all=0,0,1,0,1,1,0,1");
    const saccade_result *result;
    size_t count;
    for (; frames && saccade_pipeline_next(pipeline, &result, &error) == SACCADE_OK; frames--) {
        note_visits(&lines, result->visits, result->visit_count);
        saccade_pipeline_last_visits(pipeline, &count);
        assert_int_equal(count, 0);
    }
    assert_ok(saccade_pipeline_finish(pipeline, &error));
    const saccade_visit *last = saccade_pipeline_last_visits(pipeline, &count);
    note_visits(&lines, last, count);
    saccade_pipeline_close(pipeline);
    expect_file(&lines);
}

TEST(results_and_the_end_give_the_lines_of_the_file) {
    follow_clip(CLIP_FRAMES + 1);
}

TEST(finishing_early_ends_the_open_visits) {
    follow_clip(CLIP_FRAMES - 1);
}

int main(void) {
    if (!enter_scratch_folder())
        return EXIT_SKIPPED;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(results_and_the_end_give_the_lines_of_the_file),
        cmocka_unit_test(finishing_early_ends_the_open_visits),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    remove_scratch_folder();
    return failures;
}
