#include "pipeline/report/gather/run_info.h"

#include "platform/base/json.h"
#include "platform/base/number.h"

#include <cjson/cJSON.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum {
    MAX_KEY_BYTES = 128,
    MAX_LISTED_BYTES = 65536 /* far past any real run; it bounds the work of comparing two */
};

static void flatten_value(const cJSON *value, byte_buffer *pairs) {
    if (cJSON_IsString(value)) {
        bytes_append_text(pairs, value->valuestring);
    } else if (!cJSON_IsNull(value)) {
        char *text = cJSON_PrintUnformatted(value);
        bytes_append_text(pairs, text ? text : "");
        pairs->failed |= !text;
        cJSON_free(text);
    }
    bytes_append(pairs, "", 1);
}

static void flatten_object(const cJSON *object, const char *prefix, byte_buffer *pairs) {
    for (const cJSON *value = object->child; value; value = value->next) {
        char path[MAX_KEY_BYTES];
        const int length =
            snprintf(path, sizeof path, "%s%s%s", prefix, *prefix ? "." : "", value->string);
        if (length >= MAX_KEY_BYTES || pairs->size > MAX_LISTED_BYTES)
            continue;
        if (cJSON_IsObject(value)) {
            flatten_object(value, path, pairs);
        } else {
            bytes_append(pairs, path, (size_t)length + 1);
            flatten_value(value, pairs);
        }
    }
}

/* Written anew, so that a live run and its log give the very same text. */
static bool rewrite(const char *json, byte_buffer *text) {
    cJSON *tree = cJSON_ParseWithOpts(json, NULL, true);
    char *printed = cJSON_IsObject(tree) ? cJSON_PrintUnformatted(tree) : NULL;
    const bool written = printed != NULL;
    if (written)
        json_verbatim(text, NULL, printed);
    cJSON_free(printed);
    cJSON_Delete(tree);
    return written && !text->failed;
}

bool run_info_set(run_info *info, const char *json) {
    run_info_free(info);
    cJSON *tree = rewrite(json, &info->json) ? cJSON_Parse((const char *)info->json.data) : NULL;
    if (tree)
        flatten_object(tree, "", &info->pairs);
    const bool fitted = !info->json.failed && !info->pairs.failed;
    if (!fitted || !tree)
        run_info_free(info);
    cJSON_Delete(tree);
    return fitted;
}

bool run_info_copy(run_info *copy, const run_info *info) {
    if (info->json.size)
        bytes_append(&copy->json, info->json.data, info->json.size);
    if (info->pairs.size)
        bytes_append(&copy->pairs, info->pairs.data, info->pairs.size);
    return !copy->json.failed && !copy->pairs.failed;
}

void run_info_free(run_info *info) {
    bytes_free(&info->json);
    bytes_free(&info->pairs);
}

bool run_info_next(const run_info *info, run_info_item *item) {
    if (!info->pairs.size)
        return false;
    const char *first = (const char *)info->pairs.data;
    item->key = item->value ? item->value + strlen(item->value) + 1 : first;
    if (item->key == first + info->pairs.size)
        return false;
    item->value = item->key + strlen(item->key) + 1;
    return true;
}

const char *run_info_text(const run_info *info, const char *key) {
    for (run_info_item item = {0}; run_info_next(info, &item);)
        if (strcmp(item.key, key) == 0)
            return item.value;
    return "";
}

double run_info_number(const run_info *info, const char *key) {
    double number = 0;
    const char *rest = number_parse(run_info_text(info, key), &number);
    return rest && !*rest && fabs(number) < 1e15 ? number : NAN;
}
