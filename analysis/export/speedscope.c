/* speedscope's own JSON: a sampled profile for each thread, in time order. */
#include "analysis/export/formats.h"
#include "analysis/export/json_stream.h"
#include "analysis/export/path.h"
#include "analysis/render/words.h"

#include <inttypes.h>

/* Consecutive samples of one row. */
typedef struct {
    const Row *row; /* NULL for a pause in the recording */
    uint64_t weight_ns;
} SampleRun;

typedef struct {
    GArray *runs;
    Range range;
    /* The viewer lays samples end to end. What a filter leaves has no place on the clock, and is closed up.
     */
    bool keeps_gaps;
} Strip;

typedef struct {
    FILE *out;
    Path *path;
    Registry *functions;
    const char *unit;
} Document;

static void add_run(GArray *runs, const Row *row, uint64_t weight_ns)
{
    if (!runs->len || g_array_index(runs, SampleRun, runs->len - 1).row != row)
        g_array_append_vals(runs, &(SampleRun){.row = row}, 1);
    g_array_index(runs, SampleRun, runs->len - 1).weight_ns += weight_ns;
}

static void add_span(const Span *span, const Row *row, void *context)
{
    Strip *strip = context;
    if (!strip->runs->len)
        strip->range.begin_ns = span->range.begin_ns;
    else if (strip->keeps_gaps && span->range.begin_ns > strip->range.end_ns)
        add_run(strip->runs, NULL, span->range.begin_ns - strip->range.end_ns);
    strip->range.end_ns = span->range.end_ns;
    add_run(strip->runs, row, times_wall(span->times));
}

static void write_stack(Document *document, const Row *row)
{
    path_follow(document->path, row);
    for (guint i = 0; i < document->path->depth; i++) {
        Function function = function_of(document->path->frames[i]);
        fprintf(document->out, "%s%u", json_stream_comma(i), registry_number(document->functions, &function));
    }
}

static void write_profile(Document *document, const char *name, const GArray *runs, uint64_t begin_ns)
{
    FILE *out = document->out;
    json_stream_text(out, "\n{\"type\":\"sampled\",\"unit\":", document->unit);
    json_stream_text(out, ",\"name\":", name);
    fputs(",\"samples\":[", out);
    for (guint i = 0; i < runs->len; i++) {
        fprintf(out, "%s[", json_stream_comma(i));
        if (g_array_index(runs, SampleRun, i).row)
            write_stack(document, g_array_index(runs, SampleRun, i).row);
        fputc(']', out);
    }
    fputs("],\"weights\":[", out);
    uint64_t end_ns = begin_ns;
    for (guint i = 0; i < runs->len; i++) {
        fprintf(out, "%s%" PRIu64, json_stream_comma(i), g_array_index(runs, SampleRun, i).weight_ns);
        end_ns += g_array_index(runs, SampleRun, i).weight_ns;
    }
    fprintf(out, "],\"startValue\":%" PRIu64 ",\"endValue\":%" PRIu64 "}", begin_ns, end_ns);
}

static void write_profiles(Document *document, const Query *query)
{
    g_autoptr(GArray) runs = g_array_new(FALSE, FALSE, sizeof(SampleRun));
    if (!query->threads->len)
        write_profile(document, "no time", runs, 0); /* the viewer needs one */
    for (guint i = 0; i < query->threads->len; i++) {
        const ThreadTotal *total = query->threads->pdata[i];
        Strip strip = {.runs = g_array_set_size(runs, 0),
                       .keeps_gaps = !query->counter && !filter_is_set(query->filter)};
        query_walk_timeline(query, total, add_span, &strip);
        g_autofree char *name = thread_text(total->thread);
        fputs(json_stream_comma(i), document->out);
        write_profile(document, name, runs, query->counter ? 0 : strip.range.begin_ns);
    }
}

static void write_frames(FILE *out, const Registry *functions)
{
    for (guint i = 0; i < registry_size(functions); i++) {
        const Frame *frame = ((const Function *)registry_at(functions, i))->frame;
        fputs(json_stream_comma(i), out);
        json_stream_text(out, "\n{\"name\":", name_or_placeholder(frame->function));
        json_stream_text(out, ",\"file\":", *frame->file ? frame->file : frame->module->name);
        fputc('}', out);
    }
}

static guint busiest_thread(const Query *query)
{
    guint busiest = 0;
    uint64_t most_ns = 0;
    for (guint i = 0; i < query->threads->len; i++) {
        const ThreadTotal *total = query->threads->pdata[i];
        if (times_wall(total->times) - total->role_ns[ROLE_IDLE] > most_ns) {
            most_ns = times_wall(total->times) - total->role_ns[ROLE_IDLE];
            busiest = i;
        }
    }
    return busiest;
}

void speedscope_write(FILE *out, const Query *query)
{
    g_auto(Path) path = path_init();
    g_autoptr(Registry) functions = REGISTRY_OF(Function);
    json_stream_text(out, "{\"$schema\":", "https://www.speedscope.app/file-format-schema.json");
    json_stream_text(out, ",\"exporter\":", EXPORTER);
    json_stream_text(out, ",\"name\":", query->profile->start.target);
    fprintf(out, ",\"activeProfileIndex\":%u,\"profiles\":[", busiest_thread(query));
    write_profiles(&(Document){out, &path, functions, query->counter ? "none" : "nanoseconds"}, query);
    fputs("],\n\"shared\":{\"frames\":[", out);
    write_frames(out, functions);
    fputs("]}}\n", out);
}
