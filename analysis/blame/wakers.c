#include "analysis/blame/wakers.h"

#include "analysis/model/frames.h"

/* Where threads end less of the waiting than this, nothing is inferred for a wait whose end was not seen. */
#define USUAL_SHARE 0.8

enum {
    MAX_SIGHTED = 256
};

/* What counts as the same way to end a wait. */
typedef struct {
    uintptr_t source;
    const char *name; /* of the function, or of a program that is not profiled */
    uintptr_t line;
} WakeSite;

static WakeSite site_of(const Wakeup *wakeup)
{
    const Frame *own = wakeup->stack ? stack_own_code(wakeup->stack)->frame : NULL;
    return (WakeSite){
        .source = wakeup->source,
        .name = own             ? own->function
                : wakeup->waker ? wakeup->waker->process->name
                                : NULL,
        .line = own ? own->line : 0,
    };
}

/* Wake-ups are filed by stack, which a stop shares with the wait that it interrupts. */
static bool may_have_wakeups(const Wait *wait)
{
    return wait_may_lead_to_waker(wait) || (wait && wait->kind == WAIT_DISK);
}

static GPtrArray *wakeups_of(const Query *query, const Group *group)
{
    GPtrArray *wakeups = g_ptr_array_new();
    g_autoptr(GHashTable) places = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < group->rows->len; i++) {
        const Row *row = group->rows->pdata[i];
        const PlaceWakeups *place = wakeups_at(query->profile, row->thread, row->stack);
        if (!place || !may_have_wakeups(row->wait) || !g_hash_table_add(places, (PlaceWakeups *)place))
            continue;
        for (guint j = 0; j < place->list->len; j++) {
            Wakeup *wakeup = &g_array_index(place->list, Wakeup, j);
            if (wakeup->time_ns > query->range.begin_ns &&
                wakeup->time_ns - wakeup->waited_ns < query->range.end_ns)
                g_ptr_array_add(wakeups, wakeup);
        }
    }
    return wakeups;
}

static bool is_at(const Wakeup *wakeup, const WakeSite *site)
{
    WakeSite own = site_of(wakeup);
    return own.source == site->source && own.name == site->name && own.line == site->line;
}

/* Fills in who does most at the site, and from which of its stacks. */
static void find_typical(const Profile *profile, const GPtrArray *wakeups, const WakeSite *site, Waker *waker)
{
    g_auto(Ranking) threads = {0};
    g_auto(Ranking) stacks = {0};
    for (guint i = 0; i < wakeups->len; i++) {
        const Wakeup *wakeup = wakeups->pdata[i];
        if (is_at(wakeup, site))
            ranking_add(&threads, wakeup->waker, wakeup_weight_ns(profile, wakeup));
    }
    const Thread *chief = ranking_at(&threads, 0).key;
    for (guint i = 0; i < wakeups->len; i++) {
        const Wakeup *wakeup = wakeups->pdata[i];
        if (is_at(wakeup, site) && wakeup->waker == chief)
            ranking_add(&stacks, wakeup->stack, wakeup_weight_ns(profile, wakeup));
    }
    for (guint i = 0; i < wakeups->len && !waker->typical; i++) {
        const Wakeup *wakeup = wakeups->pdata[i];
        if (is_at(wakeup, site) && wakeup->waker == chief && wakeup->stack == ranking_at(&stacks, 0).key)
            waker->typical = wakeup;
    }
    waker->threads = chief ? ranking_size(&threads) : 0;
}

