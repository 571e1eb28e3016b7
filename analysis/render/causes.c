#include "analysis/render/causes.h"

#include "analysis/model/frames.h"
#include "analysis/render/wait_remark.h"
#include "analysis/render/words.h"

#include <string.h>

/* A waker that accounts for less of a wait is left off the first screen. */
#define LEAST_WAKER_SHARE 0.2

/* "fsync /var/log/app", fitted to `columns` by shortening the resource. */
static char *wait_text(const Page *page, const Wait *wait, const char *resource, int columns)
{
    const char *call = *wait->event               ? wait->event
                       : *wait->syscall           ? wait->syscall
                       : wait->kind == WAIT_OTHER ? "an unknown call"
                                                  : wait_kind_name(wait->kind);
    if (!resource || !*resource || resource == wait->event)
        return g_strdup(call);
    if (wait->kind == WAIT_STOPPED)
        return g_strconcat("by ", resource, NULL);
    bool repeats_call = g_str_has_prefix(resource, call) && resource[strlen(call)] == ' ';
    if (repeats_call || (wait->kind == WAIT_PAGE_FAULT && !*wait->syscall))
        return page_fit(page, resource, columns);
    const char *gloss =
        wait->kind == WAIT_CONDITION && name_matches(resource, PYTHON_GIL) ? " (the GIL)" : "";
    g_autofree char *fitted =
        page_fit(page, resource, columns - text_columns(call) - 1 - text_columns(gloss));
    return g_strdup_printf("%s %s%s", call, fitted, gloss);
}

char *wait_text_of_several(const Page *page, const Wait *wait, const char *resource, guint resources,
                           int columns)
{
    g_autofree char *others = resources > 1 ? g_strdup_printf(" and %u more", resources - 1) : g_strdup("");
    g_autofree char *call = wait_text(page, wait, resource, columns - text_columns(others));
    return g_strconcat(call, others, NULL);
}

const char *holder_relation(const Wait *wait)
{
    switch (wait->kind) {
    case WAIT_LOCK:
        return "held by";
    case WAIT_NETWORK:
    case WAIT_POLL:
    case WAIT_PIPE:
        return "other end:";
    default:
        return "waits for";
    }
}

static char *fitted_thread_text(const Page *page, const Thread *thread)
{
    g_autofree char *text = thread_text(thread);
    return page_fit(page, text, page->width * 2 / 5);
}

char *holder_process_text(const Page *page, const Process *process)
{
    g_autofree char *text = g_strdup_printf("%s (pid %u)", process_label(process), process->pid);
    return page_fit(page, text, page->width * 2 / 5);
}

void holder_append_doing(GString *text, const Page *page, const Holding *link)
{
    const Wait *wait = link->wait;
    if (!wait || wait->kind == WAIT_STOPPED || wait->flags & WAIT_IN_TRANSACTION) {
        g_string_append(text, !wait ? "running" : wait->kind == WAIT_STOPPED ? "stopped" : IN_TRANSACTION);
        return;
    }
    g_string_append(text, "in ");
    int room = page->width - text_columns(text->str);
    g_autofree char *whole = wait_text_of_several(page, wait, wait->resource, link->resources, room);
    g_autofree char *call = wait_text(page, wait, NULL, room);
    g_string_append(text, link->scattered || (page->cuts && text_columns(whole) > room) ? call : whole);
}

static void link_print(Page *page, const char *lead, const Holding *link, HoldingStyle style)
{
    bool names_process = link->threads > 1 && link->is_one_process;
    g_autofree char *who = names_process ? holder_process_text(page, link->thread->process)
                                         : fitted_thread_text(page, link->thread);
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%*s%s " BOLD "%s" PLAIN, style.indent, "", lead, who);
    if (link->threads > 1 && !names_process)
        g_string_append_printf(text, " and %u more", link->threads - 1);
    bool is_seen = link->sample || link->wait;
    if (is_seen || *link->state) {
        g_string_append(text, ", ");
        if (style.wait_ns)
            g_string_append_printf(text, "%s ", percent_text(link->doing_ns, style.wait_ns).text);
    }
    if (is_seen)
        holder_append_doing(text, page, link);
    page_line(page, "%s%s", text->str, is_seen ? "" : link->state);

    if (link->sample && link->sample->stack && !link->scattered) {
        g_autofree char *chain = call_chain_text(page, stack_own_code(link->sample->stack), UINT32_MAX,
                                                 page->width - style.indent - text_columns("  at "));
        page_line(page, "%*s  at %s", style.indent, "", chain);
    }
}

