#include "sampler/probes/call_counter.h"

#include "base/error.h"
#include "sampler/access/diagnosis.h"
#include "sampler/probes/attach.h"
#include "sampler/probes/install.h"

#include <errno.h>
#include <sys/resource.h>
#include <unistd.h>

struct Census {
    Plan *plan;
    Planting *planting;
    Rig rig;
    GPtrArray *gauges;
    guint first_in_use; /* the gauges before it have lost all their threads */
    uint64_t *baseline; /* what was counted while other gauges were still being opened */
};

static void raise_descriptor_limit(void)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
}

static bool cover_cpus(Census *census)
{
    for (int i = 0, count = (int)sysconf(_SC_NPROCESSORS_CONF); i < count; i++)
        if (!gauge_open(gauges_add(census->gauges), &census->rig, (Seat){ANY_THREAD, i}) && errno != ENODEV)
            return false;
    return true;
}

static bool cover_threads(Census *census)
{
    census->rig.exit_rings = ring_set_new(0);
    AttachResult result =
        census->rig.exit_rings ? attach_to_threads(&census->rig, census->gauges) : ATTACH_FAILED;
    if (result == ATTACH_MAY_MISS)
        g_ptr_array_add(
            census->plan->notes,
            g_strdup("threads or children that were born during the attach may be missed; for exact "
                     "counts name fewer probes, or raise `ulimit -Hn`"));
    return result != ATTACH_FAILED;
}

/* False and errno on failure. */
static bool cover_scope(Census *census, bool with_callers)
{
    const Scope *scope = census->rig.scope;
    if (with_callers && !(census->rig.callers = callers_new()))
        return false;
    if (scope->whole_system)
        return cover_cpus(census);
    /* Swaps do no harm among threads, whose process keeps its breakpoints. */
    census->rig.forbids_swaps = gauge_can_forbid_swaps();
    if (!census->rig.forbids_swaps && scope->follow_children &&
        !planting_spread(census->planting, census->plan))
        return false;
    if (scope->command)
        return gauge_open(gauges_add(census->gauges), &census->rig, (Seat){scope->command_pid, ANY_CPU});
    return cover_threads(census);
}

static void explain_failure(const Census *census, int error_number, GError **error)
{
    if (error_number == EMFILE) {
        error_fail(error,
                   "out of descriptors: each probe takes one for each thread%s; name fewer probes, or raise "
                   "`ulimit -Hn`",
                   census->rig.callers ? ", and with --callers one more for each CPU" : "");
    } else if (error_number == EINVAL && !census->rig.scope->follow_children) {
        error_fail(
            error,
            "this kernel cannot count threads without children; drop --no-children, or use Linux 5.13");
    } else {
        g_autofree char *reason = diagnose_breakpoint(error_number);
        error_fail(error, "%s", reason);
    }
}

Census *census_start(const GArray *probes, const Scope *scope, bool with_callers, GError **error)
{
    raise_descriptor_limit();
    g_autoptr(Census) census = g_new0(Census, 1);
    census->gauges = gauges_new();
    if (!(census->plan = plan_new(probes, scope, error)) ||
        !(census->planting = planting_new(census->plan, error)))
        return NULL;
    census->rig = (Rig){.taps = census->plan->taps, .scope = scope};
    if (!cover_scope(census, with_callers)) {
        explain_failure(census, errno, error);
        return NULL;
    }
    planting_end_trials(census->planting);
    if (census->rig.callers)
        callers_learn_code(census->rig.callers, scope);
    census->baseline = census_read(census);
    if (census->rig.callers)
        callers_start(census->rig.callers);
    return g_steal_pointer(&census);
}

void census_free(Census *census)
{
    g_ptr_array_unref(census->gauges);
    ring_set_free(census->rig.exit_rings);
    g_clear_pointer(&census->rig.callers, callers_free);
    g_clear_pointer(&census->planting, planting_free);
    g_clear_pointer(&census->plan, plan_free);
    g_free(census->baseline);
    g_free(census);
}

const GPtrArray *census_taps(const Census *census)
{
    return census->plan->taps;
}

const GPtrArray *census_notes(const Census *census)
{
    return census->plan->notes;
}

Callers *census_callers(const Census *census)
{
    return census->rig.callers;
}

uint64_t *census_read(const Census *census)
{
    guint tap_count = census->plan->taps->len;
    uint64_t *counts = g_new0(uint64_t, tap_count);
    for (guint i = 0; i < census->gauges->len; i++)
        gauge_read(census->gauges->pdata[i], counts, tap_count);
    for (guint i = 0; census->baseline && i < tap_count; i++)
        counts[i] -= census->baseline[i];
    return counts;
}

bool census_target_has_exited(Census *census)
{
    if (!census->rig.exit_rings)
        return false;
    while (census->first_in_use < census->gauges->len &&
           !gauge_is_in_use(census->gauges->pdata[census->first_in_use]))
        census->first_in_use++;
    return census->first_in_use == census->gauges->len;
}
