/* The lines that stand in for waits that are folded away. */
#pragma once

#include "analysis/query/query.h"
#include "analysis/render/page.h"

/* Whether it is a launcher's wait for children that are profiled themselves. */
bool row_is_launching(const Row *row);

/* One line that names the launchers, in place of their waits. Nothing if those are ranked with the rest. */
void launchers_line_print(Page *page, const Query *query);

/* One line on where the folded idle waits are. Nothing if there are none. */
void idle_line_print(Page *page, const Query *query);

/* The same for timers and supervisors. */
void background_line_print(Page *page, const Query *query);