Waker waker_of(const Query *query, const Group *group)
{
    if (!g_hash_table_size(query->profile->wakeups) || query->counter || group_holder(group))
        return (Waker){0};
    g_autoptr(GPtrArray) wakeups = wakeups_of(query, group);
    if (!wakeups->len)
        return (Waker){0};
    Registry *known = registry_new(sizeof(WakeSite), sizeof(WakeSite));
    g_auto(Ranking) sites = {0};
    for (guint i = 0; i < wakeups->len; i++) {
        WakeSite site = site_of(wakeups->pdata[i]);
        ranking_add(&sites, registry_item(known, &site), wakeup_weight_ns(query->profile, wakeups->pdata[i]));
    }
    Ranked chief = ranking_at(&sites, 0);
    Waker waker = {.wakeups = wakeups->len, .weight_ns = chief.weight, .whole_ns = sites.total};
    find_typical(query->profile, wakeups, chief.key, &waker);
    registry_free(known);
    return waker;
}

bool wait_may_lead_to_waker(const Wait *wait)
{
    return wait && !wait->holder &&
           (wait->kind == WAIT_CONDITION || wait->kind == WAIT_LOCK || wait->kind == WAIT_POLL ||
            wait->kind == WAIT_OTHER);
}

bool row_leads_to_waker(const Query *query, const Row *row)
{
    const PlaceWakeups *place = row->role == ROLE_ACTIVE && wait_may_lead_to_waker(row->wait)
                                    ? wakeups_at(query->profile, row->thread, row->stack)
                                    : NULL;
    return place && place->wakers->len;
}

bool group_leads_to_waker(const Query *query, const Group *group)
{
    for (guint i = 0; i < group->rows->len; i++)
        if (row_leads_to_waker(query, group->rows->pdata[i]))
            return true;
    return false;
}

/* The threads that are still to be looked at, each once. */
typedef struct {
    const Thread *threads[MAX_SIGHTED];
    guint count;
} Suspects;

static void suspect(Suspects *suspects, const Thread *thread)
{
    for (guint i = 0; i < suspects->count; i++)
        if (suspects->threads[i] == thread)
            return;
    if (thread && suspects->count < MAX_SIGHTED)
        suspects->threads[suspects->count++] = thread;
}

/* The one who ended the very wait, if that was seen. Else those who usually do. */
static void suspect_wakers(Suspects *suspects, const PlaceWakeups *place, uint64_t time_ns)
{
    const Wakeup *ending = place ? wakeups_ending(place, time_ns) : NULL;
    if (ending)
        suspect(suspects, ending->waker);
    else if (place && share_of(place->threads_ns, place->weight_ns) >= USUAL_SHARE)
        for (guint i = 0; i < place->wakers->len; i++)
            suspect(suspects, place->wakers->pdata[i]);
}

static bool waits_alike(const Sample *sample, const WaitProbe *probe)
{
    return wait_may_lead_to_waker(sample->wait) && sample->stack &&
           stack_same_lines(stack_plain(sample->stack), stack_plain(probe->stack));
}

Sighting sight_waker(const Query *query, const WaitProbe *probe)
{
    const PlaceWakeups *place = wakeups_at(query->profile, probe->waiter, probe->stack);
    if (!place || !wait_may_lead_to_waker(probe->wait) || probe->time_ns == LATEST)
        return (Sighting){0};
    const Sample *own = timeline_sample_at(query->profile, probe->waiter, probe->time_ns);
    if (own && own->state == SAMPLE_WOKEN)
        return (Sighting){0};
    Suspects suspects;
    suspects.threads[0] = probe->waiter;
    suspects.count = 1;
    suspect_wakers(&suspects, place, probe->time_ns);
    for (guint i = 1; i < suspects.count; i++) {
        const Thread *thread = suspects.threads[i];
        const Sample *sample = timeline_sample_at(query->profile, thread, probe->time_ns);
        if (!sample || sample->state == SAMPLE_GONE)
            continue;
        /* One that has been woken from the same wait is the head of the queue. */
        if (waits_alike(sample, probe) && sample->state == SAMPLE_BLOCKED)
            suspect_wakers(&suspects, wakeups_at(query->profile, thread, sample->stack), probe->time_ns);
        else if (role_of(query->judge, thread, sample) == ROLE_ACTIVE)
            return (Sighting){thread, sample};
    }
    return (Sighting){0};
}
