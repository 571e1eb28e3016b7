/* Turns observations into events. Everything slow happens here: debug info, searches for holders, the sink.
 */
#pragma once

#include "sampler/naming/cast.h"
#include "sampler/observation.h"

typedef struct Namer Namer;

Namer *namer_new(Catalog *catalog, Cast *cast, CauseFinder *finder, bool use_debuginfod);
void namer_free(Namer *namer);

void namer_send_sample(Namer *namer, Observation *observation);
