/* Gives strings, modules, loops, frames, stacks and waits their ids, and sends each to the sink when it is
 * new. */
#pragma once

#include "recording/event.h"

#include <glib.h>

typedef struct Interner Interner;

Interner *intern_new(EventSink *sink);
void intern_free(Interner *interner);

/* Passes an event on, unless the sink has failed. */
void intern_send(Interner *interner, const Event *event);
bool intern_sink_failed(const Interner *interner);

/* NULL and the empty string have no id. */
StringId intern_string(Interner *interner, const char *text);
StackId intern_stack(Interner *interner, StackId caller, FrameId frame);

/* These ignore the `id` that they are given. */
ModuleId intern_module(Interner *interner, ModuleEvent module);
LoopId intern_loop(Interner *interner, LoopEvent loop, const char *function, const char *file);
FrameId intern_frame(Interner *interner, FrameEvent frame);
WaitId intern_wait(Interner *interner, WaitEvent wait);

/* If it holds much, forgets the strings, frames, stacks and waits that were not asked for since the last
 * call. Their ids stay good, but one that comes back gets another. */
void intern_age(Interner *interner);

/* Begins again at id 1. */
void intern_forget(Interner *interner);
