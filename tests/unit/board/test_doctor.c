#include "pipeline/doctor/agreement.h"
#include "pipeline/doctor/checks.h"
#include "platform/base/bytes.h"
#include "tests/support/check.h"
#include "tests/unit/board/board_trees.h"

#include <sched.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static byte_buffer transcript;

static void write_down(const saccade_finding *finding, void *user) {
    (void)user;
    assert_int_equal(finding->remedy != NULL, finding->health != SACCADE_HEALTHY);
    bytes_printf(&transcript, "%s: %s [%s]\n", finding->topic, finding->text,
                 finding->remedy ? finding->remedy : "");
}

static findings fresh_findings(void) {
    bytes_clear(&transcript);
    return (findings){.callback = write_down};
}

#define assert_found(part) assert_contains((const char *)transcript.data, part)

static saccade_health examine(const char *root) {
    findings found = fresh_findings();
    check_board(root, &found);
    return found.worst;
}

TEST(idle_orin_nano_is_told_its_fastest_mode_and_to_fix_its_clocks) {
    tree_lay_orin_nano(*state);
    assert_int_equal(examine(*state), SACCADE_IMPAIRED);
    assert_found("JetPack: JetPack 6.2 (L4T 36.4.3) []");
    assert_found("power mode: 15W; MAXN_SUPER is faster");
    assert_found("[sudo nvpmodel -m 2]");
    assert_found(
        "GPU clock: 306 MHz of 612; it may fall to 306 between frames [sudo jetson_clocks]");
    assert_found("memory clock: shown only to root []");
}

TEST(tuned_agx_orin_is_healthy_until_it_is_hot) {
    tree_lay_agx_orin(*state);
    assert_int_equal(examine(*state), SACCADE_HEALTHY);
    assert_found("power mode: MAXN []");
    assert_found("memory clock: 3199 MHz");
    tree_write(*state, "/sys/class/thermal/thermal_zone2/temp", "93000\n");
    assert_int_equal(examine(*state), SACCADE_IMPAIRED);
    assert_found("[sudo jetson_clocks --fan]");
}

TEST(xavier_nx_has_no_maxn_so_watts_and_cores_decide) {
    tree_lay_xavier_nx(*state);
    examine(*state);
    assert_found("MODE_20W_6CORE is faster");
    assert_found("[sudo nvpmodel -m 3]");
}

TEST(thor_is_offered_maxn) {
    tree_lay_thor(*state);
    examine(*state);
    assert_found("power mode: 120W; MAXN is faster");
    assert_found("[sudo nvpmodel -m 0]");
}

TEST(jetpack_4_is_called_too_old) {
    tree_lay_nano(*state);
    examine(*state);
    assert_found("JetPack 4.6 (L4T 32.7.4) is older");
}

TEST(jetson_in_a_container_lacks_the_hosts_files) {
    tree_write(*state, "/proc/device-tree/compatible", "nvidia,tegra234");
    assert_int_equal(examine(*state), SACCADE_IMPAIRED);
    assert_found("JetPack: unknown");
    assert_found("power mode: unknown");
}

TEST(jetson_is_known_by_its_release_where_docker_hides_the_device_tree) {
    tree_write(*state, "/etc/nv_tegra_release", "# R36 (release), REVISION: 4.3, GCID: 1\n");
    assert_int_equal(examine(*state), SACCADE_IMPAIRED);
    assert_found("JetPack: JetPack 6.2");
    assert_null(strstr((const char *)transcript.data, "not a Jetson"));
}

TEST(orin_nano_is_offered_the_super_firmware_once) {
    tree_write(*state, "/proc/device-tree/compatible", "nvidia,p3767-0005 nvidia,tegra234");
    examine(*state);
    assert_found("firmware: not the Super configuration");
    tree_write(*state, "/proc/device-tree/compatible", "nvidia,p3767-0005-super nvidia,tegra234");
    examine(*state);
    assert_null(strstr((const char *)transcript.data, "firmware"));
}

TEST(power_and_over_current_are_read_from_the_monitors) {
    static const char *const FILES[][2] = {{"1/name", "ina3221"},
                                           {"1/in1_label", "VDD_GPU_SOC"},
                                           {"1/in1_input", "20000"},
                                           {"1/curr1_input", "300"},
                                           {"1/in2_label", "VDD_CPU_CV"},
                                           {"1/in2_input", "20000"},
                                           {"1/curr2_input", "100"},
                                           {"2/name", "ina3221"},
                                           {"2/in2_label", "VDDQ_VDD2_1V8AO"},
                                           {"2/in2_input", "5000"},
                                           {"2/curr2_input", "900"},
                                           {"4/name", "soctherm_oc"},
                                           {"4/oc1_event_cnt", "0"}};
    tree_lay_agx_orin(*state);
    for (size_t index = 0; index < COUNT_OF(FILES); index++) {
        char path[64];
        snprintf(path, sizeof path, "/sys/class/hwmon/hwmon%s", FILES[index][0]);
        tree_write(*state, path, FILES[index][1]);
    }
    assert_int_equal(examine(*state), SACCADE_HEALTHY);
    assert_found("power: 8000 mW");
    tree_write(*state, "/sys/class/hwmon/hwmon1/in1_label", "VDD_IN");
    tree_write(*state, "/sys/class/hwmon/hwmon4/oc3_event_cnt", "12");
    assert_int_equal(examine(*state), SACCADE_IMPAIRED);
    assert_found("power: 6000 mW");
    assert_found("slowed the board 12 times");
}

