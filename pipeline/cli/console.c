#include "console.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

enum {
    REFRESH_NS = 200000000,
    NS_PER_SECOND = 1000000000
};

/* A file's name must not drive the terminal. */
static void print_line(const char *text) {
    char safe[700];
    snprintf(safe, sizeof safe, "%s", text);
    saccade_text_make_printable(safe);
    fprintf(stderr, "saccade: %s\n", safe);
}

static void format_status(const run_console *console, char *text, size_t size) {
    const _Atomic uint64_t *counts = console->counts;
    const uint64_t done = counts[SACCADE_ON_TIME] + counts[SACCADE_LATE] + counts[SACCADE_DROPPED] +
                          counts[SACCADE_FAILED];
    char total[32] = "";
    if (console->expected)
        snprintf(total, sizeof total, " of %" PRIu64, console->expected);
    snprintf(text, size,
             "frame %" PRIu64 "%s  %.2f ms  faces %zu  late %" PRIu64 "  dropped %" PRIu64
             "  failed %" PRIu64,
             done, total, (double)console->latency_ns / 1e6, console->faces, counts[SACCADE_LATE],
             counts[SACCADE_DROPPED], counts[SACCADE_FAILED]);
}

static void wait_a_moment(run_console *console) {
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    until.tv_sec += (until.tv_nsec + REFRESH_NS) / NS_PER_SECOND;
    until.tv_nsec = (until.tv_nsec + REFRESH_NS) % NS_PER_SECOND;
    if (!console->closing)
        pthread_cond_timedwait(&console->closed, &console->lock, &until);
}

static void *write_until_closed(void *argument) {
    run_console *console = argument;
    uint64_t shown = 0;
    bool status_showing = false;
    for (bool closing = false; !closing;) {
        char status[200];
        pthread_mutex_lock(&console->lock);
        wait_a_moment(console);
        closing = console->closing;
        pthread_mutex_unlock(&console->lock);
        const uint64_t failed = console->counts[SACCADE_FAILED];
        format_status(console, status, sizeof status);

        if (status_showing)
            fputs("\r\033[K", stderr);
        for (const char *notice; (notice = saccade_pipeline_take_notice(console->pipeline));)
            print_line(notice);
        for (; shown < failed && shown < SHOWN_FAILURES; shown++)
            print_line(console->failures[shown]);
        struct winsize window = {0};
        status_showing = !closing && ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0;
        if (status_showing)
            fprintf(stderr, "%.*s\r", window.ws_col ? window.ws_col - 1 : 79, status);
    }
    return NULL;
}

void console_open(run_console *console, saccade_pipeline *pipeline) {
    *console = (run_console){.pipeline = pipeline,
                             .lock = PTHREAD_MUTEX_INITIALIZER,
                             .expected = saccade_pipeline_expected_frames(pipeline)};
    /* A board with no battery sets its date some time after it boots. */
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&console->closed, &attributes);
    pthread_condattr_destroy(&attributes);
    for (const char *notice; (notice = saccade_pipeline_take_notice(pipeline));)
        print_line(notice);
    console->running = pthread_create(&console->writer, NULL, write_until_closed, console) == 0;
}

void console_note(run_console *console, const saccade_result *result) {
    const uint64_t earlier = console->counts[result->status];
    const bool names_source = saccade_pipeline_source_name(console->pipeline, 1) != NULL;
    if (result->status == SACCADE_FAILED && earlier < SHOWN_FAILURES)
        snprintf(console->failures[earlier], sizeof console->failures[earlier],
                 "%s%sframe %" PRIu64 "%s%.250s failed: %s%s", names_source ? result->source : "",
                 names_source ? ": " : "", result->frame, result->file ? ", " : "",
                 result->file ? result->file : "", result->detail,
                 earlier == SHOWN_FAILURES - 1 ? " (the log has any further failures)" : "");
    if (result->latency_ns != SACCADE_NOT_MEASURED) {
        console->latency_ns = result->latency_ns;
        console->faces = result->face_count;
    }
    console->counts[result->status] = earlier + 1;
}

void console_close(run_console *console) {
    pthread_mutex_lock(&console->lock);
    console->closing = true;
    pthread_mutex_unlock(&console->lock);
    pthread_cond_signal(&console->closed);
    if (console->running)
        pthread_join(console->writer, NULL);
    else
        write_until_closed(console);
    pthread_cond_destroy(&console->closed);
}
