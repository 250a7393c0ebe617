#include "pipeline/report/visit_history.h"

#include "platform/base/error.h"
#include "platform/base/inline.h"

#include <cjson/cJSON.h>
#include <ctype.h>
#include <errno.h>
#include <saccade/report.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum {
    MAX_LINE_BYTES = 1 << 20,
    MAX_ROWS = 65536,
    TELLING_LINES = 16,  /* an events file has an event among its first */
    MAX_SEGMENTS = 1024, /* of a file, whose first events tell which can hold a day */
    LEAST_SEGMENT_BYTES = 1 << 16,
    MINUTE_BYTES = sizeof "2026-03-01T08:15" - 1
};

typedef enum {
    EVENT_DAMAGED,
    EVENT_UNKNOWN, /* a blank line, or a later version's event */
    EVENT_ARRIVED,
    EVENT_LEFT,
    EVENT_IN,
    EVENT_OUT
} event_kind;

enum {
    KEY_EVENT,
    KEY_SOURCE,
    KEY_UTC,
    KEY_ARRIVED_UTC,
    KEY_LINE,
    KEY_DIRECTION
};

static const char *const KEYS[] = {"event", "source", "utc", "arrived_utc", "line", "direction"};

/* Its strings last until the next line is read. */
typedef struct {
    event_kind kind;
    const char *source, *line;
    const char *utc; /* for a visit, that of its arrival */
    uint32_t id;
} logged_event;

typedef struct {
    const history_query *query;
    visit_history *history;
    const char *path;
    FILE *file;
    char *text;     /* the line, of MAX_LINE_BYTES */
    char head[512]; /* its members before the first nested one */
    cJSON *tree;
    /* The latest date that was converted, and its local day and hour. */
    char minute[MINUTE_BYTES], day[HISTORY_DAY_BYTES];
    int hour;
} history_reader;

bool history_local_time(const char *utc, struct tm *local) {
    struct tm parts = {0};
    if (!strptime(utc, "%Y-%m-%dT%H:%M:%S", &parts))
        return false;
    const time_t seconds = timegm(&parts);
    return localtime_r(&seconds, local);
}

/* Sets the reader's day and hour. False if `utc` is no date. */
static bool locate(history_reader *reader, const char *utc) {
    const size_t size = strlen(utc);
    struct tm local;
    if (size <= MINUTE_BYTES || size >= HISTORY_UTC_BYTES || utc[size - 1] != 'Z')
        return false;
    if (memcmp(utc, reader->minute, MINUTE_BYTES) == 0)
        return true;
    reader->minute[0] = 0;
    if (!history_local_time(utc, &local) ||
        strftime(reader->day, sizeof reader->day, "%F", &local) != sizeof reader->day - 1)
        return false;
    reader->hour = local.tm_hour;
    memcpy(reader->minute, utc, MINUTE_BYTES);
    return true;
}

static const char *string_in(const cJSON *object, const char *key) {
    const cJSON *value = cJSON_GetObjectItemCaseSensitive(object, key);
    return cJSON_IsString(value) ? value->valuestring : "";
}

static bool is_name(const char *text) {
    return *text && strlen(text) < HISTORY_NAME_BYTES;
}

/* The members of a line that counting needs; "" or -1 if it lacks one. */
typedef struct {
    const char *strings[COUNT_OF(KEYS)];
    double id;
} event_members;

static logged_event event_of(history_reader *reader, const event_members *members) {
    const char *const *strings = members->strings;
    const char *kind = strings[KEY_EVENT], *direction = strings[KEY_DIRECTION];
    logged_event event = {.source = strings[KEY_SOURCE], .line = "", .utc = strings[KEY_UTC]};
    if (strcmp(kind, "arrived") == 0) {
        event.kind = EVENT_ARRIVED;
    } else if (strcmp(kind, "left") == 0) {
        event.kind = EVENT_LEFT;
        event.utc = strings[KEY_ARRIVED_UTC];
    } else if (strcmp(kind, "crossed") != 0) {
        return (logged_event){.kind = *kind ? EVENT_UNKNOWN : EVENT_DAMAGED};
    } else if (is_name(event.line = strings[KEY_LINE])) {
        event.kind = strcmp(direction, "in") == 0    ? EVENT_IN
                     : strcmp(direction, "out") == 0 ? EVENT_OUT
                                                     : EVENT_DAMAGED;
    }
    if (!(members->id >= 0 && members->id <= UINT32_MAX) || !is_name(event.source) ||
        !locate(reader, event.utc))
        return (logged_event){.kind = EVENT_DAMAGED};
    event.id = (uint32_t)members->id;
    return event;
}

