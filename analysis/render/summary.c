#include "analysis/quality.h"
#include "analysis/render/heading.h"
#include "analysis/render/views.h"

void summary_print(Page *page, const Query *query, const ViewOptions *options)
{
    waits_print(page, query, options);
    Quality quality = quality_of(query);
    page_blank(page);
    page_line(page, "%.0f Hz reached, %.0f%% of stacks complete.", quality.rate_hz,
              100 * quality.complete_stacks);
    notes_print(page, query->profile);
}
