/* The panes of `wallprof top`. A new one is a file here, a declaration below and a row in panes.c. */
#pragma once

#include "cli/top/listing.h"

enum {
    PANE_COUNT = 5,
    PANE_MAX_ORDERS = 4,
};

typedef void PaneLister(Listing *listing);

typedef struct {
    const char *name;
    PaneLister *list;
    const char *orders[PANE_MAX_ORDERS + 1]; /* ended by NULL */
    bool shows_threads;                      /* the busiest, above the listing */
    bool needs_command;
} Pane;

extern const Pane panes[PANE_COUNT];

PaneLister waits_pane_list, functions_pane_list, tree_pane_list, threads_pane_list, output_pane_list;

/* The bars of the busiest threads, in at most that many lines. */
void threads_pane_print_busiest(Page *page, const Outlook *outlook, int lines);
