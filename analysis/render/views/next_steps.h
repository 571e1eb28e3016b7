/* The line that ends the summary. */
#pragma once

#include "analysis/render/page.h"

/* The command that shows more. `path` is the recording's, or NULL if none was kept. `event` may be NULL. */
void next_steps_print(Page *page, const char *path, const char *event);
