/* The part of the summary between the findings and the footer. */
#pragma once

#include "analysis/render/views/summary/sections.h"

/* The entries that are chosen, and a line for a section that has none. */
void summary_body_print(Page *page, const Summary *summary);
