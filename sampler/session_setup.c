#include "sampler/session_setup.h"

#include "base/clock.h"
#include "runtime/runtime.h"
#include "sampler/cause/finder.h"
#include "sampler/targets.h"

#include <unistd.h>

static DiscoveryReach choose_reach(const SamplerOptions *options, const Targets *targets)
{
    if (targets->whole_system)
        return DISCOVER_EVERYTHING;
    if (targets->cgroups)
        return DISCOVER_CGROUP_CHILDREN;
    if (targets->adopts_orphans)
        return DISCOVER_ORPHANS;
    return options->follow_children ? DISCOVER_CHILDREN : DISCOVER_THREADS;
}

void session_open(Session *session, const SamplerOptions *options, const Capabilities *capabilities,
                  const Targets *targets, EventSink *sink)
{
    *session = (Session){
        .stop_mode = options->stop_mode,
        .perf_access = capabilities->perf_access,
        .reads_kernel_stacks = capabilities->reads_kernel_stacks,
        .is_root = geteuid() == 0,
        .risks_freeze = options->risks_freeze,
        .finder = cause_finder_new(),
        .walker = walker_new(),
        .tracers = tracers_new(),
        .captures = g_ptr_array_new(),
        .cpu_shots = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)perf_shot_free),
        .pace.part = 1,
        .max_captures = (guint)MAX(capabilities->spare_descriptors / 2, 1),
    };
    session->modules = module_cache_new(options->ignores_runtimes ? native_runtime_table : runtime_table);
    /* A snapshot has no rate to keep up, and no later tick to make up for a miss. */
    if (options->rate_hz == 0)
        module_cache_set_patience(session->modules, NS_PER_S);
    if (options->name_server)
        module_cache_keep_descriptors(session->modules);
    NamingOptions naming = {.use_debuginfod = options->use_debuginfod,
                            .name_server = options->name_server,
                            .segment_ns = options->segment_ns,
                            .finds_loops = options->rate_hz > 0};
    session->queue = queue_new(sink, session->finder, naming);
    session->limited_waits = limited_waits_new(session->queue);
    session->tasks = task_table_new(session->modules, session->queue, capabilities->spare_descriptors);
    session->tasks->is_whole_system = targets->whole_system;
    session->tasks->own_session = options->name_server ? name_server_session(options->name_server) : 0;
    session->tasks->records_arguments = options->records_arguments;
    session->discovery =
        discovery_new(session->tasks, choose_reach(options, targets), targets_launched_pid(targets));
}

void session_close(Session *session)
{
    tracers_free(session->tracers);
    queue_free(session->queue);
    limited_waits_free(session->limited_waits);
    discovery_free(session->discovery);
    task_table_free(session->tasks);
    g_ptr_array_unref(session->captures);
    g_hash_table_unref(session->cpu_shots);
    walker_free(session->walker);
    cause_finder_free(session->finder);
    module_cache_free(session->modules);
}
