/* JPEG frames in the frame's graph: the same results as with libjpeg-turbo, whatever comes. */
#include "platform/base/file.h"
#include "platform/base/inline.h"
#include "stages/output/encode/encode.h"
#include "tests/tegra/allocation_count.h"
#include "tests/tegra/trial.h"
#include "tests/unit/capture/samples.h"

#include <stdio.h>

static const char *const MEMORY_MODES[] = {"managed", "pinned", "device"};
static run_record expected, actual;
static byte_buffer encoded;

static void encode_portrait(int width, int height, int step) {
    static uint8_t gray[LARGEST_SIDE * LARGEST_SIDE], rgb[3 * sizeof gray];
    saccade_error error;
    portrait_draw(gray, width, height, step);
    for (int at = 0; at < 3 * width * height; at++)
        rgb[at] = gray[at / 3];
    assert_ok(encode_jpeg(rgb, width, height, 90, &encoded, &error));
}

static void cut_short(void) {
    encoded.size -= 400;
    bytes_append(&encoded, "\xff\xd9", 2);
}

/* No picture has such factors, so the GPU leaves it to libjpeg-turbo, which gives pixels. */
static void inflate_coefficients(void) {
    uint8_t *table = memmem(encoded.data, encoded.size, "\xff\xdb", 2);
    require(table);
    memset(table + 5, 200, 64);
}

static void claim_more_rows(void) {
    uint8_t *header = memmem(encoded.data, encoded.size, "\xff\xc0", 2);
    require(header);
    header[5]++;
}

/* A letter for each frame: sound, cut short, taller than its bits, inflated or progressive. */
static void save_clip(const char *frames) {
    byte_buffer clip = {0};
    saccade_error error;
    for (int index = 0; frames[index]; index++) {
        encode_portrait(FRAME_WIDTH, FRAME_HEIGHT, index / 3);
        if (frames[index] == 'c')
            cut_short();
        if (frames[index] == 't')
            claim_more_rows();
        if (frames[index] == 'i')
            inflate_coefficients();
        if (frames[index] == 'p')
            sample_jpeg(
                &clip,
                (jpeg_recipe){.width = FRAME_WIDTH, .height = FRAME_HEIGHT, .progressive = true});
        else
            bytes_append(&clip, encoded.data, encoded.size);
    }
    assert_ok(file_save("clip", clip.data, clip.size, &error));
    bytes_free(&clip);
}

/* A letter for each line of the log: g or c for its decoder, or - for none. */
static const char *logged_decoders(void) {
    static char letters[KEPT_FRAMES + 1];
    size_t count = 0;
    for (const char *line = text_of("log"); *line; line = strchr(line, '\n') + 1) {
        const char *key = strstr(line, "\"decode\":\"");
        letters[count++] =
            *(key && key < strstr(line, "\"faces\"") ? key + strlen("\"decode\":\"") : "-");
    }
    letters[count] = 0;
    return letters;
}

static void assert_like_libjpeg(const char *name, const char *choices, const char *decoders) {
    play(open_pipeline(name, "pace=none min-score=0.1 %s decode=cpu output=log", choices),
         &expected);
    assert_null(strchr(logged_decoders(), 'g'));
    play(open_pipeline(name, "pace=none min-score=0.1 %s output=log", choices), &actual);
    assert_string_equal(logged_decoders(), decoders);
    assert_int_equal(actual.count, expected.count);
    int faces = 0;
    for (int index = 0; index < actual.count; index++) {
        const sighting *was = &expected.frames[index], *is = &actual.frames[index];
        assert_true(is->detected == was->detected && is->face_count == was->face_count);
        assert_true(is->recomputed_tiles == was->recomputed_tiles);
        assert_memory_equal(is->faces, was->faces, sizeof is->faces);
        faces += is->face_count;
    }
    assert_true(faces > 0);
}

TEST(frames_that_the_gpu_cannot_take_leave_no_trace) {
    char choices[64];
    save_clip("scstsisps");
    for (size_t mode = 0; mode < COUNT_OF(MEMORY_MODES); mode++) {
        snprintf(choices, sizeof choices, "memory=%s gate-refresh=200ms", MEMORY_MODES[mode]);
        assert_like_libjpeg("clip", choices, "g-g-gcgcg");
    }
    assert_contains(text_of("log"),
                    "\"cause\":\"bad_frame\",\"detail\":\"bad JPEG: it is cut short");
    assert_like_libjpeg("clip", "gate=off", "g-g-gcgcg");
}

