#include "pipeline/report/event_list.h"

#include <string.h>

enum {
    EVENTS_KEPT_OF_A_KIND = 8 /* so that a flood of one kind does not hide the others */
};

static event_total *total_of_kind(event_list *list, const char *kind) {
    for (int index = 0; index < list->kind_count; index++)
        if (strcmp(list->kinds[index].kind, kind) == 0)
            return &list->kinds[index];
    if (list->kind_count < EVENT_KINDS)
        list->kind_count++;
    event_total *total = &list->kinds[list->kind_count - 1];
    keep_text(total->kind, sizeof total->kind, list->kind_count == EVENT_KINDS ? "other" : kind);
    return total;
}

void event_list_add(event_list *list, uint64_t frame, const run_event *event) {
    char kind[KEPT_NAME_BYTES];
    keep_text(kind, sizeof kind, event->kind);
    event_total *total = total_of_kind(list, kind);
    list->total++;
    total->times++;
    total->frames += event->count;
    if (list->kept_count == KEPT_EVENTS || total->times > EVENTS_KEPT_OF_A_KIND)
        return;
    kept_event *kept = &list->kept[list->kept_count++];
    kept->frame = frame;
    kept->count = event->count;
    keep_text(kept->kind, sizeof kept->kind, kind);
    keep_text(kept->message, sizeof kept->message, event->message);
}

const event_total *event_list_total(const event_list *list, const char *kind) {
    static const event_total NONE;
    for (int index = 0; index < list->kind_count; index++)
        if (strcmp(list->kinds[index].kind, kind) == 0)
            return &list->kinds[index];
    return &NONE;
}
