#include "analysis/incidents/triggers.h"

#include "analysis/model/frames.h"
#include "analysis/render/causes.h"
#include "analysis/render/findings_print.h"
#include "analysis/render/views/stalls_view.h"
#include "base/cache.h"

#define LEAD_NS (10 * NS_PER_S)     /* before an incident: it shows what is usual */
#define AFTERMATH_NS (NS_PER_S / 2) /* at least */
#define PATIENCE_NS (3 * NS_PER_S)  /* for a stall that is past the limit to end */
#define SIGNAL_SPAN_NS (30 * NS_PER_S)

enum {
    MOST_CAUSES = 1024,
    MOST_DEADLOCK_MEMBERS = 8,
};

/* So many at once, and one more after each interval. */
typedef struct {
    uint64_t burst;
    uint64_t interval_ns;
} RepeatLimit;

static const RepeatLimit limit_per_cause = {.burst = 5, .interval_ns = 600 * NS_PER_S};
static const RepeatLimit limit_per_trigger = {.burst = 20, .interval_ns = 60 * NS_PER_S};

struct Triggers {
    uint64_t stall_ns;
    const Filter *filter;
    Page page;
    uint64_t looked_ns;         /* all that happened before is dealt with */
    uint64_t stalls_from_ns;    /* those that began earlier are dealt with */
    uint64_t deadlocks_from_ns; /* likewise */
    GHashTable *limits;         /* from a trigger or a cause to the time at which its burst is whole again */
    uint64_t left_out;
};

/* A span of the ring, ready to be asked. */
typedef struct {
    uint64_t origin_ns;
    uint64_t end_ns;
    Profile *profile;
    Query *query;
} RingView;

static RingView ring_view_open(const Triggers *triggers, const SegmentRing *ring, uint64_t from_ns)
{
    RingView view = {.end_ns = segment_ring_end_ns(ring), .profile = profile_new()};
    view.profile->hides_machinery = !triggers->filter->native;
    view.origin_ns = segment_ring_play_span(ring, from_ns, view.end_ns, profile_sink(view.profile));
    view.query = query_new(view.profile, triggers->filter);
    return view;
}

static void ring_view_close(RingView *view)
{
    query_free(view->query);
    profile_free(view->profile);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RingView, ring_view_close)

static uint64_t earlier_by(uint64_t time_ns, uint64_t span_ns)
{
    return time_ns - MIN(time_ns, span_ns);
}

/* What is already under way where the view begins was seen by an earlier look, unless the run begins there.
 */
static bool is_new(const RingView *view, uint64_t begin_ns, uint64_t from_ns)
{
    return view->origin_ns + begin_ns >= from_ns && (begin_ns > 0 || view->origin_ns == 0);
}

static uint64_t *limit_state(Triggers *triggers, const char *key)
{
    if (!g_hash_table_contains(triggers->limits, key))
        g_hash_table_insert(triggers->limits, g_strdup(key), g_new0(uint64_t, 1));
    return g_hash_table_lookup(triggers->limits, key);
}

static bool limit_allows(RepeatLimit limit, uint64_t whole_ns, uint64_t now_ns)
{
    return whole_ns <= now_ns + (limit.burst - 1) * limit.interval_ns;
}

/* A cause has a limit of its own, so that one that recurs all night does not crowd out a rare one. */
static bool admit(Triggers *triggers, const char *trigger, const Stack *code, uint64_t now_ns)
{
    g_autofree char *cause =
        g_strdup_printf("%s %s:%u", trigger, code ? code->frame->function : "", code ? code->frame->line : 0);
    cache_trim((Cache){triggers->limits, MOST_CAUSES});
    uint64_t *of_cause = limit_state(triggers, cause), *of_trigger = limit_state(triggers, trigger);
    if (!limit_allows(limit_per_cause, *of_cause, now_ns) ||
        !limit_allows(limit_per_trigger, *of_trigger, now_ns)) {
        triggers->left_out++;
        return false;
    }
    *of_cause = MAX(*of_cause, now_ns) + limit_per_cause.interval_ns;
    *of_trigger = MAX(*of_trigger, now_ns) + limit_per_trigger.interval_ns;
    return true;
}

/* `begin_ns` is in the view's time. */
static Incident *incident_new(const char *trigger, const RingView *view, uint64_t begin_ns)
{
    Incident *incident = g_new(Incident, 1);
    *incident = (Incident){
        .trigger = trigger,
        .unix_time_ns = view->profile->start.unix_time_ns + begin_ns,
        .from_ns = earlier_by(view->origin_ns + begin_ns, LEAD_NS),
        .to_ns = view->end_ns,
    };
    return incident;
}

void incident_free(Incident *incident)
{
    free(incident->finding);
    g_free(incident);
}

/* A page whose text becomes the incident's finding when its scope ends. */
typedef struct {
    Page page;
    size_t size;
} FindingPage;

static Page *finding_page_open(FindingPage *finding, const Triggers *triggers, Incident *incident)
{
    finding->page = triggers->page;
    finding->page.out = open_memstream(&incident->finding, &finding->size);
    return &finding->page;
}

static void finding_page_close(FindingPage *finding)
{
    g_clear_pointer(&finding->page.out, fclose);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FindingPage, finding_page_close)

