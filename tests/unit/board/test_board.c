#include "platform/board/board.h"
#include "platform/board/telemetry.h"
#include "tests/support/check.h"
#include "tests/unit/board/board_trees.h"

#include <math.h>

static void assert_reading(double actual, double expected) {
    if (isnan(expected) ? !isnan(actual) : !(fabs(actual - expected) < 1e-6))
        fail_msg("read %f, expected %f", actual, expected);
}

static void assert_board(const char *root, const char *name, const char *jetpack,
                         board_telemetry expected) {
    char text[128];
    board_name(root, text, sizeof text);
    assert_contains(text, name);
    assert_int_equal(board_jetpack(root, text, sizeof text), jetpack[0] != 0);
    assert_string_equal(text, jetpack);
    assert_int_equal(board_is_jetson(root), jetpack[0] != 0);

    board_telemetry reading;
    assert_true(telemetry_read(root, &reading));
    assert_reading(reading.cpu_mhz, expected.cpu_mhz);
    assert_reading(reading.gpu_mhz, expected.gpu_mhz);
    assert_reading(reading.memory_mhz, expected.memory_mhz);
    assert_reading(reading.temperature_c, expected.temperature_c);
    assert_string_equal(reading.power_mode, expected.power_mode);
}

TEST(nano_ignores_its_fixed_pmic_temperature) {
    tree_lay_nano(*state);
    assert_board(*state, "Jetson Nano", "JetPack 4.6 (L4T 32.7.4)",
                 (board_telemetry){921, 76, 1600, 37.5, "5W", NAN});
}

TEST(tx2_looks_past_cores_that_are_off) {
    tree_lay_tx2(*state);
    assert_board(*state, "quill", "JetPack 4.6 (L4T 32.6.1)",
                 (board_telemetry){2035, 114, 1866, 50.5, "MAXQ", NAN});
}

TEST(xavier_nx) {
    tree_lay_xavier_nx(*state);
    assert_board(*state, "Xavier NX", "JetPack 5.1 (L4T 35.4.1)",
                 (board_telemetry){1190, 114, 204, 42.5, "MODE_10W_2CORE", NAN});
}

TEST(agx_orin_ignores_sensors_that_are_off) {
    tree_lay_agx_orin(*state);
    assert_board(*state, "AGX Orin", "JetPack 5.1 (L4T 35.3.1)",
                 (board_telemetry){2201, 1300, 3199, 52.25, "MAXN", NAN});
}

TEST(orin_nano_has_no_memory_clock_without_root) {
    tree_lay_orin_nano(*state);
    assert_board(*state, "Orin Nano", "JetPack 6.2 (L4T 36.4.3)",
                 (board_telemetry){729, 306, NAN, 49, "15W", NAN});
    const board_clock gpu = telemetry_gpu_clock(*state);
    assert_reading(gpu.min_mhz, 306);
    assert_reading(gpu.max_mhz, 612);
}

TEST(thor) {
    tree_lay_thor(*state);
    assert_board(*state, "Thor", "JetPack 7.1 (L4T 38.4.0)",
                 (board_telemetry){2601, 315, 2750, 39, "120W", NAN});
}

TEST(desktop_is_named_after_its_cpu) {
    char name[64];
    tree_lay_desktop(*state);
    assert_board(*state, "x86", "", (board_telemetry){3000, NAN, NAN, 55, "", NAN});
    board_name(*state, name, sizeof name);
    assert_string_equal(name, "Example x86 @ 3.00GHz");
    board_name(*state, name, 8);
    assert_string_equal(name, "Example");
}

TEST(empty_tree_gives_nothing) {
    char name[64];
    board_telemetry reading;
    board_name(*state, name, sizeof name);
    assert_string_equal(name, "unknown");
    assert_false(telemetry_read(*state, &reading));
    assert_reading(reading.cpu_mhz, NAN);
    assert_string_equal(reading.power_mode, "");
}

TEST(unknown_release_and_mode_keep_their_numbers) {
    char release[64];
    board_telemetry reading;
    tree_write(*state, "/etc/nv_tegra_release", "# R45 (release), REVISION: 1.2, GCID: 1\n");
    tree_write(*state, "/var/lib/nvpmodel/status", "pmode:0008");
    tree_write(*state, "/sys/class/devfreq/17000000.gpu/cur_freq", "<unknown>\n");
    assert_true(board_jetpack(*state, release, sizeof release));
    assert_string_equal(release, "L4T 45.1.2");
    assert_true(telemetry_read(*state, &reading));
    assert_string_equal(reading.power_mode, "mode 8");
    assert_reading(reading.gpu_mhz, NAN);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TREE_TEST(nano_ignores_its_fixed_pmic_temperature),
        TREE_TEST(tx2_looks_past_cores_that_are_off),
        TREE_TEST(xavier_nx),
        TREE_TEST(agx_orin_ignores_sensors_that_are_off),
        TREE_TEST(orin_nano_has_no_memory_clock_without_root),
        TREE_TEST(thor),
        TREE_TEST(desktop_is_named_after_its_cpu),
        TREE_TEST(empty_tree_gives_nothing),
        TREE_TEST(unknown_release_and_mode_keep_their_numbers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
