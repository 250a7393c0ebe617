/* Stages of the caller's, on the host. */
#include "client.h"

#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>

static saccade_error error;
static const saccade_result *result;
static atomic_int opened, closed;
static sem_t entered, may_return, has_closed;

static saccade_pipeline *open_staged(const char *source, int count, saccade_user_stage stage) {
    saccade_settings *settings = make_settings((const char *[]){"pace", "none", "loop", "1", NULL});
    saccade_pipeline *pipeline;
    for (int index = 0; index < count; index++)
        assert_ok(saccade_settings_add_source(settings, NULL, source, &error));
    assert_ok(saccade_settings_add_stage(settings, NULL, "mine", &stage, &error));
    assert_ok(saccade_pipeline_open_sources(settings, &pipeline, &error));
    saccade_settings_free(settings);
    return pipeline;
}

static saccade_status open_counter(void **state, const char *argument, const char *source,
                                   saccade_error *failure) {
    (void)failure;
    opened += !*argument && strncmp(source, "cam", 3) == 0;
    *state = calloc(1, sizeof(int));
    return SACCADE_OK;
}

static void close_counter(void *state) {
    free(state);
    closed++;
    sem_post(&has_closed);
}

/* It answers with its count of calls, a pixel as it lies, and the same pixel of the picture. */
static saccade_status look(void *state, saccade_work *work, saccade_error *failure) {
    saccade_pixels pixels;
    const uint8_t *crops, *picture;
    if (saccade_work_pixels(work, SACCADE_MEMORY_HOST, &pixels, failure) ||
        saccade_work_crops(work, 16, SACCADE_MEMORY_HOST, &crops, failure) ||
        saccade_work_picture(work, WIDTH, HEIGHT, SACCADE_MEMORY_HOST, &picture, failure))
        return SACCADE_ERROR_FRAME;
    char json[64];
    *(int *)state += !work->is_warm_up;
    snprintf(json, sizeof json, " [%d,\n%d,%d] ", *(int *)state,
             pixels.image.data[30 * pixels.image.stride + 22], picture[(30 * WIDTH + 22) * 3 + 1]);
    return saccade_work_note(work, json, failure);
}

TEST(each_source_has_its_own_state_and_its_frames_in_order) {
    opened = closed = 0;
    saccade_pipeline *pipeline = open_staged(
        "clip.y4m", 3,
        (saccade_user_stage){.open = open_counter, .run = look, .close = close_counter});
    int count = 0;
    for (; saccade_pipeline_next(pipeline, &result, &error) == SACCADE_OK; count++) {
        char expected[64];
        const int pixel = clip_pixel((int)result->frame, 22, 30);
        snprintf(expected, sizeof expected, "[%d,%d,%d]", (int)result->frame + 1, pixel, pixel);
        require(result->note_count == 1 && result->notes[0].json);
        assert_string_equal(result->notes[0].stage, "mine");
        assert_string_equal(result->notes[0].json, expected);
        int64_t sum_ns = result->notes[0].time_ns;
        for (int stage = 0; stage < SACCADE_STAGE_COUNT; stage++)
            sum_ns += result->stage_ns[stage] > 0 ? result->stage_ns[stage] : 0;
        assert_true(sum_ns >= result->latency_ns && result->notes[0].time_ns < result->latency_ns);
    }
    assert_int_equal(count, 3 * CLIP_FRAMES);
    assert_int_equal(closed, 0);
    saccade_pipeline_close(pipeline);
    assert_true(opened == 3 && closed == 3);
}

static saccade_status answer_carelessly(void *state, saccade_work *work, saccade_error *failure) {
    (void)failure;
    saccade_work_note(work, *(const char **)state, NULL);
    return SACCADE_OK;
}

static const saccade_result *push_blank(saccade_pipeline *pipeline) {
    static const uint8_t PIXELS[32 * 32];
    const saccade_image image = {.data = PIXELS, .width = 32, .height = 32, .stride = 32};
    assert_ok(saccade_pipeline_push(pipeline, &image, 0, &result, &error));
    return result;
}

