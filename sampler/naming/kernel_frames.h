/* Turns kernel stacks into named ones, and reads from them what a runnable thread was doing. */
#pragma once

#include "sampler/naming/intern.h"
#include "sampler/naming/observation.h"

typedef struct KernelFrames KernelFrames;

/* Loads `kallsyms_path` when the first address needs it, and again when kernel modules have changed. */
KernelFrames *kernel_frames_new(Interner *interner, const char *kallsyms_path);
void kernel_frames_free(KernelFrames *frames);

/* 0 if there is no kernel stack. May correct the observation: a thread that perf found on its way back to a
 * CPU had been woken, or had been preempted in user code. */
StackId kernel_frames_name(KernelFrames *frames, Observation *observation);

/* The functions of perf's call chain, innermost first, each followed by a space. Empty if they are unknown.
 */
char *kernel_frames_list(KernelFrames *frames, GBytes *addresses);

/* Drops the ids that it holds. */
void kernel_frames_forget(KernelFrames *frames);
