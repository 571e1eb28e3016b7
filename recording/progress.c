#include "recording/progress.h"

#include <glib.h>

ProgressEvent progress_between(const ProgressEvent *first, const ProgressEvent *last)
{
    return (ProgressEvent){
        .time_ns = last->time_ns - first->time_ns,
        .paused_ns = MIN(last->paused_ns - first->paused_ns, last->time_ns - first->time_ns),
        .ticks = last->ticks - first->ticks,
        .all_ticks = last->all_ticks - first->all_ticks,
        .stops = last->stops - first->stops,
        .disturbed_calls = last->disturbed_calls - first->disturbed_calls,
        .busy_ns = last->busy_ns - MIN(first->busy_ns, last->busy_ns),
        .steal_ns = last->steal_ns - MIN(first->steal_ns, last->steal_ns),
        .flags = first->time_ns ? last->flags & ~PROGRESS_WHOLE_COMMAND : last->flags,
        .ended_by = last->ended_by,
    };
}

ProgressEvent progress_after(const ProgressEvent *before, const ProgressEvent *part)
{
    return (ProgressEvent){
        .time_ns = before->time_ns + part->time_ns,
        .paused_ns = before->paused_ns + part->paused_ns,
        .ticks = before->ticks + part->ticks,
        .all_ticks = before->all_ticks + part->all_ticks,
        .stops = before->stops + part->stops,
        .disturbed_calls = before->disturbed_calls + part->disturbed_calls,
        .busy_ns = before->busy_ns + part->busy_ns,
        .steal_ns = before->steal_ns + part->steal_ns,
        .flags = before->time_ns ? part->flags & ~PROGRESS_WHOLE_COMMAND : part->flags,
        .ended_by = part->ended_by,
    };
}
