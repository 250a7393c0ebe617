/* Checks whether this machine is fit to meet deadlines, and says how to mend what is not. */
#ifndef SACCADE_DOCTOR_H
#define SACCADE_DOCTOR_H

#include <saccade/saccade.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum saccade_health {
    SACCADE_HEALTHY = 0,
    SACCADE_IMPAIRED, /* it works, but slower or less steadily than it could */
    SACCADE_BROKEN
} saccade_health;

/* Valid during the call that it is passed to. Later versions add fields at its end. */
typedef struct saccade_finding {
    const char *topic; /* such as "power mode" */
    saccade_health health;
    const char *text;
    const char *remedy; /* NULL if healthy; else a command, where one will do */
} saccade_finding;

typedef void (*saccade_finding_callback)(const saccade_finding *finding, void *user);

/* Each of these reports its findings in turn, changes nothing, and returns the worst health. */

/* Module, JetPack, power mode, clocks, temperature, GPU, memory attributes and real-time
 * permissions. `root` is NULL, or a folder with a copy of a board's /sys, /proc, /etc and /var, of
 * which only the first five are checked. */
SACCADE_API saccade_health saccade_doctor_check_machine(const char *root,
                                                        saccade_finding_callback callback,
                                                        void *user);

/* Runs drawn pictures through the plain C code, the CPU's vector code and the GPU, and compares the
 * faces. `settings` may be NULL, or choose the model and the memory; it must name no outputs. */
SACCADE_API saccade_health saccade_doctor_self_test(const saccade_settings *settings,
                                                    saccade_finding_callback callback, void *user);

typedef enum saccade_gpu_kind {
    SACCADE_GPU_NONE = 0,
    SACCADE_GPU_DISCRETE,
    SACCADE_GPU_INTEGRATED
} saccade_gpu_kind;

/* The GPU that a pipeline would use. */
SACCADE_API saccade_gpu_kind saccade_doctor_gpu_kind(void);

/* Fills a gray plane with the self-test's scene of drawn faces, the same on every machine. */
SACCADE_API void saccade_doctor_draw_scene(uint8_t *gray, int width, int height, size_t stride);

#ifdef __cplusplus
}
#endif

#endif
