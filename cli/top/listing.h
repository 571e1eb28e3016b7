/* What a pane lists: lines of text, of which some runs are entries that the cursor can rest on. */
#pragma once

#include "analysis/query/query.h"
#include "cli/top/screen/sheet.h"

/* What the user has asked to see. */
typedef struct {
    const Query *query;
    int width;
    bool unicode;
    const char *search;
    guint order;             /* among the pane's */
    GHashTable *toggled;     /* the keys of entries that were expanded or collapsed against their default */
    const char *opened;      /* the key of the entry whose details are wanted, or NULL */
    const char *output_path; /* of a launched command, or NULL */
} Outlook;

typedef struct {
    char *key; /* the same from one refresh to the next */
    int first_line;
    int end_line;
    bool expanded;
} Entry;

typedef struct {
    Outlook outlook;
    Sheet *body;
    int fixed_lines; /* the body's first, which do not scroll */
    Sheet *details;
    GArray *entries;
    guint left_out;
} Listing;

Listing *listing_new(Outlook outlook);
void listing_close(Listing *listing);
void listing_free(Listing *listing);

/* False once there are too many entries, and then counts the one that is left out. */
bool listing_has_room(Listing *listing);

/* What goes to the body between these two is one entry. The first returns whether it is expanded. The second
 * returns the page for its details if those are wanted, else NULL. */
bool listing_begin_entry(Listing *listing, const char *key, bool expanded_at_first);
Page *listing_end_entry(Listing *listing);

/* Whether the text holds what is searched for, in any case. All does if nothing is. */
bool listing_matches(const Listing *listing, const char *text);
