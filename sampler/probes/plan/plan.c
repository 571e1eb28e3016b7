#include "sampler/probes/plan/plan.h"

#include "base/error.h"
#include "sampler/perf/tracefs.h"
#include "sampler/probes/plan/find.h"

#include <string.h>

enum {
    MANY_TAPS = 64
};

static bool find(Plan *plan, Search *search, GError **error)
{
    switch (search->probe->kind) {
    case TAP_KERNEL:
        return find_kernel_functions(search, plan->tracefs, error);
    case TAP_USER:
        return find_user_functions(search, plan->tracefs, plan->files, error);
    case TAP_SYSCALL:
        return find_syscalls(search, plan->tracefs, error);
    default:
        return find_tracepoints(search, plan->tracefs, error);
    }
}

static Tap *tap_named(const Plan *plan, const char *name)
{
    for (guint i = 0; i < plan->taps->len; i++)
        if (strcmp(((Tap *)plan->taps->pdata[i])->name, name) == 0)
            return plan->taps->pdata[i];
    return NULL;
}

static void adopt_taps(Plan *plan, Search *search)
{
    while (search->taps->len > 0 && plan->taps->len <= PLAN_MAX_TAPS) {
        const Tap *tap = search->taps->pdata[0];
        Tap *twin = tap_named(plan, tap->name);
        if (twin) {
            twin->is_named |= tap->is_named;
            g_ptr_array_remove_index(search->taps, 0);
            continue;
        }
        if (tap->is_named && tap->places->len > 1)
            search_note(search, "%s: the calls of %u functions of that name are added up", tap->name,
                        tap->places->len);
        g_ptr_array_add(plan->taps, g_ptr_array_steal_index(search->taps, 0));
    }
}

static guint count_unshared_events(const Plan *plan)
{
    guint count = 0;
    for (guint i = 0; i < plan->taps->len; i++) {
        const Tap *tap = plan->taps->pdata[i];
        count += tap->event_id != 0 && !tap->filter;
    }
    return count;
}

static bool add_probe(Plan *plan, const ProbeText *probe, GError **error)
{
    g_auto(Search) search = search_init(probe, plan->notes);
    if (!find(plan, &search, error))
        return false;
    guint total = plan->taps->len + search.taps->len;
    adopt_taps(plan, &search);
    if (plan->taps->len <= PLAN_MAX_TAPS && count_unshared_events(plan) <= PLAN_MAX_EVENTS)
        return true;
    return error_fail(
        error, "%s: that makes %u probes, and the limit is %d, of which %d tracepoints; narrow it down",
        probe->text, total, PLAN_MAX_TAPS, PLAN_MAX_EVENTS);
}

Plan *plan_new(const GArray *probes, const Scope *scope, GError **error)
{
    g_autoptr(Plan) plan = g_new(Plan, 1);
    *plan = (Plan){
        .taps = taps_new(),
        .notes = g_ptr_array_new_with_free_func(g_free),
        .tracefs = tracefs_open(error),
        .files = code_files_new(scope),
    };
    if (plan->tracefs < 0)
        return NULL;
    for (guint i = 0; i < probes->len; i++)
        if (!add_probe(plan, &g_array_index(probes, ProbeText, i), error))
            return NULL;
    if (plan->taps->len > MANY_TAPS)
        g_ptr_array_add(
            plan->notes,
            g_strdup_printf("%u probes slow the target, above all where it starts threads or children",
                            plan->taps->len));
    return g_steal_pointer(&plan);
}

void plan_free(Plan *plan)
{
    code_files_free(plan->files);
    fd_close(&plan->tracefs);
    g_ptr_array_unref(plan->notes);
    g_ptr_array_unref(plan->taps);
    g_free(plan);
}
