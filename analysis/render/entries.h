/* The ranked entries of the summary and the waits view. */
#pragma once

#include "analysis/blame/holders.h"
#include "analysis/render/page.h"

#define UNINTERRUPTIBLE_TITLE "Uninterruptible waits"
#define OTHER_WAITS_TITLE "Other waits"
#define PARKED_TITLE "Parked, and may be idle or stuck"

typedef struct {
    const Query *query;
    uint64_t whole_ns; /* what percentages are of; 0 to show none */
    bool brief;        /* for the first screen: a chain of callers in place of the stack */
    bool is_charged;   /* the times are not the threads' own, but those charged to a root cause */
    bool bare;         /* blanks in place of the time and its share */
    int kind_columns;  /* the widest kind of wait in the list, so that what follows lines up */
} EntryStyle;

/* Widens `kind_columns` for a group of the list. */
void entry_style_make_room(EntryStyle *style, const Group *group);

/* `holding` may be NULL. */
void wait_entry_print(Page *page, const Group *group, const Holding *holding, EntryStyle style);
void hot_spot_print(Page *page, const Group *group, EntryStyle style);

/* The kind, system call and resource alone. */
void wait_line_print(Page *page, const Group *group, const char *indent);

/* "worker", or "3 x worker"; "3 threads" if their names have nothing in common. */
char *group_threads_text(const Group *group);

/* Of a ranking of Threads: "worker", "pool-*", or NULL if their names have nothing in common. */
char *threads_common_name(Ranking *threads);
