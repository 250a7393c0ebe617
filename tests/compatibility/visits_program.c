/* A program as one was written for bf79522. It walks the array of visits by that release's size. */
#include "tests/support/check.h"

#include <saccade/saccade.h>
#include <string.h>

#ifdef SACCADE_MAX_LINES
#error "today's headers were found before the release's"
#endif

static size_t count_visits(const saccade_visit *visits, size_t count, saccade_visit_event event) {
    size_t found = 0;
    for (const saccade_visit *visit = visits; visit < visits + count; visit++) {
        char line[2048];
        assert_in_range(saccade_visit_json(visit, line, sizeof line), 1, sizeof line - 1);
        assert_string_equal(visit->source, visit->source_index ? "back yard" : "door");
        assert_true(visit->best_face.score > 0.8F && visit->best_face.quality > 0);
        found += visit->event == event;
    }
    return found;
}

TEST(it_reads_the_visits_of_two_sources) {
    saccade_error error;
    saccade_pipeline *pipeline;
    saccade_settings *settings = saccade_settings_create();
    assert_ok(saccade_settings_load(settings, "settings.ini", &error));
    assert_ok(saccade_settings_set(settings, "pace", "none", &error));
    const saccade_status opened = saccade_pipeline_open_sources(settings, &pipeline, &error);
    saccade_settings_free(settings);
    if (opened != SACCADE_OK && strstr(error.message, "FFmpeg"))
        skip();
    assert_int_equal(opened, SACCADE_OK);
    size_t arrivals = 0, count = 0;
    for (const saccade_result *result;
         saccade_pipeline_next(pipeline, &result, NULL) == SACCADE_OK;)
        arrivals += count_visits(result->visits, result->visit_count, SACCADE_VISIT_ARRIVED);
    const saccade_visit *last = saccade_pipeline_last_visits(pipeline, &count);
    assert_int_equal(arrivals, 4);
    assert_int_equal(count_visits(last, count, SACCADE_VISIT_LEFT), 4);
    saccade_pipeline_close(pipeline);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(it_reads_the_visits_of_two_sources)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
