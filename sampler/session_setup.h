/* Makes and frees all that the tick works with. */
#pragma once

#include "sampler/capabilities.h"
#include "sampler/tick/session.h"

/* Starts the naming thread. The task table is still empty. */
void session_open(Session *session, const SamplerOptions *options, const Capabilities *capabilities,
                  const Targets *targets, EventSink *sink);
void session_close(Session *session);
