#include "sampler/probes/births.h"

enum {
    RING_SIZE = 8 << 20,
    RECORD_SIZE = 40,
};

struct Births {
    const GroupSetup *setup;
    RingSet *rings;
    GArray *markers;      /* Fd */
    GPtrArray *meanings;  /* for each marker, the Heritage that it proves */
    GHashTable *heritage; /* a TID to one of those */
    bool lost_records;
};

Births *births_new(const GroupSetup *setup)
{
    RingSet *rings = ring_set_new(RING_SIZE);
    if (!rings)
        return NULL;
    Births *births = g_new(Births, 1);
    *births = (Births){
        .setup = setup,
        .rings = rings,
        .markers = events_new(),
        .meanings = g_ptr_array_new_with_free_func(g_free),
        .heritage = g_hash_table_new(NULL, NULL),
    };
    return births;
}

void births_free(Births *births)
{
    g_array_unref(births->markers);
    ring_set_free(births->rings);
    g_hash_table_unref(births->heritage);
    g_ptr_array_unref(births->meanings);
    g_free(births);
}

static bool open_marker(Births *births, pid_t tid, Heritage meaning)
{
    struct perf_event_attr marker = event_group_following(births->setup->scope, events_dummy());
    marker.context_switch = true;
    Heritage *tag = g_memdup2(&meaning, sizeof meaning);
    g_ptr_array_add(births->meanings, tag);
    return ring_set_feed(births->rings, births->markers, marker, (PerfTarget){tid, ANY_CPU}, NULL, tag);
}

bool births_open_group(Births *births, EventGroup *group, pid_t tid)
{
    if (open_marker(births, tid, (Heritage){group, false}) &&
        event_group_open(group, births->setup, (PerfTarget){tid, ANY_CPU}) &&
        open_marker(births, tid, (Heritage){group, true}))
        return true;
    event_group_close(group);
    return false;
}

static bool is_valid(const Heritage *heritage)
{
    return heritage && heritage->group->events->len > 0;
}

bool births_listen(Births *births)
{
    /* The kernel tells of a loss only with the ring's next record, which may never come. So it goes by how
     * much there is to read. */
    size_t room = ring_set_size(births->rings) / RECORD_SIZE * 3 / 4;
    for (RingRecord next; !births->lost_records && ring_set_next(births->rings, &next);) {
        births->lost_records = --room == 0;
        if (is_valid(next.tag) && !births_heritage(births, next.origin.tid).is_whole)
            g_hash_table_insert(births->heritage, GINT_TO_POINTER(next.origin.tid), next.tag);
    }
    return !births->lost_records;
}

Heritage births_heritage(const Births *births, pid_t tid)
{
    const Heritage *heritage = g_hash_table_lookup(births->heritage, GINT_TO_POINTER(tid));
    return is_valid(heritage) ? *heritage : (Heritage){0};
}
