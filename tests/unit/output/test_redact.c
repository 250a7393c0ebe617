#include "stages/output/encode/colour_profile.h"
#include "stages/output/redact/account.h"
#include "stages/output/redact/hide.h"
#include "tests/support/check.h"
#include "tests/support/random.h"

#include <math.h>

enum {
    WIDTH = 400,
    HEIGHT = 150
};

static const int64_t PERIOD_NS = NS_PER_S / 10;
static const saccade_head HEAD = {.x = 40, .y = 40, .width = 40, .height = 50, .score = 0.9F};
static uint8_t samples[HEIGHT][WIDTH][3];

static mask_trails trails;
static redaction_account account;
static byte_buffer masks; /* of all frames so far */

static int start_anew(void **state) {
    (void)state;
    trails_free(&trails);
    bytes_free(&masks);
    trails = (mask_trails){0};
    account = (redaction_account){0};
    masks = (byte_buffer){0};
    return 0;
}

static saccade_result result_of(int frame, const saccade_head *head) {
    return (saccade_result){.frame = (uint64_t)frame,
                            .width = WIDTH,
                            .height = HEIGHT,
                            .media_ns = frame * PERIOD_NS,
                            .heads = head,
                            .head_count = head != NULL};
}

static void follow_result(saccade_result result) {
    byte_buffer own = {0};
    trails_follow(&trails, &result, &result, &own);
    account_add(&account, &result, &own, trails.doubt);
    if (own.size)
        bytes_append(&masks, own.data, own.size);
    bytes_free(&own);
}

static void follow(int frame, const saccade_head *head) {
    follow_result(result_of(frame, head));
}

static void hide_in(int frame, redact_style style) {
    const picture shown = {.pixels.data = &samples[0][0][0],
                           .width = WIDTH,
                           .height = HEIGHT,
                           .layout = layout_from_format(SACCADE_FORMAT_RGB)};
    hide_masked(&shown, (uint64_t)frame, &masks, style);
}

static bool is_hidden(int frame, int x, int y) {
    memset(samples, 255, sizeof samples);
    hide_in(frame, REDACT_SOLID);
    return samples[y][x][0] + samples[y][x][1] + samples[y][x][2] == 0;
}

static bool is_covered(int frame, const saccade_head *head) {
    bool covered = false;
    for (const mask *each = masks_begin(&masks); each < masks_begin(&masks) + masks_total(&masks);
         each++)
        covered |= each->frame == (uint64_t)frame && each->low[0] * WIDTH <= head->x &&
                   each->high[0] * WIDTH >= head->x + head->width &&
                   each->low[1] * HEIGHT <= head->y &&
                   each->high[1] * HEIGHT >= head->y + head->height;
    return covered;
}

static size_t count_in(int frame) {
    size_t count = 0;
    for (size_t index = 0; index < masks_total(&masks); index++)
        count += masks_begin(&masks)[index].frame == (uint64_t)frame;
    return count;
}

TEST(no_style_leaves_detail_in_a_box_or_touches_what_is_far) {
    uint64_t seed = 2;
    for (int trial = 0; trial < 60; trial++) {
        const int side = random_between(&seed, 12, 120);
        const int left = random_between(&seed, -side / 2, WIDTH - side / 2);
        const int top = random_between(&seed, -side / 2, HEIGHT - side / 2);
        const saccade_face face = {
            .x = (float)left, .y = (float)top, .width = (float)side, .height = (float)side};
        start_anew(NULL);
        follow_result(
            (saccade_result){.width = WIDTH, .height = HEIGHT, .faces = &face, .face_count = 1});
        for (int y = 0; y < HEIGHT; y++)
            for (int x = 0; x < WIDTH; x++)
                memset(samples[y][x], (x + y) % 2 ? 255 : 1, 3);
        const redact_style style = (redact_style)(trial % 3);
        hide_in(0, style);
        for (int y = 0; y < HEIGHT; y++)
            for (int x = 0; x < WIDTH; x++) {
                const int out = max_int(max_int(left - x, x - left - side + 1),
                                        max_int(top - y, y - top - side + 1));
                const int value = samples[y][x][trial / 3 % 3];
                if (out <= side * 15 / 100)
                    require(style == REDACT_SOLID ? value == 0 : abs(value - 128) < 20);
                else if (out > side / 2 + 1)
                    require(value == ((x + y) % 2 ? 255 : 1));
            }
    }
}

