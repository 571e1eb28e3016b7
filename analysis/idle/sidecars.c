#include "analysis/idle/sidecars.h"

#include "analysis/model/ranking.h"

/* A child that does more than this has a job. */
#define WORKING_SHARE 0.1

enum {
    MAX_GENERATIONS = 8 /* a reused PID can make a circle of parents */
};

typedef struct {
    const Process *parent;
    bool serves;
    const Process *root; /* the server's child that it is, or descends from; NULL if none */
    bool is_awaited;     /* of a root: its server waits for some part of it */
    bool is_in_use;      /* and not just for its exit */
    uint64_t dozes;      /* of a root, with all its parts */
    uint64_t running_ns; /* likewise */
} Relative;

static void note_family(Relative *family, History *history, const Process *process)
{
    const GPtrArray *children = history_children(history, process);
    for (guint i = 0; children && i < children->len; i++)
        family[((const Process *)children->pdata[i])->id].parent = process;
    family[process->id].serves = history_waits_for_clients(history, process);
}

static const Process *find_root(const Relative *family, const Process *process)
{
    for (int i = 0; i < MAX_GENERATIONS && !family[process->id].serves && family[process->id].parent; i++) {
        const Process *parent = family[process->id].parent;
        if (family[parent->id].serves)
            return process;
        process = parent;
    }
    return NULL;
}

bool wait_is_of_reaper(const Wait *wait, const Stack *stack)
{
    const Stack *script = stack ? stack->script : NULL;
    return wait->kind == WAIT_CHILD && script && script->frame->origin == ORIGIN_STANDARD_LIBRARY;
}

static void note_waits(Relative *family, const Process *process, const ProcessHistory *past)
{
    const GArray *places = past->places;
    const Process *root = family[process->id].root;
    for (guint i = 0; i < places->len; i++) {
        const WaitPlace *place = &g_array_index(places, WaitPlace, i);
        const Process *awaited = place->wait->holder ? family[place->wait->holder->process->id].root : NULL;
        if (awaited && awaited != root && !wait_is_of_reaper(place->wait, place->stack)) {
            family[awaited->id].is_awaited = true;
            family[awaited->id].is_in_use |= place->wait->kind != WAIT_CHILD;
        }
        if (root && wait_is_doze(place->wait))
            family[root->id].dozes += place->habit.samples;
    }
    if (root)
        family[root->id].running_ns += past->running_ns;
}

Sidecar *sidecars_find(const Profile *profile, History *history)
{
    const GPtrArray *processes = profile->processes;
    g_autofree Relative *family = g_new0(Relative, processes->len + 1);
    for (guint i = 0; i < processes->len; i++)
        note_family(family, history, processes->pdata[i]);
    for (guint i = 0; i < processes->len; i++)
        family[((const Process *)processes->pdata[i])->id].root = find_root(family, processes->pdata[i]);
    for (guint i = 0; i < processes->len; i++)
        note_waits(family, processes->pdata[i], history_study(history, processes->pdata[i]));

    Sidecar *sidecars = g_new0(Sidecar, processes->len + 1);
    for (guint id = 1; id <= processes->len; id++) {
        const Process *root = family[id].root, *server = root ? family[root->id].parent : NULL;
        if (!server || root->name == server->name)
            continue;
        const Relative *whole = &family[root->id];
        uint64_t life_ns = history_study(history, root)->life_ns;
        if (!whole->is_in_use && history_is_lifelong(history, server, life_ns) &&
            share_of(whole->running_ns, life_ns) < WORKING_SHARE)
            sidecars[id] = (Sidecar){server, life_ns / MAX(whole->dozes, 1), whole->is_awaited};
    }
    return sidecars;
}
