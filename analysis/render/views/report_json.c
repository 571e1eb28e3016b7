/* `wallprof report --json`. */
#include "analysis/query/quality.h"
#include "analysis/render/causes.h"
#include "analysis/render/event_totals.h"
#include "analysis/render/findings_print.h"
#include "analysis/render/remarks.h"
#include "analysis/render/system_cpus.h"
#include "analysis/render/views/views.h"
#include "analysis/render/waker_text.h"
#include "analysis/tables/backlogs.h"
#include "analysis/tables/system.h"

static json_object *thread_json(const ThreadTotal *total)
{
    json_object *object = json_object_new_object();
    json_set_thread(object, total->thread);
    json_set_seconds(object, "wall_s", times_wall(total->times));
    json_set_times(object, total->times);
    uint64_t running_ns = total->times.running_ns;
    if (total->kernel_share >= 0) {
        uint64_t kernel_ns = MIN(running_ns, (uint64_t)(total->kernel_share * (double)running_ns));
        json_set_seconds(object, "user_s", running_ns - kernel_ns);
        json_set_seconds(object, "kernel_s", kernel_ns);
    }
    json_set_seconds(object, "throttled_s", total->throttled_ns);
    json_set_seconds(object, "idle_s", total->role_ns[ROLE_IDLE]);
    json_set(object, "idle", json_object_new_boolean(total->role == ROLE_IDLE));
    json_set_text(object, "role", role_name(total->role));
    return object;
}

static uint64_t uninterruptible_ns(const Group *group)
{
    uint64_t ns = 0;
    for (guint i = 0; i < group->rows->len; i++) {
        const Row *row = group->rows->pdata[i];
        ns += row_is_uninterruptible(row) ? row->times.blocked_ns : 0;
    }
    return ns;
}

static json_object *wait_json(const Query *query, const Group *group, Holders *holders, JsonFrames *frames)
{
    const Row *typical = group->typical;
    g_auto(Ranking) wchans = rows_rank(group->rows, row_wchan);
    g_auto(Ranking) threads = rows_rank(group->rows, row_thread);
    g_autoptr(Holding) holding = holders_explain(holders, group);

    json_object *object = json_object_new_object();
    json_set_seconds(object, "seconds", times_wall(group->times));
    json_set_seconds(object, "runnable_s", group->times.runnable_ns);
    json_set_wait_count(object, group_wait_count(group));
    json_set_wait(object, typical->wait);
    json_set_text(object, "wchan", ranking_at(&wchans, 0).key);
    json_set(object, "idle", json_object_new_boolean(typical->role == ROLE_IDLE));
    json_set_text(object, "role", role_name(typical->role));
    const char *rule = role_idle_rule(query->judge, typical->thread, typical->stack, typical->wait);
    json_set(object, "idle_rule", rule ? json_object_new_string(rule) : NULL);
    json_set_number(object, "mean_threads", share_of(times_wall(group->times), query_sampled_ns(query)));
    json_set_seconds(object, "uninterruptible_s", uninterruptible_ns(group));
    json_object *tids = json_set(object, "tids", json_object_new_array());
    for (guint i = 0; i < ranking_size(&threads); i++)
        json_append(tids, json_object_new_int64(((const Thread *)ranking_at(&threads, i).key)->tid));
    json_set_stack(object, "stack", typical->stack, frames);
    json_set_stack(object, "kernel_stack", typical->kernel_stack, frames);
    json_set(object, "holder", holding_json(holding, true, frames));
    json_set(object, "waker", waker_json(query, group, frames));
    return object;
}

static json_object *quality_json(const Query *query)
{
    const Profile *profile = query->profile;
    Quality quality = quality_of(query);
    json_object *object = json_object_new_object();
    json_set_number(object, "rate_hz", quality.rate_hz);
    json_set_count(object, "ticks", profile->progress.ticks);
    json_set_count(object, "samples", quality.samples);
    json_set_count(object, "stops", profile->progress.stops);
    json_set_count(object, "disturbed_calls", profile->progress.disturbed_calls);
    json_set_number(object, "complete_stacks", quality.complete_stacks);
    json_set_number(object, "sampling_error", quality.sampling_error);
    json_set_number(object, "steal_share", quality.steal_share);
    json_set_number(object, "steal_error", quality.steal_error);
    json_set_number(object, "brief_share", quality.brief_share);
    json_set_notes(object, profile);
    return object;
}

static json_object *backlog_json(const Backlog *backlog)
{
    json_object *object = json_object_new_object();
    json_set_count(object, "pid", backlog->process->pid);
    json_set_text(object, "process", process_label(backlog->process));
    json_set_text(object, "type", backlog_type_name(backlog->type));
    json_set_text(object, "resource", backlog->resource);
    json_set_number(object, "mean_count", backlog->mean_count);
    json_set_count(object, "most_count", backlog->most_count);
    json_set_number(object, "share", backlog->share);
    json_set_seconds(object, "longest_s", backlog->longest_ns);
    json_set_seconds(object, "watched_s", backlog->watched_ns);
    if (backlog->type == BACKLOG_ACCEPTS) {
        json_set_count(object, "limit", backlog->limit);
        json_set_number(object, "full_share", backlog->full_share);
    }
    json_object *holder = json_set(object, "holder", backlog->holder ? json_object_new_object() : NULL);
    if (holder)
        json_set_thread(holder, backlog->holder);
    return object;
}

static json_object *backlogs_json(const Query *query)
{
    json_object *array = json_object_new_array();
    g_autoptr(GArray) backlogs = backlogs_of(query);
    for (guint i = 0; i < backlogs->len; i++)
        json_append(array, backlog_json(&g_array_index(backlogs, Backlog, i)));
    return array;
}

json_object *report_json(const Query *query, G_GNUC_UNUSED const ViewOptions *options)
{
    json_object *report = json_object_new_object();
    json_set_text(report, "target", query->profile->start.target);
    json_set_started_at(report, query->profile);
    const char *ending = ending_name(query->profile);
    json_set(report, "ended_by", ending ? json_object_new_string(ending) : NULL);
    json_set_seconds(report, "duration_s", range_length(query->range));

    json_set_findings(report, query);

    json_object *threads = json_set(report, "threads", json_object_new_array());
    for (guint i = 0; i < query->threads->len; i++)
        json_append(threads, thread_json(query->threads->pdata[i]));

    g_autoptr(JsonFrames) frames = json_frames_new();
    g_autoptr(GPtrArray) groups = groups_of_waits(query->rows, MERGE_EQUAL);
    g_autoptr(Holders) holders = holders_new(query, groups);
    json_object *waits = json_set(report, "waits", json_object_new_array());
    for (guint i = 0; i < groups->len; i++)
        json_append(waits, wait_json(query, groups->pdata[i], holders, frames));

    json_set(report, "backlogs", backlogs_json(query));
    json_set_cpus(report, query);
    json_set(report, "deadlocks", deadlocks_json(query));
    json_set_event_totals(report, query);
    json_set(report, "quality", quality_json(query));
    return report;
}
