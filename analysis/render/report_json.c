/* `wallprof report --json`. */
#include "analysis/quality.h"
#include "analysis/render/views.h"
#include "analysis/waits.h"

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
    json_set_seconds(object, "idle_s", total->idle_ns);
    json_set(object, "idle", json_object_new_boolean(total->idle));
    return object;
}

static const Row *heaviest_row(const WaitGroup *group)
{
    const Row *heaviest = group->rows->pdata[0];
    for (guint i = 1; i < group->rows->len; i++) {
        const Row *row = group->rows->pdata[i];
        if (times_wall(row->times) > times_wall(heaviest->times))
            heaviest = row;
    }
    return heaviest;
}

static json_object *wait_json(const WaitGroup *group, JsonFrames *frames)
{
    const Row *heaviest = heaviest_row(group);
    g_auto(Ranking) wchans = wait_group_wchans(group);
    g_auto(Ranking) threads = wait_group_threads(group);

    json_object *object = json_object_new_object();
    json_set_seconds(object, "seconds", times_wall(group->times));
    json_set_seconds(object, "runnable_s", group->times.runnable_ns);
    json_set_text(object, "kind", wait_kind_name(group->kind));
    json_set_text(object, "syscall", group->syscall);
    json_set_text(object, "wchan", ranking_at(&wchans, 0).key);
    json_set_text(object, "resource", heaviest->wait->resource);
    json_set(object, "idle", json_object_new_boolean(group->idle));
    json_object *tids = json_set(object, "tids", json_object_new_array_ext((int)ranking_size(&threads)));
    for (guint i = 0; i < ranking_size(&threads); i++)
        json_append(tids, json_object_new_int64(((const Thread *)ranking_at(&threads, i).key)->tid));
    json_set_stack(object, "stack", group->stack, frames);
    json_set_stack(object, "kernel_stack", heaviest->kernel_stack, frames);
    json_set(object, "holder", NULL);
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
    json_object *notes = json_set(object, "notes", json_object_new_array());
    for (guint i = 0; i < profile->notes->len; i++)
        json_append(notes, json_object_new_string(profile->notes->pdata[i]));
    return object;
}

json_object *report_json(const Query *query, G_GNUC_UNUSED const ViewOptions *options)
{
    json_object *report = json_object_new_object();
    json_set_text(report, "target", query->profile->start.target);
    json_set_seconds(report, "duration_s", range_length(query->range));

    json_object *threads = json_set(report, "threads", json_object_new_array());
    for (guint i = 0; i < query->threads->len; i++)
        json_append(threads, thread_json(query->threads->pdata[i]));

    g_autoptr(JsonFrames) frames = json_frames_new();
    g_autoptr(GPtrArray) groups = waits_group(query, WAITS_BY_RESOURCE);
    json_object *waits = json_set(report, "waits", json_object_new_array());
    for (guint i = 0; i < groups->len; i++)
        json_append(waits, wait_json(groups->pdata[i], frames));

    json_set(report, "deadlocks", json_object_new_array());
    json_set(report, "quality", quality_json(query));
    return report;
}
