#include "pipeline/report/notable.h"

#include "platform/json.h"

#include <string.h>

enum {
    EVENTS_KEPT_OF_A_KIND = 8 /* so that a flood of one kind does not hide the others */
};

void notable_copy_text(char *copy, size_t capacity, const char *text) {
    static const char CUT[] = "...";
    size_t size = 0;
    while (text && *text) {
        const size_t length = utf8_length(text);
        const size_t written = length ? length : strlen(UTF8_REPLACEMENT);
        if (size + written + sizeof CUT > capacity) {
            memcpy(copy + size, CUT, sizeof CUT);
            return;
        }
        memcpy(copy + size, length ? text : UTF8_REPLACEMENT, written);
        size += written;
        text += length ? length : 1;
    }
    copy[size] = 0;
}

static void keep_frame(notable_frame *kept, const saccade_result *result) {
    kept->frame = result->frame;
    kept->status = result->status;
    kept->cause = result->cause;
    kept->capture_ns = result->capture_ns;
    kept->latency_ns = frame_has_result(result) ? result->latency_ns : SACCADE_NOT_MEASURED;
    kept->preempted_ns = frame_has_result(result) ? result->preempted_ns : SACCADE_NOT_MEASURED;
    memcpy(kept->stage_ns, result->stage_ns, sizeof kept->stage_ns);
    notable_copy_text(kept->file, sizeof kept->file, result->file);
    notable_copy_text(kept->detail, sizeof kept->detail, result->detail);
}

void notable_add_slow(frame_list *list, const saccade_result *result) {
    int place = list->count;
    while (place > 0 && list->frames[place - 1].latency_ns < result->latency_ns)
        place--;
    if (place == NOTABLE_FRAMES)
        return;
    if (list->count < NOTABLE_FRAMES)
        list->count++;
    memmove(list->frames + place + 1, list->frames + place,
            (size_t)(list->count - 1 - place) * sizeof list->frames[0]);
    keep_frame(&list->frames[place], result);
}

void notable_add_first(frame_list *list, const saccade_result *result) {
    if (list->count < NOTABLE_FRAMES)
        keep_frame(&list->frames[list->count++], result);
}

static event_total *total_of_kind(event_list *list, const char *kind) {
    for (int index = 0; index < list->kind_count; index++)
        if (strcmp(list->kinds[index].kind, kind) == 0)
            return &list->kinds[index];
    if (list->kind_count < EVENT_KINDS)
        list->kind_count++;
    event_total *total = &list->kinds[list->kind_count - 1];
    notable_copy_text(total->kind, sizeof total->kind,
                      list->kind_count == EVENT_KINDS ? "other" : kind);
    return total;
}

void notable_add_event(event_list *list, uint64_t frame, const run_event *event) {
    char kind[KEPT_NAME_BYTES];
    notable_copy_text(kind, sizeof kind, event->kind);
    event_total *total = total_of_kind(list, kind);
    list->total++;
    total->times++;
    total->frames += event->count;
    if (list->kept_count == NOTABLE_EVENTS || total->times > EVENTS_KEPT_OF_A_KIND)
        return;
    notable_event *kept = &list->kept[list->kept_count++];
    kept->frame = frame;
    kept->count = event->count;
    notable_copy_text(kept->kind, sizeof kept->kind, kind);
    notable_copy_text(kept->message, sizeof kept->message, event->message);
}
