/* speedscope's own JSON: a sampled profile for each thread, in time order. */
#include "analysis/export/formats.h"
#include "analysis/export/json_stream.h"
#include "analysis/export/path.h"
#include "analysis/export/stretches.h"
#include "analysis/tables/flat.h"

#include <inttypes.h>

/* Consecutive samples of one row. */
typedef struct {
    const Row *row; /* NULL for a pause in the recording */
    uint64_t weight_ns;
    const char *waits; /* "[200 waits]", interned; NULL unless a wait begins in it */
    bool has_many_waits;
} SampleRun;

typedef struct {
    GArray *runs;
    GStringChunk *labels;
    Range range;
    /* The viewer lays samples end to end. What a filter leaves has no place on the clock, and is closed up.
     */
    bool keeps_gaps;
} Strip;

typedef struct {
    FILE *out;
    Path *path;
    Registry *functions;
    GStringChunk *labels;
    Registry *label_frames;
    const char *unit;
} Document;

/* An innermost frame that says how many waits its box stands for. The viewer joins neighbours that have the
 * same frame, so each label has two frames that take turns. */
typedef struct {
    struct {
        const char *text;
        uintptr_t turn;
    } key;
    Frame frame;
} LabelFrame;

static const Module label_modules[] = {{.name = "[count]"}, {.name = "[next count]"}};

static void add_run(GArray *runs, SampleRun run)
{
    SampleRun *last = runs->len ? &g_array_index(runs, SampleRun, runs->len - 1) : NULL;
    if (last && last->row == run.row && !run.waits)
        last->weight_ns += run.weight_ns;
    else
        g_array_append_val(runs, run);
}

static void add_stretch(const Stretch *stretch, void *context)
{
    Strip *strip = context;
    if (!strip->runs->len)
        strip->range.begin_ns = stretch->range.begin_ns;
    else if (strip->keeps_gaps && stretch->range.begin_ns > strip->range.end_ns)
        add_run(strip->runs, (SampleRun){.weight_ns = stretch->range.begin_ns - strip->range.end_ns});
    strip->range.end_ns = stretch->range.end_ns;

    SampleRun run = {.row = stretch->row, .weight_ns = times_wall(stretch->times)};
    if (stretch->seen_waits) {
        g_autofree char *label = g_strdup_printf("[%s]", stretch_waits_text(stretch).text);
        run.waits = g_string_chunk_insert_const(strip->labels, label);
        run.has_many_waits = stretch_has_many_waits(stretch);
    }
    add_run(strip->runs, run);
}

static bool have_same_functions(const Stack *a, const Stack *b)
{
    for (; a && b && a != b; a = a->caller, b = b->caller)
        if (!frame_same_function(a->frame, b->frame))
            return false;
    return a == b;
}

/* Whether the viewer would draw this run and the next in one box. */
static bool joins_next(const GArray *runs, guint index)
{
    const SampleRun *run = &g_array_index(runs, SampleRun, index), *next = run + 1;
    return index + 1 < runs->len && run->waits && next->waits &&
           have_same_functions(run->row->stack, next->row->stack);
}

static void write_label(Document *document, const char *text, guint turn)
{
    const LabelFrame *label =
        registry_item(document->label_frames,
                      &(LabelFrame){.key = {text, turn},
                                    .frame = {.function = text, .module = &label_modules[turn], .file = ""}});
    Function function = function_of(&label->frame);
    fprintf(document->out, ",%u", registry_number(document->functions, &function));
}

static void write_stack(Document *document, const GArray *runs, guint index)
{
    const SampleRun *run = &g_array_index(runs, SampleRun, index);
    path_follow(document->path, run->row);
    for (guint i = 0; i < document->path->depth; i++) {
        Function function = function_of(document->path->frames[i]);
        fprintf(document->out, "%s%u", json_stream_comma(i), registry_number(document->functions, &function));
    }
    bool has_neighbour = joins_next(runs, index) || (index && joins_next(runs, index - 1));
    if (run->has_many_waits || has_neighbour)
        write_label(document, run->waits, has_neighbour ? index % 2 : 0);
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
            write_stack(document, runs, i);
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
                       .labels = document->labels,
                       .keeps_gaps = !query->counter && !filter_is_set(query->filter)};
        stretches_walk(query, total, add_stretch, &strip);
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
    g_autoptr(GStringChunk) labels = g_string_chunk_new(BUFSIZ);
    g_autoptr(Registry) label_frames = REGISTRY_OF(LabelFrame);
    Document document = {
        .out = out,
        .path = &path,
        .functions = functions,
        .labels = labels,
        .label_frames = label_frames,
        .unit = query->counter ? "none" : "nanoseconds",
    };
    json_stream_text(out, "{\"$schema\":", "https://www.speedscope.app/file-format-schema.json");
    json_stream_text(out, ",\"exporter\":", EXPORTER);
    json_stream_text(out, ",\"name\":", query->profile->start.target);
    fprintf(out, ",\"activeProfileIndex\":%u,\"profiles\":[", busiest_thread(query));
    write_profiles(&document, query);
    fputs("],\n\"shared\":{\"frames\":[", out);
    write_frames(out, functions);
    fputs("]}}\n", out);
}
