/* The stand-in can fail: each wrong use is caught, and the right one beside it is not. */
#include "platform/gpu/checksum.h"
#include "tests/support/check.h"
#include "tests/tegra/stand_in/stand_in.h"

#include <cuda_runtime_api.h>
#include <signal.h>

#define assert_cuda(call) assert_int_equal((call), cudaSuccess)
#define RULE_TEST(name) cmocka_unit_test_teardown(name, switch_off)

enum {
    SIZE = 8192
};

static cudaStream_t ours, theirs;
static uint8_t *managed, *plain; /* the latter is device memory */
static uint32_t *sum;            /* pinned */

static void start(stand_in_board board, unsigned attachment) {
    stand_in_power_on(board);
    assert_cuda(cudaStreamCreateWithPriority(&ours, cudaStreamNonBlocking, 0));
    assert_cuda(cudaStreamCreateWithPriority(&theirs, cudaStreamNonBlocking, 0));
    assert_cuda(cudaMallocManaged((void **)&managed, SIZE, attachment));
    assert_cuda(cudaMalloc((void **)&plain, SIZE));
    assert_cuda(cudaHostAlloc((void **)&sum, sizeof *sum, cudaHostAllocMapped));
    *sum = 0;
}

static int switch_off(void **state __attribute__((unused))) {
    const int unexpected = stand_in_count().breaches;
    stand_in_power_on(BOARD_ORIN);
    return -unexpected;
}

/* Then starts again on an Orin, with the managed memory attached to the host. */
static void assert_caught(const char *rule) {
    assert_contains(stand_in_count().first_breach, rule);
    start(BOARD_ORIN, cudaMemAttachHost);
}

static sigjmp_buf after_fault;

static void on_fault(int number) {
    siglongjmp(after_fault, number);
}

static bool cpu_faults_on(const volatile uint8_t *byte) {
    struct sigaction earlier;
    volatile bool faulted = true;
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = on_fault}, &earlier);
    if (sigsetjmp(after_fault, 1) == 0) {
        (void)*byte;
        faulted = false;
    }
    sigaction(SIGSEGV, &earlier, NULL);
    return faulted;
}

static void read_on_gpu(const uint8_t *bytes, cudaStream_t stream) {
    checksum_launch(bytes, SIZE, sum, stream);
    assert_cuda(cudaGetLastError());
}

static void attach(cudaStream_t stream, unsigned attachment) {
    assert_cuda(cudaStreamAttachMemAsync(stream, managed, 0, attachment));
}

static void begin_capture(void) {
    assert_cuda(cudaStreamBeginCapture(ours, cudaStreamCaptureModeThreadLocal));
}

static cudaGraphExec_t end_capture(void) {
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    assert_cuda(cudaStreamEndCapture(ours, &graph));
#if CUDART_VERSION >= 12000
    assert_cuda(cudaGraphInstantiate(&executable, graph, 0));
#else
    assert_cuda(cudaGraphInstantiate(&executable, graph, NULL, NULL, 0));
#endif
    assert_cuda(cudaGraphDestroy(graph));
    return executable;
}

TEST(work_runs_only_when_it_is_waited_for) {
    start(BOARD_ORIN, cudaMemAttachGlobal);
    read_on_gpu(managed, ours);
    assert_cuda(cudaStreamSynchronize(theirs));
    assert_int_equal(*sum, 0);
    assert_cuda(cudaStreamSynchronize(ours));
    assert_int_equal(*sum, checksum_of(managed, SIZE, 0, 1));
}

TEST(any_kernel_keeps_global_memory_from_the_cpu_before_thor) {
    for (stand_in_board board = BOARD_NANO; board <= BOARD_DISCRETE; board++) {
        start(board, cudaMemAttachGlobal);
        assert_false(cpu_faults_on(managed));
        read_on_gpu(plain, theirs);
        assert_cuda(cudaStreamSynchronize(ours));
        assert_int_equal(cpu_faults_on(managed + SIZE - 1), board < BOARD_THOR);
        assert_cuda(cudaStreamSynchronize(theirs));
        assert_false(cpu_faults_on(managed));
    }
}

