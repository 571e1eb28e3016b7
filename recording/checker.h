/* Checks a stream of events against the rules of event.h, and against limits that keep a sink's sums from
 * overflowing. */
#pragma once

#include "recording/event.h"

#include <glib.h>

#define CHECKER_MAX_TIME_NS (UINT64_C(1) << 55)  /* 417 days */
#define CHECKER_MAX_TOTAL_NS (UINT64_C(1) << 62) /* 146 years, over all threads */
#define CHECKER_MAX_TOTAL_COUNT (UINT64_C(1) << 62)

enum {
    CHECKER_MAX_IDS = 32 * 1024 * 1024 /* of each kind */
};

typedef struct Checker Checker;

Checker *checker_new(void);
void checker_free(Checker *checker);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Checker, checker_free)

/* The rule that the stream's next event breaks, or NULL. After a broken rule, ask no more. */
const char *checker_check(Checker *checker, const Event *event);
