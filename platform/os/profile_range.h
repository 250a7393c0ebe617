/* NVTX ranges, which Nsight Systems shows. They cost nothing without it. */
#ifndef SACCADE_PLATFORM_PROFILE_RANGE_H
#define SACCADE_PLATFORM_PROFILE_RANGE_H

void profile_range_begin(const char *name);
void profile_range_end(void);

#endif