TEST(a_damaged_first_frame_fails_alone) {
    save_clip("css");
    assert_like_libjpeg("clip", "gate=on", "-gg");
}

TEST(a_source_that_keeps_being_rejected_decodes_its_own) {
    save_clip("sccsiccss");
    assert_like_libjpeg("clip", "gate=on", "g--gc--cc");
}

TEST(stills_of_any_size_are_scaled_turned_and_dumped_alike) {
    static const int SIZES[][2] = {{131, 107}, {250, 200}, {33, 31}};
    saccade_error error;
    for (size_t index = 0; index < COUNT_OF(SIZES); index++) {
        char path[32];
        snprintf(path, sizeof path, "stills/%zu.jpg", index);
        encode_portrait(SIZES[index][0], SIZES[index][1], 0);
        assert_ok(file_save(path, encoded.data, encoded.size, &error));
    }
    portrait_save_still("stills/3.pgm", 33, 31);
    assert_like_libjpeg("stills", "scale=0.4 dump=grayscale=gray", "ggg-");
    assert_like_libjpeg("stills", "rotate=180 range=limited scale=0.5", "ggg-");
    assert_like_libjpeg("stills/0.jpg", "dump=grayscale=gray annotate=faces.png", "g");
}

TEST(several_sources_fall_back_without_blocking) {
    save_clip("sis");
    play(open_several("clip", 3, "pace=none output=log"), &actual);
    assert_int_equal(actual.detected, 9);
    int on_gpu = 0;
    for (const char *letter = logged_decoders(); *letter; letter++)
        on_gpu += *letter == 'g';
    assert_int_equal(on_gpu, 6);
}

TEST(a_pushed_jpeg_is_one_graph_launch_with_no_allocation) {
    saccade_error error;
    saccade_pipeline *pipeline = open_pipeline(NULL, "decode=gpu");
    encode_portrait(FRAME_WIDTH, FRAME_HEIGHT, 0);
    const saccade_input input = {.encoded = encoded.data, .encoded_size = encoded.size};
    assert_ok(saccade_pipeline_prepare_input(pipeline, 0, &input, &error));
    for (int frame = 0; frame < 3; frame++) {
        const stand_in_tally before = stand_in_count();
        const int heap_before = allocations_on_this_thread();
        const saccade_result *result;
        assert_ok(saccade_pipeline_push_input(pipeline, &input, &result, &error));
        const stand_in_tally after = stand_in_count();
        assert_string_equal(result->decode, "gpu");
        assert_true(result->face_count > 0);
        /* The first result also sets up the report. */
        assert_true(frame == 0 || allocations_on_this_thread() == heap_before);
        assert_int_equal(after.creations, before.creations);
        assert_int_equal(after.graph_launches, before.graph_launches + 1);
        assert_int_equal(after.loose_launches + after.copies,
                         before.loose_launches + before.copies);
        assert_int_equal(after.lent, 0);
    }
    saccade_pipeline_close(pipeline);
}

TEST(a_decoder_that_is_named_and_missing_is_an_error) {
    saccade_pipeline *pipeline;
    saccade_error error;
    assert_int_equal(try_to_open(NULL, "decode=gpu backend=cpu", &pipeline, &error),
                     SACCADE_ERROR_USAGE);
    stand_in_fail_call(1, FAIL_FOR_GOOD);
    assert_int_equal(try_to_open(NULL, "decode=gpu backend=auto", &pipeline, &error),
                     SACCADE_ERROR_GPU);
    assert_contains(error.message, "cannot decode on the GPU");
}

int main(void) {
    if (!portrait_load())
        return EXIT_SKIPPED;
    const struct CMUnitTest tests[] = {
        TRIAL(frames_that_the_gpu_cannot_take_leave_no_trace),
        TRIAL(a_damaged_first_frame_fails_alone),
        TRIAL(a_source_that_keeps_being_rejected_decodes_its_own),
        TRIAL(stills_of_any_size_are_scaled_turned_and_dumped_alike),
        TRIAL(several_sources_fall_back_without_blocking),
        TRIAL(a_pushed_jpeg_is_one_graph_launch_with_no_allocation),
        TRIAL(a_decoder_that_is_named_and_missing_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
