/* The services through which `ros2 param` reads a node. Every parameter is read-only. */
#ifndef SACCADE_ROS_PARAMETER_SERVICES_H
#define SACCADE_ROS_PARAMETER_SERVICES_H

#include "parameters.h"

enum {
    PARAMETER_SERVICE_COUNT = 6
};

/* `services` starts as zeros. Close them even if this fails. */
bool parameter_services_open(rcl_service_t *services, rcl_node_t *node);
void parameter_services_close(rcl_service_t *services, rcl_node_t *node);

/* Answers a request that waits at `services[index]`. */
void parameter_services_answer(const rcl_service_t *services, size_t index,
                               const parameters *known);

#endif
