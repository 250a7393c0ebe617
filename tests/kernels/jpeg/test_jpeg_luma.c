/* The steps of the GPU's JPEG decoder, run on the host, against libjpeg-turbo. */
#include "platform/base/file.h"
#include "stages/jpeg/stuffing.h"
#include "tests/kernels/jpeg/pictures.h"
#include "tests/kernels/jpeg/trial.h"
#include "tests/support/check.h"
#include "tests/support/random.h"
#include "tests/unit/capture/samples.h"

#include <stdio.h>
#include <unistd.h>

static byte_buffer picture;

static trial_outcome outcome_at(int reduce) {
    return try_picture(decode_on_host, picture.data, picture.size, reduce);
}

static void insert_bytes(size_t at, const char *bytes, size_t count) {
    bytes_append(&picture, bytes, count);
    memmove(picture.data + at + count, picture.data + at, picture.size - count - at);
    memcpy(picture.data + at, bytes, count);
}

static size_t find_marker(uint8_t code) {
    const uint8_t *found = memmem(picture.data, picture.size, (uint8_t[]){0xff, code}, 2);
    require(found);
    return (size_t)(found - picture.data);
}

/* The buffers are exact, so that the sanitizers see any byte touched beyond them. */
TEST(stuffing_is_removed_up_to_the_first_marker) {
    uint64_t seed = 7;
    for (int round = 0; round < 8000; round++) {
        const size_t kept = (size_t)random_between(&seed, 1, 700);
        const size_t after = round % 2 ? 0 : (size_t)random_between(&seed, 1, 200);
        const int rarity = 1 << random_between(&seed, 0, 7);
        uint8_t plain[700], stuffed[2 * sizeof plain + 200];
        size_t size = 0;
        random_fill(&seed, plain, kept);
        random_fill(&seed, stuffed, sizeof stuffed);
        for (size_t index = 0; index < kept; index++) {
            if (random_between(&seed, 1, rarity) == 1)
                plain[index] = random_between(&seed, 0, 3) ? MARKER : 0;
            stuffed[size++] = plain[index];
            if (plain[index] == MARKER)
                stuffed[size++] = 0;
        }
        stuffed[size] = MARKER;
        stuffed[size + 1] |= 1;
        uint8_t *input = malloc(size + after), *output = malloc(size + after), *to = output;
        require(input && output);
        const uint8_t *from = memcpy(input, stuffed, size + after);
        copy_without_stuffing(round % 4 < 2 ? ISA_SCALAR : cpu_best_isa(), &from,
                              input + size + after, &to);
        assert_int_equal(from - input, size);
        assert_int_equal(to - output, kept);
        assert_memory_equal(output, plain, kept);
        free(input);
        free(output);
    }
}

TEST(every_layout_table_and_reduction_gives_the_same_pixels) {
    uint64_t seed = 1;
    for (int round = 0; round < 400; round++) {
        make_picture(&picture, random_recipe(&seed, round % 20 ? 90 : 700));
        const int reduce = round % 2 ? 1 : 1 << round / 2 % 4;
        if (outcome_at(reduce) != OUTCOME_EQUAL)
            fail_msg("picture %d has outcome %d", round, outcome_at(reduce));
    }
}

TEST(a_featureless_picture_falls_into_step) {
    for (jpeg_sampling sampling = 0; sampling < SAMPLING_COUNT; sampling++) {
        make_picture(&picture, (picture_recipe){.width = 1280,
                                                .height = 720,
                                                .quality = 80,
                                                .sampling = sampling,
                                                .content = CONTENT_FLAT,
                                                .seed = (uint64_t)sampling * 40});
        assert_int_equal(outcome_at(1), OUTCOME_EQUAL);
    }
}

TEST(what_groups_leave_out_of_step_is_settled) {
    for (int slowest = 0; slowest < 2; slowest++) {
        make_picture(&picture, slow_recipe(slowest));
        assert_int_equal(outcome_at(1), OUTCOME_EQUAL);
    }
}

TEST(damage_never_gives_other_pixels_than_libjpeg) {
    uint64_t seed = 2;
    int counts[OUTCOME_WRONG + 1] = {0};
    for (int round = 0; round < 1500; round++) {
        make_picture(&picture, random_recipe(&seed, round % 100 ? 60 : 500));
        damage_scan(&picture, &seed);
        counts[outcome_at(1 << round % 4)]++;
    }
    assert_int_equal(counts[OUTCOME_WRONG], 0);
    assert_true(counts[OUTCOME_EQUAL] && counts[OUTCOME_DECLINED] && counts[OUTCOME_REJECTED]);
}

