/* One tick's look at one thread. */
#pragma once

#include "sampler/tick/session.h"

typedef enum {
    VISIT_STILL, /* it has not run since its last sample */
    VISIT_RAN,
    VISIT_GONE,
    VISIT_CALLED_EXEC,
} VisitOutcome;

/* After VISIT_RAN, `*thread_count` is the kernel's count for its process, or is unchanged. */
VisitOutcome visit_thread(Session *session, LiveThread *thread, unsigned *thread_count);

/* For a thread that is known not to have run. */
void visit_still_thread(Session *session, LiveThread *thread, uint64_t now_ns);

/* Posts what the thread has pending, and stops its time at `time_ns`. */
void visit_close_thread(Session *session, LiveThread *thread, uint64_t time_ns);