TEST(a_finished_kernel_counts_until_it_is_waited_for) {
    start(BOARD_ORIN, cudaMemAttachGlobal);
    read_on_gpu(plain, theirs);
    assert_cuda(cudaFree(plain));
    assert_int_not_equal(*sum, 0);
    assert_true(cpu_faults_on(managed));
    assert_cuda(cudaStreamDestroy(theirs));
    assert_true(cpu_faults_on(managed));
    assert_cuda(cudaDeviceSynchronize());
    assert_false(cpu_faults_on(managed));
}

TEST(an_event_suffices_only_if_no_work_follows_it) {
    cudaEvent_t event;
    start(BOARD_ORIN, cudaMemAttachGlobal);
    assert_cuda(cudaEventCreateWithFlags(&event, cudaEventDefault));
    read_on_gpu(managed, ours);
    assert_cuda(cudaEventRecord(event, ours));
    read_on_gpu(plain, ours);
    assert_cuda(cudaEventSynchronize(event));
    assert_true(cpu_faults_on(managed));
    assert_cuda(cudaEventRecord(event, ours));
    assert_cuda(cudaEventSynchronize(event));
    assert_false(cpu_faults_on(managed));
}

TEST(allocating_beside_a_kernel_is_safe_only_for_the_host) {
    uint8_t *global;
    start(BOARD_ORIN, cudaMemAttachHost);
    read_on_gpu(plain, theirs);
    assert_cuda(cudaMallocManaged((void **)&global, SIZE, cudaMemAttachGlobal));
    assert_cuda(cudaMallocManaged((void **)&managed, SIZE, cudaMemAttachHost));
    assert_true(cpu_faults_on(global));
    assert_false(cpu_faults_on(managed));
}

TEST(memory_of_one_stream_waits_for_that_stream_alone) {
    start(BOARD_ORIN, cudaMemAttachHost);
    attach(ours, cudaMemAttachSingle);
    read_on_gpu(managed, ours);
    read_on_gpu(plain, theirs);
    assert_true(cpu_faults_on(managed));
    assert_cuda(cudaStreamSynchronize(ours));
    assert_false(cpu_faults_on(managed));
    read_on_gpu(plain, ours);
    assert_true(cpu_faults_on(managed));
}

TEST(handing_back_takes_effect_in_the_stream) {
    start(BOARD_ORIN, cudaMemAttachHost);
    attach(ours, cudaMemAttachSingle);
    read_on_gpu(managed, ours);
    attach(ours, cudaMemAttachHost);
    assert_true(cpu_faults_on(managed));
    assert_cuda(cudaStreamSynchronize(ours));
    read_on_gpu(plain, ours);
    assert_false(cpu_faults_on(managed));
}

TEST(a_destroyed_stream_leaves_its_memory_as_it_began) {
    for (unsigned first = cudaMemAttachGlobal; first <= cudaMemAttachHost; first++) {
        start(BOARD_ORIN, first);
        attach(ours, cudaMemAttachSingle);
        assert_cuda(cudaStreamDestroy(ours));
        read_on_gpu(plain, theirs);
        assert_int_equal(cpu_faults_on(managed), first == cudaMemAttachGlobal);
    }
}

TEST(the_gpu_may_not_touch_memory_that_is_not_its_streams) {
    start(BOARD_THOR, cudaMemAttachHost);
    read_on_gpu(managed, ours);
    assert_cuda(cudaStreamSynchronize(ours));

    start(BOARD_NANO, cudaMemAttachHost);
    read_on_gpu(managed, ours);
    assert_int_equal(cudaStreamSynchronize(ours), cudaErrorIllegalAddress);
    assert_int_equal(cudaMalloc((void **)&plain, SIZE), cudaErrorIllegalAddress);
    assert_caught("attached to the host");

    attach(theirs, cudaMemAttachSingle);
    assert_cuda(cudaStreamSynchronize(theirs));
    read_on_gpu(managed, ours);
    assert_int_equal(cudaStreamSynchronize(ours), cudaErrorIllegalAddress);
    assert_caught("attached to another stream");
}

TEST(the_gpu_reaches_only_what_was_allocated_or_registered) {
    static uint8_t pages[SIZE];
    uint8_t *registered;
    start(BOARD_ORIN, cudaMemAttachHost);
    assert_true(cpu_faults_on(plain));
    read_on_gpu(plain + 1, ours);
    cudaStreamSynchronize(ours);
    assert_caught("outside every allocation");

    assert_cuda(cudaHostRegister(pages, SIZE, cudaHostRegisterMapped));
    assert_cuda(cudaHostGetDevicePointer((void **)&registered, pages, 0));
    read_on_gpu(registered, ours);
    assert_cuda(cudaStreamSynchronize(ours));
    assert_int_equal(*sum, checksum_of(pages, SIZE, 0, 1));
    read_on_gpu(pages, ours);
    cudaStreamSynchronize(ours);
    assert_caught("outside every allocation");

    start(BOARD_NANO, cudaMemAttachHost);
    assert_int_equal(cudaHostRegister(pages, SIZE, cudaHostRegisterMapped), cudaErrorNotSupported);
}

