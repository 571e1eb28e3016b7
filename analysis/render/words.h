/* Numbers, names and stacks as short text. */
#pragma once

#include "analysis/model/frames.h"
#include "analysis/query/query.h"
#include "analysis/render/page.h"

/* Stands between a signal handler and the function that the signal interrupted. */
#define SIGNAL_MARK "[signal]"

/* Returned by value, for use in an argument list: `duration_text(ns).text`. */
typedef struct {
    char text[32];
} ShortText;

ShortText duration_text(uint64_t ns);                    /* "6.2 s", "340 ms" */
ShortText percent_text(uint64_t part, uint64_t whole);   /* "62%", "0.4%"; never "100%" for less */
ShortText count_text(uint64_t count, const char *thing); /* "1 thread", "2 processes" */
ShortText number_text(uint64_t number);                  /* "123456", "12.3M": at most 7 columns */
ShortText exact_number_text(uint64_t number);            /* "12,345,678" */

/* Some of a query's time as a duration, or of its events as a number. */
ShortText amount_text(const Query *query, uint64_t amount);

/* For a number that is only an estimate. */
uint64_t round_to_two_digits(uint64_t number);

/* "1 wait", "about 200 waits of 5.1 ms". `in_full` adds the longest, if it stands out, and the bytes, even if
 * the number cannot be told. NULL if there is nothing to say. */
char *wait_count_text(const Query *query, WaitCount waits, bool in_full);

/* " aof.c:1218", or empty. */
char *frame_place_text(const Frame *frame);

/* One line for each frame. Folds recursion, and leaves out the C library's start-up and a very deep stack's
 * middle. */
void stack_print(Page *page, const Stack *stack, int indent);

/* "flush aof.c:1218 < beforeSleep < main": the innermost frame, and as many of the program's own callers
 * among the `depth` innermost frames as fit in `columns`. */
char *call_chain_text(const Page *page, const Stack *stack, uint32_t depth, int columns);

/* "worker (tid 12)", or "postgres: checkpointer (pid 9)" for a process's first thread. */
char *thread_text(const Thread *thread);
