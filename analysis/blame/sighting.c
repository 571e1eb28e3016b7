#include "analysis/blame/sighting.h"

/* How little a thread says about why its process is slow. */
typedef enum {
    TELLING,
    PAUSING,    /* on a condition, so most likely for another thread; or in a sleep */
    DELEGATING, /* to its own threads or children, or to a client */
    ASLEEP,     /* as a timer, or parked */
    IDLE,
} Dullness;

static Dullness dullness_of(const Query *query, const Thread *thread, const Sample *sample)
{
    const Wait *wait = sample->wait;
    if (!wait)
        return TELLING;
    Role role = role_of(query->judge, thread, sample);
    if (role == ROLE_BACKGROUND || role == ROLE_PARKED)
        return ASLEEP;
    if (role == ROLE_IDLE)
        return wait->kind == WAIT_SLEEP && wait->flags & WAIT_TIMED ? ASLEEP : IDLE;
    if (role == ROLE_DELEGATING || (wait->kind == WAIT_NETWORK && wait->flags & WAIT_INBOUND))
        return DELEGATING;
    return wait->kind == WAIT_CONDITION || wait->kind == WAIT_SLEEP ? PAUSING : TELLING;
}

/* The thread that serves a connection answers for it, unless it rests while another works or sleeps on the
 * job: it may have handed the request on. */
static Sighting prefer_server(const Query *query, Sighting server, Sighting other, Dullness other_dullness)
{
    bool other_works =
        other_dullness == TELLING || (other_dullness == PAUSING && other.sample->wait->kind == WAIT_SLEEP);
    return other_works && dullness_of(query, server.thread, server.sample) > PAUSING ? other : server;
}

Sighting sight_holder(const Query *query, const HolderIndex *index, const WaitProbe *probe)
{
    const GPtrArray *threads = holder_index_find(index, probe->wait);
    Sighting best = {.thread = probe->wait->holder};
    Sighting server = {0};
    bool has_server = probe->wait->flags & WAIT_HOLDER_SERVES;
    Dullness least = IDLE;
    for (guint i = 0; threads && i < threads->len; i++) {
        const Thread *thread = threads->pdata[i];
        const Sample *sample = probe->time_ns == LATEST
                                   ? thread_last_sample(thread)
                                   : timeline_sample_at(query->profile, thread, probe->time_ns);
        if (!sample || (thread == probe->waiter && threads->len > 1))
            continue;
        Dullness dullness = threads->len > 1 ? dullness_of(query, thread, sample) : TELLING;
        if (has_server && thread->tid == probe->wait->holder->tid)
            server = (Sighting){thread, sample};
        if (dullness <= least) {
            best = (Sighting){thread, sample};
            least = dullness;
        }
        if (least == TELLING && probe->time_ns != LATEST && (!has_server || server.sample))
            break;
    }
    return server.sample ? prefer_server(query, server, best, least) : best;
}
