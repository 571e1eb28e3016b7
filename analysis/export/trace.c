/* Chrome's trace events, for Perfetto. Each thread is a flame chart whose innermost slices are its states. */
#include "analysis/export/formats.h"
#include "analysis/export/json_stream.h"
#include "analysis/export/path.h"
#include "analysis/render/words.h"
#include "analysis/tables/flat.h"
#include "base/clock.h"

#include <inttypes.h>

enum {
    MAX_FRAMES = 200,      /* Perfetto drops slices that are nested much deeper */
    INNERMOST_FRAMES = 50, /* kept of a stack that is too deep */
};

static const Frame left_out = {.function = "[frames left out]", .module = &(const Module){.name = ""}};

typedef struct {
    const Frame *frame; /* NULL in a state */
    const Row *row;     /* of a state */
    Times times;        /* of a state */
    uint64_t begin_us;
    uint64_t end_us;
} TraceSlice;

typedef struct {
    Path *path;
    GArray *slices;             /* parents before their children */
    guint open[MAX_FRAMES + 1]; /* the slices that reach `end_us`, by depth; the last is a state */
    guint depth;
    uint64_t end_us;
} Chart;

static TraceSlice *open_slice(const Chart *chart, guint depth)
{
    return &g_array_index(chart->slices, TraceSlice, chart->open[depth]);
}

static void begin_slice(Chart *chart, TraceSlice slice)
{
    chart->open[chart->depth++] = chart->slices->len;
    g_array_append_val(chart->slices, slice);
}

static const Frame *frame_at(const Path *path, guint depth)
{
    const guint cut = MAX_FRAMES - INNERMOST_FRAMES - 1;
    if (path->depth <= MAX_FRAMES || depth < cut)
        return path->frames[depth];
    return depth == cut ? &left_out : path->frames[path->depth - (MAX_FRAMES - depth)];
}

static bool is_same_state(const Row *a, const Row *b)
{
    return a->wait == b->wait && a->role == b->role;
}

/* Leaves open the slices that the row shares with the one before it, and begins the rest. */
static void enter_row(Chart *chart, const Row *row, uint64_t begin_us)
{
    path_follow(chart->path, row);
    guint frames = MIN(chart->path->depth, MAX_FRAMES), kept = 0;
    while (kept < frames && kept + 1 < chart->depth &&
           frame_same_function(open_slice(chart, kept)->frame, frame_at(chart->path, kept)))
        kept++;
    if (kept == frames && chart->depth == frames + 1 && is_same_state(open_slice(chart, kept)->row, row))
        return;
    for (chart->depth = kept; chart->depth < frames;)
        begin_slice(chart, (TraceSlice){.frame = frame_at(chart->path, chart->depth), .begin_us = begin_us});
    begin_slice(chart, (TraceSlice){.row = row, .begin_us = begin_us});
}

/* Both ends are rounded before any length is taken, so that no slice outlasts its parent. Time that no sample
 * carries has no place on the clock, and becomes a slice of no length at the end. */
static void add_span(const Span *span, const Row *row, void *context)
{
    Chart *chart = context;
    uint64_t begin_us = MAX(span->range.begin_ns / NS_PER_US, chart->end_us);
    if (begin_us > chart->end_us || !range_length(span->range))
        chart->depth = 0;
    enter_row(chart, row, begin_us);
    chart->end_us = MAX(span->range.end_ns / NS_PER_US, begin_us);
    for (guint depth = 0; depth < chart->depth; depth++)
        open_slice(chart, depth)->end_us = chart->end_us;
    times_add(&open_slice(chart, chart->depth - 1)->times, span->times);
}

static void begin_event(FILE *out, char phase, const Thread *thread)
{
    fprintf(out, "\n{\"ph\":\"%c\",\"pid\":%u,\"tid\":%u", phase, thread->process->pid, thread->tid);
}

static void write_state(FILE *out, const TraceSlice *slice)
{
    const Wait *wait = slice->row->wait;
    g_autofree char *name =
        wait ? g_strdup_printf("%s: %s %s", slice->row->role == ROLE_IDLE ? "idle" : "blocked",
                               wait_kind_name(wait->kind), wait->resource)
             : NULL;
    const char *awake = slice->times.running_ns >= slice->times.runnable_ns ? "running" : "runnable";
    json_stream_text(out, ",\"cat\":\"state\",\"name\":", slice->times.blocked_ns ? g_strchomp(name) : awake);
    fprintf(out, ",\"args\":{\"running_ns\":%" PRIu64 ",\"runnable_ns\":%" PRIu64 ",\"blocked_ns\":%" PRIu64,
            slice->times.running_ns, slice->times.runnable_ns, slice->times.blocked_ns);
    if (wait && *wait->syscall)
        json_stream_text(out, ",\"syscall\":", wait->syscall);
    if (wait && wait->holder) {
        g_autofree char *holder = thread_text(wait->holder);
        json_stream_text(out, ",\"holder\":", holder);
    }
    fputc('}', out);
}

static void write_slice(FILE *out, const Thread *thread, const TraceSlice *slice)
{
    fputc(',', out);
    begin_event(out, 'X', thread);
    fprintf(out, ",\"ts\":%" PRIu64 ",\"dur\":%" PRIu64, slice->begin_us, slice->end_us - slice->begin_us);
    if (slice->frame) {
        json_stream_text(out, ",\"cat\":", slice->frame->flags & FRAME_KERNEL ? "kernel" : "user");
        json_stream_text(out, ",\"name\":", name_or_placeholder(slice->frame->function));
    } else {
        write_state(out, slice);
    }
    fputc('}', out);
}

static void write_name(FILE *out, const Thread *thread, const char *kind, const char *name)
{
    begin_event(out, 'M', thread);
    json_stream_text(out, ",\"name\":", kind);
    json_stream_text(out, ",\"args\":{\"name\":", name_or_placeholder(name));
    fputs("}}", out);
}

/* A track is a PID and a TID. After an exec it goes on with another Thread. */
typedef struct {
    struct {
        uintptr_t pid;
        uintptr_t tid;
    } key;
    uint64_t end_us;
} TraceTrack;

static void write_thread(FILE *out, const Query *query, const ThreadTotal *total, Registry *tracks)
{
    const Thread *thread = total->thread;
    write_name(out, thread, "process_name", process_label(thread->process));
    fputc(',', out);
    write_name(out, thread, "thread_name", thread_label(thread));

    TraceTrack *track = registry_item(tracks, &(TraceTrack){.key = {thread->process->pid, thread->tid}});
    g_auto(Path) path = path_init();
    g_autoptr(GArray) slices = g_array_new(FALSE, FALSE, sizeof(TraceSlice));
    Chart chart = {.path = &path, .slices = slices, .end_us = track->end_us};
    query_walk_timeline(query, total, add_span, &chart);
    track->end_us = chart.end_us;
    for (guint i = 0; i < slices->len; i++)
        write_slice(out, thread, &g_array_index(slices, TraceSlice, i));
}

void trace_write(FILE *out, const Query *query)
{
    json_stream_text(out, "{\"otherData\":{\"version\":", EXPORTER);
    json_stream_text(out, ",\"target\":", query->profile->start.target);
    if (query->profile->early_end)
        json_stream_text(out, ",\"incomplete\":", query->profile->early_end);
    fputs("},\"traceEvents\":[", out);
    g_autoptr(Registry) tracks = REGISTRY_OF(TraceTrack);
    for (guint i = 0; i < query->threads->len; i++) {
        fputs(json_stream_comma(i), out);
        write_thread(out, query, query->threads->pdata[i], tracks);
    }
    fputs("]}\n", out);
}
