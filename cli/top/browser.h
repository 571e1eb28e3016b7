/* The profile on the screen, and where the user is in it. It knows nothing of the terminal. */
#pragma once

#include "analysis/findings/findings.h"
#include "cli/top/panes.h"
#include "recording/segment_ring.h"

enum {
    BROWSER_FAR = 1 << 24 /* more lines than any page has */
};

typedef enum {
    MODE_LIST,
    MODE_SEARCH,  /* keys go to the search */
    MODE_DETAILS, /* this and the next two show a page in place of the pane */
    MODE_NOTES,
    MODE_HELP,
    MODE_LEAVING, /* asks what is to become of a launched command */
    MODE_DONE,
} Mode;

typedef struct {
    guint order;
    GHashTable *toggled;
    char *selected; /* an entry's key; NULL to stay on whichever is first */
    guint cursor;   /* where that entry was last */
    int scroll;
} Place;

typedef struct {
    Profile *profile;    /* NULL until the first second is over */
    SegmentRing *window; /* what it was made of, unless that was a file */
    Filter filter;
    Query *query;
    Findings *findings;
    Listing *listing; /* NULL if it has to be made again */

    Mode mode;
    guint pane;
    Place places[PANE_COUNT];
    GString *search;
    int page_scroll;
    int page_rows; /* as last drawn */
    bool paused;
    char *message; /* until the next key */

    const char *path;        /* of the recording that is browsed */
    char *ending;            /* why sampling is over, or NULL */
    const char *command;     /* the launched one, while it runs */
    const char *output_path; /* of a launched command */
    bool ends_command;       /* the user has asked for that */
} Browser;

/* Takes what the filter points to. */
Browser browser_init(Filter filter);
void browser_clear(Browser *browser);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Browser, browser_clear)

/* Each takes what it is given. */
void browser_show_profile(Browser *browser, Profile *profile);
void browser_show_window(Browser *browser, SegmentRing *window);

/* Whether the user is reading something that a newer profile would take away. */
bool browser_is_held(const Browser *browser);

bool browser_has_time(const Browser *browser);
bool browser_has_pane(const Browser *browser, guint pane);

void browser_requery(Browser *browser);
void browser_relist(Browser *browser);

/* The current pane's listing, made if need be. */
const Listing *browser_listing(Browser *browser, int width, bool unicode);

/* These work on the listing as last made. NULL if it has no entries. */
const Entry *browser_selection(const Browser *browser);
void browser_move(Browser *browser, int steps);

void browser_tell(Browser *browser, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Writes the window to a file with a new name in the current directory, and tells the user. */
void browser_save(Browser *browser);
