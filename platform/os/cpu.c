#include "platform/os/cpu.h"

#include <sched.h>

bool cpu_has(instruction_set isa) {
#if defined(__x86_64__)
    if (isa == ISA_AVX2)
        return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    if (isa == ISA_AVX512)
        return cpu_has(ISA_AVX2) && __builtin_cpu_supports("avx512f");
#elif defined(__aarch64__)
    if (isa == ISA_NEON)
        return true;
#endif
    return isa == ISA_SCALAR;
}

instruction_set cpu_best_isa(void) {
    instruction_set best = ISA_COUNT - 1;
    while (!cpu_has(best))
        best--;
    return best;
}

const char *isa_name(instruction_set isa) {
    static const char *const names[ISA_COUNT] = {
        [ISA_SCALAR] = "scalar", [ISA_AVX2] = "avx2", [ISA_AVX512] = "avx512", [ISA_NEON] = "neon"};
    return names[isa];
}

int cpu_usable_cores(void) {
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
}
