/* saccade accept: tries the manual's claims on this machine, each in a process of its own. */
#include "commands.h"
#include "flags.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <poll.h>
#include <saccade/accept.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MAX_CLAIMS = 64,
    LEAST_SIDE = 64,
    MOST_SECONDS = 86400,
    SPARE_SECONDS = 60 /* of a claim's time limit, beside twice the full load's */
};

static const char HELP[] =
    "Usage: saccade accept [CAMERA] [options]\n"
    "\n"
    "Tries each claim that the manual makes about a board, and says whether it is confirmed,\n"
    "refuted or skipped. It takes about three minutes and needs no root. It prints a table for a\n"
    "bug report; neither that nor the file holds a picture, a serial number or a URL.\n"
    "\n";

typedef struct {
    saccade_accept_options options;
    const char *output, *size;
    word_list only;
    double limit_s;
} accept_request;

static volatile sig_atomic_t interrupted;

static void note_interruption(int number) {
    interrupted = number;
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *place) {
    (void)facts, (void)kind, (void)place;
    return remove(path);
}

static _Noreturn void try_as_child(size_t index, const saccade_accept_options *options,
                                   int answer) {
    saccade_claim claim;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(STDERR_FILENO, STDOUT_FILENO); /* NVIDIA's decoder and Argus print there */
    saccade_accept_try(index, options, &claim);
    _exit(write(answer, &claim, sizeof claim) != sizeof claim);
}

__attribute__((format(printf, 3, 4))) static void
decide(saccade_claim *claim, saccade_claim_outcome outcome, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(claim->reason, sizeof claim->reason, format, arguments);
    va_end(arguments);
    claim->outcome = outcome;
}

/* A child that hangs inside a driver may outlive even SIGKILL, so that one is not waited for. */
static void await_child(pid_t child, int answer, double limit_s, saccade_claim *claim) {
    struct pollfd waiting = {.fd = answer, .events = POLLIN};
    saccade_claim given;
    int status = 0;
    if (poll(&waiting, 1, (int)(1e3 * limit_s)) <= 0) {
        kill(child, SIGKILL);
        if (!interrupted)
            decide(claim, SACCADE_CLAIM_REFUTED, "it did not end within %g s", limit_s);
    } else if (read(answer, &given, sizeof given) == sizeof given) {
        *claim = given;
        waitpid(child, NULL, 0);
    } else if (waitpid(child, &status, 0) == child && !interrupted) {
        decide(claim, SACCADE_CLAIM_REFUTED, "it crashed: %s",
               WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "no answer");
    }
}

/* False, with errno, if no child could be started. This process never touches CUDA, which would
 * not survive the fork. */
static bool try_claim(size_t index, const accept_request *request, saccade_claim *claim) {
    const char *temporary = getenv("TMPDIR");
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s/saccade-accept-XXXXXX",
             temporary && *temporary ? temporary : "/tmp");
    saccade_accept_options options = request->options;
    if (!(options.folder = mkdtemp(folder)))
        return false;
    int ends[2] = {-1, -1};
    fflush(NULL);
    const pid_t child = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    const int cause = errno;
    if (!child)
        try_as_child(index, &options, ends[1]);
    close(ends[1]);
    if (child > 0)
        await_child(child, ends[0], request->limit_s, claim);
    close(ends[0]);
    nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    errno = cause;
    return child > 0;
}

static bool is_listed(const word_list *names, const char *name) {
    for (size_t index = 0; index < names->count; index++)
        if (strcmp(names->items[index], name) == 0)
            return true;
    return false;
}

static bool is_claim(const char *name) {
    saccade_claim claim;
    for (size_t index = 0; saccade_accept_describe(index, &claim); index++)
        if (strcmp(claim.claim, name) == 0)
            return true;
    return false;
}

static saccade_status check_request(accept_request *request, saccade_error *error) {
    saccade_accept_options *options = &request->options;
    char *rest = NULL;
    const long width = strtol(request->size ? request->size : "1920x1080", &rest, 10);
    const long height = *rest == 'x' ? strtol(rest + 1, &rest, 10) : 0;
    if (*rest || width < LEAST_SIDE || height < LEAST_SIDE || width > SACCADE_MAX_SIDE ||
        height > SACCADE_MAX_SIDE || width * height > SACCADE_MAX_PIXELS || (width | height) % 2)
        return usage_error(error, "--size takes even sides from 64, such as 1280x720, not \"%s\"",
                           request->size);
    options->width = (int)width;
    options->height = (int)height;
    if (!(options->seconds > 0) || options->seconds > MOST_SECONDS ||
        request->limit_s > 3 * MOST_SECONDS)
        return usage_error(error, "--seconds and --time-limit take more than 0, and up to a day");
    if (request->limit_s <= 0)
        request->limit_s = SPARE_SECONDS + 2 * options->seconds;
    for (size_t index = 0; index < request->only.count; index++)
        if (!is_claim(request->only.items[index]))
            return usage_error(error, "there is no claim \"%s\"; see saccade accept --help",
                               request->only.items[index]);
    if (options->model && access(options->model, R_OK) != 0)
        return usage_error(error, "cannot open %s: %s", options->model, strerror(errno));
    const saccade_status status = saccade_output_check(request->output, options->camera, error);
    return status == SACCADE_OK ? saccade_output_check(request->output, options->model, error)
                                : status;
}

