#include "base/signal_stack.h"

#include <signal.h>

void signal_stack_use(SignalStack *stack)
{
    stack_t old;
    stack->is_in_use =
        sigaltstack(NULL, &old) == 0 && (old.ss_flags & SS_DISABLE) &&
        sigaltstack(&(stack_t){.ss_sp = stack->bytes, .ss_size = sizeof stack->bytes}, NULL) == 0;
}

void signal_stack_clear(SignalStack *stack)
{
    if (stack->is_in_use)
        sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
}
