/* The table by which roles.c judges a wait. */
#pragma once

#include "analysis/idle/history.h"
#include "analysis/idle/roles.h"

enum {
    MOST_ROLE_RULES = 63
};

typedef struct {
    History *history;
    const Thread *thread;
    const Stack *stack;
    const Wait *wait;
} Case;

/* A rule applies if all that it sets is true. Text is patterns for name_matches. */
typedef struct {
    Role role;
    unsigned kinds; /* a bit for each WaitKind */
    unsigned any_flag;
    unsigned no_flag;
    const char *syscalls;
    const char *resources;
    const char *threads;
    const char *frames; /* functions or modules */
    bool near;          /* `frames` is only about the program's innermost few */
    bool without;       /* the stack must have none of `frames` */
    bool whole_system;  /* only in a recording of that */
    bool (*test)(const Case *);
} Rule;

/* The first that applies decides. */
extern const Rule role_rules[];
extern const size_t role_rule_count;
