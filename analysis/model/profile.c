#include "analysis/model/profile.h"

#include "base/clock.h"
#include "recording/reader.h"
#include "recording/segment_folder.h"

bool profile_read_file(Profile *profile, const char *path, GError **error)
{
    struct stat file;
    EventSink *sink = profile_sink(profile);
    if (segment_folder_exists(path) ? !segment_folder_read(path, sink, &file, error)
                                    : !reader_read_and_stat(path, sink, &file, error))
        return false;
    /* It has an item for each thread and stack, and serves only samples that are yet to come. */
    g_clear_pointer(&profile->own_waits, registry_free);
    profile->author = S_ISREG(file.st_mode) && !(file.st_mode & (S_IWGRP | S_IWOTH)) ? file.st_uid : ANY_USER;
    if (!profile->ended && profile->notes->len)
        profile->early_end = profile->notes->pdata[profile->notes->len - 1];
    return true;
}

bool profile_is_snapshot(const Profile *profile)
{
    return profile->start.rate_hz == 0;
}

uint64_t profile_end_ns(const Profile *profile)
{
    return MAX(profile->progress.time_ns, profile->last_sample_ns);
}

uint64_t profile_period_ns(const Profile *profile)
{
    const ProgressEvent *progress = &profile->progress;
    uint64_t unpaused_ns = progress->time_ns - MIN(progress->paused_ns, progress->time_ns);
    uint64_t period_ns =
        progress->ticks ? unpaused_ns / progress->ticks : NS_PER_S / MAX(profile->start.rate_hz, 1);
    return MAX(period_ns, 1);
}

const Process *profile_find_process(const Profile *profile, uint32_t pid)
{
    for (guint i = 0; i < profile->processes->len; i++) {
        const Process *process = profile->processes->pdata[i];
        if (process->pid == pid && !(process->flags & PROCESS_OUTSIDE))
            return process;
    }
    return NULL;
}

const Sample *thread_last_sample(const Thread *thread)
{
    for (size_t i = thread->samples->len; i > 0; i--)
        if (thread_sample(thread, i - 1).sample->state != SAMPLE_GONE)
            return thread_sample(thread, i - 1).sample;
    return NULL;
}

const char *process_label(const Process *process)
{
    return *process->title ? process->title : process->name;
}

const char *thread_label(const Thread *thread)
{
    return *thread->name ? thread->name : thread->process->name;
}

const char *thread_title(const Thread *thread)
{
    return thread->tid == thread->process->pid ? process_label(thread->process) : thread_label(thread);
}

const char *sample_state_name(SampleState state)
{
    return state == SAMPLE_RUNNING ? "running" : state == SAMPLE_WOKEN ? "runnable" : "blocked";
}

const char *wait_kind_name(WaitKind kind)
{
    static const char *const names[WAIT_KIND_COUNT] = {
        [WAIT_OTHER] = "other",         [WAIT_DISK] = "disk",         [WAIT_PAGE_FAULT] = "page fault",
        [WAIT_NETWORK] = "network",     [WAIT_PIPE] = "pipe",         [WAIT_LOCK] = "lock",
        [WAIT_CONDITION] = "condition", [WAIT_CHILD] = "child",       [WAIT_SLEEP] = "sleep",
        [WAIT_POLL] = "poll",           [WAIT_TERMINAL] = "terminal", [WAIT_STOPPED] = "stopped",
    };
    return names[kind];
}
