/* What opening an entry shows. */
#pragma once

#include "analysis/blame/holders.h"
#include "analysis/render/page.h"

/* With its whole stack and the kernel's, and those of its holders. `holding` may be NULL. */
void details_print_group(Page *page, const Query *query, const Group *group, const Holding *holding);

/* The heaviest waits and running stacks among some rows of the query. */
void details_print_rows(Page *page, const Query *query, const GPtrArray *rows);

/* The same for the rows whose stacks pass through the frame's function. */
void details_print_function(Page *page, const Query *query, const Frame *frame);
