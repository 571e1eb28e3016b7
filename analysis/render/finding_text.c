#include "analysis/render/finding_text.h"

#include "analysis/model/frames.h"
#include "analysis/render/phrases.h"
#include "analysis/render/wait_remark.h"
#include "analysis/render/waker_text.h"
#include "analysis/render/words.h"
#include "base/clock.h"

/* From this share, a sentence says "all" or "mostly" in place of a figure. */
#define ALL_SHARE 0.97
#define MOSTLY_SHARE 0.6

#define LEAST_WORK_SHARE 0.005
#define FULL_SHARE 0.25

typedef void Teller(GString *text, const Finding *finding, const Query *query);

/* Who, and the verb to suit: "On average 7.0 of 8 request threads wait". */
static void append_subject(GString *text, const Finding *finding, const Query *query, const char *one,
                           const char *many)
{
    g_auto(Ranking) threads = rows_rank(finding->group->rows, row_thread);
    guint count = ranking_size(&threads);
    double mean = share_of(finding->own_ns, query_sampled_ns(query));
    if (count == 1)
        phrase_thread(text, finding->row.thread);
    else if (mean >= ALL_SHARE * count || finding->of_elapsed || profile_is_snapshot(query->profile))
        g_string_append(text, finding->is_whole_pool && mean >= ALL_SHARE * count && count > 2 ? "All " : "");
    else
        g_string_append_printf(text, "%s average %.1f of ", text->len ? "on" : "On", mean);
    if (count > 1)
        phrase_threads(text, &threads);
    g_string_append_printf(text, " %s", count == 1 ? one : many);
}

/* The share of the run; or of the time, where the subject has not said how much. */
static void append_share(GString *text, const Finding *finding, const Query *query)
{
    g_auto(Ranking) threads = rows_rank(finding->group->rows, row_thread);
    uint64_t length_ns = query_sampled_ns(query);
    if (finding->of_elapsed)
        g_string_append_printf(text, ": %s of the run", percent_text(finding->ns, finding->whole_ns).text);
    else if (finding->never_woke && !profile_is_snapshot(query->profile))
        g_string_append_printf(text, ", without waking in %s", duration_text(length_ns).text);
    else if (ranking_size(&threads) == 1 && !profile_is_snapshot(query->profile))
        g_string_append_printf(text, ", %s of the time",
                               percent_text(MIN(finding->own_ns, length_ns), length_ns).text);
}

static void append_holder(GString *text, const Finding *finding)
{
    const Wait *wait = group_holder(finding->group);
    if (!wait || wait->kind == WAIT_CHILD)
        return;
    g_string_append(text, wait->kind == WAIT_LOCK        ? " It is held by "
                          : wait->kind == WAIT_CONDITION ? " That is up to "
                                                         : " The other end is ");
    bool take_turns = finding->holding && finding->holding->threads > 1 && !finding->holding->is_one_process;
    if (take_turns && wait->kind == WAIT_LOCK)
        g_string_append_printf(text, "%u in turn", finding->holding->threads);
    else if (take_turns)
        phrase_name(text, wait->holder->process->name);
    else if (wait->flags & WAIT_HOLDER_IS_PROCESS)
        phrase_process(text, wait->holder->process);
    else
        phrase_thread(text, wait->holder);
    if (*wait->holder_state && !(finding->holding && finding->holding->wait))
        g_string_append_printf(text, ", %s", wait->holder_state);
    g_string_append_c(text, '.');
}

/* Tells a loop of small requests from one slow request. */
static void append_count(GString *text, const Finding *finding, const Query *query)
{
    WaitKind kind = finding->row.wait->kind;
    if (kind != WAIT_NETWORK && kind != WAIT_DISK && kind != WAIT_PIPE && kind != WAIT_POLL)
        return;
    g_autofree char *count = wait_count_text(query, query_wait_count_at(query, finding->group->rows), false);
    if (count)
        g_string_append_printf(text, ", in %s", count);
}

