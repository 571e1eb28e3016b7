/* Makes and frees all that the tick works with. */
#pragma once

#include "sampler/capabilities.h"
#include "sampler/tick/session.h"

/* Starts the naming thread. The roster is still empty. */
void session_open(Session *session, const SamplerOptions *options, const Means *means, const Targets *targets,
                  EventSink *sink);
void session_close(Session *session);
