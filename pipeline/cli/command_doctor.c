/* saccade doctor: checks the board, the GPU, scheduling and a source, and says how to mend each. */
#include "commands.h"
#include "flags.h"

#include <saccade/camera.h>
#include <saccade/doctor.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

static const char HELP[] =
    "Usage: saccade doctor [SOURCE] [options]\n"
    "\n"
    "Checks the board, the GPU and real-time permissions, compares the GPU's faces with the "
    "CPU's,\n"
    "and gives the command that mends each problem. It changes nothing. With a SOURCE it also\n"
    "takes a few frames, and lists a camera's modes and controls.\n"
    "\n";
static const char EXIT_STATUSES[] =
    "\nExit status: 0 it works, perhaps with warnings; 1 something is broken; 2 wrong usage.\n";

static const char TRIAL_FRAMES[] = "5";

typedef struct {
    const char *source, *root, *memory, *model;
    saccade_settings *settings;
} doctor_request;

/* It may hold a file's name, or a camera's. */
static void print_text(const char *text) {
    char shown[1200];
    snprintf(shown, sizeof shown, "%s", text);
    saccade_text_make_printable(shown);
    puts(shown);
}

/* `user` is the count of findings of each health. */
static void print_finding(const saccade_finding *finding, void *user) {
    static const char *const marks[] = {"ok", "warn", "FAIL"};
    ((int *)user)[finding->health]++;
    printf("%-5s %-14s ", marks[finding->health], finding->topic);
    print_text(finding->text);
    if (finding->remedy)
        printf("%-20s to mend: %s\n", "", finding->remedy);
    fflush(stdout);
}

static void report_source(saccade_health health, const char *text, int *counts) {
    print_finding(&(saccade_finding){"source", health, text, NULL}, counts);
}

static void print_notices(saccade_pipeline *pipeline) {
    for (const char *notice; (notice = saccade_pipeline_take_notice(pipeline));) {
        printf("%-20s ", "");
        print_text(notice);
    }
}

static void take_frames(saccade_pipeline *pipeline, int *counts) {
    const saccade_result *result;
    saccade_error error;
    saccade_status status;
    char text[sizeof error.message + 64] = "it gave no frame";
    int good = 0, failed = 0;
    while ((status = saccade_pipeline_next(pipeline, &result, &error)) == SACCADE_OK) {
        if (result->status == SACCADE_FAILED) {
            failed++;
            snprintf(text, sizeof text, "a frame failed: %s", result->detail ? result->detail : "");
        } else if (result->status != SACCADE_DROPPED && ++good && !failed) {
            snprintf(text, sizeof text, "gives %dx%d frames; faces in the last: %zu", result->width,
                     result->height, result->face_count);
        }
    }
    if (status != SACCADE_END)
        report_source(SACCADE_BROKEN, error.message, counts);
    else if (!good)
        report_source(SACCADE_BROKEN, text, counts);
    else
        report_source(failed ? SACCADE_IMPAIRED : SACCADE_HEALTHY, text, counts);
    print_notices(pipeline);
}

/* The library's messages about a source already say what to do. */
static void check_source(const doctor_request *request, int *counts) {
    saccade_error error;
    struct stat facts;
    char *listing = NULL;
    saccade_pipeline *pipeline = NULL;
    saccade_status status = SACCADE_OK;
    if (stat(request->source, &facts) == 0 && S_ISCHR(facts.st_mode))
        status = saccade_camera_describe(request->source, &listing, &error);
    if (status == SACCADE_OK)
        status = saccade_settings_set(request->settings, "frames", TRIAL_FRAMES, &error);
    if (status == SACCADE_OK)
        status = saccade_pipeline_open(request->source, request->settings, &pipeline, &error);
    if (status == SACCADE_OK) {
        take_frames(pipeline, counts);
        saccade_pipeline_close(pipeline);
    } else {
        report_source(SACCADE_BROKEN, error.message, counts);
    }
    if (listing)
        printf("\n%s", listing);
    free(listing);
}

static saccade_status parse_arguments(flag_reader reader, doctor_request *request,
                                      saccade_error *error) {
    struct stat facts;
    saccade_status status =
        flags_parse(reader, &(word_list){.items = &request->source, .capacity = 1}, error);
    if (status == SACCADE_OK && request->memory)
        status = saccade_settings_set(request->settings, "memory", request->memory, error);
    if (status == SACCADE_OK && request->model)
        status = saccade_settings_set(request->settings, "model", request->model, error);
    if (status == SACCADE_OK && request->root &&
        (stat(request->root, &facts) != 0 || !S_ISDIR(facts.st_mode)))
        return usage_error(error, "--root takes a folder, not %s", request->root);
    return status;
}

static int examine(const doctor_request *request) {
    int counts[SACCADE_BROKEN + 1] = {0};
    saccade_doctor_check_machine(request->root, print_finding, counts);
    if (!request->root)
        saccade_doctor_self_test(request->settings, print_finding, counts);
    if (request->source)
        check_source(request, counts);

    if (counts[SACCADE_BROKEN] || counts[SACCADE_IMPAIRED])
        printf("\nFailures: %d. Warnings: %d.\n", counts[SACCADE_BROKEN], counts[SACCADE_IMPAIRED]);
    else
        printf("\nNothing to mend.\n");
    return counts[SACCADE_BROKEN] ? EXIT_STOPPED : EXIT_DONE;
}

int command_doctor(int argc, char **argv) {
    doctor_request request = {.settings = saccade_settings_create()};
    saccade_error error = {SACCADE_ERROR_SYSTEM, "out of memory"};
    int status = EXIT_DONE;
    const flag flags[] = {
        {NULL, "memory", "auto|managed|pinned|device", "the buffers to test with (auto)",
         "one kind of memory", flag_read_word, &request.memory},
        {NULL, "model", "FILE.onnx", "another model than the built-in one", "one file",
         flag_read_word, &request.model},
        {NULL, "root", "DIR", "only judge a copy of a board's /sys, /proc, /etc and /var",
         "one folder", flag_read_word, &request.root}};
    const flag_reader reader = {.command = "doctor",
                                .flags = flags,
                                .count = sizeof flags / sizeof *flags,
                                .next = argv + 1,
                                .end = argv + argc};
    if (flags_want_help(argc, argv)) {
        fputs(HELP, stdout);
        flags_print_help(flags, reader.count);
        fputs(EXIT_STATUSES, stdout);
    } else if (!request.settings || parse_arguments(reader, &request, &error) != SACCADE_OK) {
        status = exit_status_for(&error);
    } else {
        status = examine(&request);
    }
    saccade_settings_free(request.settings);
    return status;
}
