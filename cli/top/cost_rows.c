#include "cli/top/cost_rows.h"

#include "cli/top/details.h"

enum {
    WANTED_LABEL_WIDTH = 45
};

CostTable cost_rows_begin(Listing *listing, SelfColumn self, const char *label)
{
    /* The screen has the heading already. */
    Page *page = &listing->body->page, unseen = {.width = page->width};
    CostTable table =
        cost_table_begin(&unseen, listing->outlook.query, &(ViewOptions){0}, self, WANTED_LABEL_WIDTH);
    table.page = page;
    cost_table_header(&table, label);
    listing->fixed_lines = page->lines;
    return table;
}

bool cost_rows_match(const Listing *listing, const Frame *frame)
{
    return listing_matches(listing, frame->function) || listing_matches(listing, frame->module->name);
}

void cost_rows_add(Listing *listing, const CostTable *table, const Cost *cost, const char *lead,
                   const Frame *frame)
{
    int columns = table->label_width - text_columns(lead);
    g_autofree char *name = cost_table_fit_name(table, frame->function, columns);
    const char *module = frame->module->name;
    bool names_module =
        !(frame->flags & FRAME_UNNAMED) && text_columns(name) + 2 + text_columns(module) <= columns;
    cost_table_row(table, cost, "%s%s  " DIM "%s", lead, name, names_module ? module : "");
    Page *details = listing_end_entry(listing);
    if (details)
        details_print_function(details, listing->outlook.query, frame);
}