/* A thread that runs JavaScript has no other way to get on with its requests. */
static void append_blocked_loop(GString *text, const Stack *stack)
{
    if (!stack || !stack->script || !g_str_equal(stack->script->frame->language, "javascript"))
        return;
    const Frame *call = stack_library_call(stack);
    g_string_append_c(text, ' ');
    phrase_name(text,
                call && call->origin && g_str_has_suffix(call->function, "Sync") ? call->function : "That");
    g_string_append(text, " blocks the event loop.");
}

/* The JVM parks every thread on a condition variable. What the program called says more: "Semaphore.acquire".
 */
static const char *java_call(const Row *row)
{
    const Frame *call = row->wait->kind == WAIT_CONDITION && !row->wait->holder
                            ? stack_library_call(stack_plain(row->stack))
                            : NULL;
    if (!call || !call->origin || !g_str_equal(call->language, "java"))
        return NULL;
    const char *method = strrchr(call->function, '.');
    const char *dot = method ? memrchr(call->function, '.', method - call->function) : NULL;
    return dot ? dot + 1 : call->function;
}

/* The line of a script shows no sleep if a library does that, as SQLite does when it is busy. */
static const char *sleeping_library(const Stack *stack)
{
    for (stack = stack_plain(stack); stack && stack->script && stack != stack->script;
         stack = stack->caller) {
        const Frame *frame = stack->frame;
        if (frame->origin == ORIGIN_PACKAGE || (!frame->wrapper && !(frame->flags & FRAME_UNNAMED)))
            return frame->function;
    }
    return NULL;
}

/* uvloop replaces asyncio's loop with libuv's. */
static bool is_in_python_loop(const Stack *stack)
{
    return stack_is_in_asyncio(stack) ||
           (stack && stack->script && g_str_equal(stack->script->frame->language, "python") &&
            stack_has_function(stack, "uv_run"));
}

static void tell_wait(GString *text, const Finding *finding, const Query *query)
{
    const Wait *wait = finding->row.wait;
    g_auto(Ranking) resources = rows_rank(finding->group->rows, row_resource);
    if (wait_is_pause(wait)) {
        append_subject(text, finding, query, "is stopped", "are stopped");
        g_string_append_printf(text, " by %s", (const char *)ranking_at(&resources, 0).key);
    } else if (wait->kind == WAIT_STOPPED) {
        phrase_process(text, finding->row.thread->process);
        g_string_append(text, " is stopped");
    } else {
        bool sleeps = wait->kind == WAIT_SLEEP;
        append_subject(text, finding, query,
                       sleeps              ? "sleeps"
                       : finding->is_stuck ? "is stuck"
                                           : "waits",
                       sleeps              ? "sleep"
                       : finding->is_stuck ? "are stuck"
                                           : "wait");
        const char *call = sleeps ? sleeping_library(finding->row.stack) : java_call(&finding->row);
        if (call) {
            g_string_append(text, " in ");
            phrase_name(text, call);
        } else if (!sleeps || *wait->event) {
            phrase_wait(text, wait, ranking_at(&resources, 0).key, ranking_size(&resources));
        }
        phrase_place(text, row_code(&finding->row), group_common_depth(finding->group));
    }
    if (wait->kind != WAIT_STOPPED || !finding->never_woke)
        append_share(text, finding, query);
    append_count(text, finding, query);
    const char *remark = wait_remark(wait);
    g_string_append_printf(text, "%s%s.", remark ? "; " : "", remark ?: "");
    if (wait->kind != WAIT_STOPPED && is_in_python_loop(finding->row.stack) &&
        !name_matches(wait->syscall, "*poll*|*select*"))
        g_string_append(text, " That blocks its event loop.");
    append_holder(text, finding);
    append_blocked_loop(text, finding->row.stack);
    waker_sentence(text, query, finding->group);
    if (finding->is_whole_pool && finding->has_queue)
        g_string_append(text, " The pool is full.");
}

