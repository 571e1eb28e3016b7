#include "sampler/naming/observation.h"

#include <string.h>

Observation *observation_copy(const Observation *observation)
{
    Observation *copy = g_memdup2(observation, sizeof *observation);
    call_stack_ref(copy->stack);
    script_stack_ref(copy->script);
    if (copy->kernel_addresses)
        g_bytes_ref(copy->kernel_addresses);
    copy->wchan = g_strdup(observation->wchan);
    copy->kernel_text = g_strdup(observation->kernel_text);
    copy->cause = cause_copy(&observation->cause);
    return copy;
}

void observation_free(Observation *observation)
{
    if (!observation)
        return;
    call_stack_unref(observation->stack);
    script_stack_unref(observation->script);
    g_bytes_unref(observation->kernel_addresses);
    g_free(observation->wchan);
    g_free(observation->kernel_text);
    cause_clear(&observation->cause);
    g_free(observation);
}

void observation_set_stack(Observation *observation, CallStack *stack)
{
    g_autoptr(CallStack) replaced = observation->stack;
    observation->stack = call_stack_ref(stack);
}

size_t observation_size(const Observation *observation)
{
    return sizeof *observation +
           (observation->stack ? observation->stack->count * sizeof(BacktraceFrame) : 0) +
           (observation->script ? observation->script->count * sizeof(ScriptFrame) : 0) +
           (observation->kernel_text ? strlen(observation->kernel_text) : 0) +
           (observation->kernel_addresses ? g_bytes_get_size(observation->kernel_addresses) : 0);
}
