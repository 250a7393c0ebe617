/* Which vector instructions this processor has, and how many cores the process may use. */
#ifndef SACCADE_PLATFORM_CPU_H
#define SACCADE_PLATFORM_CPU_H

#include <stdbool.h>

typedef enum {
    ISA_SCALAR = 0,
    ISA_AVX2,
    ISA_AVX512, /* only the network has code of its own for it; the image stages use AVX2 */
    ISA_NEON,
    ISA_COUNT
} instruction_set;

bool cpu_has(instruction_set isa);
instruction_set cpu_best_isa(void);
const char *isa_name(instruction_set isa);
int cpu_usable_cores(void);

#endif
