/* The sections of the summary, with every entry that is not tiny. */
#include "analysis/model/frames.h"
#include "analysis/render/causes.h"
#include "analysis/render/entries.h"
#include "analysis/render/views/idle_lines.h"
#include "analysis/render/views/views.h"
#include "analysis/tables/system.h"
#include "cli/top/details.h"
#include "cli/top/panes.h"

enum {
    HOT_SPOTS = 5 /* few, so that they cannot push the waits off the screen */
};

typedef struct {
    const char *title;
    GPtrArray *groups;
    uint64_t whole_ns;
    uint64_t total_ns;
} PaneSection;

static bool row_matches(const Listing *listing, const Row *row)
{
    for (const Stack *stack = row->stack; stack; stack = stack->caller)
        if (listing_matches(listing, stack->frame->function))
            return true;
    const Wait *wait = row->wait;
    return listing_matches(listing, thread_title(row->thread)) ||
           (wait && (listing_matches(listing, wait->resource) || listing_matches(listing, wait->syscall) ||
                     listing_matches(listing, wait_kind_name(wait->kind))));
}

static bool group_matches(const Listing *listing, const Group *group)
{
    for (guint i = 0; i < group->rows->len; i++)
        if (row_matches(listing, group->rows->pdata[i]))
            return true;
    return false;
}

static void offer(const Listing *listing, PaneSection *section, Group *group, uint64_t whole_ns)
{
    section->total_ns += times_wall(group->times);
    if (*listing->outlook.search ? group_matches(listing, group)
                                 : share_of(times_wall(group->times), whole_ns) >= DEFAULT_MIN_SHARE)
        g_ptr_array_add(section->groups, group);
}

/* Its place in the program, and a count to tell apart the entries that share that. */
static char *group_key(const Group *group, GHashTable *seen)
{
    const Row *row = group->typical;
    const Stack *own = stack_own_code(row->stack);
    char *place =
        g_strdup_printf("%s %u %s", own ? own->frame->function : "", own && row->wait ? own->frame->line : 0,
                        row->wait ? row->wait->syscall : "");
    guint count = GPOINTER_TO_UINT(g_hash_table_lookup(seen, place));
    g_hash_table_replace(seen, place, GUINT_TO_POINTER(count + 1));
    return g_strdup_printf("%s %u", place, count);
}

static void list_section(Listing *listing, const PaneSection *section, GHashTable *seen)
{
    const Query *query = listing->outlook.query;
    Page *page = &listing->body->page;
    if (section->groups->len)
        page_line(page, BOLD "%s", section->title);
    g_autoptr(GPtrArray) waits = g_ptr_array_new();
    for (guint i = 0; i < section->groups->len; i++)
        if (((const Group *)section->groups->pdata[i])->typical->wait)
            g_ptr_array_add(waits, section->groups->pdata[i]);
    g_autoptr(Holders) holders = holders_new(query, waits);

    for (guint i = 0; i < section->groups->len; i++) {
        if (!listing_has_room(listing))
            continue;
        const Group *group = section->groups->pdata[i];
        g_autofree char *key = group_key(group, seen);
        g_autoptr(Holding) holding = group->typical->wait ? holders_explain(holders, group) : NULL;
        EntryStyle style = {query, section->whole_ns, .brief = !listing_begin_entry(listing, key, false)};
        if (group->typical->wait)
            wait_entry_print(page, group, holding, style);
        else
            hot_spot_print(page, group, style);
        Page *details = listing_end_entry(listing);
        if (details)
            details_print_group(details, query, group, holding);
    }
}

void waits_pane_list(Listing *listing)
{
    const Query *query = listing->outlook.query;
    uint64_t whole_ns = times_wall(query_active_times(query));
    g_auto(SortedWaits) sorted = system_sort_waits(query, query->rows);
    g_autoptr(GPtrArray) hot_spots = groups_of_hot_spots(query->rows);
    PaneSection uninterruptible = {UNINTERRUPTIBLE_TITLE, g_ptr_array_new(), .whole_ns = whole_ns};
    PaneSection waits = {system_is_subject(query) ? OTHER_WAITS_TITLE : "Where it waits", g_ptr_array_new(),
                         .whole_ns = whole_ns};
    PaneSection work = {"Where it computes or waits for a CPU", g_ptr_array_new(), .whole_ns = whole_ns};
    PaneSection delegated = {"Where it waits for its own threads and children", .groups = g_ptr_array_new()};
    PaneSection parked = {PARKED_TITLE, .groups = g_ptr_array_new()};
    for (guint i = 0; i < sorted.uninterruptible->len; i++)
        offer(listing, &uninterruptible, sorted.uninterruptible->pdata[i],
              MIN(whole_ns, range_length(query->range)));
    for (guint i = 0; i < sorted.others->len; i++) {
        Group *group = sorted.others->pdata[i];
        Role role = query_folds_idle(query) ? group->typical->role : ROLE_ACTIVE;
        if (role != ROLE_IDLE && role != ROLE_BACKGROUND)
            offer(listing,
                  role == ROLE_DELEGATING ? &delegated
                  : role == ROLE_PARKED   ? &parked
                                          : &waits,
                  group, whole_ns);
    }
    for (guint i = 0; i < hot_spots->len; i++)
        offer(listing, &work, hot_spots->pdata[i], whole_ns);
    bool waits_first = waits.total_ns >= work.total_ns;
    if (!waits_first && waits.groups->len && work.groups->len > HOT_SPOTS && !*listing->outlook.search)
        g_ptr_array_set_size(work.groups, HOT_SPOTS);

    deadlocks_print(&listing->body->page, query, G_MAXUINT);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const PaneSection *sections[] = {&uninterruptible, waits_first ? &waits : &work,
                                     waits_first ? &work : &waits, &parked, &delegated};
    for (size_t i = 0; i < G_N_ELEMENTS(sections); i++) {
        list_section(listing, sections[i], seen);
        g_ptr_array_unref(sections[i]->groups);
    }
    background_line_print(&listing->body->page, query);
    idle_line_print(&listing->body->page, query);
}