/* What follows "is": " asleep at nap", " waiting for the lock table_lock". */
static void append_waiting(GString *text, const Wait *wait, const Stack *stack, guint resources)
{
    if (wait->flags & WAIT_IN_TRANSACTION) {
        g_string_append(text, " " IN_TRANSACTION);
        return;
    }
    g_string_append(text, wait->kind == WAIT_SLEEP ? " asleep" : " waiting");
    if (wait->kind != WAIT_SLEEP || *wait->event)
        phrase_wait(text, wait, wait->resource, resources);
    phrase_place(text, stack, UINT32_MAX);
}

/* Holders that were not profiled get no findings of their own, so this names the last of them. */
static void append_chain_end(GString *text, const Holding *first, const Finding *finding, const Query *query)
{
    const Holding *last = first;
    while (last->next && !(last->wait && last->wait->flags & WAIT_IN_TRANSACTION))
        last = last->next;
    g_string_append(text, last == first ? " That is held by " : " That chain ends at ");
    if (last->threads > 1)
        g_string_append_printf(text, "%u in turn", last->threads);
    else
        phrase_thread(text, last->thread);
    if (!last->wait && !*last->state && !last->sample) {
        g_string_append_c(text, '.');
        return;
    }
    if (!profile_is_snapshot(query->profile) && share_of(last->doing_ns, finding->ns) < ALL_SHARE)
        g_string_append_printf(text, ", for %s of that", percent_text(last->doing_ns, finding->ns).text);
    else
        g_string_append(text, last->threads > 1 ? ", which are" : ", which is");
    if (last->wait)
        append_waiting(text, last->wait, NULL, last->resources);
    else
        g_string_append_printf(text, " %s", last->sample ? "running" : last->state);
    g_string_append_c(text, '.');
}

/* Only some wake-ups are seen. */
static bool is_waker_often_unknown(const Finding *finding)
{
    return finding->count == 1 && finding->holding->is_waker &&
           share_of(finding->holding->held_ns, finding->whole_ns) < ALL_SHARE;
}

static void tell_holder(GString *text, const Finding *finding, const Query *query)
{
    const Wait *wait = finding->row.wait;
    g_string_append(text, finding->is_peer             ? "The other end"
                          : finding->count > 1         ? "At the end of that chain, "
                          : finding->holding->is_waker ? "The waker"
                                                       : "Its holder");
    if (finding->count > 1)
        phrase_thread(text, finding->row.thread);
    if (profile_is_snapshot(query->profile))
        g_string_append(text, " is");
    else
        g_string_append_printf(text, " spends %s%s of that time",
                               is_waker_often_unknown(finding) ? "at least " : "",
                               percent_text(finding->ns, finding->whole_ns).text);
    if (wait)
        append_waiting(text, wait, finding->row.stack, finding->holding->resources);
    else
        g_string_append(text, " computing");
    if (!wait && finding->row.stack)
        phrase_code(text, finding->row.stack);
    g_string_append_c(text, '.');
    if (!finding->holding->sample && finding->holding->next) {
        append_chain_end(text, finding->holding->next, finding, query);
    } else if (wait && wait->holder && wait->kind != WAIT_CHILD) {
        g_string_append(text, wait->kind == WAIT_LOCK             ? " That is held by "
                              : wait->flags & WAIT_IN_TRANSACTION ? " Its client is "
                                                                  : " The other end is ");
        phrase_thread(text, wait->holder);
        g_string_append_c(text, '.');
    }
}

/* An address in the program, or the program's own name, would add nothing. */
static bool names_code(const Stack *stack)
{
    const Frame *frame = stack ? stack_own_code(stack)->frame : NULL;
    return frame && (!(frame->flags & FRAME_UNNAMED || frame->function == frame->module->name) ||
                     stack_library_call(stack) || strstr(frame->module->name, ".so"));
}

