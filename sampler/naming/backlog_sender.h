/* Sends what is pending on the sockets of the profiled processes. Those that the budget does not reach come
 * first the next time. */
#pragma once

#include "sampler/naming/thread_ids.h"

#define BACKLOG_INTERVAL_NS (250 * NS_PER_MS)

typedef struct BacklogSender BacklogSender;

BacklogSender *backlog_sender_new(Interner *interner, ThreadIds *thread_ids, CauseFinder *finder);
void backlog_sender_free(BacklogSender *sender);

/* Looks now. `span` has the times that the look stands for. */
void backlog_sender_look(BacklogSender *sender, BacklogEvent span, uint64_t origin_ns);
