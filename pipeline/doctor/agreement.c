#include "pipeline/doctor/agreement.h"

#include "platform/image/box.h"

#include <math.h>
#include <stdbool.h>

static bool is_same(const saccade_face *a, const saccade_face *b) {
    return box_iou(BOX_OF(a), BOX_OF(b)) >= 0.9F && fabsf(a->score - b->score) <= 0.02F;
}

static void seek_each(agreement *tally, const box_list *wanted, const box_list *among) {
    for (size_t i = 0; i < wanted->count; i++) {
        if (wanted->boxes[i].score < AGREEMENT_COMPARE_SCORE)
            continue;
        bool matched = false;
        for (size_t j = 0; j < among->count && !matched; j++)
            matched = is_same(&wanted->boxes[i], &among->boxes[j]);
        tally->compared++;
        tally->unmatched += !matched;
    }
}

agreement agreement_of(const box_list *first, const box_list *second, int frames) {
    agreement tally = {0};
    for (int frame = 0; frame < frames; frame++) {
        seek_each(&tally, &first[frame], &second[frame]);
        seek_each(&tally, &second[frame], &first[frame]);
    }
    return tally;
}
