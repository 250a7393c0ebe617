/* The command line of `saccade run`, which is the library's table of settings. */
#ifndef SACCADE_CLI_RUN_OPTIONS_H
#define SACCADE_CLI_RUN_OPTIONS_H

#include <saccade/saccade.h>
#include <stdbool.h>

void run_options_print_help(void);

/* Config files first, wherever they stand, so that flags win. It leaves a source in the settings.
 */
saccade_status run_options_parse(int argc, char **argv, saccade_settings *settings,
                                 saccade_error *error);

#endif
