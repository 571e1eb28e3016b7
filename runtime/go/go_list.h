/* The runtime's list of goroutines, `allgs`. It only grows, and may move. Ended goroutines stay in it, and
 * are used again. */
#pragma once

#include "runtime/go/go_process.h"

enum {
    GO_LIST_WINDOW = 64,
};

/* It starts zeroed. */
typedef struct {
    uint64_t variable; /* its address; 0 until it is found */
    unsigned failed_looks;
    uint64_t entries;
    size_t count;
    size_t window_start, window_count;
    uint64_t window[GO_LIST_WINDOW];
} GoList;

/* A copy of what matters in a `g`. It has no padding, so two can be compared as bytes. */
typedef struct {
    uint64_t address;
    uint64_t id;
    uint64_t stack_low, stack_high;
    uint64_t sp, pc;
    uint64_t created_at, start;
    uint64_t waiting;
    uint32_t status;
    uint16_t wait_reason;
    uint16_t stops;
} Goroutine;

/* Finds the list if need be, and returns its length. */
size_t go_list_refresh(GoList *list, const GoProcess *process);

/* Whether it has been missed for longer than a runtime takes to start. */
bool go_list_is_missing(const GoList *list);

/* The address of a goroutine, or 0. */
uint64_t go_list_entry(GoList *list, const GoProcess *process, size_t slot);

bool goroutine_read(const GoProcess *process, uint64_t address, Goroutine *goroutine);
bool goroutine_is_waiting(const Goroutine *goroutine);

/* Whether it has neither run nor had its stack moved since it was read. */
bool goroutine_is_unchanged(const GoProcess *process, const Goroutine *goroutine);
