#include "base/own_thread.h"

#include "base/error.h"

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

static void *enter(void *data)
{
    g_auto(SignalStack) signal_stack;
    signal_stack_use(&signal_stack);
    const OwnThread *thread = data;
    pthread_setname_np(pthread_self(), thread->name);
    thread->run(thread->data);
    return NULL;
}

bool own_thread_try_start(OwnThread *thread, GError **error)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    if (thread->stack_size)
        pthread_attr_setstacksize(&attributes, thread->stack_size);
    thread->is_joinable = pthread_create(&thread->id, &attributes, enter, thread) == 0;
    pthread_attr_destroy(&attributes);
    if (!thread->is_joinable)
        return error_fail(error, "cannot start a thread; raise `ulimit -u`, or the cgroup's pids.max");
    return true;
}

void own_thread_start(OwnThread *thread)
{
    g_autoptr(GError) error = NULL;
    if (!own_thread_try_start(thread, &error))
        g_error("%s", error->message);
}

void own_thread_join(OwnThread *thread)
{
    if (thread->is_joinable)
        pthread_join(thread->id, NULL);
    thread->is_joinable = false;
}

void own_thread_detach(OwnThread *thread)
{
    pthread_detach(thread->id);
    thread->is_joinable = false;
}

void own_thread_signal(const OwnThread *thread, int number)
{
    pthread_kill(thread->id, number);
}
