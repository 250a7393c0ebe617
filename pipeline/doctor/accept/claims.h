/* The trials behind `saccade accept`. Each returns an error only if it could not be carried out,
 * which refutes its claim too. */
#ifndef SACCADE_DOCTOR_CLAIMS_H
#define SACCADE_DOCTOR_CLAIMS_H

#include "platform/gpu/gpu.h"

#include <saccade/accept.h>
#include <saccade/saccade.h>
#include <stdio.h>

typedef struct {
    saccade_accept_options options; /* whose `root` is "" for this machine */
    const char *variant;            /* the claim's memory mode, codec or pace */
    saccade_claim *claim;           /* confirmed, unless the trial says otherwise */
    saccade_settings *settings;     /* with the model, the back end and the memory */
    const char *backend, *memory;   /* those of a run with no options */
    gpu_facts gpu;
    const char *gpu_absence; /* why there is none, or NULL */
} claim_trial;

#define claim_measure(trial, ...)                                                                  \
    snprintf((trial)->claim->measured, sizeof(trial)->claim->measured, __VA_ARGS__)

/* Each gives the outcome with its reason, and yields SACCADE_OK. */
#define claim_refute(trial, ...) CLAIM_DECIDE((trial)->claim, SACCADE_CLAIM_REFUTED, __VA_ARGS__)
#define claim_skip(trial, ...) CLAIM_DECIDE((trial)->claim, SACCADE_CLAIM_SKIPPED, __VA_ARGS__)
#define CLAIM_DECIDE(claim, verdict, ...)                                                          \
    ((claim)->outcome = (verdict), snprintf((claim)->reason, sizeof(claim)->reason, __VA_ARGS__),  \
     SACCADE_OK)

/* machine.c */
saccade_status try_machine(claim_trial *trial, saccade_error *error);
saccade_status try_camera(claim_trial *trial, saccade_error *error);

/* faces.c */
saccade_status try_same_faces(claim_trial *trial, saccade_error *error);
saccade_status try_reused_buffer(claim_trial *trial, saccade_error *error);
saccade_status try_busy_gpu(claim_trial *trial, saccade_error *error);

/* decoders.c */
saccade_status try_exact_jpeg(claim_trial *trial, saccade_error *error);
saccade_status try_video_decoder(claim_trial *trial, saccade_error *error);

/* load.c */
saccade_status try_latency(claim_trial *trial, saccade_error *error);
saccade_status try_capacity(claim_trial *trial, saccade_error *error);
saccade_status try_full_load(claim_trial *trial, saccade_error *error);

#endif