TEST(only_strict_json_passes_even_if_the_stage_overlooks_the_refusal) {
    static const char *const GOOD[] = {"0",     "-0.5e+3",
                                       "true",  "[]",
                                       "{}",    "{\"a\":[1,{\"\":null}]}",
                                       "\"é\"", "\"\\ud83d\\ude00\\n\\/\\u0000\""};
    static const char *const BAD[] = {"",
                                      " ",
                                      "01",
                                      "1.",
                                      "-",
                                      "+1",
                                      ".5",
                                      "1e",
                                      "NaN",
                                      "tru",
                                      "[1,]",
                                      "[1 2]",
                                      "{\"a\"}",
                                      "{a:1}",
                                      "{\"a\":1,}",
                                      "1 2",
                                      "{}}",
                                      "\"",
                                      "\"\\",
                                      "\"\\x\"",
                                      "\"\\u12\"",
                                      "\"\\ud800\"",
                                      "\"\\udc00\"",
                                      "\"\n\"",
                                      "\"\xff\"",
                                      "'a'",
                                      "1},\"status\":{\"a\":1"};
    const char *answer = NULL;
    saccade_pipeline *pipeline =
        open_staged(NULL, 1, (saccade_user_stage){.run = answer_carelessly, .state = &answer});
    for (size_t index = 0; index < sizeof BAD / sizeof *BAD; index++) {
        answer = BAD[index];
        if (push_blank(pipeline)->status != SACCADE_FAILED)
            fail_msg("it took %s", answer);
        assert_int_equal(result->cause, SACCADE_CAUSE_USER_STAGE);
        assert_contains(result->detail, "stage mine: its answer is not JSON");
        assert_null(result->notes[0].json);
    }
    for (size_t index = 0; index < sizeof GOOD / sizeof *GOOD; index++) {
        answer = GOOD[index];
        require(push_blank(pipeline)->notes[0].json);
        assert_string_equal(result->notes[0].json, answer);
    }
    static char longest[SACCADE_MAX_NOTE_BYTES + 2];
    answer = memset(longest, 'x', SACCADE_MAX_NOTE_BYTES);
    longest[0] = longest[SACCADE_MAX_NOTE_BYTES - 1] = '"';
    assert_string_equal(push_blank(pipeline)->notes[0].json, longest);
    longest[1] = '\x7f';
    assert_contains(push_blank(pipeline)->detail, "past the limit");
    saccade_pipeline_close(pipeline);
}

static saccade_status keep_second_face(void *state, saccade_work *work, saccade_error *failure) {
    const saccade_result *seen = work->result;
    if (seen->face_count < 2)
        return SACCADE_OK;
    *(float *)state = seen->faces[1].x;
    return saccade_work_set_boxes(work, seen->faces + 1, 1, seen->heads, seen->head_count, failure);
}

TEST(a_stage_before_tracking_may_give_back_part_of_the_results_own_boxes) {
    float kept_x = 0;
    saccade_pipeline *pipeline = open_staged("clip.y4m", 1,
                                             (saccade_user_stage){.place = SACCADE_BEFORE_TRACKING,
                                                                  .run = keep_second_face,
                                                                  .state = &kept_x});
    assert_ok(saccade_pipeline_next(pipeline, &result, &error));
    assert_int_equal(result->face_count, 1);
    assert_true(result->faces[0].x == kept_x);
    saccade_pipeline_close(pipeline);
}

static saccade_status hang(void *state, saccade_work *work, saccade_error *failure) {
    saccade_pixels pixels;
    if (work->is_warm_up || saccade_work_pixels(work, SACCADE_MEMORY_HOST, &pixels, failure))
        return SACCADE_OK;
    sem_post(&entered);
    sem_wait(&may_return);
    *(int *)state = pixels.image.data[1];
    const uint8_t *crops;
    opened += *(int *)state == clip_pixel(0, 1, 0) &&
              saccade_work_crops(work, 16, SACCADE_MEMORY_HOST, &crops, failure) == SACCADE_END;
    return SACCADE_OK;
}

TEST(a_stuck_stage_outlives_the_close_and_still_has_its_pixels) {
    opened = closed = 0;
    while (sem_trywait(&has_closed) == 0) {
    }
    saccade_pipeline *pipeline = open_staged(
        "clip.y4m", 1,
        (saccade_user_stage){.open = open_counter, .run = hang, .close = close_counter});
    assert_ok(saccade_pipeline_start(pipeline, &error));
    sem_wait(&entered);
    assert_ok(saccade_pipeline_finish(pipeline, &error));
    assert_int_equal(saccade_report_count(saccade_pipeline_report(pipeline), SACCADE_FAILED), 1);
    saccade_pipeline_close(pipeline);
    assert_int_equal(closed, 0);
    sem_post(&may_return);
    sem_wait(&has_closed);
    assert_int_equal(opened, 2);
}

TEST(wrong_stages_are_refused) {
    saccade_settings *settings = saccade_settings_create();
    const saccade_user_stage stage = {.run = look};
    assert_true(saccade_settings_add_stage(settings, NULL, "a", &(saccade_user_stage){0}, NULL));
    assert_true(saccade_settings_add_stage(settings, "door", "a", &stage, NULL));
    assert_true(saccade_settings_add_stage(settings, NULL, "a\"", &stage, NULL));
    for (char name[] = "a"; *name < 'a' + SACCADE_MAX_STAGES; ++*name)
        assert_ok(saccade_settings_add_stage(settings, NULL, name, &stage, &error));
    assert_true(saccade_settings_add_stage(settings, NULL, "ninth", &stage, &error));
    assert_contains(error.message, "up to 8 stages");
    saccade_settings_free(settings);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stuck_stage_outlives_the_close_and_still_has_its_pixels),
        cmocka_unit_test(each_source_has_its_own_state_and_its_frames_in_order),
        cmocka_unit_test(only_strict_json_passes_even_if_the_stage_overlooks_the_refusal),
        cmocka_unit_test(a_stage_before_tracking_may_give_back_part_of_the_results_own_boxes),
        cmocka_unit_test(wrong_stages_are_refused),
    };
    sem_init(&entered, 0, 0);
    sem_init(&may_return, 0, 0);
    sem_init(&has_closed, 0, 0);
    if (!enter_scratch_folder())
        return EXIT_SKIPPED;
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    remove_scratch_folder();
    return failures;
}
