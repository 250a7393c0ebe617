/* How a stand-in for a kernel is launched, and how it gets at memory. */
#ifndef SACCADE_TESTS_STAND_IN_KERNEL_H
#define SACCADE_TESTS_STAND_IN_KERNEL_H

#include "platform/image/image.h"

/* It may change its argument, which is a copy. */
typedef void (*kernel_body)(void *argument);

/* As with <<<>>>, the body runs later, and an error waits for cudaGetLastError. */
void kernel_launch(const char *name, kernel_body body, const void *argument, size_t size,
                   gpu_stream stream);

/* Where the running kernel finds these bytes; NULL for NULL. If the rules keep them from it, the
 * kernel ends here and the GPU is lost. */
void *kernel_reach(const void *address, size_t size);

/* Likewise, for whole rows that are read as 16-byte vectors. */
plane kernel_reach_plane(plane view);

/* Memory to free(). It bypasses malloc, so that a test can count the product's calls of that. */
void *stand_in_allocate(size_t size);

#endif
