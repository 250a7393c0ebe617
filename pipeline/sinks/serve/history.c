#include "pipeline/sinks/serve/history.h"

#include "pipeline/sinks/rotation.h"
#include "platform/base/error.h"
#include "platform/base/file.h"
#include "platform/os/realtime.h"
#include "platform/os/thread.h"

#include <cjson/cJSON.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    LISTED_VISITS = 60,
    REMEMBERED_CROPS = 2048,
    MOST_CROP_BYTES = 1 << 20,
    NICENESS = 10
};

struct history_reader {
    history_source *sources;
    size_t source_count;
    live_state *state;
    bool hides_faces; /* a crop is all face, so then none is served */
    /* Of the visits that were listed lately, in a ring. A request can only choose among these. */
    history_visit crops[REMEMBERED_CROPS];
    size_t next_crop;

    monitor guard;
    history_job *first;
    bool is_stopping;
    thread worker;
};

static const history_source *find_source(const history_reader *reader, const char *name) {
    for (size_t index = 0; name && index < reader->source_count; index++)
        if (strcmp(reader->sources[index].name, name) == 0)
            return &reader->sources[index];
    return NULL;
}

/* A source that only earlier runs had is shown. */
static bool is_shown(const history_reader *reader, const char *name) {
    const history_source *source = find_source(reader, name);
    return !source || source->is_served;
}

/* Not a pipe or a terminal. A file that is missing may have been moved aside just now. */
static bool has_file(const history_source *source) {
    struct stat facts;
    return source->events[0] && strcmp(source->events, "-") != 0 &&
           (stat(source->events, &facts) != 0 || S_ISREG(facts.st_mode));
}

/* The events that the state keeps stand in for the file of a source that has none. */
static saccade_status write_unfiled(history_reader *reader, int descriptor, saccade_error *error) {
    byte_buffer line = {0};
    saccade_status status = SACCADE_OK;
    const uint64_t last = live_last_event(reader->state);
    for (uint64_t number = 0; number < last && status == SACCADE_OK;) {
        number = live_copy_event(reader->state, number, &line);
        bytes_append_text(&line, "\n");
        cJSON *event = line.failed ? NULL : cJSON_Parse((const char *)line.data);
        const history_source *source =
            find_source(reader, cJSON_GetStringValue(cJSON_GetObjectItem(event, "source")));
        if (source && !has_file(source))
            status = file_write(descriptor, "the recent events", line.data, line.size, error);
        cJSON_Delete(event);
    }
    bytes_free(&line);
    return status;
}

static bool is_first_with_file(const history_reader *reader, const history_source *source) {
    for (const history_source *other = reader->sources; other < source; other++)
        if (other->is_served && strcmp(other->events, source->events) == 0)
            return false;
    return true;
}

/* `names` has each path with its terminator. */
static saccade_status read_named(const byte_buffer *names, history_query query,
                                 visit_history *history, saccade_error *error) {
    byte_buffer paths = {0};
    for (size_t at = 0; at < names->size && !names->failed; query.path_count++) {
        const char *path = (const char *)names->data + at;
        bytes_append(&paths, (const void *)&path, sizeof path);
        at += strlen(path) + 1;
    }
    query.paths = (const char *const *)(const void *)paths.data;
    const saccade_status status = names->failed || paths.failed
                                      ? FAIL_MEMORY(error, "the events' files")
                                      : visit_history_read(&query, history, error);
    bytes_free(&paths);
    return status;
}

static saccade_status read_files(history_reader *reader, history_query query,
                                 visit_history *history, saccade_error *error) {
    const int stand_in = memfd_create("events", MFD_CLOEXEC);
    if (stand_in < 0)
        return FAIL(error, SACCADE_ERROR_SYSTEM, "cannot list the visits: %s", strerror(errno));
    byte_buffer names = {0};
    bool needs_stand_in = false;
    bytes_printf(&names, "/proc/self/fd/%d%c", stand_in, 0);
    for (size_t index = 0; index < reader->source_count; index++) {
        const history_source *source = &reader->sources[index];
        if (!source->is_served || !is_first_with_file(reader, source))
            continue;
        if (has_file(source)) {
            bytes_append(&names, source->events, strlen(source->events) + 1);
            rotation_list_parts(source->events, &names);
        } else {
            needs_stand_in = true;
        }
    }
    saccade_status status = needs_stand_in ? write_unfiled(reader, stand_in, error) : SACCADE_OK;
    if (status == SACCADE_OK)
        status = read_named(&names, query, history, error);
    bytes_free(&names);
    close(stand_in);
    return status;
}

static history_visit *find_crop(history_reader *reader, const char *source, uint32_t id,
                                const char *arrived_utc) {
    for (history_visit *kept = reader->crops; kept < reader->crops + REMEMBERED_CROPS; kept++)
        if (kept->crop && kept->id == id && strcmp(kept->source, source) == 0 &&
            strcmp(kept->arrived_utc, arrived_utc) == 0)
            return kept;
    return NULL;
}

