#include "pipeline/report/text.h"

#include "platform/base/json.h"

#include <inttypes.h>
#include <math.h>
#include <saccade/report.h>
#include <stdio.h>
#include <string.h>

static const quantity UNKNOWN = {"-"}, SAME = {"same"};
static const double LARGEST_RATIO_AS_PERCENT = 4;

static quantity joined(const char *prefix, quantity number, const char *unit) {
    quantity result;
    if (strcmp(number.text, UNKNOWN.text) == 0)
        return UNKNOWN;
    snprintf(result.text, sizeof result.text, "%.1s%.32s%.8s", prefix, number.text, unit);
    return result;
}

quantity count_text(uint64_t count) {
    char digits[24];
    const int length = snprintf(digits, sizeof digits, "%" PRIu64, count);
    quantity result = {""};
    char *out = result.text;
    for (int index = 0; index < length; index++) {
        if (index && (length - index) % 3 == 0)
            *out++ = ',';
        *out++ = digits[index];
    }
    return result;
}

quantity frames_text(uint64_t count) {
    return joined("", count_text(count), count == 1 ? " frame" : " frames");
}

quantity fixed_text(double value, int decimals) {
    const double units = round(fabs(value) * pow(10, decimals));
    if (!(units < 1e18))
        return UNKNOWN;
    char digits[24];
    const int length = snprintf(digits, sizeof digits, "%0*" PRIu64, decimals + 1, (uint64_t)units);
    quantity result;
    snprintf(result.text, sizeof result.text, "%s%.*s%s%.12s", value < 0 && units > 0 ? "-" : "",
             length - decimals, digits, decimals ? "." : "", digits + length - decimals);
    return result;
}

quantity short_text(double value) {
    quantity result = fixed_text(value, 6);
    char *last = result.text + strlen(result.text) - 1;
    while (*last == '0')
        *last-- = 0;
    if (*last == '.')
        *last = 0;
    return result;
}

quantity duration_text(double value_ns) {
    const double size_ns = fabs(value_ns);
    if (size_ns < 999500)
        return joined("", fixed_text(value_ns / 1e3, size_ns > 0 && size_ns < 1e5), " us");
    if (size_ns < 999950000)
        return joined("", fixed_text(value_ns / 1e6, size_ns < 1e8 ? 2 : 1), " ms");
    return joined("", fixed_text(value_ns / 1e9, 2), " s");
}

quantity measured_text(int64_t value_ns) {
    return value_ns < 0 ? UNKNOWN : duration_text((double)value_ns);
}

quantity elapsed_text(double value_ns) {
    if (!(value_ns >= 100e9))
        return joined("", fixed_text(value_ns / 1e9, 2), " s");
    const uint64_t seconds = (uint64_t)(value_ns / 1e9);
    quantity result;
    snprintf(result.text, sizeof result.text, "%" PRIu64 ":%02d:%02d", seconds / 3600,
             (int)(seconds / 60 % 60), (int)(seconds % 60));
    return result;
}

quantity percent_text(double share) {
    const double from_edge = 100 * fmin(share, 1 - share);
    int decimals = share == 0 || share == 1 ? 0 : 1;
    while (from_edge > 0 && decimals < 9 && from_edge * pow(10, decimals) < 0.95)
        decimals++;
    return joined("", fixed_text(100 * share, decimals), "%");
}

quantity duration_change_text(double before_ns, double now_ns) {
    if (before_ns == now_ns)
        return SAME;
    const char *sign = now_ns > before_ns ? "+" : "-";
    if (now_ns > LARGEST_RATIO_AS_PERCENT * before_ns)
        return joined(sign, duration_text(now_ns - before_ns), "");
    return joined(sign, fixed_text(100 * fabs(now_ns / before_ns - 1), 1), "%");
}

quantity points_change_text(double before, double now) {
    if (before == now)
        return SAME;
    quantity points = percent_text(fabs(now - before));
    points.text[strcspn(points.text, "%")] = 0;
    return joined(now > before ? "+" : "-", points, " points");
}

void keep_text(char *copy, size_t capacity, const char *text) {
    static const char CUT[] = "...";
    size_t size = 0, cut_at = 0;
    while (text && *text) {
        const size_t length = utf8_length(text);
        const size_t written = length ? length : strlen(UTF8_REPLACEMENT);
        if (size + sizeof CUT <= capacity)
            cut_at = size;
        if (size + written >= capacity) {
            memcpy(copy + cut_at, CUT, sizeof CUT);
            return;
        }
        memcpy(copy + size, length ? text : UTF8_REPLACEMENT, written);
        size += written;
        text += length ? length : 1;
    }
    copy[size] = 0;
}

void saccade_text_make_printable(char *text) {
    while (text && *text) {
        const size_t length = utf8_length(text), size = length ? length : 1;
        if (!length || utf8_is_control(text))
            memset(text, '?', size);
        text += size;
    }
}
