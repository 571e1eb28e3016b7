#include "sampler/sampler.h"

#include "sampler/access/resource_limits.h"
#include "sampler/run.h"

#include <sys/eventfd.h>

struct Sampler {
    SamplerOptions options;
    Capabilities capabilities;
    Counting *counting; /* of a command that awaits its exec, until the run takes it over */
    Run *run;
    Fd wakeup; /* an eventfd, written for each command from another thread */

    GMutex lock; /* of the rest */
    GCond obeyed;
    GThread *thread; /* that ticks, while it does */
    GQueue commands; /* of SamplerCommand, each on the stack of a sender that waits */
    bool has_ended;
};

Sampler *sampler_new(const SamplerOptions *options)
{
    Sampler *sampler = g_new0(Sampler, 1);
    sampler->options = *options;
    sampler->wakeup = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    g_mutex_init(&sampler->lock);
    g_cond_init(&sampler->obeyed);
    sampler->capabilities = capabilities_probe(options);
    return sampler;
}

void sampler_free(Sampler *sampler)
{
    g_clear_pointer(&sampler->counting, counting_free);
    capabilities_clear(&sampler->capabilities);
    fd_close(&sampler->wakeup);
    g_mutex_clear(&sampler->lock);
    g_cond_clear(&sampler->obeyed);
    g_free(sampler);
}

static void count_events_from_exec(Sampler *sampler, pid_t pid)
{
    g_autoptr(GArray) pids = g_array_new(FALSE, FALSE, sizeof pid);
    MeterOptions options = capabilities_meter_options(&sampler->capabilities, &sampler->options);
    options.starts_at_exec = true;
    sampler->counting = counting_start(&options, g_array_append_val(pids, pid), sampler->options.name_server);
}

bool sampler_launch(Sampler *sampler, Launch *launch, Targets *targets, GError **error)
{
    pid_t pid = launch_pid(launch);
    if (!resource_limits_check_threads(error))
        return false;
    targets->adopts_orphans =
        sampler->options.follow_children && !targets->whole_system && launch_adopt_orphans(launch);
    if (sampler->options.counters.count && !targets->whole_system)
        count_events_from_exec(sampler, pid);
    if (!launch_start(launch, error))
        return false;
    g_array_append_val(targets->pids, pid);
    targets->is_launched = true;
    return true;
}

static void obey_queue(Sampler *sampler)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&sampler->lock);
    /* A run that is over may yet stop threads in its last tick, so its senders wait for sampler_end. */
    while (sampler->commands.head && !run_is_over(sampler->run)) {
        run_obey(sampler->run, *(SamplerCommand *)g_queue_pop_head(&sampler->commands));
        g_cond_broadcast(&sampler->obeyed);
    }
}

void sampler_send(Sampler *sampler, SamplerCommand command)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&sampler->lock);
    if (sampler->thread == g_thread_self()) {
        run_obey(sampler->run, command);
        return;
    }
    g_queue_push_tail(&sampler->commands, &command);
    eventfd_write(sampler->wakeup, 1);
    while (!sampler->has_ended && g_queue_find(&sampler->commands, &command))
        g_cond_wait(&sampler->obeyed, &sampler->lock);
    g_queue_remove(&sampler->commands, &command);
}

void sampler_start(Sampler *sampler, const Targets *targets, EventSink *sink)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&sampler->lock);
    sampler->thread = g_thread_self();
    sampler->run = run_start(&sampler->options, &sampler->capabilities, targets,
                             g_steal_pointer(&sampler->counting), sink);
}

bool sampler_run(Sampler *sampler, Fd input)
{
    for (run_advance(sampler->run); !run_is_over(sampler->run); run_advance(sampler->run)) {
        if (run_wait(sampler->run, input >= 0 ? input : sampler->wakeup)) {
            if (input >= 0)
                return true;
            eventfd_read(sampler->wakeup, &(eventfd_t){0});
        }
        obey_queue(sampler);
    }
    return false;
}

SamplerEnd sampler_end(Sampler *sampler)
{
    SamplerEnd end = run_close(g_steal_pointer(&sampler->run));
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&sampler->lock);
    sampler->thread = NULL;
    sampler->has_ended = true;
    g_cond_broadcast(&sampler->obeyed);
    return end;
}