static void add_incident(Triggers *triggers, GPtrArray *incidents, Incident *incident)
{
    incident->left_out = triggers->left_out;
    triggers->left_out = 0;
    g_ptr_array_add(incidents, incident);
}

/* Its threads are stalled too, but the deadlock says more. */
static void check_deadlocks(Triggers *triggers, const RingView *view, GPtrArray *incidents)
{
    g_autoptr(GPtrArray) deadlocks = deadlocks_find(view->query);
    for (guint i = 0; i < deadlocks->len; i++) {
        const Deadlock *deadlock = deadlocks->pdata[i];
        if (!is_new(view, deadlock->range.begin_ns, triggers->deadlocks_from_ns))
            continue;
        triggers->deadlocks_from_ns = triggers->stalls_from_ns = view->end_ns;
        const Sample *sample = g_array_index(deadlock->members, Member, 0).sample;
        if (!admit(triggers, "deadlock", stack_own_code(stack_plain(sample->stack)), view->end_ns))
            return;
        Incident *incident = incident_new("deadlock", view, deadlock->range.begin_ns);
        g_auto(FindingPage) finding = {0};
        deadlocks_print(finding_page_open(&finding, triggers, incident), view->query, MOST_DEADLOCK_MEMBERS);
        add_incident(triggers, incidents, incident);
    }
}

/* The new stall that began first, or NULL. */
static const Stall *first_new_stall(const Triggers *triggers, const RingView *view, const Stalls *stalls)
{
    const Stall *first = NULL;
    for (guint i = 0; i < stalls->list->len; i++) {
        const Stall *stall = &g_array_index(stalls->list, Stall, i);
        if (is_new(view, stall->episode.range.begin_ns, triggers->stalls_from_ns) &&
            (!first || stall->episode.range.begin_ns < first->episode.range.begin_ns))
            first = stall;
    }
    return first;
}

/* Stalls that overlap are one incident. The first tells of it, as the others are likely to be its victims.
 * False if there is a stall whose end is yet to be awaited. */
static bool check_stalls(Triggers *triggers, const RingView *view, bool is_last, GPtrArray *incidents)
{
    g_auto(Stalls) stalls = stalls_past(view->query, triggers->stall_ns);
    for (const Stall *stall; (stall = first_new_stall(triggers, view, &stalls));) {
        Range range = stall->episode.range;
        uint64_t end_ns =
            view->origin_ns + MIN(range.end_ns, range.begin_ns + triggers->stall_ns + PATIENCE_NS);
        if (end_ns + AFTERMATH_NS > view->end_ns && !is_last)
            return false;
        triggers->stalls_from_ns = end_ns;
        if (!admit(triggers, "stall", episode_code(&stall->episode), view->end_ns))
            continue;
        Incident *incident = incident_new("stall", view, range.begin_ns);
        incident->to_ns = MIN(view->origin_ns + range.end_ns + AFTERMATH_NS, view->end_ns);
        g_auto(FindingPage) finding = {0};
        stall_story_print(finding_page_open(&finding, triggers, incident), view->query, stall);
        add_incident(triggers, incidents, incident);
    }
    return true;
}

/* From this far before the previous look, any stall that it could not yet tell is seen from its start. */
static uint64_t overlap_ns(const Triggers *triggers)
{
    return LEAD_NS + triggers->stall_ns;
}

bool triggers_look(Triggers *triggers, const SegmentRing *ring, bool is_last, GPtrArray *incidents)
{
    g_auto(RingView) view =
        ring_view_open(triggers, ring, earlier_by(triggers->looked_ns, overlap_ns(triggers)));
    check_deadlocks(triggers, &view, incidents);
    if (!check_stalls(triggers, &view, is_last, incidents))
        return false;
    triggers->looked_ns = view.end_ns;
    return true;
}

Incident *triggers_signal(const Triggers *triggers, const SegmentRing *ring)
{
    g_auto(RingView) view =
        ring_view_open(triggers, ring, earlier_by(segment_ring_end_ns(ring), SIGNAL_SPAN_NS));
    Incident *incident = incident_new("signal", &view, view.end_ns - view.origin_ns);
    incident->from_ns = view.origin_ns;
    g_autoptr(Findings) findings = findings_of(view.query);
    g_auto(FindingPage) finding = {0};
    findings_head_print(finding_page_open(&finding, triggers, incident), findings, INT_MAX);
    return incident;
}

uint64_t triggers_left_out(const Triggers *triggers)
{
    return triggers->left_out;
}

uint64_t triggers_window_ns(const Triggers *triggers)
{
    return MAX(SIGNAL_SPAN_NS, overlap_ns(triggers) + TRIGGERS_LONGEST_INTERVAL_NS + 2 * PATIENCE_NS);
}

Triggers *triggers_new(uint64_t stall_ns, const Filter *filter, Page page)
{
    Triggers *triggers = g_new(Triggers, 1);
    *triggers = (Triggers){
        .stall_ns = stall_ns,
        .filter = filter,
        .page = page,
        .limits = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
    };
    return triggers;
}

void triggers_free(Triggers *triggers)
{
    g_hash_table_unref(triggers->limits);
    g_free(triggers);
}
