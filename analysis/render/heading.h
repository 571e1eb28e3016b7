/* The lines that begin and end a view. */
#pragma once

#include "analysis/query/query.h"
#include "analysis/render/page.h"

/* Who was profiled and for how long. */
void title_print(Page *page, const Query *query);

/* The title, then the shares of running, runnable and blocked time. */
void heading_print(Page *page, const Query *query);

/* That the recording is cut or damaged, if it is. Whatever shows a recording begins with this. */
void early_end_print(Page *page, const Profile *profile);

/* The other notes. */
void notes_print(Page *page, const Profile *profile);