static bool print_claims(FILE *file, const saccade_claim *claims, size_t count,
                         saccade_report_form form) {
    char *text = saccade_accept_render(claims, count, form);
    const bool printed = text && fputs(text, file) >= 0 && fflush(file) == 0;
    free(text);
    return printed;
}

static int stop_for(const char *what, const char *name) {
    saccade_error error;
    usage_error(&error, "cannot %s %s: %s", what, name, strerror(errno));
    error.status = SACCADE_ERROR_OUTPUT;
    return exit_status_for(&error);
}

static int try_claims(const accept_request *request) {
    const bool is_printed = strcmp(request->output, "-") == 0;
    /* Opened now, to fail early, and emptied only when there is something to write. */
    FILE *file = is_printed ? stdout : fopen(request->output, "ae");
    if (!file)
        return stop_for("write", request->output);
    static saccade_claim claims[MAX_CLAIMS];
    size_t count = 0;
    int status = EXIT_DONE;
    sigaction(SIGINT, &(struct sigaction){.sa_handler = note_interruption}, NULL);
    sigaction(SIGTERM, &(struct sigaction){.sa_handler = note_interruption}, NULL);
    for (size_t index = 0; count < MAX_CLAIMS && saccade_accept_describe(index, &claims[count]);
         index++) {
        if (request->only.count && !is_listed(&request->only, claims[count].claim))
            continue;
        saccade_claim *claim = &claims[count++];
        if (interrupted || status == EXIT_STOPPED)
            continue;
        fprintf(stderr, "trying %s\n", claim->claim);
        if (!try_claim(index, request, claim))
            status = stop_for("make a folder or a process for", claim->claim);
        else if (claim->outcome == SACCADE_CLAIM_REFUTED)
            status = EXIT_BUDGET;
    }
    print_claims(is_printed ? stderr : stdout, claims, count, SACCADE_REPORT_TEXT);
    if ((!is_printed && ftruncate(fileno(file), 0) != 0 && errno != EINVAL) ||
        !print_claims(file, claims, count, SACCADE_REPORT_JSON))
        status = stop_for("write", request->output);
    if (!is_printed)
        fclose(file);
    return interrupted ? EXIT_STOPPED : status;
}

static void print_help(const flag *flags, size_t count) {
    saccade_claim claim;
    fputs(HELP, stdout);
    flags_print_help(flags, count);
    puts("\nClaims:");
    for (size_t index = 0; saccade_accept_describe(index, &claim); index++)
        printf("  %-19s %s\n", claim.claim, claim.expected);
    puts(
        "\nExit status: 0 none is refuted, 1 it was stopped, 2 wrong usage, 3 a claim is refuted.");
}

int command_accept(int argc, char **argv) {
    const char *only[MAX_CLAIMS];
    accept_request request = {.options.seconds = 60,
                              .only = {.items = only, .capacity = MAX_CLAIMS}};
    const flag flags[] = {
        {NULL, "output", "FILE", "the claims as JSON (saccade-accept.json); - for standard output",
         "one file", flag_read_word, &request.output},
        {NULL, "only", "CLAIM", "try this one alone; may be repeated", "a claim's name",
         flag_read_words, &request.only},
        {NULL, "size", "WxH", "of the frames that are decoded and timed (1920x1080)", "one size",
         flag_read_word, &request.size},
        {NULL, "seconds", "S", "of full load; the other claims take a part of it (60)",
         "a number of seconds", flag_read_fraction, &request.options.seconds},
        {NULL, "time-limit", "S", "refute a claim that takes longer (60 and twice --seconds)",
         "a number of seconds", flag_read_fraction, &request.limit_s},
        {NULL, "model", "FILE.onnx", "another model than the built-in one", "one file",
         flag_read_word, &request.options.model},
        {NULL, "root", "DIR", "where a container has the board's /sys, /proc, /etc and /var",
         "one folder", flag_read_word, &request.options.root}};
    const flag_reader reader = {.command = "accept",
                                .flags = flags,
                                .count = sizeof flags / sizeof *flags,
                                .next = argv + 1,
                                .end = argv + argc};
    if (flags_want_help(argc, argv)) {
        print_help(flags, reader.count);
        return EXIT_DONE;
    }
    saccade_error error;
    if (flags_parse(reader, &(word_list){.items = &request.options.camera, .capacity = 1},
                    &error) != SACCADE_OK)
        return exit_status_for(&error);
    request.output = request.output ? request.output : "saccade-accept.json";
    return check_request(&request, &error) == SACCADE_OK ? try_claims(&request)
                                                         : exit_status_for(&error);
}
