#ifndef SACCADE_SINKS_SERVE_PAGE_H
#define SACCADE_SINKS_SERVE_PAGE_H

/* The live page, with its style and script in it. */
extern const char LIVE_PAGE[] __attribute__((visibility("hidden")));

#endif
