/* Checks a stream of events against the rules of event.h, and against limits that keep a sink's sums from
 * overflowing. */
#pragma once

#include "recording/event.h"

#include <glib.h>

#define RULES_MAX_TIME_NS (UINT64_C(1) << 55)  /* 417 days */
#define RULES_MAX_TOTAL_NS (UINT64_C(1) << 62) /* 146 years, over all threads */

enum {
    RULES_MAX_IDS = 32 * 1024 * 1024 /* of each kind */
};

typedef struct Rules Rules;

Rules *rules_new(void);
void rules_free(Rules *rules);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Rules, rules_free)

/* The rule that the stream's next event breaks, or NULL. After a broken rule, ask no more. */
const char *rules_check(Rules *rules, const Event *event);
