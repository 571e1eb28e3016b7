/* What a recording of the whole system cannot see. */
#pragma once

#include "sampler/capabilities.h"

/* Stands in for capabilities_note_gaps. Call it before the task table has processes: its note on access
 * replaces that on the first of the many processes that may be refused. */
void system_note_gaps(const Capabilities *capabilities, const SamplerOptions *options, Queue *queue);
