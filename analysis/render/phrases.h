/* The parts of a finding's sentence. Each appends to `text`. */
#pragma once

#include "analysis/tables/groups.h"

/* A name from the target, shortened in the middle if it would swamp a sentence. */
void phrase_name(GString *text, const char *name);

/* "worker (tid 7)" */
void phrase_thread(GString *text, const Thread *thread);

/* "cc1plus (pid 9)", or its command line if that was recorded. */
void phrase_process(GString *text, const Process *process);

/* "8 request threads", "4 php-fpm processes". */
void phrase_threads(GString *text, Ranking *threads);

/* What follows "waits": " for the lock pool_lock", " for the disk in fsync /var/db". `resources` is how many
 * there are, of which `resource` is the chief one. */
void phrase_wait(GString *text, const Wait *wait, const char *resource, guint resources);

/* " at checkout shop.py:11 < order", with the `depth` frames that are common, or else
 * "and elsewhere". Nothing if the place has no name. */
void phrase_place(GString *text, const Stack *stack, uint32_t depth);

/* " in deflate (libz.so.1)" */
void phrase_code(GString *text, const Stack *stack);

/* The code that phrase_place names, or NULL. */
const Stack *phrase_place_of(const Stack *stack);
