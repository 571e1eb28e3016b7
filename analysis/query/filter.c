#include "analysis/query/filter.h"

#include "analysis/model/frames.h"

#include <string.h>

enum {
    MATCH_MODULE = 1 << 0,
    MATCH_FOCUS = 1 << 1,
    MATCH_LINES = 1 << 2,
    MATCH_IGNORE = 1 << 3,
};

struct StackFilter {
    uint8_t wanted;
    uint8_t matches[]; /* by stack id */
};

void filter_clear(Filter *filter)
{
    g_clear_pointer(&filter->rules, user_rules_free);
    g_clear_pointer(&filter->pids, g_array_unref);
    g_clear_pointer(&filter->focus, g_regex_unref);
    g_clear_pointer(&filter->loose_focus, g_regex_unref);
    g_clear_pointer(&filter->ignore, g_regex_unref);
    g_clear_pointer(&filter->resource, g_regex_unref);
    g_free(filter->thread);
    g_free(filter->module);
    g_free(filter->file);
    g_free(filter->event);
    if (filter->typed)
        g_string_free(filter->typed, TRUE);
    *filter = (Filter){0};
}

bool filter_is_set(const Filter *filter)
{
    return filter->state || filter->idle == IDLE_HIDE || filter->pids || filter->thread || filter->from_ns ||
           filter->to_ns || filter->from_clock.is_set || filter->to_clock.is_set || filter->longer_than_ns ||
           filter_picks_stacks(filter);
}

bool filter_picks_stacks(const Filter *filter)
{
    return filter->module || filter->focus || filter->ignore || filter->file || filter->kinds ||
           filter->resource;
}

bool filter_keeps_whole_threads(const Filter *filter)
{
    return !filter->state && filter->idle != IDLE_HIDE && !filter->event && !filter->longer_than_ns &&
           !filter_picks_stacks(filter);
}

Range filter_range(const Filter *filter, const Profile *profile)
{
    uint64_t end_ns = profile_end_ns(profile);
    uint64_t from_ns =
        filter->from_clock.is_set ? time_of_day_find(&filter->from_clock, profile, 0) : filter->from_ns;
    uint64_t to_ns = filter->to_clock.is_set ? time_of_day_find(&filter->to_clock, profile, from_ns) : filter->to_ns ?: end_ns;
    return (Range){.begin_ns = MIN(from_ns, MIN(to_ns, end_ns)), .end_ns = MIN(to_ns, end_ns)};
}

static bool has_pid(const GArray *pids, uint32_t pid)
{
    for (guint i = 0; i < pids->len; i++)
        if (g_array_index(pids, uint32_t, i) == pid)
            return true;
    return false;
}

static bool thread_matches(const Thread *thread, const char *choice)
{
    guint64 tid;
    if (g_ascii_string_to_unsigned(choice, 10, 0, UINT32_MAX, &tid, NULL) && tid == thread->tid)
        return true;
    return g_pattern_match_simple(choice, thread_label(thread));
}

bool filter_keeps_thread(const Filter *filter, const Thread *thread)
{
    return (!filter->pids || has_pid(filter->pids, thread->process->pid)) &&
           (!filter->thread || thread_matches(thread, filter->thread));
}

bool filter_keeps_wait(const Filter *filter, const Wait *wait)
{
    if (filter->kinds && !(filter->kinds & (wait ? 1U << wait->kind : FILTER_COMPUTING)))
        return false;
    return !filter->resource || (wait && g_regex_match(filter->resource, wait->resource, 0, NULL));
}

Times filter_times(const Filter *filter, Times times)
{
    if (filter->state == STATE_ANY)
        return times;
    return (Times){
        .running_ns = filter->state == STATE_RUNNING ? times.running_ns : 0,
        .runnable_ns = filter->state == STATE_RUNNABLE ? times.runnable_ns : 0,
        .blocked_ns = filter->state == STATE_BLOCKED ? times.blocked_ns : 0,
    };
}

static bool module_matches(const Module *module, const char *choice)
{
    const char *name = module->name + (module->name[0] == '[' && choice[0] != '[');
    if (!g_str_has_prefix(name, choice))
        return g_str_equal(module->path, choice) || g_str_equal(basename(module->path), choice);
    char next = name[strlen(choice)];
    return next == '\0' || next == '.' || next == ']';
}

bool filter_has_file(const Filter *filter, const char *path)
{
    if (!filter->file || !g_str_has_suffix(path, filter->file))
        return false;
    size_t start = strlen(path) - strlen(filter->file);
    return start == 0 || path[start - 1] == '/';
}

bool filter_finds_focus(const Filter *filter, const Profile *profile)
{
    for (guint i = 0; filter->focus && i < profile->frames->len; i++)
        if (g_regex_match(filter->focus, ((const Frame *)profile->frames->pdata[i])->function, 0, NULL))
            return true;
    return false;
}

static bool is_in_focus(const Filter *filter, const char *function)
{
    const GRegex *regex = filter->loose_focus ?: filter->focus;
    g_autofree char *shown =
        filter->loose_focus && strpbrk(function, "<(") ? short_function_name(function) : NULL;
    return g_regex_match(regex, function, 0, NULL) || (shown && g_regex_match(regex, shown, 0, NULL));
}

static uint8_t frame_matches(const Filter *filter, const Frame *frame)
{
    uint8_t matches = 0;
    if (filter->module && module_matches(frame->module, filter->module))
        matches |= MATCH_MODULE;
    if (filter->focus && is_in_focus(filter, frame->function))
        matches |= MATCH_FOCUS;
    if (filter->ignore && g_regex_match(filter->ignore, frame->function, 0, NULL))
        matches |= MATCH_IGNORE;
    if (frame->line >= filter->first_line && frame->line <= filter->last_line &&
        filter_has_file(filter, frame->file))
        matches |= MATCH_LINES;
    return matches;
}

bool filter_is_about(const Filter *filter, const Frame *frame)
{
    return frame_matches(filter, frame) & (filter->focus ? MATCH_FOCUS : MATCH_MODULE);
}

static uint8_t stack_matches(const StackFilter *filter, const Stack *stack)
{
    return stack ? filter->matches[stack->id] : 0;
}

StackFilter *stack_filter_new(const Filter *filter, const Profile *profile)
{
    g_autofree uint8_t *by_frame = g_malloc0(profile->frames->len + 1);
    for (guint i = 0; i < profile->frames->len; i++)
        by_frame[i + 1] = frame_matches(filter, profile->frames->pdata[i]);

    StackFilter *result = g_malloc0(sizeof *result + profile->stacks->len + 1);
    result->wanted = (filter->module ? MATCH_MODULE : 0) | (filter->focus ? MATCH_FOCUS : 0) |
                     (filter->file ? MATCH_LINES : 0);
    for (guint i = 0; i < profile->stacks->len; i++) {
        const Stack *stack = profile->stacks->pdata[i];
        result->matches[stack->id] = by_frame[stack->frame->id] | stack_matches(result, stack->caller);
    }
    return result;
}

void stack_filter_free(StackFilter *filter)
{
    g_free(filter);
}

bool stack_filter_keeps(const StackFilter *filter, const Stack *stack, const Stack *kernel_stack)
{
    return (stack_matches(filter, stack) | stack_matches(filter, kernel_stack)) == filter->wanted;
}
