#include "sampler/naming/backlog_sender.h"

#include "base/clock.h"
#include "sampler/cause/net/backlog_search.h"

#define LONGEST_DELAY_NS NS_PER_S

struct BacklogSender {
    Interner *interner;
    ThreadIds *thread_ids;
    CauseFinder *finder;
    Budget budget;
    pid_t last_pid; /* that was looked at */
    uint64_t looked_ns;
};

BacklogSender *backlog_sender_new(Interner *interner, ThreadIds *thread_ids, CauseFinder *finder)
{
    BacklogSender *sender = g_new(BacklogSender, 1);
    *sender = (BacklogSender){interner, thread_ids, finder, .budget = budget_new(1, 50 * NS_PER_MS)};
    return sender;
}

void backlog_sender_free(BacklogSender *sender)
{
    g_free(sender);
}

static void send_process(BacklogSender *sender, const LivingProcess *process, BacklogEvent span)
{
    g_autoptr(GArray) backlogs = backlog_search(sender->finder, &sender->budget, process->pid, process->tid);
    span.process = process->id;
    if (backlogs && backlogs->len == 0)
        intern_send(sender->interner, &(Event){.type = EVENT_BACKLOG, .backlog = span});
    for (guint i = 0; backlogs && i < backlogs->len; i++) {
        const FoundBacklog *found = &g_array_index(backlogs, FoundBacklog, i);
        BacklogEvent event = found->event;
        bool is_outside;
        event.process = span.process;
        event.resource = intern_string(sender->interner, found->cause.resource);
        event.holder = thread_ids_holder(sender->thread_ids, &found->cause, &is_outside);
        event.time_ns = span.time_ns;
        event.length_ns = span.length_ns;
        intern_send(sender->interner, &(Event){.type = EVENT_BACKLOG, .backlog = event});
    }
}

static bool has_budget(BacklogSender *sender)
{
    g_auto(Spending) spending = budget_spend(&sender->budget);
    return spending_allowed(&spending);
}

static GArray *list_processes(BacklogSender *sender)
{
    g_auto(Spending) spending = budget_spend(&sender->budget);
    return thread_ids_living_processes(sender->thread_ids);
}

void backlog_sender_look(BacklogSender *sender, BacklogEvent span, uint64_t origin_ns)
{
    /* When the naming thread has fallen behind, the present says little about the span. */
    uint64_t now_ns = clock_now_ns();
    if (now_ns > origin_ns + span.time_ns + LONGEST_DELAY_NS ||
        now_ns < sender->looked_ns + BACKLOG_INTERVAL_NS / 5 || !has_budget(sender))
        return;
    sender->looked_ns = now_ns;

    g_autoptr(GArray) processes = list_processes(sender);
    guint first = 0;
    while (first < processes->len && g_array_index(processes, LivingProcess, first).pid <= sender->last_pid)
        first++;
    for (guint i = 0; i < processes->len && (i == 0 || has_budget(sender)); i++) {
        const LivingProcess *process = &g_array_index(processes, LivingProcess, (first + i) % processes->len);
        send_process(sender, process, span);
        sender->last_pid = process->pid;
    }
}
