#include "tests/unit/board/board_trees.h"

#include "platform/base/file.h"
#include "tests/support/check.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>

int tree_create(void **state) {
    char path[] = "/tmp/saccade-board-XXXXXX";
    *state = mkdtemp(path) ? strdup(path) : NULL;
    return *state ? 0 : -1;
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *walk) {
    (void)facts, (void)kind, (void)walk;
    return remove(path);
}

int tree_remove(void **state) {
    const int status = nftw(*state, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    free(*state);
    return status;
}

static void write_bytes(const char *root, const char *path, const char *data, size_t size) {
    char full_path[PATH_MAX];
    saccade_error error;
    snprintf(full_path, sizeof full_path, "%s%s", root, path);
    assert_ok(file_save(full_path, data, size, &error));
}

void tree_write(const char *root, const char *path, const char *text) {
    write_bytes(root, path, text, strlen(text));
}

static void write_number(const char *root, const char *folder, const char *file, long long number) {
    char path[256], text[32];
    snprintf(path, sizeof path, "%s/%s", folder, file);
    snprintf(text, sizeof text, "%lld\n", number);
    tree_write(root, path, text);
}

static void identity(const char *root, const char *model, int chip, const char *release) {
    char text[256];
    write_bytes(root, "/proc/device-tree/model", model, strlen(model) + 1);
    const int length = snprintf(text, sizeof text, "nvidia,p0000%cnvidia,tegra%d", 0, chip);
    write_bytes(root, "/proc/device-tree/compatible", text, (size_t)length + 1);
    snprintf(text, sizeof text, "# %s, GCID: 1, BOARD: generic, EABI: aarch64\n", release);
    tree_write(root, "/etc/nv_tegra_release", text);
    tree_write(root, "/proc/cpuinfo", "processor\t: 0\nmodel name\t: ARMv8 Processor rev 1\n");
}

static void core(const char *root, int number, long long now, long long min, long long max) {
    char folder[64];
    snprintf(folder, sizeof folder, "/sys/devices/system/cpu/cpu%d/cpufreq", number);
    write_number(root, folder, "scaling_cur_freq", now * 1000);
    write_number(root, folder, "scaling_min_freq", min * 1000);
    write_number(root, folder, "scaling_max_freq", max * 1000);
}

static void devfreq(const char *root, const char *name, long long now, long long min,
                    long long max) {
    char folder[64];
    snprintf(folder, sizeof folder, "/sys/class/devfreq/%s", name);
    write_number(root, folder, "cur_freq", now * 1000000);
    write_number(root, folder, "min_freq", min * 1000000);
    write_number(root, folder, "max_freq", max * 1000000);
}

static void zone(const char *root, int number, const char *type, const char *millidegrees) {
    char path[64];
    snprintf(path, sizeof path, "/sys/class/thermal/thermal_zone%d/type", number);
    tree_write(root, path, type);
    snprintf(path, sizeof path, "/sys/class/thermal/thermal_zone%d/temp", number);
    tree_write(root, path, millidegrees);
}

/* `names` are those of modes 0, 1 and so on, and end with NULL. */
static void power(const char *root, const char *status, const char *const *names) {
    byte_buffer text = {0};
    bytes_append_text(&text, "# < POWER_MODEL ID=0 NAME=a_comment >\n");
    for (int id = 0; names[id]; id++)
        bytes_printf(&text, "\n< POWER_MODEL ID=%d NAME=%s >\nCPU_ONLINE CORE_0 1\n", id,
                     names[id]);
    bytes_append_text(&text, "< PM_CONFIG DEFAULT=0 >\n");
    write_bytes(root, "/etc/nvpmodel.conf", (const char *)text.data, text.size);
    bytes_free(&text);
    tree_write(root, "/var/lib/nvpmodel/status", status);
}

void tree_lay_nano(const char *root) {
    identity(root, "NVIDIA Jetson Nano Developer Kit", 210, "R32 (release), REVISION: 7.4");
    core(root, 0, 921, 102, 921);
    core(root, 1, 921, 102, 921);
    devfreq(root, "57000000.gpu", 76, 76, 614);
    tree_write(root, "/sys/kernel/debug/clk/emc/clk_rate", "1600000000\n");
    zone(root, 0, "AO-therm\n", "45000\n");
    zone(root, 1, "CPU-therm\n", "37500\n");
    zone(root, 2, "GPU-therm\n", "36000\n");
    zone(root, 3, "PMIC-Die\n", "100000\n");
    power(root, "pmode:0001 fmode:fanNull", (const char *[]){"MAXN", "5W", NULL});
}

void tree_lay_tx2(const char *root) {
    identity(root, "quill", 186, "R32 (release), REVISION: 6.1");
    core(root, 0, 345, 345, 2035);
    core(root, 3, 2035, 345, 2035);
    devfreq(root, "17000000.gp10b", 114, 114, 1122);
    tree_write(root, "/sys/kernel/debug/bpmp/debug/clk/emc/rate", "1866000000\n");
    zone(root, 0, "BCPU-therm\n", "50500\n");
    power(root, "pmode:0001 fmode:quiet", (const char *[]){"MAXN", "MAXQ", NULL});
}

void tree_lay_xavier_nx(const char *root) {
    identity(root, "NVIDIA Jetson Xavier NX Developer Kit", 194, "R35 (release), REVISION: 4.1");
    core(root, 0, 1190, 1190, 1497);
    devfreq(root, "17000000.gv11b", 114, 114, 803);
    tree_write(root, "/sys/kernel/debug/bpmp/debug/clk/emc/rate", "204000000\n");
    zone(root, 0, "CPU-therm\n", "41000\n");
    zone(root, 1, "GPU-therm\n", "42500\n");
    power(root, "pmode:0001 fmode:quiet",
          (const char *[]){"MODE_15W_6CORE", "MODE_10W_2CORE", "MODE_20W_2CORE", "MODE_20W_6CORE",
                           "MODE_20W_4CORE", NULL});
}

void tree_lay_agx_orin(const char *root) {
    identity(root, "Jetson AGX Orin", 234, "R35 (release), REVISION: 3.1");
    core(root, 0, 2201, 2201, 2201);
    devfreq(root, "17000000.ga10b", 1300, 1300, 1300);
    tree_write(root, "/sys/kernel/debug/bpmp/debug/clk/emc/rate", "3199000000\n");
    zone(root, 0, "CV0-therm\n", "-256000\n");
    zone(root, 1, "GPU-therm\n", "-256000\n");
    zone(root, 2, "tj-therm\n", "52250\n");
    power(root, "pmode:0000", (const char *[]){"MAXN", "MODE_15W", "MODE_30W", "MODE_50W", NULL});
}

void tree_lay_orin_nano(const char *root) {
    identity(root, "NVIDIA Jetson Orin Nano Engineering Reference Developer Kit Super", 234,
             "R36 (release), REVISION: 4.3");
    core(root, 0, 729, 729, 1497);
    devfreq(root, "15340000.vic", 115, 115, 435);
    devfreq(root, "17000000.gpu", 306, 306, 612);
    zone(root, 0, "cpu-thermal\n", "48000\n");
    zone(root, 1, "gpu-thermal\n", ""); /* reading fails while the GPU is powered down */
    zone(root, 2, "tj-thermal\n", "49000\n");
    power(root, "pmode:0000", (const char *[]){"15W", "25W", "MAXN_SUPER", NULL});
}

void tree_lay_thor(const char *root) {
    identity(root, "NVIDIA Jetson AGX Thor Developer Kit", 264, "R38 (release), REVISION: 4.0");
    core(root, 0, 972, 972, 2601);
    core(root, 13, 2601, 972, 2601);
    devfreq(root, "gpu-gpc-0", 315, 315, 1386);
    devfreq(root, "gpu-nvd-0", 400, 315, 1557);
    devfreq(root, "bwmgr", 2750, 665, 4266);
    zone(root, 0, "tj-thermal\n", "39000\n");
    power(root, "pmode:0001", (const char *[]){"MAXN", "120W", NULL});
}

void tree_lay_desktop(const char *root) {
    tree_write(
        root, "/proc/cpuinfo",
        "processor\t: 0\nmodel\t\t: 1\nmodel name\t: Example x86 @ 3.00GHz\nstepping\t: 1\n");
    core(root, 0, 3000, 800, 4500);
    zone(root, 0, "iwlwifi_1\n", "70000\n");
    zone(root, 1, "x86_pkg_temp\n", "55000\n");
}
