#include "base/budget.h"

#include "base/clock.h"

Budget budget_new(unsigned percent, uint64_t most_ns)
{
    return (Budget){
        .left_ns = (int64_t)most_ns,
        .most_ns = (int64_t)most_ns,
        .percent = percent,
        .updated_ns = clock_now_ns(),
    };
}

static Spending begin(Budget *budget, uint64_t (*clock_ns)(void))
{
    uint64_t now_ns = clock_now_ns();
    int64_t earned_ns = (int64_t)((now_ns - budget->updated_ns) * budget->percent / 100);
    budget->left_ns = MIN(budget->left_ns + earned_ns, budget->most_ns);
    budget->updated_ns = now_ns;
    return (Spending){.budget = budget, .clock_ns = clock_ns, .began_ns = clock_ns()};
}

Spending budget_spend(Budget *budget)
{
    return begin(budget, clock_thread_cpu_ns);
}

Spending budget_spend_waiting(Budget *budget)
{
    return begin(budget, clock_now_ns);
}

static int64_t left_ns(const Spending *spending)
{
    return spending->budget->left_ns - (int64_t)(spending->clock_ns() - spending->began_ns);
}

bool spending_allowed(const Spending *spending)
{
    return left_ns(spending) > 0;
}

void spending_end(Spending *spending)
{
    spending->budget->left_ns = left_ns(spending);
}
