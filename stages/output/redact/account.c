#include "stages/output/redact/account.h"

#include "platform/base/json.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const int64_t JOINING_NS = NS_PER_S / 2, LONGEST_SPAN_NS = 5 * NS_PER_S;

static void end_span(redaction_account *account) {
    doubtful_span *least = account->worst;
    for (doubtful_span *span = account->worst; span < account->worst + DOUBTFUL_SPANS; span++)
        least = span->doubt < least->doubt ? span : least;
    if (account->latest.doubt > least->doubt)
        *least = account->latest;
    account->latest.doubt = 0;
}

void account_add(redaction_account *account, const saccade_result *result, const byte_buffer *masks,
                 float doubt) {
    size_t found = 0, own = 0;
    for (size_t index = 0; index < masks_total(masks); index++) {
        own += masks_begin(masks)[index].frame == result->frame;
        found += masks_begin(masks)[index].score > 0;
    }
    account->frames++;
    account->found_frames += found > 0;
    account->carried_frames += own > found;
    account->most_found = found > account->most_found ? found : account->most_found;
    /* A photograph that is shared to hide someone, and has no mask, is the first to look at. */
    doubt = result->file && !found ? (float)SACCADE_MAX_FACES : doubt;
    if (doubt <= 0)
        return;
    doubtful_span *span = &account->latest;
    if (span->doubt <= 0 || result->file || result->media_ns - span->to_ns > JOINING_NS ||
        result->media_ns - span->from_ns > LONGEST_SPAN_NS) {
        end_span(account);
        span->from_ns = result->file ? (int64_t)result->frame : result->media_ns;
        snprintf(span->still, sizeof span->still, "%.127s",
                 result->file ? basename(result->file) : "");
    }
    span->to_ns = result->media_ns;
    span->doubt += doubt;
}

static int by_time(const void *one, const void *other) {
    const doubtful_span *first = one, *second = other;
    return (first->from_ns > second->from_ns) - (first->from_ns < second->from_ns);
}

static void append_time(byte_buffer *text, const char *before, int64_t time_ns) {
    const int64_t tenths = time_ns / (NS_PER_S / 10);
    bytes_printf(text, "%s%" PRId64 ":%02d.%d", before, tenths / 600, (int)(tenths / 10 % 60),
                 (int)(tenths % 10));
}

void account_describe(redaction_account *account, byte_buffer *text) {
    const char *unit = account->latest.still[0] ? "picture" : "frame";
    const char *plural = account->frames == 1 ? "" : "s";
    if (account->found_frames)
        bytes_printf(text,
                     "Hid heads and faces in %" PRIu64 " of %" PRIu64 " %s%s, up to %zu at once.",
                     account->found_frames, account->frames, unit, plural, account->most_found);
    else
        bytes_printf(text, "Hid nothing: no head or face was found in %" PRIu64 " %s%s.",
                     account->frames, unit, plural);
    if (account->carried_frames)
        bytes_printf(text,
                     "\nCarried masks through %" PRIu64 " frame%s that missed what they cover.",
                     account->carried_frames, account->carried_frames == 1 ? "" : "s");
    end_span(account);
    qsort(account->worst, DOUBTFUL_SPANS, sizeof *account->worst, by_time);
    int listed = 0;
    for (doubtful_span *span = account->worst; span < account->worst + DOUBTFUL_SPANS; span++) {
        if (span->doubt <= 0 || !account->found_frames)
            continue;
        const char *before = listed++ ? ", " : "\nLeast sure, so look first at ";
        if (span->still[0])
            bytes_printf(text, "%s%s", before, span->still);
        else
            append_time(text, before, span->from_ns);
        if (!span->still[0] && span->to_ns > span->from_ns)
            append_time(text, " to ", span->to_ns);
    }
    bytes_append_text(text, listed ? "." : "");
}

size_t masks_to_json(const byte_buffer *masks, const saccade_result *result, bool earlier,
                     byte_buffer *text) {
    const float sides[2] = {(float)result->width, (float)result->height};
    size_t count = 0;
    bytes_clear(text);
    bytes_append_text(text, "[");
    for (size_t index = 0; index < masks_total(masks); index++) {
        const mask *each = &masks_begin(masks)[index];
        if ((each->frame != result->frame) != earlier)
            continue;
        count++;
        json_open(text, NULL, '{');
        if (earlier)
            json_count(text, "frame", each->frame);
        json_open(text, "box", '[');
        for (int axis = 0; axis < 2; axis++)
            json_number(text, NULL, floorf(each->low[axis] * sides[axis]), 0);
        for (int axis = 0; axis < 2; axis++)
            json_number(
                text, NULL,
                ceilf(each->high[axis] * sides[axis]) - floorf(each->low[axis] * sides[axis]), 0);
        json_close(text, ']');
        if (each->score > 0)
            json_number(text, "score", each->score, SHARE_DECIMALS);
        if (each->id)
            json_count(text, "id", each->id);
        json_close(text, '}');
    }
    json_close(text, ']');
    return count;
}
