/* What the summary could show, in sections. fit.h chooses from it, and body.h prints the choice. */
#pragma once

#include "analysis/render/entries.h"
#include "analysis/render/view_options.h"
#include "analysis/tables/system.h"

enum {
    SECTION_CANDIDATES = 12,
};

typedef enum {
    SECTION_UNINTERRUPTIBLE, /* only of the whole system */
    SECTION_WAITS,
    SECTION_WORK,
    SECTION_PARKED,
    SECTION_DELEGATED,
    SECTION_COUNT,
} SectionKind;

typedef struct {
    const char *title;
    EntryStyle style;
    GPtrArray *candidates; /* of Group, longest first */
    GPtrArray *holdings;   /* one for each candidate; NULL where no holder is known */
    uint64_t total_ns;
    guint total_count;

    /* The choice. */
    guint shown;
    int most_lines[SECTION_CANDIDATES]; /* after which each entry is cut; 0 for no limit */
    bool full;                          /* its next entry does not fit */
    bool hides_holders;
} SummarySection;

/* A copy shares the arrays, and has a choice of its own. */
typedef struct {
    const Query *query;
    const ViewOptions *options;
    Times active;
    Arena storage;
    GPtrArray *rows; /* digested */
    SortedWaits waits;
    GPtrArray *hot_spots;
    SummarySection sections[SECTION_COUNT];
} Summary;

/* With no entry shown yet. The query and the options must outlive it. */
Summary summary_new(const Query *query, const ViewOptions *options);
void summary_clear(Summary *summary);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Summary, summary_clear)

/* 0 if there is no such candidate. */
uint64_t section_entry_ns(const SummarySection *section, guint index);

/* Whether the longest delegated wait is for a child process. */
bool summary_runs_children(const Summary *summary);

/* Whether the waits take at least as long as the computing. */
bool summary_mostly_waits(const Summary *summary);
