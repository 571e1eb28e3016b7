/* The lines that begin and end a view. */
#pragma once

#include "analysis/query.h"
#include "analysis/render/page.h"

/* Who was profiled and for how long. */
void title_print(Page *page, const Query *query);

/* The title, then the shares of running, runnable and blocked time. */
void heading_print(Page *page, const Query *query);

/* The recording's notes. */
void notes_print(Page *page, const Profile *profile);