TEST(only_whole_allocations_attach_and_only_to_a_real_stream) {
    start(BOARD_ORIN, cudaMemAttachHost);
    assert_cuda(cudaStreamAttachMemAsync(ours, managed, SIZE, cudaMemAttachSingle));
    assert_true(cudaStreamAttachMemAsync(ours, managed, SIZE / 2, cudaMemAttachSingle));
    assert_caught("whole allocation");
    assert_true(cudaStreamAttachMemAsync(ours, managed + SIZE / 2, 0, cudaMemAttachSingle));
    assert_caught("whole allocation");
    assert_true(cudaStreamAttachMemAsync(NULL, managed, 0, cudaMemAttachSingle));
    assert_caught("null stream");
    assert_true(cudaStreamAttachMemAsync(ours, sum, 0, cudaMemAttachSingle));
    assert_caught("only managed memory");
    attach(ours, cudaMemAttachSingle);
    assert_true(cudaStreamAttachMemAsync(theirs, managed, 0, cudaMemAttachSingle));
    assert_caught("two streams race");
}

static void assert_capture_broke(const char *rule) {
    cudaGraph_t graph;
    assert_int_equal(cudaStreamEndCapture(ours, &graph), cudaErrorStreamCaptureInvalidated);
    assert_caught(rule);
}

TEST(attaching_allocating_or_waiting_breaks_a_capture) {
    start(BOARD_ORIN, cudaMemAttachHost);
    begin_capture();
    assert_true(cudaStreamAttachMemAsync(ours, managed, 0, cudaMemAttachSingle));
    assert_capture_broke("attached during a capture");
    begin_capture();
    assert_true(cudaMalloc((void **)&plain, SIZE));
    assert_capture_broke("allocated or freed during a capture");
    begin_capture();
    assert_true(cudaDeviceSynchronize());
    assert_capture_broke("waited for during its capture");
}

TEST(a_graph_obeys_the_rules_each_time_it_runs) {
    start(BOARD_ORIN, cudaMemAttachHost);
    begin_capture();
    read_on_gpu(managed, ours);
    cudaGraphExec_t graph = end_capture();
    attach(ours, cudaMemAttachSingle);
    assert_cuda(cudaGraphLaunch(graph, ours));
    attach(ours, cudaMemAttachHost);
    assert_cuda(cudaStreamSynchronize(ours));
    assert_int_equal(*sum, checksum_of(managed, SIZE, 0, 1));
    assert_cuda(cudaGraphLaunch(graph, ours));
    cudaStreamSynchronize(ours);
    assert_caught("attached to the host");
}

TEST(a_graph_that_lacks_an_edge_runs_out_of_order) {
    for (int has_edge = 0; has_edge < 2; has_edge++) {
        start(BOARD_ORIN, cudaMemAttachGlobal);
        begin_capture();
        assert_cuda(cudaMemsetAsync(managed, 1, SIZE, ours));
        const unsigned how =
            has_edge ? cudaStreamAddCaptureDependencies : cudaStreamSetCaptureDependencies;
#if CUDART_VERSION >= 13000
        assert_cuda(cudaStreamUpdateCaptureDependencies(ours, NULL, NULL, 0, how));
#else
        assert_cuda(cudaStreamUpdateCaptureDependencies(ours, NULL, 0, how));
#endif
        read_on_gpu(managed, ours);
        assert_cuda(cudaGraphLaunch(end_capture(), ours));
        assert_cuda(cudaStreamSynchronize(ours));
        assert_int_equal(*sum == checksum_of(managed, SIZE, 0, 1), has_edge);
    }
}

