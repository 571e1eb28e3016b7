#include "analysis/idle/turns.h"

#include "analysis/model/frames.h"
#include "analysis/model/ranking.h"

#include <math.h>

/* How far from one thread the wait under the lock may be, on average. */
#define MARGIN_THREADS 0.15

enum {
    LOCK_FRAMES = 2 /* the call that takes a lock, and its slow path */
};

static uint64_t shared_ns(History *history, const WaitPlace *place)
{
    return history_of_process(history, place->thread->process, place->stack).waited_ns;
}

static const WaitPlace *longest_lock(History *history, const ProcessHistory *past)
{
    const WaitPlace *longest = NULL;
    for (guint i = 0; i < past->places->len; i++) {
        const WaitPlace *place = &g_array_index(past->places, WaitPlace, i);
        if (place->stack && place->wait->kind == WAIT_LOCK &&
            (!longest || shared_ns(history, place) > shared_ns(history, longest)))
            longest = place;
    }
    return longest;
}

/* The function that asked for the lock. Code with no name may be the lock's own, linked into the program. */
static const Stack *taker_of(const Stack *lock)
{
    const Stack *own = stack_own_code(lock);
    for (int i = 0; i < LOCK_FRAMES; i++)
        if (own->frame->flags & FRAME_UNNAMED && own->caller && !own->caller->frame->wrapper)
            own = own->caller;
    return own;
}

static bool is_under(const Stack *stack, const Stack *taker)
{
    while (stack && (stack->caller != taker->caller || stack->frame->function != taker->frame->function))
        stack = stack->caller;
    return stack;
}

Turns turns_find(History *history, const Process *process)
{
    const ProcessHistory *past = history_study(history, process);
    const WaitPlace *lock = longest_lock(history, past);
    for (guint i = 0; lock && i < past->places->len; i++) {
        const WaitPlace *place = &g_array_index(past->places, WaitPlace, i);
        bool may_bring_work = place->wait->kind == WAIT_CONDITION || place->wait->flags & WAIT_LISTENING;
        bool may_hold = !lock->wait->holder || lock->wait->holder == place->thread;
        if (may_bring_work && may_hold && is_under(place->stack, taker_of(lock->stack)) &&
            fabs(share_of(shared_ns(history, place), past->life_ns) - 1) <= MARGIN_THREADS)
            return (Turns){.lock = lock->stack, .wait = place->stack};
    }
    return (Turns){0};
}
