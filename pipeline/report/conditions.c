#include "pipeline/report/conditions.h"

#include "platform/json.h"
#include "platform/number.h"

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

bool conditions_set(run_conditions *conditions, const char *json) {
    conditions_free(conditions);
    cJSON *tree =
        rewrite(json, &conditions->json) ? cJSON_Parse((const char *)conditions->json.data) : NULL;
    if (tree)
        flatten_object(tree, "", &conditions->pairs);
    const bool fitted = !conditions->json.failed && !conditions->pairs.failed;
    if (!fitted || !tree)
        conditions_free(conditions);
    cJSON_Delete(tree);
    return fitted;
}

void conditions_free(run_conditions *conditions) {
    bytes_free(&conditions->json);
    bytes_free(&conditions->pairs);
}

bool conditions_next(const run_conditions *conditions, condition *item) {
    if (!conditions->pairs.size)
        return false;
    const char *first = (const char *)conditions->pairs.data;
    item->key = item->value ? item->value + strlen(item->value) + 1 : first;
    if (item->key == first + conditions->pairs.size)
        return false;
    item->value = item->key + strlen(item->key) + 1;
    return true;
}

const char *conditions_text(const run_conditions *conditions, const char *key) {
    for (condition item = {0}; conditions_next(conditions, &item);)
        if (strcmp(item.key, key) == 0)
            return item.value;
    return "";
}

double conditions_number(const run_conditions *conditions, const char *key) {
    double number = 0;
    const char *rest = number_parse(conditions_text(conditions, key), &number);
    return rest && !*rest && fabs(number) < 1e12 ? number : NAN;
}