static void remember_crop(history_reader *reader, const history_visit *visit) {
    if (!visit->crop || reader->hides_faces ||
        find_crop(reader, visit->source, visit->id, visit->arrived_utc))
        return;
    history_visit *kept = &reader->crops[reader->next_crop++ % REMEMBERED_CROPS];
    free(kept->crop);
    *kept = *visit;
    kept->json = NULL;
    kept->crop = strdup(visit->crop);
}

static saccade_status list_visits(history_reader *reader, history_job *job, saccade_error *error) {
    const history_query query = {.may_be_absent = true,
                                 .day = job->day ? job->day : "latest",
                                 .max_visits = LISTED_VISITS,
                                 .source = job->source,
                                 .until_utc = job->until_utc};
    visit_history history = {0};
    const saccade_status status = read_files(reader, query, &history, error);
    /* What is left out moves behind the rest, where it is still freed. */
    visit_history shown = history;
    shown.row_count = shown.visit_count = 0;
    for (size_t index = 0; index < history.row_count; index++) {
        history_row *row = history.rows[index];
        if (is_shown(reader, row->source)) {
            history.rows[index] = history.rows[shown.row_count];
            history.rows[shown.row_count++] = row;
        }
    }
    for (size_t index = 0; index < history.visit_count; index++) {
        const history_visit visit = history.visits[index];
        if (is_shown(reader, visit.source)) {
            history.visits[index] = history.visits[shown.visit_count];
            history.visits[shown.visit_count++] = visit;
            remember_crop(reader, &visit);
        }
    }
    if (status == SACCADE_OK)
        json_visit_history(job->answer, NULL, &shown);
    visit_history_free(&history);
    return status;
}

/* Whatever path an events file gives, only a JPEG with a crop's name is served. */
static void read_crop(history_reader *reader, history_job *job) {
    const history_visit *visit = find_crop(reader, job->source, job->id, job->arrived_utc);
    byte_buffer *jpeg = job->answer;
    struct stat facts;
    if (!visit || fnmatch("[0-9]???????T??????.???Z-*-*[0-9].jpg", basename(visit->crop), 0) != 0 ||
        lstat(visit->crop, &facts) != 0 || !S_ISREG(facts.st_mode) ||
        file_read(visit->crop, MOST_CROP_BYTES, jpeg, NULL) != SACCADE_OK || jpeg->size < 2 ||
        memcmp(jpeg->data, "\xff\xd8", 2) != 0)
        bytes_clear(jpeg);
}

static void finish(history_reader *reader, history_job *job, saccade_status status) {
    job->status = status;
    job->is_done = true;
    eventfd_write(live_news_descriptor(reader->state), 1);
}

static history_job *await_job(history_reader *reader) {
    monitor_enter(&reader->guard);
    while (!reader->first && !reader->is_stopping)
        monitor_wait(&reader->guard);
    history_job *job = reader->is_stopping ? NULL : reader->first;
    if (job)
        reader->first = job->next;
    monitor_leave(&reader->guard);
    return job;
}

static void *answer_jobs(void *argument) {
    history_reader *reader = argument;
    realtime_leave();
    setpriority(PRIO_PROCESS, 0, NICENESS); /* on Linux, of this thread alone */
    for (history_job *job; (job = await_job(reader));) {
        saccade_error error;
        saccade_status status = SACCADE_OK;
        bytes_clear(job->answer);
        if (job->arrived_utc)
            read_crop(reader, job);
        else if ((status = list_visits(reader, job, &error)) != SACCADE_OK)
            bytes_printf(job->answer, "%s\n", error.message);
        finish(reader, job, status);
    }
    return NULL;
}

saccade_status history_open(history_source *sources, size_t count, live_state *state,
                            history_reader **opened, saccade_error *error) {
    history_reader *reader = *opened = calloc(1, sizeof *reader);
    if (!reader) {
        free(sources);
        return FAIL_MEMORY(error, "the visits' history");
    }
    reader->sources = sources;
    reader->source_count = count;
    reader->state = state;
    for (size_t source = 0; source < live_source_count(state); source++)
        reader->hides_faces |= settings_hide_faces(live_source(state, source).settings);
    monitor_init(&reader->guard);
    return thread_start(&reader->worker, "saccade-history", answer_jobs, reader, error);
}

void history_ask(history_reader *reader, history_job *job) {
    monitor_enter(&reader->guard);
    history_job **end = &reader->first;
    while (*end)
        end = &(*end)->next;
    if (reader->is_stopping)
        finish(reader, job, SACCADE_END);
    else
        *end = job;
    monitor_leave_and_wake(&reader->guard);
}

void history_stop(history_reader *reader) {
    thread_close(&reader->worker, &reader->guard, &reader->is_stopping);
    for (history_job *job; (job = reader->first);) {
        reader->first = job->next;
        finish(reader, job, SACCADE_END);
    }
}

void history_close(history_reader *reader) {
    if (!reader)
        return;
    history_stop(reader);
    for (size_t index = 0; index < REMEMBERED_CROPS; index++)
        free(reader->crops[index].crop);
    monitor_destroy(&reader->guard);
    free(reader->sources);
    free(reader);
}
