/* Keeps work whose cost depends on the machine, such as a search of all processes, to a share of the time. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    int64_t left_ns; /* negative after an overrun, which has to be earned back */
    int64_t most_ns;
    unsigned percent;
    uint64_t updated_ns;
} Budget;

/* It starts with `most_ns`, and never saves up more. */
Budget budget_new(unsigned percent, uint64_t most_ns);

typedef struct {
    Budget *budget;
    uint64_t (*clock_ns)(void);
    uint64_t began_ns;
} Spending;

/* `g_auto(Spending) spending = budget_spend(&budget)` charges the CPU time of the rest of the scope. */
Spending budget_spend(Budget *budget);
Spending budget_spend_waiting(Budget *budget); /* charges time asleep too */
bool spending_allowed(const Spending *spending);
void spending_end(Spending *spending);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Spending, spending_end)
