#include "sampler/perf/attach.h"

#include "base/clock.h"
#include "proc/listing.h"
#include "proc/parsers.h"
#include "proc/process.h"
#include "sampler/perf/births.h"

#include <errno.h>

enum {
    PAUSE_US = 1000,
    SETTLE_PAUSES = 10, /* for a fork that had begun before its parent's events were opened */
    QUIET_ROUNDS = 2,
    PATIENCE_S = 20,
};

typedef enum {
    ROUND_QUIET,   /* every thread was covered already */
    ROUND_CHANGED, /* so another is needed */
    ROUND_IN_DOUBT,
    ROUND_FAILED,
} Round;

typedef struct {
    const PerfScope *scope;
    EventOpener *open_events;
    void *context;
    GPtrArray *lists;
    GHashTable *by_tid; /* the threads that were given a list of their own */
    Births *births;     /* NULL in an attempt that bets that no thread is born */
    uint64_t deadline_ns;
} Attempt;

static GArray *list_threads(const PerfScope *scope)
{
    g_autoptr(GArray) pids = scope_running_processes(scope);
    GArray *tids = g_array_new(FALSE, FALSE, sizeof(pid_t));
    for (guint i = 0; i < pids->len; i++) {
        g_autoptr(GArray) threads = listing_threads(g_array_index(pids, pid_t, i));
        g_array_append_vals(tids, threads->data, threads->len);
    }
    return tids;
}

static bool is_undisturbed(const Attempt *attempt)
{
    return !attempt->births || births_listen(attempt->births);
}

static bool pause_briefly(const Attempt *attempt)
{
    g_usleep(PAUSE_US);
    return is_undisturbed(attempt) && clock_now_ns() < attempt->deadline_ns;
}

/* A fork can take long to copy the memory map, and reading a command line waits for that. */
static bool let_forks_finish(const Attempt *attempt)
{
    g_autoptr(GArray) pids = scope_running_processes(attempt->scope);
    for (guint i = 0; i < pids->len; i++)
        g_free(process_read_all(g_array_index(pids, pid_t, i), "cmdline"));
    for (int i = 0; i < SETTLE_PAUSES; i++)
        if (!pause_briefly(attempt))
            return false;
    return true;
}

static bool mark(const Attempt *attempt, pid_t tid, Heritage heritage)
{
    return !attempt->births || births_mark(attempt->births, tid, heritage);
}

static Round give_events(Attempt *attempt, pid_t tid)
{
    GArray *events = perf_events_new();
    g_ptr_array_add(attempt->lists, events);
    g_hash_table_insert(attempt->by_tid, GINT_TO_POINTER(tid), events);
    if (!mark(attempt, tid, (Heritage){events, .is_whole = false}) ||
        !attempt->open_events(attempt->context, events, tid) ||
        !mark(attempt, tid, (Heritage){events, .is_whole = true})) {
        if (errno != ESRCH)
            return ROUND_FAILED;
        g_array_set_size(events, 0);
    }
    return is_undisturbed(attempt) ? ROUND_CHANGED : ROUND_IN_DOUBT;
}

static bool is_alive(pid_t tid, ProcStat *stat)
{
    return proc_read_stat(tid, tid, stat) && !proc_has_exited(stat);
}

/* schedstat counts a first run a moment before the markers are written, so one run proves nothing. */
static bool has_surely_run(pid_t tid)
{
    ProcStat stat;
    ProcSchedstat times;
    g_autofree char *text = process_read_all(tid, "schedstat");
    return !is_alive(tid, &stat) || stat.state != 'R' || !text || !proc_parse_schedstat(text, &times) ||
           times.runs > 1 || times.running_ns > 10 * NS_PER_MS;
}

static gboolean is_same(G_GNUC_UNUSED void *tid, void *events, void *other)
{
    return events == other;
}

static Round cover_newcomer(Attempt *attempt, pid_t tid)
{
    if (!attempt->births)
        return ROUND_IN_DOUBT;
    while (!births_heritage(attempt->births, tid).is_whole && !has_surely_run(tid))
        if (!pause_briefly(attempt))
            return ROUND_IN_DOUBT;
    if (!is_undisturbed(attempt))
        return ROUND_IN_DOUBT;
    Heritage heritage = births_heritage(attempt->births, tid);
    if (heritage.is_whole)
        return ROUND_QUIET;
    ProcStat stat;
    if (!heritage.events || !is_alive(tid, &stat))
        return give_events(attempt, tid);
    /* clone() copies only the events that are open by then. This thread may have got just some, and we cannot
     * tell which, so close them for all who share them. The next round opens them again. */
    g_array_set_size(heritage.events, 0);
    g_hash_table_foreach_remove(attempt->by_tid, is_same, heritage.events);
    return ROUND_CHANGED;
}

/* Nothing can have been inherited by the threads of the first round. */
static Round cover_threads(Attempt *attempt, bool is_first)
{
    g_autoptr(GArray) tids = list_threads(attempt->scope);
    Round round = ROUND_QUIET;
    for (guint i = 0; i < tids->len && round < ROUND_IN_DOUBT; i++) {
        pid_t tid = g_array_index(tids, pid_t, i);
        if (g_hash_table_contains(attempt->by_tid, GINT_TO_POINTER(tid)))
            continue;
        Round outcome = is_first ? give_events(attempt, tid) : cover_newcomer(attempt, tid);
        round = MAX(round, outcome);
    }
    return round;
}

static AttachResult attempt_attach(Attempt attempt, bool with_markers)
{
    g_ptr_array_set_size(attempt.lists, 0);
    g_autoptr(GHashTable) by_tid = attempt.by_tid = g_hash_table_new(NULL, NULL);
    g_autoptr(Births) births = attempt.births = with_markers ? births_new(attempt.scope) : NULL;
    if (with_markers && !births)
        return ATTACH_FAILED;
    Round round = cover_threads(&attempt, true);
    for (int quiet = 0; quiet < QUIET_ROUNDS && round < ROUND_IN_DOUBT;) {
        round = let_forks_finish(&attempt) ? cover_threads(&attempt, false) : ROUND_IN_DOUBT;
        quiet = round == ROUND_QUIET ? quiet + 1 : 0;
    }
    return round == ROUND_QUIET ? ATTACH_EXACT : round == ROUND_FAILED ? ATTACH_FAILED : ATTACH_MAY_MISS;
}

AttachResult attach_to_threads(const PerfScope *scope, EventOpener *open_events, void *context,
                               GPtrArray *lists)
{
    Attempt attempt = {scope, open_events, context, lists,
                       .deadline_ns = clock_now_ns() + PATIENCE_S * NS_PER_S};
    AttachResult result = attempt_attach(attempt, false);
    if (result != ATTACH_MAY_MISS)
        return result;
    while (result == ATTACH_MAY_MISS && clock_now_ns() < attempt.deadline_ns)
        result = attempt_attach(attempt, true);
    if (result == ATTACH_EXACT)
        return result;
    /* Markers take many descriptors, and there may be enough for the events alone. */
    attempt.deadline_ns = UINT64_MAX;
    return attempt_attach(attempt, false);
}
