/* Chooses which of the summary's entries are shown, and how much of each. */
#pragma once

#include "analysis/render/views/summary/sections.h"

/* For a body of so many lines, as wide as `page`. The main sections' first entries may take more. */
void summary_fit(Summary *summary, const Page *page, int lines);