void holding_print(Page *page, const Wait *wait, const Holding *holding, HoldingStyle style)
{
    if (!wait)
        return;
    if (wait_remark(wait))
        page_line(page, "%*s%s", style.indent, "", wait_remark(wait));
    if (!holding ||
        (style.brief && holding->is_waker && share_of(holding->held_ns, style.wait_ns) < LEAST_WAKER_SHARE))
        return;
    link_print(page, holding->is_waker ? "waits for" : holder_relation(wait), holding, style);
    guint skipped = 0;
    for (const Holding *link = holding->next; link; link = link->next) {
        if (style.brief && link->next && !(link->wait && link->wait->flags & WAIT_IN_TRANSACTION))
            skipped++;
        else
            link_print(page, skipped ? "and in the end for" : "which waits for", link, style);
    }
}

json_object *holding_json(const Holding *holding, bool with_times, JsonFrames *frames)
{
    json_object *first = NULL, *previous = NULL;
    for (; holding && !holding->is_waker; holding = holding->next) {
        const Sample *sample = holding->sample;
        json_object *object = json_object_new_object();
        json_set_thread(object, holding->thread);
        json_set_text(object, "state", sample ? sample_state_name(sample->state) : holding->state);
        json_set_wait(object, holding->wait);
        if (with_times) {
            json_set_count(object, "threads", holding->threads);
            json_set_seconds(object, "held_s", holding->held_ns);
            json_set_seconds(object, "seconds", holding->doing_ns);
            json_set(object, "scattered", json_object_new_boolean(holding->scattered));
        }
        json_set_stack(object, "stack", sample ? sample->stack : NULL, frames);
        json_set(object, "holder", NULL);
        if (previous)
            json_set(previous, "holder", object);
        else
            first = object;
        previous = object;
    }
    return first;
}

static void member_print(Page *page, const Deadlock *deadlock, guint index)
{
    const Member *member = &g_array_index(deadlock->members, Member, index);
    const Member *next = &g_array_index(deadlock->members, Member, (index + 1) % deadlock->members->len);
    const Wait *wait = member->sample->wait;
    g_autofree char *who = fitted_thread_text(page, member->thread);
    g_autofree char *holder = next == member ? g_strdup("itself") : g_strdup_printf("%u", next->thread->tid);
    const char *relation = wait->kind == WAIT_LOCK    ? ", held by "
                           : wait->kind == WAIT_CHILD ? ", its child "
                                                      : ", and so for ";
    int used =
        text_columns("   waits for ") + text_columns(who) + text_columns(relation) + text_columns(holder);
    g_autofree char *what =
        page_fit(page, *wait->resource ? wait->resource : wait->syscall, page->width - used);
    page_line(page, "  %s waits for " BOLD "%s" PLAIN "%s%s", who, what, relation, holder);
    g_autofree char *chain =
        call_chain_text(page, stack_own_code(member->sample->stack), UINT32_MAX, page->width - 7);
    page_line(page, "    at %s", chain);
}

void deadlock_print(Page *page, const Query *query, const Deadlock *deadlock, guint max_members)
{
    bool timed = !profile_is_snapshot(query->profile);
    page_line(page, RED "Deadlock" PLAIN " of %s%s%s", count_text(deadlock->members->len, "thread").text,
              timed ? ", seen for " : "", timed ? duration_text(range_length(deadlock->range)).text : "");
    for (guint i = 0; i < MIN(deadlock->members->len, max_members); i++)
        member_print(page, deadlock, i);
}

void deadlocks_print(Page *page, const Query *query, guint max_members)
{
    g_autoptr(GPtrArray) deadlocks = deadlocks_find(query);
    guint members = 0;
    for (guint i = 0; i < deadlocks->len; i++) {
        const Deadlock *deadlock = deadlocks->pdata[i];
        if (members < max_members) {
            page_blank(page);
            deadlock_print(page, query, deadlock, max_members - members);
        }
        members += deadlock->members->len;
    }
    if (members > max_members)
        page_line(page, "  and %u more deadlocked; --view waits shows them all", members - max_members);
}

json_object *deadlocks_json(const Query *query)
{
    g_autoptr(GPtrArray) deadlocks = deadlocks_find(query);
    json_object *array = json_object_new_array();
    for (guint i = 0; i < deadlocks->len; i++) {
        const GArray *members = ((const Deadlock *)deadlocks->pdata[i])->members;
        json_object *tids = json_append(array, json_object_new_array());
        for (guint j = 0; j < members->len; j++)
            json_append(tids, json_object_new_int64(g_array_index(members, Member, j).thread->tid));
    }
    return array;
}
