/* Arithmetic on the running totals, for cutting a recording and for joining its parts. */
#pragma once

#include "recording/event.h"

/* The totals of `last`, as if the recording had begun at `first`. */
ProgressEvent progress_between(const ProgressEvent *first, const ProgressEvent *last);

/* The reverse: the totals of a part that began at `before`, as those of the whole. */
ProgressEvent progress_after(const ProgressEvent *before, const ProgressEvent *part);
