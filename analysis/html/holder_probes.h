/* A wait's holders at many instants, from which page/holders.js tells who held it in any part of the time. */
#pragma once

#include "analysis/blame/holders.h"

#include <stdio.h>

typedef struct {
    Holders *holders;
    uint64_t slice_ns;
    Registry *links; /* of the chains at those instants */
} HolderProbes;

HolderProbes holder_probes_init(const Query *query, Holders *holders);
void holder_probes_clear(HolderProbes *probes);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HolderProbes, holder_probes_clear)

/* A JSON array, as Entry.probes of page/entries.js. The Holders must have the group. */
void holder_probes_write(HolderProbes *probes, FILE *json, const Group *group);

/* A JSON array of the Links that the probes written so far refer to. */
void holder_probes_write_links(const HolderProbes *probes, FILE *json);
