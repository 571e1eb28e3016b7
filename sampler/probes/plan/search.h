/* The search for what one PROBE names. It keeps the near misses, to suggest them. */
#pragma once

#include "sampler/probes/plan/spec.h"

typedef struct {
    const ProbeSpec *spec;
    GPtrArray *probes; /* what it has found */
    GPtrArray *notes;  /* sentences for the user, owned by the caller */
    GPatternSpec *pattern;
    char *stem; /* of the pattern, for near misses; or NULL */
    GArray *near_misses;
} Search;

Search search_init(const ProbeSpec *spec, GPtrArray *notes);
void search_clear(Search *search);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Search, search_clear)

bool search_has_wildcard(const Search *search);

/* Offer it every name that there is. */
bool search_matches(Search *search, const char *name);

Probe *search_add_probe(Search *search, const char *name);
/* Each is said once. */
void search_note(Search *search, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Fails with "PROBE: PROBLEM; ", then the near misses, or `advice` if there are none. */
bool search_fail(const Search *search, const char *problem, const char *advice, GError **error);

/* A symbol whose name matched. */
typedef struct {
    char *name;
    char *symbol; /* with the compiler's suffixes */
    char *place;  /* as in a Probe */
} Candidate;

/* An empty array of Candidate, which owns the texts. */
GArray *candidates_new(void);

/* Makes one probe of each function: its clones are added up, and its fragments and aliases are not. */
void search_add_functions(Search *search, GArray *candidates);
