#include "sampler/tick/shots.h"

#include "sampler/tick/scripts.h"

#include <errno.h>
#include <sched.h>

enum {
    /* To open and close an event costs about as much as it adds to so many context switches. */
    MAX_RUNS_PER_SAMPLE = 64,
    MAX_SPARE_SHOTS = 8, /* their rings fit in the locked memory that any user has for perf */
};

static PerfShot *take_spare(Session *session, LiveThread *thread)
{
    session->spare_shots -= thread->spare_shot != NULL;
    return g_steal_pointer(&thread->spare_shot);
}

void shots_drop_spare(Session *session, LiveThread *thread)
{
    PerfShot *spare = take_spare(session, thread);
    if (spare)
        perf_shot_free(spare);
}

static bool switches_often(const LiveThread *thread)
{
    return thread->account.recent_runs > MAX_RUNS_PER_SAMPLE;
}

static void release_cpu_shot(Session *session, PerfShot *shot)
{
    if (g_hash_table_size(session->cpu_shots) < session->max_captures / 4 && perf_shot_reset(shot))
        g_hash_table_insert(session->cpu_shots, GINT_TO_POINTER(perf_shot_cpu(shot)), shot);
    else
        perf_shot_free(shot);
}

void shots_release(Session *session, LiveThread *thread, PerfShot *shot)
{
    bool switches_seldom = thread->account.last.schedstat.runs > 0 && !switches_often(thread);
    if (!switches_seldom)
        shots_drop_spare(session, thread);
    if (!shot)
        return;
    if (perf_shot_cpu(shot) != ANY_CPU) {
        release_cpu_shot(session, shot);
    } else if (switches_seldom && !thread->spare_shot &&
               session->spare_shots < MIN(MAX_SPARE_SHOTS, session->max_captures / 4) &&
               perf_shot_reset(shot)) {
        thread->spare_shot = shot;
        session->spare_shots++;
    } else {
        perf_shot_free(shot);
    }
}

static size_t expected_stack_size(const LiveThread *thread)
{
    uint64_t lowest = recent_stacks_lowest_slot(&thread->recent);
    return lowest < thread->stack_end ? thread->stack_end - lowest : 0;
}

static bool has_descriptor(const Session *session, const LiveThread *thread)
{
    return session->captures->len - (thread->capture != NULL) < session->max_captures;
}

static PerfShot *provide_own(Session *session, LiveThread *thread)
{
    size_t stack_size = expected_stack_size(thread);
    if (thread->spare_shot && perf_shot_has_room(thread->spare_shot, stack_size))
        return take_spare(session, thread);
    shots_drop_spare(session, thread);
    errno = EMFILE;
    PerfShot *shot = has_descriptor(session, thread)
                         ? perf_shot_open(thread->tid, session->perf_access, stack_size)
                         : NULL;
    if (!shot && (errno == ENOMEM || errno == EMFILE))
        queue_note(session->queue, "perf limit",
                   "Some running threads have no stack: too many ran at once for perf; raise `ulimit -%c`.",
                   errno == ENOMEM ? 'l' : 'n');
    return shot;
}

static PerfShot *provide_on_cpu(Session *session, const LiveThread *thread)
{
    size_t stack_size = expected_stack_size(thread);
    g_autoptr(PerfShot) kept = NULL;
    g_hash_table_steal_extended(session->cpu_shots, GUINT_TO_POINTER(thread->cpu), NULL, (gpointer *)&kept);
    if (kept && perf_shot_has_room(kept, stack_size))
        return g_steal_pointer(&kept);
    if (!has_descriptor(session, thread))
        return NULL;
    PerfShot *shot = perf_shot_open_on_cpu(thread->cpu, stack_size);
    session->lacks_cpu_shots = !shot && (errno == EACCES || errno == EPERM);
    return shot;
}

static PerfShot *arm(Session *session, LiveThread *thread, PerfShot *shot)
{
    scripts_read_before(session, thread);
    if (shot)
        perf_shot_arm(shot, thread->tid);
    return shot;
}

static bool suits_perf(const Session *session, const LiveThread *thread)
{
    return session->perf_access != PERF_NONE && (thread->process->space || thread->process->is_kernel_thread);
}

PerfShot *shots_arm(Session *session, LiveThread *thread)
{
    if (!suits_perf(session, thread))
        return NULL;
    if (session->perf_access != PERF_WITH_KERNEL || session->lacks_cpu_shots || !switches_often(thread) ||
        thread->spare_shot)
        return arm(session, thread, provide_own(session, thread));
    /* While we have its CPU, it stands still. */
    return (int)thread->cpu == sched_getcpu() ? NULL : arm(session, thread, provide_on_cpu(session, thread));
}

PerfShot *shots_secure(Session *session, LiveThread *thread, PerfShot *shot)
{
    if (shot && (perf_shot_cpu(shot) == ANY_CPU || perf_shot_has_hit(shot)))
        return shot;
    if (shot)
        release_cpu_shot(session, shot);
    /* Without root it has been tried already. */
    bool may_be_untried = session->perf_access == PERF_WITH_KERNEL && suits_perf(session, thread);
    return may_be_untried ? arm(session, thread, provide_own(session, thread)) : NULL;
}
