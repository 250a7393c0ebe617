#include "pipeline/report/worst_frames.h"

#include <string.h>

static void keep_frame(worst_frame *kept, const saccade_result *result) {
    kept->frame = result->frame;
    kept->status = result->status;
    kept->cause = result->cause;
    kept->capture_ns = result->capture_ns;
    kept->latency_ns = frame_has_result(result) ? result->latency_ns : SACCADE_NOT_MEASURED;
    kept->preempted_ns = frame_has_result(result) ? result->preempted_ns : SACCADE_NOT_MEASURED;
    memcpy(kept->stage_ns, result->stage_ns, sizeof kept->stage_ns);
    keep_text(kept->file, sizeof kept->file, result->file);
    keep_text(kept->detail, sizeof kept->detail, result->detail);
}

void worst_frames_add_slow(worst_frames *list, const saccade_result *result) {
    int place = list->count;
    while (place > 0 && list->frames[place - 1].latency_ns < result->latency_ns)
        place--;
    if (place == WORST_FRAMES)
        return;
    if (list->count < WORST_FRAMES)
        list->count++;
    memmove(list->frames + place + 1, list->frames + place,
            (size_t)(list->count - 1 - place) * sizeof list->frames[0]);
    keep_frame(&list->frames[place], result);
}

void worst_frames_add_first(worst_frames *list, const saccade_result *result) {
    if (list->count < WORST_FRAMES)
        keep_frame(&list->frames[list->count++], result);
}
