#include "sampler/probes/call_counter.h"

#include "base/error.h"
#include "sampler/access/diagnosis.h"
#include "sampler/probes/attach.h"
#include "sampler/probes/install.h"

#include <errno.h>
#include <sys/resource.h>
#include <unistd.h>

struct CallCounter {
    Plan *plan;
    Installer *installer;
    GroupSetup setup;
    GPtrArray *groups;
    guint first_in_use; /* the event groups before it have lost all their threads */
    uint64_t *baseline; /* what was counted while other event groups were still being opened */
};

static void raise_descriptor_limit(void)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
}

static bool cover_cpus(CallCounter *counter)
{
    for (int i = 0, count = (int)sysconf(_SC_NPROCESSORS_CONF); i < count; i++)
        if (!event_group_open(event_groups_add(counter->groups), &counter->setup,
                              (PerfTarget){ANY_THREAD, i}) &&
            errno != ENODEV)
            return false;
    return true;
}

static bool cover_threads(CallCounter *counter)
{
    counter->setup.exit_rings = ring_set_new(0);
    AttachResult result =
        counter->setup.exit_rings ? attach_to_threads(&counter->setup, counter->groups) : ATTACH_FAILED;
    if (result == ATTACH_MAY_MISS)
        g_ptr_array_add(
            counter->plan->notes,
            g_strdup("threads or children that were born during the attach may be missed; for exact "
                     "counts name fewer probes, or raise `ulimit -Hn`"));
    return result != ATTACH_FAILED;
}

/* False and errno on failure. */
static bool cover_scope(CallCounter *counter, bool with_callers)
{
    const CountScope *scope = counter->setup.scope;
    if (with_callers && !(counter->setup.callers = callers_new()))
        return false;
    if (scope->whole_system)
        return cover_cpus(counter);
    /* Swaps do no harm among threads, whose process keeps its breakpoints. */
    counter->setup.forbids_swaps = event_group_can_forbid_swaps();
    if (!counter->setup.forbids_swaps && scope->follow_children &&
        !install_everywhere(counter->installer, counter->plan))
        return false;
    if (scope->command)
        return event_group_open(event_groups_add(counter->groups), &counter->setup,
                                (PerfTarget){scope->command_pid, ANY_CPU});
    return cover_threads(counter);
}

static void explain_failure(const CallCounter *counter, int error_number, GError **error)
{
    if (error_number == EMFILE) {
        error_fail(error,
                   "out of descriptors: each probe takes one for each thread%s; name fewer probes, or raise "
                   "`ulimit -Hn`",
                   counter->setup.callers ? ", and with --callers one more for each CPU" : "");
    } else if (error_number == EINVAL && !counter->setup.scope->follow_children) {
        error_fail(
            error,
            "this kernel cannot count threads without children; drop --no-children, or use Linux 5.13");
    } else {
        g_autofree char *reason = diagnose_breakpoint(error_number);
        error_fail(error, "%s", reason);
    }
}

CallCounter *call_counter_start(const GArray *probe_texts, const CountScope *scope, bool with_callers,
                                GError **error)
{
    raise_descriptor_limit();
    g_autoptr(CallCounter) counter = g_new0(CallCounter, 1);
    counter->groups = event_groups_new();
    if (!(counter->plan = plan_new(probe_texts, scope, error)) ||
        !(counter->installer = install_new(counter->plan, error)))
        return NULL;
    counter->setup = (GroupSetup){.probes = counter->plan->probes, .scope = scope};
    if (!cover_scope(counter, with_callers)) {
        explain_failure(counter, errno, error);
        return NULL;
    }
    install_end_trials(counter->installer);
    if (counter->setup.callers)
        callers_learn_code(counter->setup.callers, scope);
    counter->baseline = call_counter_read(counter);
    if (counter->setup.callers)
        callers_start(counter->setup.callers);
    return g_steal_pointer(&counter);
}

void call_counter_free(CallCounter *counter)
{
    g_ptr_array_unref(counter->groups);
    ring_set_free(counter->setup.exit_rings);
    g_clear_pointer(&counter->setup.callers, callers_free);
    g_clear_pointer(&counter->installer, install_free);
    g_clear_pointer(&counter->plan, plan_free);
    g_free(counter->baseline);
    g_free(counter);
}

const GPtrArray *call_counter_probes(const CallCounter *counter)
{
    return counter->plan->probes;
}

const GPtrArray *call_counter_notes(const CallCounter *counter)
{
    return counter->plan->notes;
}

Callers *call_counter_callers(const CallCounter *counter)
{
    return counter->setup.callers;
}

uint64_t *call_counter_read(const CallCounter *counter)
{
    guint probe_count = counter->plan->probes->len;
    uint64_t *counts = g_new0(uint64_t, probe_count);
    for (guint i = 0; i < counter->groups->len; i++)
        event_group_read(counter->groups->pdata[i], counts, probe_count);
    for (guint i = 0; counter->baseline && i < probe_count; i++)
        counts[i] -= counter->baseline[i];
    return counts;
}

bool call_counter_target_has_exited(CallCounter *counter)
{
    if (!counter->setup.exit_rings)
        return false;
    while (counter->first_in_use < counter->groups->len &&
           !event_group_is_in_use(counter->groups->pdata[counter->first_in_use]))
        counter->first_in_use++;
    return counter->first_in_use == counter->groups->len;
}
