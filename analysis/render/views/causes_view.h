/* What the page takes from the view of causes. */
#pragma once

#include "analysis/blame/root_causes.h"
#include "analysis/render/entries.h"

void root_cause_print(Page *page, const RootCause *cause, EntryStyle style);

/* What their shares are of. */
const char *root_causes_whole_text(const RootCauses *causes);
