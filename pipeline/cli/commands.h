/* The program's commands. Each takes its own name as argv[0] and returns the exit status. */
#ifndef SACCADE_CLI_COMMANDS_H
#define SACCADE_CLI_COMMANDS_H

#include <saccade/types.h>

enum {
    EXIT_DONE = 0,
    EXIT_STOPPED = 1,
    EXIT_USAGE = 2,
    EXIT_BUDGET = 3
};

/* Prints the error on standard error, and returns the exit status that goes with it. */
int exit_status_for(const saccade_error *error);

int command_run(int argc, char **argv);
int command_report(int argc, char **argv);
int command_doctor(int argc, char **argv);
int command_bench(int argc, char **argv);
int command_accept(int argc, char **argv);

#endif
