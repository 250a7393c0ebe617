/* Tries on this machine each claim that the manual makes about a board. docs/doctor.md lists them.
 */
#ifndef SACCADE_ACCEPT_H
#define SACCADE_ACCEPT_H

#include <saccade/report.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum saccade_claim_outcome {
    SACCADE_CLAIM_CONFIRMED = 0,
    SACCADE_CLAIM_REFUTED,
    SACCADE_CLAIM_SKIPPED
} saccade_claim_outcome;

/* Plain data, so that a child process can fill it in. It names no picture, serial number or URL. */
typedef struct saccade_claim {
    char claim[32]; /* such as "exact_jpeg" */
    char expected[256], measured[512];
    saccade_claim_outcome outcome;
    char reason[512]; /* why it is refuted or skipped */
} saccade_claim;

typedef struct saccade_accept_options {
    const char *folder; /* an empty one for scratch files, which the caller removes */
    const char *camera; /* a source, or NULL */
    const char *model;  /* a file, or NULL for the built-in model */
    const char *root;  /* NULL, or a copy of a board's /sys, /proc, /etc and /var to read instead */
    int width, height; /* of the frames that are timed */
    double seconds;    /* of full load; the other claims take a part of it */
    uint64_t reserved[4];
} saccade_accept_options;

/* Gives a claim's name and what it expects, as one that was skipped. 0 past the last. */
SACCADE_API int saccade_accept_describe(size_t index, saccade_claim *claim);

/* Tries it. A machine that fails a claim may crash or hang the caller, so give each a process of
 * its own. On a discrete GPU it allocates no managed memory. */
SACCADE_API void saccade_accept_try(size_t index, const saccade_accept_options *options,
                                    saccade_claim *claim);

/* SACCADE_REPORT_JSON, or else a table in Markdown. The caller frees it. NULL if memory ran out. */
SACCADE_API char *saccade_accept_render(const saccade_claim *claims, size_t count,
                                        saccade_report_form form);

#ifdef __cplusplus
}
#endif

#endif
