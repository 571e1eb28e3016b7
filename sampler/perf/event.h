/* Opens perf events, and fills in the attributes that several kinds of them need. */
#pragma once

#include "base/fd.h"

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    THIS_THREAD = 0,
    ANY_THREAD = -1,
    ANY_CPU = -1,
};

/* perf_event_open, close-on-exec. It fills in the size. -1 and errno on failure. */
Fd perf_open(struct perf_event_attr attributes, pid_t tid, int cpu);

/* Opens it disabled and closes it again. Returns 0 or an errno. */
int perf_try(struct perf_event_attr attributes, pid_t tid);

/* Whether the event's thread has exited, and all that inherited from it. It must write to a ring. */
bool perf_has_hung_up(Fd event);

/* An event that counts nothing, for the records that it can be asked for. Any user may open it. */
struct perf_event_attr perf_dummy(void);

/* Makes the event count in the threads that its thread starts, and perhaps in the children. */
void perf_inherit(struct perf_event_attr *attributes, bool follow_children, bool starts_at_exec);

/* Asks for what perf_take_user_stack reads, and keeps user frames out of the call chain. */
void perf_ask_for_user_stack(struct perf_event_attr *attributes, size_t size);

/* Asks for the records of mmap, fork, exec, exit and renaming. */
void perf_ask_for_task_records(struct perf_event_attr *attributes);

/* An empty array of Fd that closes them, which also takes the events off all who inherited them. */
GArray *perf_events_new(void);

/* Opens one and appends it. `filter` is in the syntax of trace events, or NULL. False and errno on failure.
 */
bool perf_events_add(GArray *events, struct perf_event_attr attributes, pid_t tid, int cpu,
                     const char *filter);

static inline Fd perf_events_last(const GArray *events)
{
    return g_array_index(events, Fd, events->len - 1);
}
