/* What the summary takes from the view of stalls. */
#pragma once

#include "analysis/findings/findings.h"
#include "analysis/render/page.h"

/* A sentence on the longest stall that is far from the usual, if there is one. */
void stall_mention_print(Page *page, const Findings *findings);
