#include "sampler/probes/plan/plan.h"

#include "base/error.h"
#include "sampler/perf/tracefs.h"
#include "sampler/probes/plan/find.h"

#include <string.h>

enum {
    MANY_PROBES = 64
};

static bool find(Plan *plan, Search *search, GError **error)
{
    switch (search->spec->kind) {
    case PROBE_KERNEL:
        return find_kernel_functions(search, plan->tracefs, error);
    case PROBE_USER:
        return find_user_functions(search, plan->tracefs, plan->files, error);
    case PROBE_SYSCALL:
        return find_syscalls(search, plan->tracefs, error);
    default:
        return find_tracepoints(search, plan->tracefs, error);
    }
}

static Probe *probe_named(const Plan *plan, const char *name)
{
    for (guint i = 0; i < plan->probes->len; i++)
        if (strcmp(((Probe *)plan->probes->pdata[i])->name, name) == 0)
            return plan->probes->pdata[i];
    return NULL;
}

static void adopt_probes(Plan *plan, Search *search)
{
    while (search->probes->len > 0 && plan->probes->len <= PLAN_MAX_PROBES) {
        const Probe *probe = search->probes->pdata[0];
        Probe *twin = probe_named(plan, probe->name);
        if (twin) {
            twin->is_named |= probe->is_named;
            g_ptr_array_remove_index(search->probes, 0);
            continue;
        }
        if (probe->is_named && probe->places->len > 1)
            search_note(search, "%s: the calls of %u functions of that name are added up", probe->name,
                        probe->places->len);
        g_ptr_array_add(plan->probes, g_ptr_array_steal_index(search->probes, 0));
    }
}

static guint count_unshared_events(const Plan *plan)
{
    guint count = 0;
    for (guint i = 0; i < plan->probes->len; i++) {
        const Probe *probe = plan->probes->pdata[i];
        count += probe->event_id != 0 && !probe->filter;
    }
    return count;
}

static bool add_probe(Plan *plan, const ProbeSpec *spec, GError **error)
{
    g_auto(Search) search = search_init(spec, plan->notes);
    if (!find(plan, &search, error))
        return false;
    guint total = plan->probes->len + search.probes->len;
    adopt_probes(plan, &search);
    if (plan->probes->len <= PLAN_MAX_PROBES && count_unshared_events(plan) <= PLAN_MAX_EVENTS)
        return true;
    return error_fail(
        error, "%s: that makes %u probes, and the limit is %d, of which %d tracepoints; narrow it down",
        spec->text, total, PLAN_MAX_PROBES, PLAN_MAX_EVENTS);
}

Plan *plan_new(const GArray *specs, const PerfScope *scope, GError **error)
{
    g_autoptr(Plan) plan = g_new(Plan, 1);
    *plan = (Plan){
        .probes = probes_new(),
        .notes = g_ptr_array_new_with_free_func(g_free),
        .tracefs = tracefs_open(error),
        .files = code_files_new(scope),
    };
    if (plan->tracefs < 0)
        return NULL;
    for (guint i = 0; i < specs->len; i++)
        if (!add_probe(plan, &g_array_index(specs, ProbeSpec, i), error))
            return NULL;
    if (plan->probes->len > MANY_PROBES)
        g_ptr_array_add(
            plan->notes,
            g_strdup_printf("%u probes slow the target, above all where it starts threads or children",
                            plan->probes->len));
    return g_steal_pointer(&plan);
}

void plan_free(Plan *plan)
{
    code_files_free(plan->files);
    fd_close(&plan->tracefs);
    g_ptr_array_unref(plan->notes);
    g_ptr_array_unref(plan->probes);
    g_free(plan);
}
