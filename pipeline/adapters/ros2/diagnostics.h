#ifndef SACCADE_ROS_DIAGNOSTICS_H
#define SACCADE_ROS_DIAGNOSTICS_H

#include "camera.h"

bool diagnostics_open(rcl_publisher_t *publisher, rcl_node_t *node);

/* A status for each camera: its level from the time since the last call, and the run's figures. */
void diagnostics_publish(const rcl_publisher_t *publisher, const rcl_node_t *node, camera *cameras,
                         size_t count, const saccade_pipeline *pipeline, int64_t stamp_ns);

#endif