static void tell_computing(GString *text, const Finding *finding, const Query *query)
{
    g_auto(Ranking) pids = rows_rank(finding->group->rows, row_pid);
    g_auto(Ranking) threads = rows_rank(finding->group->rows, row_thread);
    bool is_one_thread = share_of(ranking_at(&threads, 0).weight, threads.total) >= ALL_SHARE;
    uint64_t length_ns = query_sampled_ns(query);
    if (ranking_size(&pids) > 1) {
        g_string_append_printf(text, "%u ", ranking_size(&pids));
        phrase_name(text, finding->row.thread->process->name);
        g_string_append(text, " processes compute");
    } else {
        if (is_one_thread)
            phrase_thread(text, ranking_at(&threads, 0).key);
        else
            phrase_process(text, finding->row.thread->process);
        g_string_append(text, " computes");
    }
    if (finding->lacks_cpu)
        g_string_append(text, ranking_size(&pids) > 1 ? " or wait for a CPU" : " or waits for a CPU");
    if (finding->of_elapsed)
        g_string_append_printf(text, " for %s of the run", percent_text(finding->ns, finding->whole_ns).text);
    else if (!profile_is_snapshot(query->profile) && !is_one_thread)
        g_string_append_printf(text, " on %.1f threads", share_of(finding->own_ns, length_ns));
    else if (!profile_is_snapshot(query->profile))
        g_string_append_printf(text, " for %s of the time",
                               percent_text(MIN(finding->own_ns, length_ns), length_ns).text);

    uint64_t spot_ns = times_wall(finding->hot_spot->times);
    bool has_place = names_code(finding->row.stack);
    if (has_place && !profile_is_snapshot(query->profile)) {
        if (share_of(spot_ns, finding->ns) >= MOSTLY_SHARE)
            g_string_append(text, share_of(spot_ns, finding->ns) >= ALL_SHARE ? "," : ", mostly");
        else
            g_string_append_printf(text, ", %s of that", percent_text(spot_ns, finding->ns).text);
    }
    if (has_place)
        phrase_code(text, finding->row.stack);
    g_string_append_c(text, '.');
}

static void tell_chain(GString *text, const Finding *finding, G_GNUC_UNUSED const Query *query)
{
    const char *program = finding->row.thread->process->name;
    const Holding *last = finding->holding;
    g_string_append(text, "As a result, ");
    phrase_name(text, program);
    g_string_append(text, " waits for ");
    for (guint i = 1; i < finding->count; i++, last = last->next) {
        /* A program that waits for others of its own is named once. */
        if (last->thread->process->name == program ||
            last->thread->process->name == last->next->thread->process->name)
            continue;
        program = last->thread->process->name;
        phrase_name(text, program);
        g_string_append(text, ", which waits for ");
    }
    if (last->threads > 1 && last->thread->process->name == program)
        g_string_append(text, "others of its processes");
    else if (last->threads > 1)
        phrase_name(text, last->thread->process->name);
    else
        phrase_thread(text, last->thread);
    /* A child's own stack does not show which line started it. */
    if (finding->count == 1 &&
        (finding->row.wait->kind == WAIT_CHILD || finding->row.wait->kind == WAIT_PIPE))
        phrase_place(text, row_code(&finding->row), group_common_depth(finding->group));
    g_string_append_c(text, '.');
}

static void tell_deadlock(GString *text, const Finding *finding, G_GNUC_UNUSED const Query *query)
{
    guint members = finding->deadlock->members->len;
    g_string_append(text, "It is deadlocked: ");
    phrase_thread(text, finding->row.thread);
    g_string_append(text, " waits");
    phrase_wait(text, finding->row.wait, finding->row.wait->resource, 1);
    phrase_place(text, finding->row.stack, 1);
    if (members == 1) {
        g_string_append(text, ", which only it can release.");
    } else {
        g_string_append(text, ", and so for ");
        phrase_thread(text, g_array_index(finding->deadlock->members, Member, 1).thread);
        g_string_append(text, members == 2 ? ", which waits for it in turn."
                                           : ", in a cycle that leads back to it.");
    }
    if (finding->count > 1)
        g_string_append_printf(text, " There are %u such cycles.", finding->count);
}

