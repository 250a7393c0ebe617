#ifndef SACCADE_PLATFORM_NUMBER_H
#define SACCADE_PLATFORM_NUMBER_H

/* Reads a finite decimal, with a point whatever the locale. Returns what follows it, or NULL. */
const char *number_parse(const char *text, double *number);

#endif
