#include "pipeline/doctor/checks.h"

#include "platform/board.h"
#include "platform/telemetry.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

/* 0 if this user may open the node, else an errno. */
static int node_problem_at(const char *root, const char *node) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/dev/%s", root, node);
    return access(path, R_OK | W_OK) == 0 ? 0 : errno;
}

/* From JetPack 6 on, CUDA also opens the render node, which has a group of its own. */
static int driver_node_problem(const char *root, bool is_jetson) {
    if (is_jetson && node_problem_at(root, "dri/renderD128") == EACCES)
        return EACCES;
    return node_problem_at(root, is_jetson ? "nvmap" : "nvidiactl");
}

static const char *remedy_for_absence(const gpu_facts *gpu, bool is_jetson, int node_problem) {
    if (!gpu->runtime_version)
        return is_jetson
                   ? "sudo apt install nvidia-jetpack && toolchains/build all -DSACCADE_CUDA=ON"
                   : "toolchains/build all -DSACCADE_CUDA=ON  # once CUDA is installed";
    if (node_problem == EACCES)
        return is_jetson ? "sudo usermod -aG video,render $USER  # then log in again"
                         : "sudo usermod -aG video $USER  # then log in again";
    if (gpu->driver_version && gpu->driver_version < gpu->runtime_version)
        return "build with the CUDA toolkit that matches the driver, or update the driver";
    if (is_jetson)
        return "sudo apt install --reinstall nvidia-l4t-cuda  # in a container: --runtime nvidia";
    return "unset CUDA_VISIBLE_DEVICES; nvidia-smi  # to see what the driver says";
}

static void explain_absence(const char *root, const gpu_facts *gpu, const char *absence,
                            findings *found) {
    const bool is_jetson = board_is_jetson(root);
    const int node_problem = driver_node_problem(root, is_jetson);
    const bool has_gpu = is_jetson || node_problem != ENOENT;
    findings_add(found, "GPU", has_gpu ? SACCADE_BROKEN : SACCADE_HEALTHY,
                 remedy_for_absence(gpu, is_jetson, node_problem), "%s (%s), so the CPU detects",
                 has_gpu ? "cannot be used" : "none", absence);
}

static const char *yes_or_no(bool value) {
    return value ? "yes" : "no";
}

void check_gpu(const char *root, const gpu_facts *gpu, const char *absence, findings *found) {
    if (absence) {
        explain_absence(root, gpu, absence, found);
        return;
    }
    findings_add(found, "GPU", SACCADE_HEALTHY, NULL, "%s, sm_%d, %d SMs, %s", gpu->name,
                 gpu->sm_version, gpu->sm_count, gpu->integrated ? "integrated" : "discrete");
    findings_add(found, "CUDA", SACCADE_HEALTHY, NULL, "driver %d.%d, built with %d.%d",
                 gpu->driver_version / 1000, gpu->driver_version % 1000 / 10,
                 gpu->runtime_version / 1000, gpu->runtime_version % 1000 / 10);
    findings_add(found, "GPU memory", SACCADE_HEALTHY, NULL,
                 "managed: %s; concurrent managed access: %s; host registration: %s",
                 yes_or_no(gpu->managed_memory), yes_or_no(gpu->concurrent_managed_access),
                 yes_or_no(gpu->host_register));
    const double others = telemetry_other_gpu_processes();
    if (others > 0)
        findings_add(found, "GPU sharing", SACCADE_IMPAIRED, "nvidia-smi  # lists them",
                     "other processes compute on it, and their turns delay frames: %.0f", others);
}
