#include "sampler/tick/tick.h"

#include "base/clock.h"
#include "sampler/tick/shots.h"
#include "sampler/tick/sleep_skip.h"
#include "sampler/tick/visit.h"
#include "sampler/tick/wait_timing.h"

enum {
    AGE_PER_GAP = 4
};

static void end_thread(Session *session, LiveThread *thread, uint64_t time_ns)
{
    visit_close_thread(session, thread, time_ns);
    task_table_remove_thread(session->tasks, thread);
}

static void end_process(Session *session, LiveProcess *process, uint64_t time_ns)
{
    while (process->threads->len > 0)
        end_thread(session, process->threads->pdata[0], time_ns);
    task_table_remove_process(session->tasks, process);
}

/* A life that ends is cut midway between two visits, which is fair only if they are close for its length. So
 * a young thread is also visited out of turn. So is one that has been passed over already. */
static bool is_due_out_of_turn(const LiveThread *thread, uint64_t now_ns)
{
    const TimeAccount *account = &thread->account;
    return !account->is_open || thread->process->next_look_ns ||
           (thread->born_ns && now_ns > account->seen_ns + (now_ns - thread->born_ns) / AGE_PER_GAP);
}

/* Its last visit may be older than the last tick. */
static uint64_t exit_time_ns(const LiveThread *thread, uint64_t midpoint_ns, uint64_t now_ns)
{
    return MIN(midpoint_ns, (thread->account.seen_ns + now_ns) / 2);
}

/* False if the process has called exec. Visits the threads from `first` on. */
static bool visit_threads(Session *session, LiveProcess *process, guint first, uint64_t midpoint_ns,
                          unsigned *thread_count)
{
    uint64_t now_ns = clock_now_ns();
    bool may_skip = session->stop_mode != STOP_ALWAYS && first == 0;
    SleepSkipCheck check = {0};
    for (guint i = first; i < sleep_skip_threads_to_visit(process);) {
        LiveThread *thread = process->threads->pdata[i];
        bool in_turn = pace_has_turn(&session->pace, thread->tid);
        if (!in_turn && !is_due_out_of_turn(thread, now_ns)) {
            i++;
            continue;
        }
        if (may_skip && !check.time_ns && !process->looks_without_sleepers)
            check = sleep_skip_check(process, now_ns, session->pace.part);
        VisitOutcome outcome = VISIT_STILL;
        if (sleep_skip_allows(&check, thread, process->looks))
            visit_still_thread(session, thread, now_ns);
        else
            outcome = visit_thread(session, thread, thread_count);
        if (outcome == VISIT_CALLED_EXEC)
            return false;
        process->has_run |= outcome == VISIT_RAN;
        if (outcome == VISIT_RAN)
            pace_note_sample(&session->pace, in_turn);
        if (outcome == VISIT_GONE)
            end_thread(session, thread, exit_time_ns(thread, midpoint_ns, now_ns));
        else
            i++;
    }
    if (first == 0)
        sleep_skip_end_look(pace_is_partial(&session->pace) ? &(SleepSkipCheck){0} : &check, process);
    return true;
}

/* False if the program is over, by an exit or an exec. */
static bool visit_process(Session *session, LiveProcess *process, uint64_t midpoint_ns)
{
    unsigned thread_count = 0;
    process->is_known_current = false;
    if (pace_is_partial(&session->pace))
        process->looks_without_sleepers = 0;
    sleep_skip_note_company(process, session->tasks->processes->len);
    if (!visit_threads(session, process, 0, midpoint_ns, &thread_count))
        return false;
    /* Discovery can miss a thread that was still being made. */
    guint known = process->threads->len;
    if (known > 0 && thread_count > known + process->leader_has_exited) {
        task_table_add_threads(session->tasks, process, midpoint_ns);
        if (!visit_threads(session, process, known, midpoint_ns, &thread_count))
            return false;
    }
    process_rest(process);
    if (session->tasks->is_whole_system)
        process->next_look_ns = sleep_skip_next_look_ns(process, clock_now_ns());
    return process->threads->len > 0;
}

/* What runs in the process now, unless it has exited and its PID is another's. */
static LiveProcess *succeed(Session *session, LiveProcess *process, uint64_t midpoint_ns)
{
    pid_t pid = process->pid;
    uint64_t start_ticks = process->start_ticks;
    end_process(session, process, midpoint_ns);
    ProcStat stat;
    if (!proc_read_stat(pid, pid, &stat) || stat.start_ticks != start_ticks)
        return NULL;
    return task_table_add_process(session->tasks, pid, midpoint_ns);
}

void tick_visit_all(Session *session, uint64_t midpoint_ns)
{
    /* Backwards, since a removal fills its gap from the end. */
    GPtrArray *processes = session->tasks->processes;
    uint64_t now_ns = clock_now_ns();
    for (guint i = processes->len; i-- > 0;) {
        LiveProcess *process = processes->pdata[i];
        if (process->has_left) {
            end_process(session, process, midpoint_ns);
            continue;
        }
        if (now_ns < process->next_look_ns || visit_process(session, process, midpoint_ns))
            continue;
        LiveProcess *successor = succeed(session, process, midpoint_ns);
        if (successor)
            visit_process(session, successor, midpoint_ns);
    }
}

void tick_lift_limits(Session *session)
{
    pace_lift(&session->pace);
    for (guint i = 0; i < session->tasks->processes->len; i++)
        ((LiveProcess *)session->tasks->processes->pdata[i])->looks_without_sleepers = 0;
}

void tick_open_all(Session *session, uint64_t time_ns)
{
    GHashTableIter threads;
    g_hash_table_iter_init(&threads, session->tasks->threads);
    for (gpointer thread; g_hash_table_iter_next(&threads, NULL, &thread);)
        ((LiveThread *)thread)->account = (TimeAccount){.born_ns = time_ns, .is_as_found = true};
}

void tick_close_all(Session *session, uint64_t time_ns)
{
    GHashTableIter threads;
    g_hash_table_iter_init(&threads, session->tasks->threads);
    for (gpointer thread; g_hash_table_iter_next(&threads, NULL, &thread);) {
        visit_close_thread(session, thread, time_ns);
        ((LiveThread *)thread)->process->next_look_ns = 0;
        ((LiveThread *)thread)->process->looks_without_sleepers = 0;
    }
    g_hash_table_remove_all(session->cpu_shots);
}

void tick_tidy_up(Session *session, uint64_t now_ns)
{
    for (guint i = 0; i < session->tasks->processes->len; i++) {
        LiveProcess *process = session->tasks->processes->pdata[i];
        task_table_review_process(session->tasks, process);
        for (guint j = 0; j < process->threads->len; j++) {
            LiveThread *thread = process->threads->pdata[j];
            if (!sleep_skip_is_long_sleeper(thread, now_ns))
                continue;
            thread_files_trim(&thread->files);
            shots_drop_spare(session, thread);
            wait_timing_stop(session, thread);
        }
    }
}