/* Cuts flat members without escapes at their quotes, in place. */
static event_members cut_members(char *text) {
    event_members members = {{"", "", "", "", "", ""}, -1};
    for (char *key, *value;
         (key = strchr(text, '"')) && (value = strchr(++key, '"')) && value[1] == ':';) {
        *value = 0;
        text = value += value[2] == ' ' ? 3 : 2;
        if (strcmp(key, "id") == 0 && isdigit((unsigned char)*value))
            members.id = (double)strtoull(value, NULL, 10);
        if (*value != '"')
            continue;
        if (!(text = strchr(++value, '"')))
            break;
        *text++ = 0;
        for (size_t index = 0; index < COUNT_OF(KEYS); index++)
            if (*key == *KEYS[index] && strcmp(key, KEYS[index]) == 0)
                members.strings[index] = value;
    }
    return members;
}

/* cJSON takes ten times as long as reading, mostly for the best faces. So of a line that
 * looks whole and plain, only the members before the first nested one are looked at. */
static logged_event parse_line(history_reader *reader, size_t size) {
    const char *text = reader->text;
    while (size && strchr(" \t\r\n", text[size - 1]))
        size--;
    if (!size)
        return (logged_event){.kind = EVENT_UNKNOWN};
    const size_t flat = 1 + strcspn(text + 1, "[{\\");
    if (*text == '{' && text[size - 1] == '}' && flat < sizeof reader->head && text[flat] != '\\' &&
        !strstr(text + flat, "\"event\"")) {
        memcpy(reader->head, text, flat);
        reader->head[flat] = 0;
        const event_members members = cut_members(reader->head);
        const logged_event event = event_of(reader, &members);
        if (event.kind > EVENT_UNKNOWN)
            return event;
    }
    cJSON_Delete(reader->tree);
    reader->tree = cJSON_ParseWithOpts(text, NULL, true);
    const cJSON *id = cJSON_GetObjectItemCaseSensitive(reader->tree, "id");
    event_members members = {.id = cJSON_IsNumber(id) ? id->valuedouble : -1};
    for (size_t index = 0; index < COUNT_OF(KEYS); index++)
        members.strings[index] = string_in(reader->tree, KEYS[index]);
    return event_of(reader, &members);
}

/* False at the end. A line that is too long, or holds a zero byte, is damaged. */
static bool read_event(history_reader *reader, logged_event *event) {
    char *text = reader->text;
    bool is_long = false;
    do {
        text[MAX_LINE_BYTES - 2] = 0;
        if (!fgets(text, MAX_LINE_BYTES, reader->file) && !is_long)
            return false;
        is_long |= text[MAX_LINE_BYTES - 2] != 0;
    } while (text[MAX_LINE_BYTES - 2] && text[MAX_LINE_BYTES - 2] != '\n');
    const size_t size = strlen(text);
    const bool is_text = size && (text[size - 1] == '\n' || feof(reader->file));
    *event = is_text && !is_long ? parse_line(reader, size) : (logged_event){.kind = EVENT_DAMAGED};
    return true;
}

static int compare_row(const history_row *row, const char *day, const logged_event *event) {
    int order = strcmp(row->day, day);
    order = order ? order : strcmp(row->source, event->source);
    return order ? order : strcmp(row->line, event->line);
}

