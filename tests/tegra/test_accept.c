/* saccade accept: each claim is confirmed on a sound board, and refuted once its fault is planted.
 */
#include "pipeline/cli/commands.h"
#include "stages/jpeg/luma.h"
#include "tests/tegra/portrait_camera.h"
#include "tests/tegra/stand_in/device.h"
#include "tests/tegra/trial.h"
#include "tests/unit/board/board_trees.h"

#include <cjson/cJSON.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

enum {
    WIDTH = 128,
    HEIGHT = 96,
    SCENE_BYTES = WIDTH * HEIGHT
};

/* Each claim runs in a child, which inherits this. */
static struct {
    region_kind blank, stale; /* the GPU reads such frames as zeros, or as it read them before */
    bool forgets_attachment, hangs, spoils_jpeg, moves_faces, draws_current, slows_down;
} fault;

__typeof__(kernel_reach) __real_kernel_reach, __wrap_kernel_reach;
__typeof__(kernel_reach_plane) __real_kernel_reach_plane, __wrap_kernel_reach_plane;
__typeof__(cudaMallocManaged) __real_cudaMallocManaged, __wrap_cudaMallocManaged;
__typeof__(cudaStreamAttachMemAsync) __real_cudaStreamAttachMemAsync,
    __wrap_cudaStreamAttachMemAsync;
__typeof__(jpeg_luma_run) __real_jpeg_luma_run, __wrap_jpeg_luma_run;
__typeof__(saccade_pipeline_push) __real_saccade_pipeline_push, __wrap_saccade_pipeline_push;
int __real_main(int argc, char **argv);
int __wrap_main(void);

/* What a kernel gets for a frame at `address`, whose true contents are `bytes`. */
static uint8_t *plant_fault(const void *address, uint8_t *bytes, size_t size) {
    static uint8_t latest[SCENE_BYTES], earlier[SCENE_BYTES];
    if (!address || size != SCENE_BYTES)
        return bytes;
    while (fault.hangs)
        pause();
    static unsigned pause_us;
    if (fault.slows_down)
        usleep(pause_us += 500);
    if (fault.draws_current)
        tree_write("board", "/sys/class/hwmon/hwmon2/oc3_event_cnt", "9");
    device_lock();
    const region_kind kind = region_at_gpu(address, size)->kind;
    device_unlock();
    if (kind == fault.blank)
        return memset(latest, 0, size);
    if (kind != fault.stale)
        return bytes;
    if (memcmp(latest, bytes, size) != 0) {
        memcpy(earlier, latest, size);
        memcpy(latest, bytes, size);
    }
    return earlier;
}

void *__wrap_kernel_reach(const void *address, size_t size) {
    return plant_fault(address, __real_kernel_reach(address, size), size);
}

plane __wrap_kernel_reach_plane(plane view) {
    plane reached = __real_kernel_reach_plane(view);
    reached.data = plant_fault(view.data, reached.data, view.stride * (size_t)view.height);
    return reached;
}

cudaError_t __wrap_cudaMallocManaged(void **address, size_t size, unsigned flags) {
    if (!device.board.integrated)
        close(creat("managed", 0600));
    return __real_cudaMallocManaged(address, size, flags);
}

cudaError_t __wrap_cudaStreamAttachMemAsync(cudaStream_t stream, void *address, size_t size,
                                            unsigned flags) {
    const bool is_forgotten = fault.forgets_attachment && flags == cudaMemAttachHost;
    return __real_cudaStreamAttachMemAsync(stream, address, size,
                                           is_forgotten ? cudaMemAttachGlobal : flags);
}

void __wrap_jpeg_luma_run(const jpeg_luma_job *job) {
    __real_jpeg_luma_run(job);
    job->gray.data[0] ^= fault.spoils_jpeg;
}

/* The plain C code's two frames come first. */
saccade_status __wrap_saccade_pipeline_push(saccade_pipeline *pipeline, const saccade_image *image,
                                            int64_t capture_ns, const saccade_result **result,
                                            saccade_error *error) {
    static atomic_int pushes;
    const saccade_status status =
        __real_saccade_pipeline_push(pipeline, image, capture_ns, result, error);
    for (size_t index = 0, moved = fault.moves_faces && pushes++ >= 2 ? (*result)->face_count : 0;
         index < moved; index++)
        ((saccade_face *)(*result)->faces)[index].x += 9;
    return status;
}

static cJSON *file;

