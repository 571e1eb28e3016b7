/* callgrind's text: the time of each line, and of each call from a line. Threads are the outermost callers.
 *
 * Readers take a function's inclusive time to be the sum of the calls to it. So that recursion counts once,
 * a call to a function that is already on the stack is left out. */
#include "analysis/export/formats.h"
#include "analysis/export/path.h"

#include <inttypes.h>
#include <string.h>

/* Readers tell functions apart by their file and name. */
typedef struct {
    struct {
        const char *name;
        const char *file; /* NULL if unknown */
        const char *module;
    } key;
    const Row *last_row; /* the latest that passed through it */
} Routine;

typedef struct {
    struct {
        const Routine *routine;
        uintptr_t line;
        const Routine *callee; /* NULL for the line's own time */
    } key;
    Times times;
    uint64_t samples;
} CallgrindSite;

typedef struct {
    Registry *routines;
    Registry *sites;
    GStringChunk *text;
} CallgrindGraph;

static Routine *routine_of(CallgrindGraph *graph, const Frame *frame)
{
    const char *file = *frame->file ? frame->file : NULL;
    return registry_item(graph->routines, &(Routine){.key = {frame->function, file, frame->module->name}});
}

static Routine *routine_of_thread(CallgrindGraph *graph, const Thread *thread)
{
    g_autofree char *text = g_strdup_printf("[thread %s]", thread_label(thread));
    const char *name = g_string_chunk_insert_const(graph->text, text);
    return registry_item(graph->routines, &(Routine){.key = {name, NULL, thread->process->name}});
}

static void charge(CallgrindGraph *graph, const Row *row, CallgrindSite wanted)
{
    CallgrindSite *site = registry_item(graph->sites, &wanted);
    times_add(&site->times, row->times);
    site->samples += row->samples;
}

static void add_row(CallgrindGraph *graph, const Path *path, const Row *row)
{
    const Routine *caller = routine_of_thread(graph, row->thread);
    uint32_t line = 0;
    for (guint i = 0; i < path->depth; i++) {
        Routine *callee = routine_of(graph, path->frames[i]);
        if (callee->last_row != row)
            charge(graph, row, (CallgrindSite){.key = {caller, line, callee}});
        callee->last_row = row;
        caller = callee;
        line = path->frames[i]->line;
    }
    charge(graph, row, (CallgrindSite){.key = {caller, line, NULL}});
}

typedef struct {
    FILE *out;
    GStringChunk *text;
    Registry *objects; /* these three give names their aliases */
    Registry *files;
    Registry *functions;
} CallgrindListing;

/* Always through an alias, or a name that begins with a bracket would be taken for one. */
static void write_name(const CallgrindListing *listing, const char *field, Registry *aliases,
                       const char *text)
{
    const char *name = g_string_chunk_insert_const(listing->text, text);
    guint known = registry_size(aliases), alias = registry_number(aliases, &name);
    fprintf(listing->out, "%s=(%u)", field, alias + 1);
    if (alias == known)
        fprintf(listing->out, " %s", name_or_placeholder(name + strspn(name, " ")));
    fputc('\n', listing->out);
}

static void write_routine(const CallgrindListing *listing, const Routine *routine, bool is_callee)
{
    /* With the usual "???", functions of one name in two modules would be merged. */
    g_autofree char *no_file =
        g_strdup_printf(*routine->key.module == '[' ? "%s" : "[%s]", routine->key.module);
    write_name(listing, is_callee ? "cob" : "ob", listing->objects, routine->key.module);
    write_name(listing, is_callee ? "cfi" : "fl", listing->files, routine->key.file ?: no_file);
    write_name(listing, is_callee ? "cfn" : "fn", listing->functions, routine->key.name);
}

static void write_costs(FILE *out, const Query *query, Times times)
{
    if (query->counter)
        fprintf(out, " %" PRIu64 "\n", times_wall(times));
    else
        fprintf(out, " %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 "\n", times_wall(times),
                times.running_ns, times.runnable_ns, times.blocked_ns);
}

static void write_sites(FILE *out, const Query *query, const CallgrindGraph *graph)
{
    g_autoptr(Registry) objects = REGISTRY_OF_POINTERS();
    g_autoptr(Registry) files = REGISTRY_OF_POINTERS();
    g_autoptr(Registry) functions = REGISTRY_OF_POINTERS();
    const CallgrindListing listing = {out, graph->text, objects, files, functions};
    const Routine *current = NULL;
    for (guint i = 0; i < registry_size(graph->sites); i++) {
        const CallgrindSite *site = registry_at(graph->sites, i);
        if (site->key.routine != current) {
            current = site->key.routine;
            fputc('\n', out);
            write_routine(&listing, current, false);
        }
        if (site->key.callee) {
            write_routine(&listing, site->key.callee, true);
            /* Samples stand in for the number of calls, which may not be 0. */
            fprintf(out, "calls=%" PRIu64 " 0\n", MAX(site->samples, 1));
        }
        fprintf(out, "%" PRIuPTR, site->key.line);
        write_costs(out, query, site->times);
    }
}

/* An event's name may hold only letters and digits. */
static void write_events(FILE *out, const Query *query)
{
    if (query->counter)
        fprintf(out, "event: Count : %s\nevents: Count\n", query->counter->name);
    else
        fputs("event: Wall : Wall-clock time (ns)\nevent: Running : Running (ns)\n"
              "event: Runnable : Waiting for a CPU (ns)\nevent: Blocked : Blocked (ns)\n"
              "events: Wall Running Runnable Blocked\n",
              out);
}

void callgrind_write(FILE *out, const Query *query)
{
    g_autoptr(Registry) routines = REGISTRY_OF(Routine);
    g_autoptr(Registry) sites = REGISTRY_OF(CallgrindSite);
    g_autoptr(GStringChunk) text = g_string_chunk_new(BUFSIZ);
    CallgrindGraph graph = {routines, sites, text};
    g_auto(Path) path = path_init();
    for (guint i = 0; i < query->rows->len; i++) {
        path_follow(&path, query->rows->pdata[i]);
        add_row(&graph, &path, query->rows->pdata[i]);
    }

    fprintf(out, "# callgrind format\nversion: 1\ncreator: " EXPORTER "\ncmd: %s\npositions: line\n",
            name_or_placeholder(query->profile->start.target));
    if (query->profile->early_end)
        fprintf(out, "desc: Incomplete: %s\n", query->profile->early_end);
    write_events(out, query);
    fputs("summary:", out);
    write_costs(out, query, query->times);
    write_sites(out, query, &graph);
    fputs("\ntotals:", out);
    write_costs(out, query, query->times);
}
