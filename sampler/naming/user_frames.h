/* Turns user stacks into named ones. Each address is looked up once. */
#pragma once

#include "sampler/naming/intern.h"
#include "sampler/naming/observation.h"
#include "unwind/symbols/symbolizer.h"

typedef struct UserFrames UserFrames;

UserFrames *user_frames_new(Interner *interner, Symbolizer *symbolizer, bool finds_loops);
void user_frames_free(UserFrames *frames);

/* 0 for an observation with no stack. */
StackId user_frames_name(UserFrames *frames, const Observation *observation);

/* Whether the name of one of the innermost functions says that it takes a lock. `stack` may be NULL. */
bool user_frames_take_lock(UserFrames *frames, const CallStack *stack);

/* Whether a sleep there can be one between attempts on a lock, as opposed to the program's own timer. */
bool user_frames_may_retry(UserFrames *frames, const CallStack *stack);

/* Drops the ids that it holds. */
void user_frames_forget(UserFrames *frames);

/* Drops all that it knows of a module which is about to be freed. */
void user_frames_forget_module(UserFrames *frames, const CodeModule *module);

/* After intern_age, so that a stack which is still seen is interned again, and counts as used. */
void user_frames_age(UserFrames *frames);
