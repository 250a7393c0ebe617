/* The doctor's checks. Each passes its findings to the caller, and remembers the worst. */
#ifndef SACCADE_DOCTOR_CHECKS_H
#define SACCADE_DOCTOR_CHECKS_H

#include "platform/gpu/gpu.h"

#include <saccade/doctor.h>

enum {
    HOT_C = 85 /* some way below where the boards slow themselves down */
};

typedef struct {
    saccade_finding_callback callback; /* may be NULL */
    void *user;
    saccade_health worst;
} findings;

/* `remedy` is dropped from a healthy finding, so one call can serve both outcomes. */
void findings_add(findings *found, const char *topic, saccade_health health, const char *remedy,
                  const char *format, ...) __attribute__((format(printf, 5, 6)));

/* Module, JetPack, power mode, clocks and temperature, from the files under `root`. */
void check_board(const char *root, findings *found);

/* Judges what gpu_describe gave: `absence` is its message if it failed, else NULL. */
void check_gpu(const char *root, const gpu_facts *gpu, const char *absence, findings *found);

/* What this process is allowed. */
typedef struct {
    int highest_priority;  /* under SCHED_FIFO; 0 if none */
    bool priority_refused; /* though the limits allow it: a control group with no real-time share */
    int64_t lockable_bytes; /* INT64_MAX if unlimited */
    int usable_cores;
} scheduling_rights;

scheduling_rights scheduling_rights_read(void);
void check_scheduling(scheduling_rights rights, findings *found);

#endif
