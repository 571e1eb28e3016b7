/* Gives strings, modules, loops, frames, stacks and waits their ids, and sends each to the sink when it is
 * new. */
#pragma once

#include "recording/event.h"

#include <glib.h>

typedef struct Catalog Catalog;

Catalog *catalog_new(EventSink *sink);
void catalog_free(Catalog *catalog);

/* Passes an event on, unless the sink has failed. */
void catalog_send(Catalog *catalog, const Event *event);
bool catalog_sink_failed(const Catalog *catalog);

/* NULL and the empty string have no id. */
StringId catalog_string(Catalog *catalog, const char *text);
StackId catalog_stack(Catalog *catalog, StackId caller, FrameId frame);

/* These ignore the `id` that they are given. */
ModuleId catalog_module(Catalog *catalog, ModuleEvent module);
LoopId catalog_loop(Catalog *catalog, LoopEvent loop);
FrameId catalog_frame(Catalog *catalog, FrameEvent frame);
WaitId catalog_wait(Catalog *catalog, WaitEvent wait);

/* Begins again at id 1, and tells the sink that, and which ThreadIds are still good. */
void catalog_forget(Catalog *catalog, const GArray *living);
