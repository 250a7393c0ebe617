/* Gives the threads on the deadline path the scheduling that was asked, as far as it is granted.
 * The sinks' threads exist before this, and so keep ordinary priority. */
#ifndef SACCADE_API_PRIORITY_H
#define SACCADE_API_PRIORITY_H

#include "pipeline/stream/dispatcher.h"
#include "platform/os/realtime.h"

/* What was really in force, which need not be what was asked. */
typedef struct {
    bool changed;
    pthread_t detector;
    thread_scheduling earlier, now;
    bool memory_locked;
} run_priority;

/* What is denied goes to `notices`, and to every stream's log. */
void priority_take(run_priority *priority, const saccade_settings *settings,
                   const dispatcher *dispatch, event_queue *notices);
void priority_give_back(run_priority *priority);

#endif
