/* A query's time on the tree of its stacks, from which the call tree and the flat tables are made. Every step
 * is linear in the number of stacks, however deep they are. */
#pragma once

#include "analysis/query/query.h"

/* How much of a query is counted. A zeroed Scope counts all its time, and ends each stack at the kernel. */
typedef struct {
    bool folds_idle; /* count only what query_active_times does, and waits for children */
    bool kernel; /* follow stacks into the kernel; else its time belongs to the function that entered it */
} Scope;

/* Of Row. */
GPtrArray *scope_rows(const Query *query, Scope scope);
Times scope_times(const Query *query, Scope scope);

/* The row's stack as an outer part, which is never NULL, and an inner part in the kernel, which may be. A
 * kernel thread has only an outer part. So has time with no stack: the one frame "[no stack]", with id 0. */
typedef struct {
    const Stack *outer;
    const Stack *inner;
} RowStack;
RowStack scope_stack(Scope scope, const Row *row);

typedef struct {
    Times self;  /* spent in it */
    Times total; /* spent in it and in all that it calls */
} Cost;

/* The cost of something that one stack can pass through many times: a function, a line, a loop. */
typedef struct {
    Cost cost;
    uint32_t open; /* how often the stack being visited passes through it */
} Account;

typedef struct {
    const Stack *stack;
    Cost cost;
    bool entering; /* false when the walk comes back, having visited the callees */
} StackVisit;

/* Books the visit so that recursion is counted once. */
void account_book(Account *account, const StackVisit *visit);

typedef void StackVisitor(const StackVisit *visit, void *context);

/* Visits each stack that has time, and each of its callers, depth first. Inner parts are roots of their own.
 */
void stack_costs_walk(const Query *query, Scope scope, StackVisitor *visit, void *context);