TEST(an_event_has_a_time_only_once_it_has_run) {
    cudaEvent_t event;
    float elapsed_ms;
    start(BOARD_ORIN, cudaMemAttachHost);
    assert_cuda(cudaEventCreateWithFlags(&event, cudaEventDefault));
    assert_cuda(cudaEventRecord(event, ours));
    assert_int_equal(cudaEventElapsedTime(&elapsed_ms, event, event), cudaErrorNotReady);
    assert_cuda(cudaStreamSynchronize(ours));
    assert_cuda(cudaEventElapsedTime(&elapsed_ms, event, event));
    begin_capture();
    assert_cuda(cudaEventRecord(event, ours));
    assert_cuda(cudaGraphLaunch(end_capture(), ours));
    assert_cuda(cudaStreamSynchronize(ours));
    assert_true(cudaEventElapsedTime(&elapsed_ms, event, event));
    assert_caught("an event with no time");
}

static cudaError_t prefetch(void) {
#if CUDART_VERSION >= 13000
    const struct cudaMemLocation gpu = {.type = cudaMemLocationTypeDevice};
    return cudaMemPrefetchAsync(managed, SIZE, gpu, 0, ours);
#else
    return cudaMemPrefetchAsync(managed, SIZE, 0, ours);
#endif
}

TEST(only_thor_prefetches) {
    start(BOARD_THOR, cudaMemAttachHost);
    assert_cuda(prefetch());
    start(BOARD_ORIN, cudaMemAttachHost);
    assert_true(prefetch());
    assert_caught("cannot prefetch");
}

TEST(a_camera_may_not_have_what_the_gpu_has) {
    start(BOARD_ORIN, cudaMemAttachHost);
    *(uint8_t *)stand_in_dma_address(managed + 1) = 7;
    assert_int_equal(managed[1], 7);
    assert_int_equal(stand_in_count().breaches, 0);
    attach(ours, cudaMemAttachSingle);
    stand_in_dma_address(managed);
    assert_caught("a camera was given");
}

TEST(leaks_and_wrong_frees_show) {
    start(BOARD_ORIN, cudaMemAttachHost);
    assert_int_equal(stand_in_count().alive, 5);
    assert_cuda(cudaFree(managed));
    assert_int_equal(stand_in_count().alive, 4);
    assert_true(cudaFree(managed));
    assert_caught("freed twice");
    assert_true(cudaFree(sum));
    assert_caught("the wrong call");
}

TEST(an_injected_failure_passes_or_lasts) {
    start(BOARD_ORIN, cudaMemAttachHost);
    stand_in_fail_call(2, FAIL_ONCE);
    attach(ours, cudaMemAttachSingle);
    checksum_launch(managed, SIZE, sum, ours);
    assert_string_equal(stand_in_count().failed_call, "checksum_launch");
    assert_true(cudaGetLastError());
    assert_cuda(cudaGetLastError());
    stand_in_fail_call(1, FAIL_FOR_GOOD);
    assert_true(cudaStreamSynchronize(ours));
    assert_true(cudaStreamSynchronize(ours));
    assert_true(cpu_faults_on(managed));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RULE_TEST(work_runs_only_when_it_is_waited_for),
        RULE_TEST(any_kernel_keeps_global_memory_from_the_cpu_before_thor),
        RULE_TEST(a_finished_kernel_counts_until_it_is_waited_for),
        RULE_TEST(an_event_suffices_only_if_no_work_follows_it),
        RULE_TEST(allocating_beside_a_kernel_is_safe_only_for_the_host),
        RULE_TEST(memory_of_one_stream_waits_for_that_stream_alone),
        RULE_TEST(handing_back_takes_effect_in_the_stream),
        RULE_TEST(a_destroyed_stream_leaves_its_memory_as_it_began),
        RULE_TEST(the_gpu_may_not_touch_memory_that_is_not_its_streams),
        RULE_TEST(the_gpu_reaches_only_what_was_allocated_or_registered),
        RULE_TEST(only_whole_allocations_attach_and_only_to_a_real_stream),
        RULE_TEST(attaching_allocating_or_waiting_breaks_a_capture),
        RULE_TEST(a_graph_obeys_the_rules_each_time_it_runs),
        RULE_TEST(a_graph_that_lacks_an_edge_runs_out_of_order),
        RULE_TEST(an_event_has_a_time_only_once_it_has_run),
        RULE_TEST(only_thor_prefetches),
        RULE_TEST(a_camera_may_not_have_what_the_gpu_has),
        RULE_TEST(leaks_and_wrong_frees_show),
        RULE_TEST(an_injected_failure_passes_or_lasts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
