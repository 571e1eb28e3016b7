#include "sampler/naming/waking.h"

#include "proc/command_line.h"

void waking_free(Waking *waking)
{
    if (!waking)
        return;
    observation_free(waking->wait);
    call_stack_unref(waking->stack);
    g_bytes_unref(waking->kernel_addresses);
    g_free(waking);
}

ThreadId waking_thread(const Waking *waking, ThreadIds *thread_ids)
{
    ThreadId profiled = thread_ids_find(thread_ids, waking->tid);
    if (profiled || waking->pid <= 0)
        return profiled;
    ProcStat stat;
    g_auto(Cause) outsider = {.holder_pid = waking->pid, .holder_tid = waking->tid};
    if (proc_read_stat(waking->pid, waking->pid, &stat)) {
        outsider.holder_name = g_strdup(stat.name);
        outsider.holder_title = command_line_title(NULL, waking->pid, stat.name);
    }
    bool is_outside;
    return thread_ids_holder(thread_ids, &outsider, &is_outside);
}

/* The innermost function that begins like one of these decides. Those of WAKER_INTERRUPT are where an
 * interrupt begins: further out is whatever it interrupted. */
static const struct {
    const char *prefix;
    WakerSource source;
} interrupt_functions[] = {
    {"hrtimer_", WAKER_TIMER},
    {"__hrtimer_", WAKER_TIMER},
    {"process_timeout", WAKER_TIMER},
    {"call_timer_fn", WAKER_TIMER},
    {"bio_endio", WAKER_DISK},
    {"blk_", WAKER_DISK},
    {"net_rx_action", WAKER_NETWORK},
    {"__napi_poll", WAKER_NETWORK},
    {"sock_def_", WAKER_NETWORK},
    {"handle_softirqs", WAKER_INTERRUPT},
    {"__do_softirq", WAKER_INTERRUPT},
    {"__softirqentry_text_start", WAKER_INTERRUPT},
    {"handle_irq_event", WAKER_INTERRUPT},
    {"asm_", WAKER_INTERRUPT},
    {"el0", WAKER_INTERRUPT},
    {"el1", WAKER_INTERRUPT},
};

WakerSource waking_interrupt_source(const char *names)
{
    g_auto(GStrv) functions = g_strsplit(names, " ", -1);
    for (char **function = functions; *function; function++)
        for (size_t i = 0; i < G_N_ELEMENTS(interrupt_functions); i++)
            if (g_str_has_prefix(*function, interrupt_functions[i].prefix))
                return interrupt_functions[i].source;
    return WAKER_INTERRUPT;
}
