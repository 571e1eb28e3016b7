#include "cli/top/bars.h"

#include "analysis/model/ranking.h"
#include "cli/top/screen/sheet.h"

#include <math.h>

typedef enum {
    MARK_RUNNING,
    MARK_RUNNABLE,
    MARK_BLOCKED,
    MARK_IDLE,
    MARK_COUNT,
} Mark;

static const struct {
    const char *name, *style, *ascii, *unicode;
} marks[MARK_COUNT] = {
    [MARK_RUNNING] = {"running", GREEN, "#", "▇"},
    [MARK_RUNNABLE] = {"runnable", YELLOW, "+", "▒"},
    [MARK_BLOCKED] = {"blocked", MAGENTA, "=", "▃"},
    [MARK_IDLE] = {"idle", DIM, ".", "·"},
};

typedef struct {
    double ns[MARK_COUNT];
} Mix;

typedef struct {
    Range range;
    int cells;
    Mix *mixes;
} Slices;

static void mix_add(Mix *mix, Times times, const Row *row, double share)
{
    mix->ns[MARK_RUNNING] += share * (double)times.running_ns;
    mix->ns[MARK_RUNNABLE] += share * (double)times.runnable_ns;
    mix->ns[row->role == ROLE_IDLE ? MARK_IDLE : MARK_BLOCKED] += share * (double)times.blocked_ns;
}

static void append_mark(GString *text, Mark mark, bool unicode)
{
    g_string_append_printf(text, "%s%s" PLAIN, marks[mark].style,
                           unicode ? marks[mark].unicode : marks[mark].ascii);
}

char *bars_shares(const ThreadTotal *total, int cells, bool unicode)
{
    Mix mix = {0};
    for (guint i = 0; i < total->rows->len; i++) {
        const Row *row = total->rows->pdata[i];
        mix_add(&mix, row->times, row, 1 / (double)times_wall(total->times));
    }
    GString *text = g_string_new(NULL);
    double share = 0;
    long drawn = 0;
    for (Mark mark = 0; mark < MARK_COUNT; mark++)
        for (share += mix.ns[mark]; drawn < lround(share * cells); drawn++)
            append_mark(text, mark, unicode);
    return g_string_free(text, FALSE);
}

static uint64_t slice_begin_ns(const Slices *slices, int cell)
{
    return slices->range.begin_ns + range_length(slices->range) * cell / slices->cells;
}

static void add_span(const Span *span, const Row *row, void *context)
{
    Slices *slices = context;
    uint64_t whole_ns = range_length(slices->range);
    if (!whole_ns || !range_length(span->range))
        return;
    int cell = (span->range.begin_ns - slices->range.begin_ns) * slices->cells / whole_ns;
    for (; cell < slices->cells && slice_begin_ns(slices, cell) < span->range.end_ns; cell++) {
        Range slice = {slice_begin_ns(slices, cell), slice_begin_ns(slices, cell + 1)};
        mix_add(&slices->mixes[cell], span->times, row,
                share_of(range_length(range_intersect(slice, span->range)), range_length(span->range)));
    }
}

char *bars_history(const Query *query, const ThreadTotal *total, int cells, bool unicode)
{
    g_autofree Mix *mixes = g_new0(Mix, cells);
    query_walk_timeline(query, total, add_span, &(Slices){query->range, cells, mixes});
    GString *text = g_string_new(NULL);
    for (const Mix *mix = mixes; mix < mixes + cells; mix++) {
        Mark most = 0;
        for (Mark mark = 0; mark < MARK_COUNT; mark++)
            most = mix->ns[mark] > mix->ns[most] ? mark : most;
        if (mix->ns[most] > 0)
            append_mark(text, most, unicode);
        else
            g_string_append_c(text, ' ');
    }
    return g_string_free(text, FALSE);
}

char *bars_legend(bool unicode)
{
    GString *text = g_string_new(NULL);
    for (Mark mark = 0; mark < MARK_COUNT; mark++) {
        append_mark(text, mark, unicode);
        g_string_append_printf(text, " %s  ", marks[mark].name);
    }
    return g_string_free(text, FALSE);
}