TEST(what_cameras_add_or_leave_out_changes_nothing) {
    make_picture(&picture, (picture_recipe){.width = 99,
                                            .height = 50,
                                            .quality = 70,
                                            .sampling = SAMPLING_422,
                                            .restart_interval = 7});
    insert_bytes(find_marker(0xd1), "\xff\xff", 2);
    assert_int_equal(outcome_at(1), OUTCOME_EQUAL);
    insert_bytes(find_marker(0xda), "\0\0\0", 3);
    assert_int_equal(outcome_at(1), OUTCOME_EQUAL);
    insert_bytes(picture.size - 2, "\xff\xd6", 2);
    assert_int_equal(outcome_at(1), OUTCOME_EQUAL);
    bytes_append(&picture, "left over\0\0\0", 12);
    assert_int_equal(outcome_at(1), OUTCOME_EQUAL);
    picture.size = find_marker(0xd6);
    assert_int_equal(outcome_at(1), OUTCOME_EQUAL);
    picture.size--;
    assert_int_equal(outcome_at(1), OUTCOME_REJECTED);
}

TEST(other_kinds_of_jpeg_are_declined) {
    const jpeg_recipe recipes[] = {{.width = 40, .height = 30, .progressive = true},
                                   {.width = 40, .height = 30, .colour = SAMPLE_CMYK},
                                   {.width = 40, .height = 30, .colour = SAMPLE_YCCK},
                                   {.width = 40, .height = 30, .colour = SAMPLE_RGB},
                                   {.width = 40, .height = 30, .orientation = 6}};
    for (size_t index = 0; index < COUNT_OF(recipes); index++) {
        bytes_clear(&picture);
        sample_jpeg(&picture, recipes[index]);
        assert_int_equal(outcome_at(1), OUTCOME_DECLINED);
    }
    make_picture(&picture, (picture_recipe){.width = 300,
                                            .height = 300,
                                            .quality = 100,
                                            .sampling = SAMPLING_444,
                                            .content = CONTENT_NOISE});
    assert_int_equal(outcome_at(1), OUTCOME_DECLINED);
}

/* Zeros repeat one symbol that ends no block early, so a wrong guess never falls into step. */
TEST(bits_that_never_fall_into_step_are_given_up_on) {
    make_picture(&picture, (picture_recipe){.width = 1280, .height = 720, .quality = 100});
    picture.size = find_marker(0xda) + 10;
    for (int count = 0; count < 500000; count++)
        bytes_append(&picture, "", 1);
    bytes_append(&picture, "\xff\xd9", 2);
    assert_int_equal(outcome_at(1), OUTCOME_REJECTED);
}

TEST(camera_frames_give_the_same_pixels) {
    static const char *const NAMES[] = {"420-q60", "422-q80", "422-q80-restarts", "422-q95"};
    const char *data = getenv("SACCADE_TEST_DATA");
    for (size_t index = 0; index < COUNT_OF(NAMES); index++) {
        char path[PATH_MAX];
        saccade_error error;
        snprintf(path, sizeof path, "%s/data/jpeg/1080p-%s.jpg", data ? data : "", NAMES[index]);
        if (access(path, R_OK) != 0)
            skip();
        assert_ok(file_read(path, 1 << 24, &picture, &error));
        assert_int_equal(outcome_at(1), OUTCOME_EQUAL);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stuffing_is_removed_up_to_the_first_marker),
        cmocka_unit_test(every_layout_table_and_reduction_gives_the_same_pixels),
        cmocka_unit_test(a_featureless_picture_falls_into_step),
        cmocka_unit_test(what_groups_leave_out_of_step_is_settled),
        cmocka_unit_test(damage_never_gives_other_pixels_than_libjpeg),
        cmocka_unit_test(what_cameras_add_or_leave_out_changes_nothing),
        cmocka_unit_test(other_kinds_of_jpeg_are_declined),
        cmocka_unit_test(bits_that_never_fall_into_step_are_given_up_on),
        cmocka_unit_test(camera_frames_give_the_same_pixels),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
