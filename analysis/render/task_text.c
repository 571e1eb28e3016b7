/* Words for groups of suspended tasks. */
#include "analysis/render/finding_text.h"

#include "analysis/idle/task_roles.h"
#include "analysis/model/frames.h"
#include "analysis/render/phrases.h"
#include "analysis/render/words.h"

/* Reasons that name what is waited on. The others name an operation. */
#define NOUNS "Lock|Semaphore|*Queue|Event|Condition|Barrier|Future"

#define STEADY_SHARE 0.97
#define FEW 9.5

const char *task_noun(const TaskGroup *group)
{
    return g_str_equal(group->language, "go") ? "goroutine" : "task";
}

ShortText task_count_text(double count, bool is_estimate)
{
    uint64_t number = (uint64_t)(MIN(count, UINT32_MAX) + 0.5);
    return exact_number_text(is_estimate ? round_to_two_digits(number) : number);
}

/* Returns whether it is one. */
static bool append_subject(GString *text, const TaskGroup *group, const char *about, const char *on_average)
{
    bool is_steady = group->mean_count >= STEADY_SHARE * (double)group->most_count;
    g_string_append(text, group->is_estimate ? about : is_steady ? "" : on_average);
    if (group->mean_count < FEW && !is_steady)
        g_string_append_printf(text, "%.1f", group->mean_count);
    else
        g_string_append(text, task_count_text(group->mean_count, group->is_estimate).text);
    bool is_one = is_steady && group->most_count == 1;
    g_string_append_printf(text, " %s%s", task_noun(group), is_one ? "" : "s");
    return is_one;
}

static void append_wait(GString *text, const TaskGroup *group)
{
    const Wait *wait = group->wait;
    bool has_name = *group->resource && wait->resource_type != RESOURCE_FUTEX;
    bool is_object = wait->kind == WAIT_LOCK || wait->kind == WAIT_CONDITION || wait->kind == WAIT_OTHER;
    const char *article = *group->resource ? "one" : g_str_equal(wait->event, "Event") ? "an" : "a";
    if (!is_object) {
        Wait plain = *wait;
        plain.event = "";
        phrase_wait(text, &plain, group->resource, 1);
    } else if (wait->kind == WAIT_LOCK && has_name) {
        g_string_append(text, " for the lock ");
        phrase_name(text, group->resource);
    } else if (name_matches(wait->event, NOUNS)) {
        g_string_append_printf(text, " %s %s ", wait->kind == WAIT_LOCK ? "for" : "on", article);
        phrase_name(text, wait->event);
    } else if (wait->kind == WAIT_LOCK) {
        g_string_append_printf(text, " for %s lock", article);
    } else if (*wait->event) {
        g_string_append(text, " in ");
        phrase_name(text, wait->event);
        g_string_append(text, has_name ? " on " : "");
        phrase_name(text, has_name ? group->resource : "");
    }
    phrase_place(text, group->stack, UINT32_MAX);
}

static void append_leak(GString *text, const TaskGroup *group)
{
    /* Those at a lock are not lost: they come faster than it lets them through. */
    g_string_append_printf(text,
                           group->wait->kind == WAIT_LOCK ? "The queue of %ss that wait"
                                                          : "It seems to leak %ss: those that wait",
                           task_noun(group));
    append_wait(text, group);
    g_string_append_printf(text, " kept growing, from %s%s to %s in %s.", group->is_estimate ? "about " : "",
                           task_count_text((double)group->first_count, group->is_estimate).text,
                           task_count_text((double)group->last_count, group->is_estimate).text,
                           duration_text(group->watched_ns).text);
}

/* It tells most about tasks that nothing will wake. */
static void append_creator(GString *text, const TaskGroup *group)
{
    bool is_crowd = group->wait->kind == WAIT_CONDITION && group->mean_count >= TASK_CROWD;
    if (!group->creator || group->wait->kind == WAIT_LOCK || !(group->is_growing || is_crowd))
        return;
    g_string_append(text, " They are started");
    phrase_code(text, group->creator);
    g_autofree char *place = frame_place_text(stack_own_code(group->creator)->frame);
    phrase_name(text, stack_own_code(group->creator)->frame->origin ? "" : place);
    g_string_append_c(text, '.');
}

void task_sentence(GString *text, const TaskGroup *group)
{
    const Wait *wait = group->wait;
    if (group->is_growing) {
        append_leak(text, group);
    } else {
        g_string_append(text, append_subject(text, group, "About ", "On average ") ? " waits" : " wait");
        append_wait(text, group);
        g_string_append_c(text, '.');
    }
    append_creator(text, group);
    if (wait->holder) {
        g_string_append(text, " The other end is ");
        phrase_process(text, wait->holder->process);
        g_string_append_c(text, '.');
    }
}

void task_parked_clause(GString *text, const TaskGroup *group)
{
    g_string_append(text,
                    append_subject(text, group, "about ", "on average ") ? " is parked" : " are parked");
    append_wait(text, group);
}
