/* `wallprof diff --json`. */
#include "analysis/diff/render.h"

static const char *const verdict_names[VERDICT_COUNT] = {
    [VERDICT_GREW] = "grew",
    [VERDICT_KNOCK_ON] = "knock-on",
    [VERDICT_SHRANK] = "shrank",
    [VERDICT_UNCERTAIN] = "noise",
};

static const char *const side_names[SIDE_COUNT] = {[BEFORE] = "before", [AFTER] = "after"};

static void set_numbers(json_object *object, const Diff *diff, const Change *change, double limit_percent)
{
    for (Side side = BEFORE; side < SIDE_COUNT; side++) {
        json_object *times = json_set(object, side_names[side], json_object_new_object());
        json_set_amount(times, diff->queries[side], "wall_s", change->sides[side].times);
        if (change->key.function && !diff_event(diff))
            json_set_wait_count(times, change->sides[side].waits);
    }
    double relative_percent = change_relative_percent(change);
    if (isfinite(relative_percent))
        json_set_number(object, "relative_percent", relative_percent);
    else
        json_set(object, "relative_percent", NULL);
    json_set_number(object, "change_percent", change_percent(change, change->change_ns));
    json_set_number(object, "firm_percent", change_percent(change, change->firm_ns));
    json_set_number(object, "margin_percent", change_percent(change, change->margin_ns));
    json_set_text(object, "verdict", verdict_names[change->verdict]);
    json_set(object, "fails", json_object_new_boolean(change_is_above(change, limit_percent)));
}

static json_object *change_json(const Diff *diff, const Change *change, double limit_percent,
                                JsonFrames *frames)
{
    json_object *object = json_object_new_object();
    json_set_text(object, "function", change->key.function);
    json_set_text(object, "kind", change->key.kind ?: "computing");
    json_set_text(object, "syscall", change->key.syscall);
    json_set_text(object, "resource", change->example->wait ? change->example->wait->resource : NULL);
    set_numbers(object, diff, change, limit_percent);
    json_set_stack(object, "stack", change->example->stack, frames);
    return object;
}

json_object *diff_json(const Diff *diff, const DiffOptions *options)
{
    json_object *document = json_object_new_object();
    json_set_text(document, "measure", measure_names[diff->measure]);
    if (diff_event(diff))
        json_set_text(document, "event", diff_event(diff));
    for (Side side = BEFORE; side < SIDE_COUNT; side++) {
        json_object *recording = json_set(document, side_names[side], json_object_new_object());
        json_set_text(recording, "file", options->paths[side]);
        json_set_text(recording, "target", diff->queries[side]->profile->start.target);
        json_set_seconds(recording, "duration_s", diff->duration_ns[side]);
        json_set_early_end(recording, diff->queries[side]->profile);
    }
    json_set(document, "failed",
             json_object_new_boolean(diff_first_above(diff, options->limit_percent) != NULL));

    g_autoptr(JsonFrames) frames = json_frames_new();
    json_object *changes = json_set(document, "changes", json_object_new_array());
    for (guint i = 0; i < diff->changes->len; i++)
        json_append(changes, change_json(diff, diff->changes->pdata[i], options->limit_percent, frames));
    set_numbers(json_set(document, "total", json_object_new_object()), diff, &diff->total,
                options->limit_percent);
    return document;
}
