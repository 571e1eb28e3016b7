/* The perf events that -e can count, and whether they work here. */
#pragma once

#include <glib.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    COUNTER_KIND_COUNT = 11
};

typedef struct {
    const char *name;  /* perf's */
    const char *alias; /* or NULL */
    uint64_t config;
    bool is_hardware;
    bool only_in_kernel;
} CounterKind;

typedef struct {
    const CounterKind *kinds[COUNTER_KIND_COUNT]; /* each at most once */
    guint count;
} CounterChoice;

extern const CounterKind counter_kinds[COUNTER_KIND_COUNT];

/* By name or alias. NULL if there is none. */
const CounterKind *counter_kind_find(const char *name);

/* Adds the events of a list with commas. Fails for one that is unknown, with ERROR_USAGE, or that this user
 * cannot count on this machine; the message lists those that can be counted. */
bool counter_choice_add(CounterChoice *choice, const char *names, GError **error);

/* Whether this user may count what happens in the kernel. */
bool counters_see_kernel(void);

/* For an event that is disabled, and only counts. */
struct perf_event_attr counter_kind_attributes(const CounterKind *kind, bool sees_kernel);