TEST(a_mask_starts_early_holds_for_a_second_and_grows) {
    for (int frame = 0; frame < 22; frame++)
        follow(frame, frame == 10 ? &HEAD : NULL);
    for (int frame = 0; frame < 22; frame++)
        assert_int_equal(count_in(frame), frame >= 5 && frame <= 20);
    assert_false(is_hidden(10, 90, 60));
    assert_true(is_hidden(20, 90, 60));
}

TEST(a_mask_outlasts_two_misses_of_a_slow_source) {
    for (int miss = 0; miss <= 3; miss++) {
        follow(50 * miss, miss ? NULL : &HEAD);
        assert_int_equal(is_covered(50 * miss, &HEAD), miss < 3);
    }
}

/* They are found in frames 8 to 25, but for a gap, and walk on before and after. */
TEST(a_walker_is_covered_through_every_miss) {
    uint64_t seed = 5;
    for (int trial = 0; trial < 300; trial++) {
        const int step = random_between(&seed, -9, 9), gap = random_between(&seed, 11, 15);
        const int gap_end = gap + random_between(&seed, 0, 9);
        saccade_head heads[34];
        start_anew(NULL);
        for (int frame = 0; frame < 34; frame++) {
            heads[frame] = HEAD;
            heads[frame].x = (float)(180 + step * (frame - 17));
            heads[frame].id = trial % 2 ? 7 : 0;
            const bool is_found = frame >= 8 && frame <= 25 && (frame < gap || frame >= gap_end);
            follow(frame, is_found ? &heads[frame] : NULL);
        }
        for (int frame = 3; frame < 34; frame++)
            if (!is_covered(frame, &heads[frame]))
                fail_msg("frame %d at %d px, with a gap from %d to %d", frame, step, gap, gap_end);
    }
}

TEST(one_who_stops_unseen_stays_covered_and_a_seen_one_leaves_no_smear) {
    saccade_head head = HEAD;
    for (int frame = 0; frame < 20; frame++) {
        head.x += frame < 10 ? 15 : 0;
        follow(frame, frame < 10 ? &head : NULL);
        assert_true(is_covered(frame, &head));
        assert_int_equal(count_in(frame), 1);
    }
}

TEST(a_small_box_inside_a_head_does_not_replace_its_mask) {
    follow(0, &HEAD);
    follow(1, &(saccade_head){.x = 50, .y = 50, .width = 10, .height = 10});
    assert_true(is_covered(1, &HEAD));
}

static void follow_faint(int frame, const saccade_head *head) {
    const saccade_result reported = result_of(frame, NULL), found = result_of(frame, head);
    trails_follow(&trails, &reported, &found, &masks);
}

TEST(a_faint_glimpse_is_hidden_briefly_unless_it_comes_again) {
    for (int sightings = 1; sightings <= 2; sightings++) {
        start_anew(NULL);
        for (int frame = 0; frame < 25; frame++)
            follow_faint(frame, frame >= 10 && frame < 10 + sightings ? &HEAD : NULL);
        for (int frame = 0; frame < 25; frame++)
            assert_int_equal(is_covered(frame, &HEAD), sightings == 1 ? frame >= 8 && frame <= 12
                                                                      : frame >= 5 && frame <= 21);
    }
}

TEST(a_faint_box_around_someone_does_not_cut_their_mask_short) {
    follow(0, &HEAD);
    follow_faint(1, &(saccade_head){.width = 200, .height = 150});
    for (int frame = 2; frame <= 10; frame++)
        follow(frame, NULL);
    assert_true(is_covered(10, &HEAD));
}

TEST(a_face_has_its_own_mask_only_outside_a_head) {
    const saccade_face faces[] = {{.x = 45, .y = 52, .width = 30, .height = 36},
                                  {.x = 70, .y = 52, .width = 30, .height = 36}};
    saccade_result result = result_of(0, &HEAD);
    result.faces = faces;
    result.face_count = 2;
    follow_result(result);
    assert_int_equal(count_in(0), 2);
    assert_true(is_hidden(0, 100, 88));
}