static void tell_cpu(GString *text, const Finding *finding, const Query *query)
{
    if (profile_is_snapshot(query->profile))
        g_string_append(text, finding->own_ns
                                  ? "It waits for a CPU at this moment, and is over its cgroup's CPU quota."
                                  : "It waits for a CPU at this moment; a profile would tell for how long, "
                                    "and whether a CPU quota is why.");
    else if (finding->own_ns)
        g_string_append_printf(text,
                               "It is throttled by its cgroup's CPU quota: %s of its working time goes on "
                               "waiting for a CPU while over it.",
                               percent_text(finding->own_ns, finding->whole_ns).text);
    else
        g_string_append_printf(text, "It is short of CPU: %s of its working time goes on waiting for one.",
                               percent_text(finding->ns, finding->whole_ns).text);
}

/* Backlogs and tasks name a peer without its state, which only the threads that wait for it have. */
static void append_stopped_peer(GString *text, const Thread *peer, const Query *query)
{
    uint64_t stopped_ns = 0, whole_ns = 0;
    for (guint i = 0; i < query->rows->len; i++) {
        const Row *row = rows_next(query->rows, i);
        if (!row->wait || !row->wait->holder || row->wait->holder->process != peer->process)
            continue;
        whole_ns += times_wall(row->times);
        stopped_ns += g_str_equal(row->wait->holder_state, "stopped") ? times_wall(row->times) : 0;
    }
    if (share_of(stopped_ns, whole_ns) >= ALL_SHARE)
        g_string_append(text, " That process is stopped.");
}

/* "PROCESS has 3 THINGs" + `before` + the socket + `after`. */
static const struct {
    const char *thing;
    const char *before;
    const char *after;
} backlog_words[BACKLOG_TYPE_COUNT] = {
    [BACKLOG_REPLIES] = {"connection", " awaiting a reply from ", ""},
    [BACKLOG_ACCEPTS] = {"connection", " in the accept queue of ", ""},
    [BACKLOG_UNREAD] = {"request", " lying unread on ", ""},
    [BACKLOG_UNANSWERED] = {"request", " read but not answered on ", ""},
    [BACKLOG_UNSENT] =
        {"connection", " with data held back unsent on ",
         "; that is Nagle's algorithm or a cork at one end, so set TCP_NODELAY or write each message whole"},
    [BACKLOG_WINDOW] = {"connection", " whose peer does not read, on ", ""},
    [BACKLOG_RETRANSMITS] = {"connection", " retransmitting on ",
                             "; packets are lost, or the peer's accept queue is full"},
};

static void tell_backlog(GString *text, const Finding *finding, const Query *query)
{
    const Backlog *backlog = &finding->backlog;
    phrase_name(text, backlog->process->name);
    uint64_t count = (uint64_t)CLAMP(backlog->mean_count / backlog->share + 0.5, 1, UINT32_MAX);
    g_string_append_printf(text, " has %s%s", count_text(count, backlog_words[backlog->type].thing).text,
                           backlog_words[backlog->type].before);
    phrase_name(text, backlog->resource);
    if (backlog->full_share >= FULL_SHARE)
        g_string_append_printf(text, ", which is full (backlog %u)", backlog->limit);
    if (backlog->share < ALL_SHARE)
        g_string_append_printf(text, ", %s of the time", percent_text(finding->ns, finding->whole_ns).text);
    if (backlog->longest_ns)
        g_string_append_printf(text, ", for up to %s at a time", duration_text(backlog->longest_ns).text);
    g_string_append_printf(text, "%s.", backlog_words[backlog->type].after);
    if (backlog->type == BACKLOG_UNANSWERED && finding->is_unexplained) {
        g_string_append_printf(text, " No thread works on them: they %s, or are long polls.",
                               backlog->longest_ns >= NS_PER_S ? "are stuck in a task or goroutine"
                                                               : "wait in a task or for a timer");
    } else if (backlog->holder && backlog->type != BACKLOG_UNANSWERED && backlog->type != BACKLOG_ACCEPTS) {
        g_string_append(text, " The other end is ");
        phrase_process(text, backlog->holder->process);
        g_string_append_c(text, '.');
        append_stopped_peer(text, backlog->holder, query);
    }
}

static void tell_tasks(GString *text, const Finding *finding, const Query *query)
{
    task_sentence(text, &finding->tasks);
    if (finding->tasks.wait->holder)
        append_stopped_peer(text, finding->tasks.wait->holder, query);
}