static saccade_status count_event(history_reader *reader, const logged_event *event,
                                  saccade_error *error) {
    visit_history *history = reader->history;
    size_t place = 0;
    for (size_t end = history->row_count; place < end;) {
        const size_t middle = (place + end) / 2;
        if (compare_row(history->rows[middle], reader->day, event) < 0)
            place = middle + 1;
        else
            end = middle;
    }
    history_row **row = &history->rows[place];
    if (place == history->row_count || compare_row(*row, reader->day, event) != 0) {
        if (history->row_count == MAX_ROWS)
            return FAIL(
                error, SACCADE_ERROR_INPUT,
                "the events have more than 65,536 days of a source or a line; choose one day");
        history_row *added = calloc(1, sizeof *added);
        if (!added)
            return FAIL_MEMORY(error, "the days of the events");
        snprintf(added->day, sizeof added->day, "%s", reader->day);
        snprintf(added->source, sizeof added->source, "%s", event->source);
        snprintf(added->line, sizeof added->line, "%s", event->line);
        memmove(row + 1, row, (history->row_count++ - place) * sizeof(history_row *));
        *row = added;
    }
    (*row)->counts[reader->hour][event->kind == EVENT_LEFT || event->kind == EVENT_OUT]++;
    history->events++;
    return SACCADE_OK;
}

static int compare_visits(const history_visit *a, const history_visit *b) {
    int order = strcmp(b->arrived_utc, a->arrived_utc);
    order = order ? order : strcmp(a->source, b->source);
    return order ? order : (a->id < b->id) - (a->id > b->id);
}

static int latest_first(const void *first, const void *second) {
    const history_visit *a = first, *b = second;
    const int order = compare_visits(a, b);
    return order ? order : b->has_left - a->has_left;
}

/* Leaves the latest `most`, each with its last event. */
static void trim_visits(visit_history *history, size_t most) {
    history_visit *visits = history->visits;
    size_t kept = 0;
    qsort(visits, history->visit_count, sizeof *visits, latest_first);
    for (size_t index = 0; index < history->visit_count; index++) {
        if (kept < most && (!kept || compare_visits(&visits[kept - 1], &visits[index]) != 0))
            visits[kept++] = visits[index];
        else
            free(visits[index].json);
    }
    history->visit_count = kept;
}

static saccade_status list_visit(history_reader *reader, const logged_event *event,
                                 saccade_error *error) {
    const history_query *query = reader->query;
    visit_history *history = reader->history;
    if (!query->max_visits || *event->line ||
        (query->source && strcmp(query->source, event->source) != 0) ||
        (query->until_utc && strcmp(event->utc, query->until_utc) > 0))
        return SACCADE_OK;
    if (history->visit_count == 2 * query->max_visits)
        trim_visits(history, query->max_visits);
    history_visit *visit = &history->visits[history->visit_count];
    *visit = (history_visit){
        .id = event->id, .has_left = event->kind == EVENT_LEFT, .json = strdup(reader->text)};
    if (!visit->json)
        return FAIL_MEMORY(error, "the visits");
    memcpy(visit->source, event->source, strlen(event->source));
    memcpy(visit->arrived_utc, event->utc, strlen(event->utc));
    history->visit_count++;
    return SACCADE_OK;
}

/* Takes the paths out of a listed line, which is parsed whole only now. */
static saccade_status finish_visit(visit_history *history, history_visit *visit,
                                   saccade_error *error) {
    cJSON *tree = cJSON_ParseWithOpts(visit->json, NULL, true);
    const char *crop = string_in(tree, "crop");
    const bool lost_crop = *crop && !(visit->crop = strdup(crop));
    history->damaged_lines += !tree;
    cJSON_DeleteItemFromObjectCaseSensitive(tree, "crop");
    cJSON_DeleteItemFromObjectCaseSensitive(tree, "file");
    free(visit->json);
    visit->json = tree ? cJSON_PrintUnformatted(tree) : strdup("{}");
    cJSON_Delete(tree);
    return visit->json && !lost_crop ? SACCADE_OK : FAIL_MEMORY(error, "the visits");
}

