#include "sampler/perf/births.h"

#include "sampler/perf/ring_set.h"

enum {
    RING_SIZE = 8 << 20,
    RECORD_SIZE = 40,
};

struct Births {
    const PerfScope *scope;
    RingSet rings;
    GArray *markers;      /* Fd */
    GPtrArray *meanings;  /* for each marker, the Heritage that it proves */
    GHashTable *heritage; /* a TID to one of those */
    bool lost_records;
};

Births *births_new(const PerfScope *scope)
{
    RingSet rings;
    if (!ring_sets_open(&rings, 1, RING_SIZE))
        return NULL;
    Births *births = g_new(Births, 1);
    *births = (Births){
        .scope = scope,
        .rings = rings,
        .markers = perf_events_new(),
        .meanings = g_ptr_array_new_with_free_func(g_free),
        .heritage = g_hash_table_new(NULL, NULL),
    };
    return births;
}

void births_free(Births *births)
{
    g_array_unref(births->markers);
    ring_set_close(&births->rings);
    g_hash_table_unref(births->heritage);
    g_ptr_array_unref(births->meanings);
    g_free(births);
}

bool births_mark(Births *births, pid_t tid, Heritage heritage)
{
    struct perf_event_attr marker = scope_follow(births->scope, perf_dummy());
    marker.context_switch = true;
    Heritage *tag = g_memdup2(&heritage, sizeof heritage);
    g_ptr_array_add(births->meanings, tag);
    return ring_set_feed(&births->rings, births->markers, marker, tid, ANY_CPU, NULL, tag);
}

static bool is_valid(const Heritage *heritage)
{
    return heritage && heritage->events->len > 0;
}

bool births_listen(Births *births)
{
    /* PERF_RECORD_LOST is written only before a ring's next record, which may never come. So assume a loss if
     * there is nearly a ring's worth to read. */
    size_t room = births->rings.size / RECORD_SIZE * 3 / 4;
    for (RingRecord next; !births->lost_records && ring_set_next(&births->rings, UINT64_MAX, &next);) {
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
