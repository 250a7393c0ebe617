/* The gate on drawn scenes. There is no rolling refresh unless a test orders one, so whatever is
 * refreshed is the rule's doing. */
#include "tests/kernels/image/variant.h"
#include "tests/support/check.h"
#include "tests/support/random.h"

#include <math.h>

enum {
    WIDTH = 304,
    HEIGHT = 203,
    COLUMNS = 10,
    ROWS = 7,
    TILES = COLUMNS * ROWS,
    FACE_RADIUS = 22
};

typedef struct {
    float gain, offset, noise;
} lighting;

static const lighting NORMAL = {1, 0, 2}, DARK = {0.12F, 4, 1}, HAZY = {0.15F, 110, 1};

typedef struct {
    lighting light;
    bool has_face;
    float face_x, face_y;
    bool mirrored; /* another room */
} scene;

static uint8_t pixels[HEIGHT][WIDTH];
static uint64_t noise_seed = 1;

/* How much of a pixel a disc covers. */
static float disc(float dx, float dy, float radius) {
    return fminf(fmaxf(radius + 0.5F - sqrtf(dx * dx + dy * dy), 0), 1);
}

static float brightness(const scene *view, int x, int y) {
    const int across = view->mirrored ? WIDTH - x : x;
    float level = 150 + (float)across / 5;
    if (across / 45 % 3 == 1 && y / 37 % 2 == 0)
        level = 40 + (float)y / 4;
    if (across > 250 && y > 140)
        level = (x / 3 + y / 3) % 2 ? 90 : 170;
    const float dx = (float)x - view->face_x, dy = (float)y - view->face_y;
    if (!view->has_face || fabsf(dx) > FACE_RADIUS + 1 || fabsf(dy) > FACE_RADIUS + 1)
        return level;
    const float features = disc(fabsf(dx) - 9, dy + 6, 4) + disc(dx / 2, dy - 11, 3);
    return level + disc(dx, dy, FACE_RADIUS) * (115 - 70 * features - level);
}

static void draw(const scene *view) {
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++) {
            /* Three uniform draws add up to about a standard normal one. */
            float noise = 0;
            for (int term = 0; term < 3; term++)
                noise += random_signed(&noise_seed);
            const float level = brightness(view, x, y) * view->light.gain + view->light.offset +
                                noise * view->light.noise;
            pixels[y][x] = (uint8_t)clamp_int((int)(level + 0.5F), 0, 255);
        }
}

static gate_exchange run(const tile_rig *rig, gate_exchange orders) {
    return tile_rig_run(rig, (const uint8_t *)pixels, orders);
}

static gate_exchange show(const tile_rig *rig, const scene *view) {
    draw(view);
    return run(rig, (gate_exchange){0});
}

static tile_rig start(const scene *view, bool on) {
    const tile_rig rig = tile_rig_open(
        cpu_variant(cpu_best_isa()), (tile_setup){.width = WIDTH, .height = HEIGHT, .gate_on = on});
    draw(view);
    assert_int_equal(run(&rig, (gate_exchange){.refresh_all = true}).refreshed_tiles, TILES);
    return rig;
}

static bool is_active(const tile_rig *rig, int x, int y) {
    return tiles_any_active(rig->gate.active, x, y, x, y);
}

TEST(noise_and_flicker_refresh_nothing) {
    const lighting lights[] = {NORMAL, DARK, HAZY, {1, 0, 0}, {1, 0, 8}};
    for (size_t index = 0; index < COUNT_OF(lights); index++) {
        scene view = {lights[index], true, 100, 100, false};
        tile_rig rig = start(&view, true);
        for (int frame = 0; frame < 8; frame++) {
            const float exposure = frame % 2 ? 1.08F : 0.92F;
            view.light.gain = lights[index].gain * exposure;
            view.light.offset = lights[index].offset * exposure;
            assert_int_equal(show(&rig, &view).refreshed_tiles, 0);
        }
        tile_rig_close(&rig);
    }
}

