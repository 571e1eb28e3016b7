/* Moves computing time to where a reader of one screen looks for it:
 * - the kernel's work for a call that mostly waits, into that wait;
 * - code with no name, to the nearest named function of its module, or else to the module;
 * - a crowd of small functions, to callers that are worth a line. Such rows become `is_rolled_up`. */
#pragma once

#include "analysis/tables/groups.h"

/* Changes in place the rows that have no wait. They may then point into `storage`. */
void digest_rows(GPtrArray *rows, Arena *storage);

/* The same on copies of those rows. The array has the other rows themselves. */
GPtrArray *digest_copy(const GPtrArray *rows, Arena *storage);

/* Whether much of its time is that of callees. */
bool group_is_rolled_up(const Group *group);