static saccade_status take_event(history_reader *reader, const logged_event *event,
                                 saccade_error *error) {
    visit_history *history = reader->history;
    if (event->kind == EVENT_DAMAGED && *string_in(reader->tree, "status") &&
        cJSON_HasObjectItem(reader->tree, "frame"))
        return FAIL(error, SACCADE_ERROR_INPUT, "%s is a frame log, not a file of events",
                    reader->path);
    history->damaged_lines += event->kind == EVENT_DAMAGED;
    if (event->kind <= EVENT_UNKNOWN)
        return SACCADE_OK;
    const int side = history->day[0] ? strcmp(reader->day, history->day) : 0;
    if (side < 0 && strcmp(reader->day, history->previous_day) > 0)
        memcpy(history->previous_day, reader->day, sizeof reader->day);
    if (side > 0 && (!history->next_day[0] || strcmp(reader->day, history->next_day) < 0))
        memcpy(history->next_day, reader->day, sizeof reader->day);
    if (side)
        return SACCADE_OK;
    TRY(count_event(reader, event, error));
    return list_visit(reader, event, error);
}

/* To the first line that starts at or after `offset`. */
static void seek_line(history_reader *reader, off_t offset) {
    logged_event partial;
    if (fseeko(reader->file, offset - (offset > 0), SEEK_SET) == 0 && offset)
        read_event(reader, &partial);
}

/* -1 for what cannot be read twice. */
static off_t size_of_file(FILE *file) {
    struct stat facts;
    return file != stdin && fstat(fileno(file), &facts) == 0 && S_ISREG(facts.st_mode)
               ? facts.st_size
               : -1;
}

typedef struct {
    off_t start;
    char day[HISTORY_DAY_BYTES]; /* of its first line, or empty */
} segment;

/* True if the days run forward through the segment and its neighbours, all on one side of `day`.
 * Nothing is assumed of where they do not: a board without a clock battery boots in 1970. */
static bool lacks_day(const segment *segments, int count, int index, const char *day) {
    if (index < 1 || index + 2 >= count || !segments[index - 1].day[0])
        return false;
    for (int at = index - 1; at < index + 2; at++)
        if (strcmp(segments[at].day, segments[at + 1].day) > 0)
            return false;
    return strcmp(segments[index + 2].day, day) < 0 || strcmp(segments[index - 1].day, day) > 0;
}

static saccade_status read_file(history_reader *reader, saccade_error *error) {
    const off_t size = size_of_file(reader->file);
    const char *day = reader->history->day;
    logged_event event;
    if (size < LEAST_SEGMENT_BYTES || !*day) {
        while (read_event(reader, &event))
            TRY(take_event(reader, &event, error));
        return SACCADE_OK;
    }
    const int count = (int)(size / LEAST_SEGMENT_BYTES < MAX_SEGMENTS ? size / LEAST_SEGMENT_BYTES
                                                                      : MAX_SEGMENTS);
    segment segments[MAX_SEGMENTS + 1] = {0};
    segments[count].start = size;
    for (int index = 0; index < count; index++) {
        seek_line(reader, size / count * index);
        segments[index].start = ftello(reader->file);
        if (read_event(reader, &event) && event.kind > EVENT_UNKNOWN)
            memcpy(segments[index].day, reader->day, sizeof reader->day);
    }
    for (int index = 0; index < count; index++) {
        if (lacks_day(segments, count, index, day))
            continue;
        fseeko(reader->file, segments[index].start, SEEK_SET);
        while (ftello(reader->file) < segments[index + 1].start && read_event(reader, &event))
            TRY(take_event(reader, &event, error));
    }
    return SACCADE_OK;
}

/* The day of the file's last arrival or crossing: a clock that was once ahead must not outrank it.
 */
static saccade_status find_latest_day(history_reader *reader, saccade_error *error) {
    const off_t size = size_of_file(reader->file);
    if (size < 0)
        return FAIL(error, SACCADE_ERROR_USAGE, "only a file has a latest day; name the day");
    char day[HISTORY_DAY_BYTES] = "";
    bool has_start = false;
    for (off_t span = BUFSIZ, start = size; !has_start && start; span *= 16) {
        seek_line(reader, start = size > span ? size - span : 0);
        for (logged_event event; read_event(reader, &event);) {
            if (event.kind <= EVENT_UNKNOWN || (event.kind == EVENT_LEFT && has_start))
                continue;
            has_start = event.kind != EVENT_LEFT;
            memcpy(day, reader->day, sizeof day);
        }
    }
    if (strcmp(day, reader->history->day) > 0)
        memcpy(reader->history->day, day, sizeof day);
    return SACCADE_OK;
}

