/* Chrome's trace events, for Perfetto. Each thread is a flame chart whose innermost slices are its states. */
#include "analysis/export/formats.h"
#include "analysis/export/json_stream.h"
#include "analysis/export/path.h"
#include "analysis/export/stretches.h"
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
    guint state;        /* its index in Chart.states */
    uint64_t begin_us;
    uint64_t end_us;
} TraceSlice;

typedef struct {
    Path *path;
    GArray *slices;             /* parents before their children */
    GArray *states;             /* of Stretch */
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

/* Leaves open the slices that the stretch shares with the one before it, and begins the rest. */
static void enter_stretch(Chart *chart, const Stretch *stretch, uint64_t begin_us)
{
    path_follow(chart->path, stretch->row);
    guint frames = MIN(chart->path->depth, MAX_FRAMES), kept = 0;
    while (kept < frames && kept + 1 < chart->depth &&
           frame_same_function(open_slice(chart, kept)->frame, frame_at(chart->path, kept)))
        kept++;
    if (kept == frames && chart->depth == frames + 1) {
        Stretch *state = &g_array_index(chart->states, Stretch, open_slice(chart, kept)->state);
        if (!state->row->wait && !stretch->row->wait) {
            stretch_join(state, stretch);
            return;
        }
    }
    for (chart->depth = kept; chart->depth < frames;)
        begin_slice(chart, (TraceSlice){.frame = frame_at(chart->path, chart->depth), .begin_us = begin_us});
    begin_slice(chart, (TraceSlice){.state = chart->states->len, .begin_us = begin_us});
    g_array_append_vals(chart->states, stretch, 1);
}

/* Both ends are rounded before any length is taken, so that no slice outlasts its parent. Time that no sample
 * carries has no place on the clock, and becomes a slice of no length at the end. */
static void add_stretch(const Stretch *stretch, void *context)
{
    Chart *chart = context;
    uint64_t begin_us = MAX(stretch->range.begin_ns / NS_PER_US, chart->end_us);
    if (begin_us > chart->end_us || !range_length(stretch->range))
        chart->depth = 0;
    enter_stretch(chart, stretch, begin_us);
    chart->end_us = MAX(stretch->range.end_ns / NS_PER_US, begin_us);
    for (guint depth = 0; depth < chart->depth; depth++)
        open_slice(chart, depth)->end_us = chart->end_us;
}

static void begin_event(FILE *out, char phase, const Thread *thread)
{
    fprintf(out, "\n{\"ph\":\"%c\",\"pid\":%u,\"tid\":%u", phase, thread->process->pid, thread->tid);
}

static char *state_name(const Stretch *state)
{
    if (!state->times.blocked_ns)
        return g_strdup(state->times.running_ns >= state->times.runnable_ns ? "running" : "runnable");
    const Wait *wait = state->row->wait;
    GString *name = g_string_new(state->row->role == ROLE_IDLE ? "idle" : "blocked");
    g_string_append_printf(name, ": %s%s%s", wait_kind_name(wait->kind), *wait->resource ? " " : "",
                           wait->resource);
    if (stretch_has_many_waits(state))
        g_string_append_printf(name, " (%s)", stretch_waits_text(state).text);
    return g_string_free(name, FALSE);
}

static void write_state(FILE *out, const Stretch *state)
{
    const Wait *wait = state->row->wait;
    g_autofree char *name = state_name(state);
    json_stream_text(out, ",\"cat\":\"state\",\"name\":", name);
    fprintf(out, ",\"args\":{\"running_ns\":%" PRIu64 ",\"runnable_ns\":%" PRIu64 ",\"blocked_ns\":%" PRIu64,
            state->times.running_ns, state->times.runnable_ns, state->times.blocked_ns);
    if (stretch_wait_count(state))
        fprintf(out, ",\"waits\":%" PRIu64, stretch_wait_count(state));
    if (state->seen_waits)
        fprintf(out, ",\"seen_waits\":%" PRIu64, state->seen_waits);
    if (wait && *wait->syscall)
        json_stream_text(out, ",\"syscall\":", wait->syscall);
    if (wait && wait->holder) {
        g_autofree char *holder = thread_text(wait->holder);
        json_stream_text(out, state->has_several_holders ? ",\"first_holder\":" : ",\"holder\":", holder);
    }
    fputc('}', out);
}

static void write_slice(FILE *out, const Thread *thread, const Chart *chart, const TraceSlice *slice)
{
    fputc(',', out);
    begin_event(out, 'X', thread);
    fprintf(out, ",\"ts\":%" PRIu64 ",\"dur\":%" PRIu64, slice->begin_us, slice->end_us - slice->begin_us);
    if (slice->frame) {
        json_stream_text(out, ",\"cat\":", slice->frame->flags & FRAME_KERNEL ? "kernel" : "user");
        json_stream_text(out, ",\"name\":", name_or_placeholder(slice->frame->function));
    } else {
        write_state(out, &g_array_index(chart->states, Stretch, slice->state));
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
    g_autoptr(GArray) states = g_array_new(FALSE, FALSE, sizeof(Stretch));
    Chart chart = {.path = &path, .slices = slices, .states = states, .end_us = track->end_us};
    stretches_walk(query, total, add_stretch, &chart);
    track->end_us = chart.end_us;
    for (guint i = 0; i < slices->len; i++)
        write_slice(out, thread, &chart, &g_array_index(slices, TraceSlice, i));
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
