#include "commands.h"
#include "flags.h"

#include <fcntl.h>
#include <saccade/saccade.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const char HELP[] =
    "Usage: saccade COMMAND [options]\n"
    "\n"
    "  run SOURCE       detect faces under a deadline\n"
    "  report LOG       report on a frame log, compare two, or count the visits in events\n"
    "  doctor [SOURCE]  check board, GPU, camera and scheduling; say how to mend each\n"
    "  bench            latency by back end, memory mode and size on this machine\n"
    "  accept [CAMERA]  try each claim that the manual makes about a board\n"
    "\n"
    "`saccade COMMAND --help` lists a command's options, and --version gives the version.\n";

int exit_status_for(const saccade_error *error) {
    saccade_error shown = *error;
    saccade_text_make_printable(shown.message);
    fprintf(stderr, "saccade: %s\n", shown.message);
    if (error->status == SACCADE_ERROR_USAGE)
        return EXIT_USAGE;
    return error->status == SACCADE_ERROR_BUDGET ? EXIT_BUDGET : EXIT_STOPPED;
}

/* A file opened later must not become a standard stream that was closed. Using these fails. */
static void occupy_closed_streams(void) {
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0)
            open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY);
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        int (*run)(int argc, char **argv);
    } commands[] = {{"run", command_run},
                    {"report", command_report},
                    {"doctor", command_doctor},
                    {"bench", command_bench},
                    {"accept", command_accept}};
    /* A closed pipe or a size limit is an error to report, with other outputs still to finish. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    occupy_closed_streams();
    const char *name = argc > 1 ? argv[1] : "";
    for (size_t index = 0; index < sizeof commands / sizeof *commands; index++)
        if (strcmp(name, commands[index].name) == 0)
            return commands[index].run(argc - 1, argv + 1);
    if (strcmp(name, "--version") == 0) {
        printf("saccade %s\n", saccade_version());
        return EXIT_DONE;
    }
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0) {
        fputs(HELP, stdout);
        return EXIT_DONE;
    }
    saccade_error error;
    usage_error(&error, "unknown command \"%s\"", flags_is_url(name) ? "URL" : name);
    if (*name)
        exit_status_for(&error);
    fputs(HELP, stderr);
    return EXIT_USAGE;
}