static saccade_status for_each_file(history_reader *reader,
                                    saccade_status (*act)(history_reader *, saccade_error *),
                                    saccade_error *error) {
    const history_query *query = reader->query;
    for (const char *const *path = query->paths; path < query->paths + query->path_count; path++) {
        reader->path = *path;
        reader->file = strcmp(*path, "-") == 0 ? stdin : fopen(*path, "re");
        if (!reader->file && errno == ENOENT && query->may_be_absent)
            continue;
        if (!reader->file)
            return FAIL(error, SACCADE_ERROR_INPUT, "cannot open %s: %s", *path, strerror(errno));
        saccade_status status = act(reader, error);
        if (status == SACCADE_OK && ferror(reader->file))
            status = FAIL(error, SACCADE_ERROR_INPUT, "cannot read %s: %s", *path, strerror(errno));
        if (reader->file != stdin)
            fclose(reader->file);
        TRY(status);
    }
    return SACCADE_OK;
}

static saccade_status choose_day(history_reader *reader, saccade_error *error) {
    const char *day = reader->query->day;
    char *chosen = reader->history->day;
    struct tm parts = {0};
    if (!day)
        return SACCADE_OK;
    if (strcmp(day, "latest") == 0)
        return for_each_file(reader, find_latest_day, error);
    if (!strptime(day, "%Y-%m-%d", &parts) || timegm(&parts) == -1 ||
        !strftime(chosen, HISTORY_DAY_BYTES, "%F", &parts) || strcmp(chosen, day) != 0)
        return FAIL(error, SACCADE_ERROR_USAGE, "a day is a date such as 2026-03-01, or latest");
    return SACCADE_OK;
}

static void free_reader(history_reader *reader) {
    free(reader->text);
    cJSON_Delete(reader->tree);
}

static saccade_status read_history(history_reader *reader, saccade_error *error) {
    visit_history *history = reader->history;
    if (!reader->text || !history->rows || !history->visits)
        return FAIL_MEMORY(error, "the events");
    tzset();
    TRY(choose_day(reader, error));
    TRY(for_each_file(reader, read_file, error));
    trim_visits(history, reader->query->max_visits);
    for (size_t index = 0; index < history->visit_count; index++)
        TRY(finish_visit(history, &history->visits[index], error));
    return SACCADE_OK;
}

saccade_status visit_history_read(const history_query *query, visit_history *history,
                                  saccade_error *error) {
    *history = (visit_history){.rows = malloc(MAX_ROWS * sizeof(history_row *)),
                               .visits = calloc(query->max_visits + 1, 2 * sizeof(history_visit))};
    history_reader reader = {.query = query, .history = history, .text = malloc(MAX_LINE_BYTES)};
    const saccade_status status = read_history(&reader, error);
    free_reader(&reader);
    return status;
}

int saccade_report_is_of_events(const char *path) {
    struct stat facts;
    if (!path || strcmp(path, "-") == 0 || stat(path, &facts) != 0 || !S_ISREG(facts.st_mode))
        return false;
    history_reader reader = {.file = fopen(path, "re"), .text = malloc(MAX_LINE_BYTES)};
    logged_event event = {0};
    for (int line = 0;
         reader.file && reader.text && line < TELLING_LINES && event.kind <= EVENT_UNKNOWN; line++)
        if (!read_event(&reader, &event))
            break;
    if (reader.file)
        fclose(reader.file);
    free_reader(&reader);
    return event.kind > EVENT_UNKNOWN;
}

void visit_history_free(visit_history *history) {
    for (size_t index = 0; index < history->row_count; index++)
        free(history->rows[index]);
    for (size_t index = 0; index < history->visit_count; index++) {
        free(history->visits[index].json);
        free(history->visits[index].crop);
    }
    free(history->rows);
    free(history->visits);
    *history = (visit_history){0};
}
