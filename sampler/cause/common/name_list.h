/* A short text for a set of names. The same set gives the same text, so that rows of a report merge. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef GArray NameList;

NameList *name_list_new(void);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NameList, g_array_unref)

/* Names of a lower rank come first. A NULL name is left out. */
void name_list_add(NameList *list, int rank, const char *name);

/* "a, b, c, ...", without repeats. NULL for an empty list. */
char *name_list_text(NameList *list);

/* Whether the text already ends in "...". */
bool name_list_is_cut(const NameList *list);
