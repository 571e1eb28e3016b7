// One thread blocks and another computes, under templates, lambdas and inlined functions.
#include "tests/workloads/workload.h"

#include <thread>
#include <vector>

namespace shop
{
template <typename Item> struct Queue {
    __attribute__((always_inline)) void poll()
    {
        announce_ready();
        await_input(); // line: poll
    }

    FRAME void take(const Item &)
    {
        poll(); // line: take
    }
};

namespace
{
volatile long sink;

__attribute__((always_inline)) inline void add(int amount)
{
    for (int i = 0; i < 100000; i++)
        sink = sink + amount;
}

template <int amount> FRAME void tally()
{
    add(amount);
}
} // namespace
} // namespace shop

int main()
{
    std::thread([] {
        for (;;)
            shop::tally<7>();
    }).detach();
    shop::Queue<std::vector<int>>().take({}); // line: main
}
