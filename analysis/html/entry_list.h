/* The words for the places where a query waits and computes, as page/entries.js reads them. */
#pragma once

#include "analysis/query/query.h"

#include <stdio.h>

/* Writes the members "entries", "parts" and "links" of an object that has some already. Returns, by Row, the
 * number of its part plus one. */
GHashTable *entry_list_write(FILE *json, const Query *query);