TEST(doubted_tiles_are_refreshed_though_they_have_not_changed) {
    const scene view = {HAZY, true, 100, 100, false};
    tile_rig rig = start(&view, true);
    const gate_exchange orders = {.doubted = {{2, 1, 4, 4}, {0}, {0}, {9, 6, 500, 500}}};
    assert_int_equal(run(&rig, orders).refreshed_tiles, 7);
    assert_true(is_active(&rig, 64, 32) && is_active(&rig, 127, 127) && is_active(&rig, 300, 200));
    assert_int_equal(show(&rig, &view).refreshed_tiles, 0);
    tile_rig_close(&rig);
}

TEST(a_face_that_appears_is_refreshed_at_once_and_little_else) {
    const lighting lights[] = {NORMAL, DARK, HAZY};
    for (int place = 0; place < 18; place++) {
        scene view = {lights[place % 3], false, (float)(30 + 14 * place),
                      (float)(30 + place * 53 % 140), false};
        tile_rig rig = start(&view, true);
        view.has_face = true;
        assert_in_range(show(&rig, &view).refreshed_tiles, 1, 16);
        for (int dy = -12; dy <= 12; dy += 12)
            for (int dx = -12; dx <= 12; dx += 12)
                assert_true(is_active(&rig, (int)view.face_x + dx, (int)view.face_y + dy));
        tile_rig_close(&rig);
    }
}

TEST(slow_movement_adds_up_until_it_is_seen) {
    const lighting lights[] = {NORMAL, DARK, HAZY};
    for (size_t index = 0; index < COUNT_OF(lights); index++) {
        scene view = {lights[index], true, 130, 60, false};
        tile_rig rig = start(&view, true);
        float seen_x = view.face_x;
        for (int frame = 0; frame < 60; frame++) {
            view.face_x += 0.25F;
            show(&rig, &view);
            if (is_active(&rig, (int)view.face_x, (int)view.face_y))
                seen_x = view.face_x;
            /* A shift of a tenth of its width leaves a box an IoU of 0.82. */
            assert_true(view.face_x - seen_x <= 0.2F * FACE_RADIUS);
        }
        tile_rig_close(&rig);
    }
}

TEST(a_fine_pattern_that_moves_is_seen_in_the_black_pixels) {
    const scene view = {.light = NORMAL};
    tile_rig rig = start(&view, true);
    /* Stripes with a period of one cell leave every cell's sum as it was. */
    for (int shift = 0; shift <= 4; shift += 4) {
        for (int y = 0; y < HEIGHT; y++)
            for (int x = 0; x < WIDTH; x++)
                pixels[y][x] = (x + (y / TILE_SIDE == 2 ? shift : 0)) % CELL_SIDE < 4 ? 60 : 180;
        const gate_exchange result = run(&rig, (gate_exchange){.refresh_all = shift == 0});
        assert_int_equal(result.refreshed_tiles, shift ? COLUMNS : TILES);
    }
    tile_rig_close(&rig);
}

TEST(a_cut_or_a_lighting_jump_refreshes_all) {
    const lighting lights[] = {NORMAL, DARK, HAZY};
    for (size_t index = 0; index < COUNT_OF(lights); index++) {
        scene view = {.light = lights[index]};
        tile_rig rig = start(&view, true);
        view.mirrored = true;
        assert_int_equal(show(&rig, &view).refreshed_tiles, TILES);
        view.light.gain *= 0.6F;
        view.light.offset *= 0.6F;
        assert_int_equal(show(&rig, &view).refreshed_tiles, TILES);
        assert_int_equal(show(&rig, &view).refreshed_tiles, 0);
        tile_rig_close(&rig);
    }
}

