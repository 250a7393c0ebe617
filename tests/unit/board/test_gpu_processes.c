#include "platform/board/telemetry.h"
#include "tests/support/check.h"

#include <dlfcn.h>
#include <math.h>

TEST(other_processes_are_counted_where_the_driver_tells) {
    assert_true(isnan(telemetry_other_gpu_processes()));
    require(dlopen(FAKE_CUDA, RTLD_NOW) && dlopen(FAKE_NVML, RTLD_NOW));
    assert_true(isnan(telemetry_other_gpu_processes()));
    setenv("FAKE_PROCESSES", "2", 1);
    assert_true(telemetry_other_gpu_processes() == 2);
    setenv("FAKE_CONTEXT", "", 1);
    board_telemetry reading;
    assert_true(telemetry_read("", &reading));
    assert_true(reading.other_gpu_processes == 1);
    setenv("FAKE_PROCESSES", "0", 1); /* a list that lacks this process shows nothing */
    assert_true(isnan(telemetry_other_gpu_processes()));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(other_processes_are_counted_where_the_driver_tells),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
