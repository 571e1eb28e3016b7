/* What the panes of functions and of the call tree share. */
#pragma once

#include "analysis/render/cost_table.h"
#include "cli/top/listing.h"

/* Writes the names of the columns, which do not scroll. */
CostTable cost_rows_begin(Listing *listing, SelfColumn self, const char *label);

bool cost_rows_match(const Listing *listing, const Frame *frame);

/* Writes the row of the entry that has been begun, and ends the entry. `lead` goes before the name. */
void cost_rows_add(Listing *listing, const CostTable *table, const Cost *cost, const char *lead,
                   const Frame *frame);