/* Leaves the table in the file "printed", and the claims in `file`. */
static int run_accept(const char *line) {
    char words[4096], *arguments[32];
    int count = 0;
    snprintf(words, sizeof words, "saccade accept --size=%dx%d --seconds=0.1 --root=board %s%s%s",
             WIDTH, HEIGHT, line, *trial_model() ? " --model=" : "", trial_model());
    for (char *rest = words; rest;)
        arguments[count++] = strsep(&rest, " ");
    arguments[count] = NULL;
    const int console = dup(STDOUT_FILENO), printed = creat("printed", 0600);
    require(console >= 0 && printed >= 0);
    fflush(stdout);
    dup2(printed, STDOUT_FILENO);
    signal(SIGSEGV, SIG_DFL); /* or cmocka would go on with its tests in a child that crashed */
    const int status = __real_main(count, arguments);
    dup2(console, STDOUT_FILENO);
    close(console);
    close(printed);
    memset(&fault, 0, sizeof fault);
    cJSON_Delete(file);
    require(file = cJSON_Parse(text_of("saccade-accept.json")));
    return status;
}

static const char *field_of(const char *name, const char *key) {
    const cJSON *claim;
    cJSON_ArrayForEach(claim, cJSON_GetObjectItem(file, "claims")) {
        if (strcmp(cJSON_GetObjectItem(claim, "claim")->valuestring, name) == 0)
            return cJSON_GetObjectItem(claim, key)->valuestring;
    }
    return "absent";
}

static void expect(const char *camera, const char *name, const char *outcome, const char *reason) {
    char line[128];
    snprintf(line, sizeof line, "--only=%s%s%s", name, camera ? " " : "", camera ? camera : "");
    const int status = run_accept(line);
    if (strcmp(field_of(name, "outcome"), outcome) != 0 ||
        !strstr(field_of(name, "reason"), reason))
        fail_msg("not %s for \"%s\": %s", outcome, reason, text_of("printed"));
    assert_int_equal(status, strcmp(outcome, "refuted") == 0 ? EXIT_BUDGET : EXIT_DONE);
}

#define confirmed(name) expect(NULL, name, "confirmed", "")
#define refuted(name, planted, reason) ((planted), expect(NULL, name, "refuted", reason))

TEST(other_faces_are_noticed_on_each_path) {
    confirmed("same_faces_cpu");
    refuted("same_faces_cpu", fault.moves_faces = true, "faces differ");
    confirmed("same_faces_managed");
    refuted("same_faces_managed", fault.blank = REGION_MANAGED, "faces differ");
    refuted("same_faces_pinned", fault.blank = REGION_PINNED, "faces differ");
    refuted("same_faces_device", fault.blank = REGION_DEVICE, "faces differ");
}

TEST(a_stale_frame_is_noticed) {
    confirmed("reused_managed");
    refuted("reused_managed", fault.stale = REGION_MANAGED, "did not see what was written");
    refuted("reused_pinned", fault.stale = REGION_PINNED, "did not see what was written");
    refuted("busy_gpu_pinned", fault.stale = REGION_PINNED, "did not see what was written");
}

TEST(a_fault_beside_a_busy_gpu_is_survived_and_told) {
    confirmed("busy_gpu_managed");
    fault.forgets_attachment = true;
    confirmed("reused_managed");
    refuted("busy_gpu_managed", fault.forgets_attachment = true, "it crashed");
}

TEST(a_claim_that_hangs_is_refuted_and_the_next_is_tried) {
    fault.hangs = true;
    assert_int_equal(run_accept("--only=same_faces_device --only=camera --time-limit=0.5"),
                     EXIT_BUDGET);
    assert_contains(field_of("same_faces_device", "reason"), "did not end within 0.5 s");
    assert_string_equal(field_of("camera", "outcome"), "skipped");
}

TEST(one_wrong_bit_of_a_jpeg_is_noticed) {
    confirmed("exact_jpeg");
    refuted("exact_jpeg", fault.spoils_jpeg = true, "luma differs");
}

TEST(a_jetson_whose_gpu_cannot_be_used_is_refuted) {
    tree_lay_orin_nano("board");
    confirmed("machine");
    assert_contains(field_of("machine", "measured"), "JetPack 6.2");
    refuted("machine", stand_in_fail_call(1, FAIL_FOR_GOOD), "GPU cannot be used");
}