TEST(a_box_at_no_number_or_a_lack_of_memory_hides_everything) {
    follow(0, &(saccade_head){.x = NAN, .y = NAN, .width = NAN, .height = INFINITY});
    assert_true(is_hidden(0, WIDTH - 1, 0));
    assert_false(is_hidden(1, WIDTH - 1, 0));
    masks.failed = true;
    assert_true(is_hidden(1, WIDTH - 1, 0));
}

TEST(stills_share_no_mask) {
    for (int frame = 0; frame < 3; frame++) {
        saccade_result still = result_of(frame, frame == 1 ? &HEAD : NULL);
        still.file = frame == 1 ? "photos/b.jpg" : frame ? "photos/c.jpg" : "photos/a.jpg";
        follow_result(still);
    }
    assert_int_equal(masks_total(&masks), 1);
    bytes_clear(&masks);
    account_describe(&account, &masks);
    assert_contains((char *)masks.data, "in 1 of 3 pictures");
    assert_contains((char *)masks.data, "at a.jpg, c.jpg.");
}

TEST(the_summary_names_the_time_when_someone_was_missed) {
    for (int frame = 0; frame < 700; frame++)
        follow(frame, frame >= 652 && frame < 658 ? NULL : &HEAD);
    bytes_clear(&masks);
    account_describe(&account, &masks);
    assert_contains((char *)masks.data, "in 694 of 700 frames, up to 1 at once");
    assert_contains((char *)masks.data, "at 1:05.2 to 1:05.7.");
}

TEST(a_profile_loses_its_texts_and_a_damaged_one_stays_in_bounds) {
    uint8_t file[200] = "RIFF", *const start = file + 20;
    start[3] = 164;
    start[131] = 1;
    memcpy(start + 16, "RGB XYZ ", sizeof "RGB XYZ ");
    memcpy(start + 36, "acsp", sizeof "acsp");
    memcpy(start + 132, "cprt\0\0\0\220\0\0\0\024text\0\0\0\0Mallory", 28);
    colour_profile_read(file, sizeof file, &masks);
    assert_int_equal(masks.size, 164);
    assert_null(memmem(masks.data, masks.size, "Mallory", 7));
    uint64_t seed = 3;
    for (int trial = 0; trial < 3000; trial++) {
        uint8_t damaged[sizeof file];
        memcpy(damaged, file, sizeof file);
        for (int count = 0; count < 4; count++)
            damaged[random_between(&seed, 0, 199)] = (uint8_t)random_between(&seed, 0, 255);
        const size_t size = (size_t)random_between(&seed, 150, 200);
        colour_profile_read(damaged, size, &masks);
        assert_true(masks.size <= size);
    }
}

#define FRESH_TEST(name) cmocka_unit_test_teardown(name, start_anew)

int main(void) {
    const struct CMUnitTest tests[] = {
        FRESH_TEST(no_style_leaves_detail_in_a_box_or_touches_what_is_far),
        FRESH_TEST(a_mask_starts_early_holds_for_a_second_and_grows),
        FRESH_TEST(a_mask_outlasts_two_misses_of_a_slow_source),
        FRESH_TEST(a_walker_is_covered_through_every_miss),
        FRESH_TEST(one_who_stops_unseen_stays_covered_and_a_seen_one_leaves_no_smear),
        FRESH_TEST(a_small_box_inside_a_head_does_not_replace_its_mask),
        FRESH_TEST(a_faint_glimpse_is_hidden_briefly_unless_it_comes_again),
        FRESH_TEST(a_faint_box_around_someone_does_not_cut_their_mask_short),
        FRESH_TEST(a_face_has_its_own_mask_only_outside_a_head),
        FRESH_TEST(a_box_at_no_number_or_a_lack_of_memory_hides_everything),
        FRESH_TEST(stills_share_no_mask),
        FRESH_TEST(a_profile_loses_its_texts_and_a_damaged_one_stays_in_bounds),
        FRESH_TEST(the_summary_names_the_time_when_someone_was_missed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
