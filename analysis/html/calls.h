/* The tree of calls that a page draws, as page/data.js reads it. */
#pragma once

#include "analysis/diff/stable_names.h"
#include "analysis/export/path.h"

#include <stdio.h>

typedef struct {
    StableNames *names;  /* if set, functions are told apart by these names alone */
    bool names_programs; /* each stack begins with its program, as if that were a function */
    Path path;
    Registry *functions;
    Registry *calls;
} Calls;

Calls calls_init(StableNames *names);
void calls_clear(Calls *calls);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Calls, calls_clear)

/* The number of the call in which the row ends. 0 is the root. */
guint calls_add(Calls *calls, const Row *row);

/* The members "functions", "callers" and "callees" of an object that has some already. */
void calls_write(FILE *out, const Calls *calls);
