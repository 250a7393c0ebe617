/* Whatever the GPU's steps accept, libjpeg-turbo decodes to the same pixels. */
#include "tests/kernels/jpeg/pictures.h"
#include "tests/kernels/jpeg/trial.h"
#include "tests/support/fuzz.h"

#include <stdlib.h>

bool fuzz_sample(size_t index, byte_buffer *sample) {
    uint64_t seed = index;
    if (index < 40)
        make_picture(sample, random_recipe(&seed, 80));
    return index < 40;
}

void fuzz_one(const uint8_t *data, size_t size) {
    if (try_picture(decode_on_host, data, size, size % 2 ? 1 : 1 << size / 2 % 4) == OUTCOME_WRONG)
        abort();
}