TEST(seen_takes_exactly_the_active_tiles) {
    static uint8_t expected[HEIGHT][WIDTH];
    scene view = {NORMAL, true, 20, 100, false};
    tile_rig rig = start(&view, true);
    memcpy(expected, pixels, sizeof expected);
    for (int frame = 0; frame < ROWS; frame++) {
        view.face_x += 41;
        draw(&view);
        const gate_exchange result =
            run(&rig, (gate_exchange){.band_first = frame, .band_end = frame + 2});
        int active = 0;
        for (int y = 0; y < HEIGHT; y++) {
            for (int x = 0; x < WIDTH; x++)
                if (is_active(&rig, x, y)) {
                    expected[y][x] = pixels[y][x];
                    active += x % TILE_SIDE == 0 && y % TILE_SIDE == 0;
                }
            assert_memory_equal(plane_row(rig.gate.seen, y), expected[y], WIDTH);
        }
        assert_int_equal(result.refreshed_tiles, active);
        assert_in_range(active, 2 * COLUMNS, 2 * COLUMNS + 20);
        for (int x = 0; x < WIDTH; x += TILE_SIDE) {
            assert_true(is_active(&rig, x, frame * TILE_SIDE));
            assert_true(is_active(&rig, x, (frame + 1) % ROWS * TILE_SIDE));
        }
        assert_int_equal(run(&rig, (gate_exchange){0}).refreshed_tiles, 0);
    }
    tile_rig_close(&rig);
}

TEST(a_gate_that_is_off_counts_changes_since_the_last_frame) {
    scene view = {NORMAL, false, 100, 100, false};
    tile_rig rig = start(&view, false);
    assert_null(rig.gate.seen.data);
    assert_null(rig.gate.active.sums);
    view.has_face = true;
    const gate_exchange entered = show(&rig, &view), stayed = show(&rig, &view);
    assert_in_range(entered.changed_tiles, 1, 9);
    assert_int_equal(stayed.changed_tiles, 0);
    assert_int_equal(stayed.refreshed_tiles, TILES);
    tile_rig_close(&rig);
}

TEST(ignored_tiles_stay_black_and_are_active_only_at_first) {
    uint8_t ignored[TILES];
    for (int index = 0; index < TILES; index++)
        ignored[index] = index % COLUMNS < 7;
    tile_rig rig = tile_rig_open(cpu_variant(cpu_best_isa()),
                                 (tile_setup){.width = WIDTH, .height = HEIGHT, .gate_on = true});
    rig.gate.ignored = ignored;
    scene view = {NORMAL, false, 100, 100, false};
    draw(&view);
    assert_int_equal(
        run(&rig, (gate_exchange){.refresh_all = true, .is_first = true}).refreshed_tiles, TILES);
    view.has_face = true;
    const gate_exchange entered = show(&rig, &view);
    assert_int_equal(entered.changed_tiles + entered.refreshed_tiles, 0);
    assert_int_equal(run(&rig, (gate_exchange){.refresh_all = true}).refreshed_tiles, 3 * ROWS);
    assert_int_equal(plane_row(rig.gate.seen, 100)[100], 0);
    assert_int_equal(plane_row(rig.gate.seen, 100)[250], pixels[100][250]);
    tile_rig_close(&rig);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(noise_and_flicker_refresh_nothing),
        cmocka_unit_test(doubted_tiles_are_refreshed_though_they_have_not_changed),
        cmocka_unit_test(a_face_that_appears_is_refreshed_at_once_and_little_else),
        cmocka_unit_test(slow_movement_adds_up_until_it_is_seen),
        cmocka_unit_test(a_fine_pattern_that_moves_is_seen_in_the_black_pixels),
        cmocka_unit_test(a_cut_or_a_lighting_jump_refreshes_all),
        cmocka_unit_test(seen_takes_exactly_the_active_tiles),
        cmocka_unit_test(a_gate_that_is_off_counts_changes_since_the_last_frame),
        cmocka_unit_test(ignored_tiles_stay_black_and_are_active_only_at_first),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
