/* One instruction closes up a run, so no branch waits on where the stuffing lies. */
#include "stages/jpeg/stuffing.h"

#include <immintrin.h>
#include <stddef.h>

void copy_runs_avx512(const uint8_t **from, const uint8_t *end, uint8_t **to) {
    const uint8_t *run = *from;
    uint8_t *copy = *to;
    __mmask64 last_stuffing = 0; /* 1 if the run begins with a stuffed zero */
    for (; end - run > (ptrdiff_t)sizeof(__m512i); run += sizeof(__m512i)) {
        const __m512i bytes = _mm512_loadu_si512(run), next = _mm512_loadu_si512(run + 1);
        const __mmask64 markers = _mm512_cmpeq_epi8_mask(bytes, _mm512_set1_epi8((char)MARKER));
        if (_mm512_mask_test_epi8_mask(markers, next, next))
            break;
        const __mmask64 kept = ~(markers << 1 | last_stuffing);
        _mm512_storeu_si512(copy, _mm512_maskz_compress_epi8(kept, bytes));
        copy += __builtin_popcountll(kept);
        last_stuffing = markers >> 63;
    }
    *from = run + last_stuffing;
    *to = copy;
}