TEST(a_camera_that_loses_frames_is_refuted_and_never_named) {
    portrait_camera_plug_in()->open_error = EBUSY;
    expect(PORTRAIT_CAMERA, "camera", "refuted", "did not open");
    assert_null(strstr(text_of("saccade-accept.json"), PORTRAIT_CAMERA));
    fake_camera *camera = portrait_camera_plug_in();
    for (size_t frame = 4; frame < COUNT_OF(camera->fates); frame++)
        camera->fates[frame].lost = frame % 8 != 0;
    expect(PORTRAIT_CAMERA, "camera", "refuted", "source_lost");
}

static void set_gpu_clock(const char *hz) {
    tree_write("board", "/sys/class/devfreq/17000000.gpu/min_freq", hz);
    tree_write("board", "/sys/class/devfreq/17000000.gpu/max_freq", hz);
}

/* The stand-in's speed is the host's, so the board's clock is what is changed. */
static void check_against_estimate(const char *name) {
    if (*trial_model())
        skip();
    tree_lay_orin_nano("board");
    set_gpu_clock("100");
    confirmed(name);
    refuted(name, set_gpu_clock("1000000000"), "than estimated");
}

TEST(a_board_slower_than_its_clock_promises_is_refuted) {
    check_against_estimate("latency_flat_out");
    check_against_estimate("latency_paced");
}

TEST(a_board_that_holds_too_few_sources_is_refuted) {
    if (!MAKES_CLIPS)
        skip();
    check_against_estimate("most_sources");
}

TEST(slowing_heat_current_and_watts_are_noticed) {
    tree_lay_orin_nano("board");
    tree_write("board", "/sys/class/hwmon/hwmon2/name", "soctherm_oc");
    tree_write("board", "/sys/class/hwmon/hwmon2/oc3_event_cnt", "4");
    refuted("full_load", fault.slows_down = true, "slowed down");
    refuted("full_load", fault.draws_current = true, "too much current");
    assert_contains(field_of("full_load", "measured"), "up to 49 C; - W; over-current events: 5");
    tree_write("board", "/sys/class/hwmon/hwmon1/name", "ina3221");
    tree_write("board", "/sys/class/hwmon/hwmon1/in1_label", "VDD_IN");
    tree_write("board", "/sys/class/hwmon/hwmon1/in1_input", "5000");
    tree_write("board", "/sys/class/hwmon/hwmon1/curr1_input", "4000");
    expect(NULL, "full_load", "refuted", "more than the power mode 15W");
    refuted("full_load", tree_write("board", "/sys/class/thermal/thermal_zone0/temp", "91000"),
            "too hot");
}

TEST(a_discrete_gpu_gets_no_managed_memory) {
    switch_board(BOARD_DISCRETE);
    portrait_camera_plug_in();
    tree_lay_orin_nano("board"); /* so that the full load is tried too */
    run_accept(PORTRAIT_CAMERA);
    assert_int_not_equal(access("managed", F_OK), 0);
    const cJSON *claim;
    cJSON_ArrayForEach(claim, cJSON_GetObjectItem(file, "claims")) {
        const char *name = cJSON_GetObjectItem(claim, "claim")->valuestring;
        if (strstr(name, "managed"))
            assert_contains(field_of(name, "reason"), "discrete");
        else if (strstr(name, "pinned") || strstr(name, "device"))
            assert_string_equal(field_of(name, "outcome"), "confirmed");
        else if (!MAKES_CLIPS && strstr(name, "sources"))
            assert_contains(field_of(name, "reason"), "no clip to play");
        else if (!strstr(name, "decoder"))
            assert_string_not_equal(field_of(name, "measured"), "");
    }
}

int __wrap_main(void) {
    if (!portrait_load())
        return EXIT_SKIPPED;
    const struct CMUnitTest tests[] = {
        TRIAL(other_faces_are_noticed_on_each_path),
        TRIAL(a_stale_frame_is_noticed),
        TRIAL(a_fault_beside_a_busy_gpu_is_survived_and_told),
        TRIAL(a_claim_that_hangs_is_refuted_and_the_next_is_tried),
        TRIAL(one_wrong_bit_of_a_jpeg_is_noticed),
        TRIAL(a_jetson_whose_gpu_cannot_be_used_is_refuted),
        TRIAL(a_camera_that_loses_frames_is_refuted_and_never_named),
        TRIAL(a_board_slower_than_its_clock_promises_is_refuted),
        TRIAL(a_board_that_holds_too_few_sources_is_refuted),
        TRIAL(slowing_heat_current_and_watts_are_noticed),
        TRIAL(a_discrete_gpu_gets_no_managed_memory),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    cJSON_Delete(file);
    return failures;
}
