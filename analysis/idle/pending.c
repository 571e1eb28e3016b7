#include "analysis/idle/pending.h"

#include "analysis/model/ranking.h"

#define MOST_OF_THE_TIME 0.6

/* Requests that got stuck just before a short recording are stale for only the end of it. */
#define STALE_SHARE 0.25

/* A few looks catch a healthy server with a request in hand, but that is a fresh one. */
#define FRESH_NS (STALE_NS / 25)
#define SELDOM_SHARE 0.25

/* Looks in order. The samples of one look share their time, which counts once. */
typedef struct {
    double count_ns;
    uint64_t length_ns;
    uint64_t until_ns;
} BacklogPresence;

typedef struct {
    BacklogPresence watched, any, aged, queued, unanswered, stale;
    uint64_t longest_ns;
} ProcessPresence;

static void add_presence(BacklogPresence *presence, const BacklogSample *sample)
{
    presence->count_ns += (double)sample->count * (double)sample->length_ns;
    presence->length_ns += sample->time_ns > presence->until_ns ? sample->length_ns : 0;
    presence->until_ns = MAX(presence->until_ns, sample->time_ns);
}

static double usual_count(BacklogPresence presence, uint64_t watched_ns)
{
    return share_of(presence.length_ns, watched_ns) >= MOST_OF_THE_TIME
               ? presence.count_ns / (double)watched_ns
               : 0;
}

PendingWork *pending_work_of(const Profile *profile)
{
    guint count = profile->processes->len + 1;
    g_autofree ProcessPresence *seen = g_new0(ProcessPresence, count);
    for (guint i = 0; i < profile->backlogs->len; i++) {
        const BacklogSample *sample = &g_array_index(profile->backlogs, BacklogSample, i);
        ProcessPresence *process = &seen[sample->process->id];
        add_presence(&process->watched, sample);
        if (sample->type != BACKLOG_NONE)
            add_presence(&process->any, sample);
        if (sample->type != BACKLOG_NONE && sample->oldest_ns >= FRESH_NS)
            add_presence(&process->aged, sample);
        if (sample->type == BACKLOG_ACCEPTS || sample->type == BACKLOG_UNREAD)
            add_presence(&process->queued, sample);
        if (sample->type == BACKLOG_UNANSWERED) {
            add_presence(&process->unanswered, sample);
            process->longest_ns = MAX(process->longest_ns, sample->oldest_ns);
        }
        if (sample->type == BACKLOG_UNANSWERED && sample->oldest_ns >= STALE_NS)
            add_presence(&process->stale, sample);
    }
    PendingWork *work = g_new(PendingWork, count);
    for (guint i = 0; i < count; i++) {
        uint64_t watched_ns = seen[i].watched.length_ns;
        double unanswered = usual_count(seen[i].unanswered, watched_ns);
        bool is_stale = share_of(seen[i].stale.length_ns, watched_ns) >= STALE_SHARE;
        work[i] = (PendingWork){
            .queued = usual_count(seen[i].queued, watched_ns),
            .unanswered = unanswered,
            .stale = is_stale ? unanswered : 0,
            .longest_ns = seen[i].longest_ns,
            .is_clear = watched_ns && share_of(seen[i].any.length_ns, watched_ns) < MOST_OF_THE_TIME &&
                        share_of(seen[i].aged.length_ns, watched_ns) < SELDOM_SHARE,
        };
    }
    return work;
}
