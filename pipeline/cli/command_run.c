/* saccade run: detects faces in a source until it ends or a signal comes. */
#include "commands.h"
#include "console.h"
#include "flags.h"
#include "run_options.h"
#include "service.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static saccade_pipeline *_Atomic running;

/* A later signal ends a run that is stuck. An early one is only an echo of the first:
 * `timeout` signals both the process and its group. */
static void stop_running(int number) {
    static _Atomic time_t first_s;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    if (first_s && now.tv_sec - first_s >= 2) {
        signal(number, SIG_DFL);
        raise(number);
    }
    if (!first_s)
        first_s = now.tv_sec;
    saccade_pipeline *pipeline = running;
    if (pipeline)
        saccade_pipeline_stop(pipeline);
}

static void flush_running(int number) {
    (void)number;
    saccade_pipeline_flush(running);
}

static void answer_signals(saccade_pipeline *pipeline) {
    const struct sigaction action = {.sa_handler = stop_running, .sa_flags = SA_RESTART};
    struct sigaction hangup;
    running = pipeline;
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    /* Under nohup it stays ignored. */
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
        sigaction(SIGHUP, &action, NULL);
}

static int check_frames_were_usable(const saccade_report *report) {
    const size_t count = saccade_report_source_count(report);
    for (size_t index = 0; index < count; index++) {
        const saccade_report *own = saccade_report_of_source(report, index);
        if (!saccade_report_count(own, SACCADE_FAILED) ||
            saccade_report_count(own, SACCADE_ON_TIME) || saccade_report_count(own, SACCADE_LATE) ||
            saccade_report_count(own, SACCADE_DROPPED))
            continue;
        saccade_error error = {.status = SACCADE_ERROR_INPUT};
        snprintf(error.message, sizeof error.message, "no frame of %s could be used",
                 count > 1 ? saccade_report_source_name(report, index) : "the source");
        return exit_status_for(&error);
    }
    return EXIT_DONE;
}

static int run_pipeline(saccade_pipeline *pipeline) {
    run_console console;
    service_link service;
    saccade_error ending = {0}, verdict = {0};
    const saccade_result *result = NULL;
    uint64_t frames = 0;
    answer_signals(pipeline);
    console_open(&console, pipeline);
    service_open(&service);
    for (; saccade_pipeline_next(pipeline, &result, &ending) == SACCADE_OK; frames++) {
        console_note(&console, result);
        service_note(&service, result);
    }
    service_close(&service);
    const saccade_status finished = saccade_pipeline_finish(pipeline, &verdict);
    console_close(&console);

    const saccade_report *report = saccade_pipeline_report(pipeline);
    char *summary = frames ? saccade_report_render(report, SACCADE_REPORT_SUMMARY) : NULL;
    if (summary)
        fputs(summary, stderr);
    free(summary);
    const int ending_status = ending.status == SACCADE_END ? EXIT_DONE : exit_status_for(&ending);
    if (ending_status != EXIT_DONE && finished == SACCADE_ERROR_BUDGET)
        return ending_status;
    const int verdict_status = finished == SACCADE_OK ? EXIT_DONE : exit_status_for(&verdict);
    if (ending_status != EXIT_DONE || verdict_status != EXIT_DONE)
        return ending_status != EXIT_DONE ? ending_status : verdict_status;
    return check_frames_were_usable(report);
}

int command_run(int argc, char **argv) {
    if (flags_want_help(argc, argv)) {
        run_options_print_help();
        return EXIT_DONE;
    }
    saccade_reserve_standard_output();
    /* Before the sources open, since a rotation of the logs may come at any time. */
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = flush_running, .sa_flags = SA_RESTART},
              NULL);
    saccade_error error = {SACCADE_ERROR_SYSTEM, "out of memory"};
    saccade_settings *settings = saccade_settings_create();
    saccade_pipeline *pipeline = NULL;
    if (settings && run_options_parse(argc, argv, settings, &error) == SACCADE_OK)
        saccade_pipeline_open_sources(settings, &pipeline, &error);
    saccade_settings_free(settings);
    if (!pipeline)
        return exit_status_for(&error);
    const int status = run_pipeline(pipeline);
    running = NULL;
    saccade_pipeline_close(pipeline);
    return status;
}
