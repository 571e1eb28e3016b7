#include "analysis/html/lane_marks.h"

#include "analysis/export/json_stream.h"
#include "analysis/export/stretches.h"
#include "analysis/html/slices.h"
#include "analysis/model/frames.h"
#include "base/clock.h"

#include <inttypes.h>

enum {
    LEAST_SLICES = 2, /* narrower waits, and gaps between waits, cannot be drawn apart */
    CHAIN_COLUMNS = 80,
};

typedef struct {
    FILE *json;
    uint64_t least_ns;
    Stretch open; /* has no row before the first wait */
    guint written;
} LaneWaits;

static void begin_mark(FILE *json, guint index, Range range, const char *text)
{
    fprintf(json, "%s{\"begin\":%" PRIu64 ",\"end\":%" PRIu64, json_stream_comma(index),
            range.begin_ns / NS_PER_US, range.end_ns / NS_PER_US);
    json_stream_text(json, ",\"text\":", text);
}

static void write_open(LaneWaits *lane)
{
    const Stretch *open = &lane->open;
    if (!open->row)
        return;
    uint64_t mean_ns = times_wall(open->times) / MAX(stretch_wait_count(open), 1);
    g_autofree char *text =
        stretch_wait_count(open)
            ? g_strdup_printf("%s of %s", stretch_waits_text(open).text, duration_text(mean_ns).text)
            : g_strdup(stretch_waits_text(open).text);
    begin_mark(lane->json, lane->written++, open->range, text);
    json_stream_flag(lane->json, ",\"many\":", stretch_has_many_waits(open));
    fputc('}', lane->json);
}

static bool stands_alone(const LaneWaits *lane, const Stretch *stretch)
{
    return stretch->is_one_wait && range_length(stretch->range) >= lane->least_ns;
}

static void add_stretch(const Stretch *stretch, void *context)
{
    LaneWaits *lane = context;
    if (!stretch->row->wait || !range_length(stretch->range))
        return;
    bool is_near = lane->open.row && stretch->range.begin_ns < lane->open.range.end_ns + lane->least_ns;
    if (is_near &&
        (!stretch->seen_waits || (!stands_alone(lane, &lane->open) && !stands_alone(lane, stretch)))) {
        stretch_join(&lane->open, stretch);
    } else if (stretch->seen_waits) {
        write_open(lane);
        lane->open = *stretch;
    }
}

void lane_waits_write(FILE *json, const Query *query, const ThreadTotal *thread)
{
    LaneWaits lane = {.json = json, .least_ns = LEAST_SLICES * slices_length_ns(query->range)};
    fputc('[', json);
    stretches_walk(query, thread, add_stretch, &lane);
    write_open(&lane);
    fputc(']', json);
}

void lane_stalls_write(FILE *json, const Stalls *stalls, const Thread *thread)
{
    fputc('[', json);
    for (guint i = 0, written = 0; i < stalls->list->len; i++) {
        const Stall *stall = &g_array_index(stalls->list, Stall, i);
        const Episode *episode = &stall->episode;
        if (episode->thread != thread || !stall->is_unusual)
            continue;
        g_autofree char *chain =
            call_chain_text(&(Page){0}, episode_code(episode), UINT32_MAX, CHAIN_COLUMNS);
        g_autofree char *text = g_strdup_printf(
            "A stall of %s%s at %s", episode->began_unseen || episode->ended_unseen ? "at least " : "",
            duration_text(range_length(episode->range)).text, chain);
        begin_mark(json, written++, episode->range, text);
        fputc('}', json);
    }
    fputc(']', json);
}
