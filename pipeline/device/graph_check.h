/* CUDA does not promise that a graph's parallel branches may touch managed memory that is attached
 * to the launching stream alone, so a frame's real graph is tried before any source opens. */
#ifndef SACCADE_DEVICE_GRAPH_CHECK_H
#define SACCADE_DEVICE_GRAPH_CHECK_H

#include "pipeline/engine/backend.h"

/* SACCADE_ERROR_GPU unless a small frame gives the same face from the back end's frame memory as
 * from pinned memory. */
saccade_status graph_check(backend *shared, saccade_error *error);

#endif
