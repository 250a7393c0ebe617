/* The node's parameters: its own few, and the library's settings with _ for -. */
#ifndef SACCADE_ROS_PARAMETERS_H
#define SACCADE_ROS_PARAMETERS_H

#include <rcl/rcl.h>
#include <rcl_yaml_param_parser/types.h>
#include <saccade/saccade.h>

enum {
    MOST_PARAMETERS = 1024,
    PARAMETER_NAME_BYTES = 160
};

typedef struct {
    char name[PARAMETER_NAME_BYTES];
    const char *meaning;
    const rcl_variant_t *value; /* NULL if it was not set */
} parameter;

/* All zeros is a closed one. */
typedef struct {
    rcl_params_t *overrides;
    parameter all[MOST_PARAMETERS];
    size_t count;

    size_t camera_count;
    const char *topics[SACCADE_MAX_SOURCES];
    char names[SACCADE_MAX_SOURCES][SACCADE_MAX_SOURCE_NAME + 1];
    bool uses_sim_time, is_reliable;
} parameters;

/* From the command line and its parameter files. */
bool parameters_read(parameters *self, const rcl_context_t *context, const rcl_node_t *node);
void parameters_free(parameters *self);

/* NULL for a name that is no parameter. */
const parameter *parameters_find(const parameters *self, const char *name);

/* Adds a source for each camera. */
bool parameters_apply(const parameters *self, saccade_settings *settings);

#endif