TEST(desktop_gets_no_jetson_commands) {
    tree_lay_desktop(*state);
    assert_int_equal(examine(*state), SACCADE_HEALTHY);
    assert_found("(not a Jetson)");
    assert_found("CPU clock: 3000 MHz, of 800 to 4500 []");
}

static saccade_health judge(scheduling_rights rights) {
    findings found = fresh_findings();
    check_scheduling(rights, &found);
    return found.worst;
}

TEST(each_missing_right_has_its_command) {
    assert_int_equal(judge((scheduling_rights){99, false, INT64_MAX, 6}), SACCADE_HEALTHY);
    assert_found("up to priority 99");
    assert_int_equal(judge((scheduling_rights){0, false, 65536, 6}), SACCADE_IMPAIRED);
    assert_found("$USER - rtprio 99");
    assert_found("limited to 64 KiB");
    assert_found("$USER - memlock unlimited");
    assert_int_equal(judge((scheduling_rights){99, true, INT64_MAX, 6}), SACCADE_IMPAIRED);
    assert_found("sched_rt_runtime_us");
}

TEST(reading_the_rights_leaves_the_caller_as_it_was) {
    const int policy = sched_getscheduler(0);
    assert_true(scheduling_rights_read().usable_cores >= 1);
    assert_int_equal(sched_getscheduler(0), policy);
}

static saccade_health judge_gpu(const char *root, gpu_facts gpu, const char *absence) {
    findings found = fresh_findings();
    check_gpu(root, &gpu, absence, &found);
    return found.worst;
}

TEST(gpu_is_described_with_its_memory_attributes) {
    const gpu_facts orin = {"Orin", 87, 8, 12060, 12020, true, true, false, true};
    assert_int_equal(judge_gpu(*state, orin, NULL), SACCADE_HEALTHY);
    assert_found("Orin, sm_87, 8 SMs, integrated");
    assert_found("driver 12.6, built with 12.2");
    assert_found("managed: yes; concurrent managed access: no; host registration: yes");
}

TEST(unused_gpu_is_a_fault_only_where_there_is_one) {
    const gpu_facts no_cuda = {0}, old_driver = {.driver_version = 11040, .runtime_version = 12060};
    assert_int_equal(judge_gpu(*state, no_cuda, "no CUDA"), SACCADE_HEALTHY);
    tree_write(*state, "/dev/nvidiactl", "");
    assert_int_equal(judge_gpu(*state, old_driver, "old"), SACCADE_BROKEN);
    assert_found("update the driver");
    tree_lay_orin_nano(*state);
    assert_int_equal(judge_gpu(*state, no_cuda, "no CUDA"), SACCADE_BROKEN);
    assert_found("sudo apt install nvidia-jetpack");
}

TEST(a_render_node_that_is_denied_names_its_group) {
    char node[256];
    snprintf(node, sizeof node, "%s/dev/dri/renderD128", (char *)*state);
    tree_lay_orin_nano(*state);
    tree_write(*state, "/dev/dri/renderD128", "");
    require(chmod(node, 0) == 0 && chmod(*state, 0755) == 0);
    /* access() goes by the real user, and root may open anything. */
    const uid_t user = getuid();
    if (user == 0 && setresuid(65534, 0, 0) != 0)
        skip();
    judge_gpu(*state, (gpu_facts){.runtime_version = 12060}, "denied");
    require(user != 0 || setresuid(0, 0, 0) == 0);
    assert_found("usermod -aG video,render");
}

static agreement compare_with(saccade_face box, size_t count) {
    static box_list expected = {{{.x = 10, .width = 100, .height = 100, .score = 0.8F}}, 1}, actual;
    actual.boxes[0] = box;
    actual.count = count;
    return agreement_of(&expected, &actual, 1);
}

TEST(self_test_notices_a_box_that_moved_faded_or_vanished) {
    const saccade_face near = {.x = 12, .width = 100, .height = 100, .score = 0.79F};
    saccade_face moved = near, faded = near;
    moved.x = 20;
    faded.score = 0.7F;
    assert_int_equal(compare_with(near, 1).compared, 2);
    assert_int_equal(compare_with(near, 1).unmatched, 0);
    assert_int_equal(compare_with(moved, 1).unmatched, 2);
    assert_int_equal(compare_with(faded, 1).unmatched, 2);
    assert_int_equal(compare_with(near, 0).unmatched, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TREE_TEST(idle_orin_nano_is_told_its_fastest_mode_and_to_fix_its_clocks),
        TREE_TEST(tuned_agx_orin_is_healthy_until_it_is_hot),
        TREE_TEST(xavier_nx_has_no_maxn_so_watts_and_cores_decide),
        TREE_TEST(thor_is_offered_maxn),
        TREE_TEST(jetpack_4_is_called_too_old),
        TREE_TEST(jetson_in_a_container_lacks_the_hosts_files),
        TREE_TEST(jetson_is_known_by_its_release_where_docker_hides_the_device_tree),
        TREE_TEST(orin_nano_is_offered_the_super_firmware_once),
        TREE_TEST(power_and_over_current_are_read_from_the_monitors),
        TREE_TEST(a_render_node_that_is_denied_names_its_group),
        TREE_TEST(desktop_gets_no_jetson_commands),
        TREE_TEST(gpu_is_described_with_its_memory_attributes),
        TREE_TEST(unused_gpu_is_a_fault_only_where_there_is_one),
        cmocka_unit_test(self_test_notices_a_box_that_moved_faded_or_vanished),
        cmocka_unit_test(each_missing_right_has_its_command),
        cmocka_unit_test(reading_the_rights_leaves_the_caller_as_it_was),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    bytes_free(&transcript);
    return failures;
}
