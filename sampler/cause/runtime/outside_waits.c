#include "sampler/cause/runtime/outside_waits.h"

#include "proc/pid_map.h"
#include "proc/process.h"
#include "runtime/runtime.h"
#include "sampler/cause/common/holder.h"
#include "sampler/cause/runtime/runtime_waits.h"

enum {
    MOST_SPACES = 512
};

/* The tick's modules and address spaces belong to its thread, so these are apart from them. */
struct OutsideWaits {
    ModuleCache *modules; /* made on first use */
    Cache spaces;         /* by PID */
    PidMap *pids;
    Budget budget;
};

OutsideWaits *outside_waits_new(void)
{
    OutsideWaits waits = {
        .spaces = cache_new(MOST_SPACES, (GDestroyNotify)address_space_free),
        .pids = pid_map_new(),
        .budget = budget_new(2, 200 * NS_PER_MS),
    };
    return g_memdup2(&waits, sizeof waits);
}

void outside_waits_free(OutsideWaits *waits)
{
    cache_free(waits->spaces);
    module_cache_free(waits->modules);
    pid_map_free(waits->pids);
    g_free(waits);
}

static AddressSpace *space_of(OutsideWaits *waits, pid_t pid)
{
    AddressSpace *space = cache_get(waits->spaces, pid);
    if (space && address_space_is_current(space, 0))
        return space;
    waits->modules = waits->modules ?: module_cache_new(runtime_table);
    for (CodeModule *unused; (unused = module_cache_evict(waits->modules, clock_now_ns()));)
        module_unref(unused);
    return cache_put(waits->spaces, pid, address_space_open(waits->modules, pid, pid));
}

static bool read_wait(OutsideWaits *waits, pid_t pid, RuntimeWait *wait)
{
    ProcStat stat;
    if (!proc_read_stat(pid, pid, &stat) || (stat.state != 'S' && stat.state != 'D'))
        return false;
    AddressSpace *space = space_of(waits, pid);
    if (!space)
        return false;
    bool is_known = address_space_runtime_wait(space, wait);
    address_space_release_descriptors(space);
    return is_known;
}

Cause outside_waits_find(OutsideWaits *waits, const Cause *cause)
{
    if (g_strcmp0(cause->holder_name, "postgres") != 0 && g_strcmp0(cause->holder_name, "postmaster") != 0)
        return (Cause){0};
    g_auto(Spending) spending = budget_spend(&waits->budget);
    RuntimeWait wait;
    if (!spending_allowed(&spending) || !read_wait(waits, cause->holder_pid, &wait))
        return (Cause){0};
    /* A backend and its client do not wait for each other. This is read a moment late, so it has answered. */
    if (cause->kind != WAIT_LOCK && g_str_equal(wait.name, "Client:ClientRead") && !wait.in_statement)
        return (Cause){0};
    Cause found = {.kind = WAIT_POLL};
    runtime_waits_apply(&found, &wait, waits->pids, cause->holder_pid);
    if (found.holder_pid)
        holder_describe(&found, NULL);
    return found;
}