static void tell_libuv_pool(GString *text, const Finding *finding, const Query *query)
{
    g_string_append_printf(text, "libuv's pool of %s is full", count_text(finding->count, "thread").text);
    if (!profile_is_snapshot(query->profile) && share_of(finding->ns, finding->whole_ns) < ALL_SHARE)
        g_string_append_printf(text, " at least %s of the time",
                               percent_text(finding->ns, finding->whole_ns).text);
    g_string_append(
        text, ", so other file, DNS, crypto and zlib calls must queue; UV_THREADPOOL_SIZE sets its size.");
}

static void tell_parked(GString *text, const Finding *finding, const Query *query)
{
    if (wait_follows_failed_connect(finding->row.wait)) {
        append_subject(text, finding, query, "sleeps", "sleep");
        phrase_place(text, finding->row.stack, group_common_depth(finding->group));
        g_string_append_printf(text, "; %s.", wait_remark(finding->row.wait));
        return;
    }
    append_subject(text, finding, query, "is parked", "are parked");
    phrase_wait(text, finding->row.wait, finding->row.wait->resource, 1);
    phrase_place(text, finding->row.stack, group_common_depth(finding->group));
    g_string_append(text, ", and wallprof cannot tell idle from stuck.");
}

static void tell_none(GString *text, const Finding *finding, const Query *query)
{
    ShortText share = percent_text(finding->ns, finding->whole_ns);
    if (finding->group) {
        g_string_append(text, "Nothing is seen to hold it up, but ");
        tell_parked(text, finding, query);
    } else if (finding->tasks.process) {
        g_string_append(text, "Nothing is seen to hold it up, but ");
        task_parked_clause(text, &finding->tasks);
        g_string_append(text, ", and wallprof cannot tell idle from stuck.");
    } else if (finding->hides_requests) {
        g_string_append(text,
                        "Nothing is seen to hold it up, but a Unix socket does not show whether its clients "
                        "await an answer. If they do, a quiet upstream may have stalled in mid-reply.");
    } else if (finding->hides_tasks) {
        g_string_append_printf(text, "No thread is held up, and the busiest works %s of the time.",
                               share.text);
    } else if (profile_is_snapshot(query->profile)) {
        g_string_append(text, "No thread is held up at this moment.");
    } else if (share_of(finding->ns, finding->whole_ns) < LEAST_WORK_SHARE) {
        g_string_append(text, "Nothing holds it up: its threads wait for work.");
    } else {
        g_string_append_printf(text, "Nothing holds it up: its busiest thread works %s of the time.",
                               share.text);
    }
    if (finding->hides_tasks)
        g_string_append(text, " Goroutines that wait are not seen.");
}

char *finding_text(const Finding *finding, const Query *query)
{
    static Teller *const tellers[] = {
        [FINDING_DEADLOCK] = tell_deadlock,
        [FINDING_CPU] = tell_cpu,
        [FINDING_WAIT] = tell_wait,
        [FINDING_HOLDER] = tell_holder,
        [FINDING_COMPUTING] = tell_computing,
        [FINDING_CHAIN] = tell_chain,
        [FINDING_BACKLOG] = tell_backlog,
        [FINDING_PARKED] = tell_parked,
        [FINDING_NONE] = tell_none,
        [FINDING_TASKS] = tell_tasks,
        [FINDING_LIBUV_POOL] = tell_libuv_pool,
    };
    GString *text = g_string_new(NULL);
    tellers[finding->type](text, finding, query);
    return g_string_free(text, FALSE);
}

const char *finding_kind_name(const Finding *finding)
{
    switch (finding->type) {
    case FINDING_DEADLOCK:
        return "deadlock";
    case FINDING_CPU:
        return "cpu";
    case FINDING_NONE:
        return "none";
    case FINDING_BACKLOG:
        return wait_kind_name(WAIT_NETWORK);
    default:
        return finding->row.wait ? wait_kind_name(finding->row.wait->kind) : "computing";
    }
}
