/* The call graph for Graphviz: the functions with the most time, and the calls between them. */
#include "analysis/export/formats.h"
#include "analysis/export/path.h"
#include "analysis/model/ranking.h"
#include "analysis/render/words.h"
#include "analysis/tables/flat.h"

#include <inttypes.h>

/* A larger graph can neither be laid out quickly nor read. */
#define LEAST_NODE_SHARE 0.005
#define LEAST_EDGE_SHARE 0.001
enum {
    MAX_NODES = 80,
    LABEL_COLUMNS = 60,
    ROOT = 0, /* the node above every stack; a function's is its place plus one */
};

typedef struct {
    struct {
        uintptr_t caller;
        uintptr_t callee;
    } key;
    uint64_t wall_ns;
    bool direct;         /* on some stack, no function between the two was left out */
    const Row *last_row; /* so that recursion is counted once */
} DotEdge;

static int compare_totals(const void *left, const void *right)
{
    const FlatRow *a = left, *b = right;
    return heavier_first(times_wall(a->cost.total), times_wall(b->cost.total));
}

static GArray *choose_nodes(const Query *query)
{
    GArray *nodes = flat_table(query, (Scope){0}, FLAT_BY_FUNCTION);
    g_array_sort(nodes, compare_totals);
    guint count = 0;
    while (count < MIN(nodes->len, MAX_NODES) &&
           share_of(times_wall(g_array_index(nodes, FlatRow, count).cost.total), times_wall(query->times)) >=
               LEAST_NODE_SHARE)
        count++;
    return g_array_set_size(nodes, count);
}

static void add_call(Registry *edges, const Row *row, DotEdge call)
{
    DotEdge *edge = registry_item(edges, &call);
    edge->wall_ns += edge->last_row == row ? 0 : times_wall(row->times);
    edge->last_row = row;
    edge->direct |= call.direct;
}

static void add_calls(Registry *edges, Registry *places, guint node_count, const Row *row)
{
    guint callee = ROOT;
    bool direct = true;
    for (const Stack *stack = scope_stack((Scope){0}, row).outer; stack; stack = stack->caller) {
        Function function = function_of(stack->frame);
        guint node = registry_number(places, &function) + 1;
        bool shown = node <= node_count;
        if (shown && callee != ROOT)
            add_call(edges, row, (DotEdge){.key = {node, callee}, .direct = direct});
        callee = shown ? node : callee;
        direct = shown;
    }
    if (callee != ROOT)
        add_call(edges, row, (DotEdge){.key = {ROOT, callee}, .direct = direct});
}

static Registry *find_edges(const Query *query, const GArray *nodes)
{
    g_autoptr(Registry) places = REGISTRY_OF(Function);
    for (guint i = 0; i < nodes->len; i++) {
        Function function = function_of(g_array_index(nodes, FlatRow, i).frame);
        registry_number(places, &function);
    }
    Registry *edges = REGISTRY_OF(DotEdge);
    for (guint i = 0; i < query->rows->len; i++)
        add_calls(edges, places, nodes->len, query->rows->pdata[i]);
    return edges;
}

/* In a label, Graphviz gives a meaning to backslashes and to HTML's entities. */
static void write_label_line(FILE *out, const char *text)
{
    g_autofree char *fitted = page_fit(&(Page){.cuts = true}, text, LABEL_COLUMNS);
    for (const char *at = fitted; *at; at++) {
        if (*at == '"' || *at == '\\')
            fputc('\\', out);
        fputc(*at, out);
        if (*at == '&')
            fputs("amp;", out);
    }
    fputs("\\n", out);
}

/* By the state in which most of the time was spent; colour-blind readers can tell the three apart. */
static const char *fill_colour(Times times)
{
    if (times.blocked_ns >= MAX(times.running_ns, times.runnable_ns))
        return "#bbddff";
    return times.running_ns >= times.runnable_ns ? "#f6b8a0" : "#eedd88";
}

/* Of the attributes that hold exact amounts. */
static const char *unit_suffix(const Query *query)
{
    return query->counter ? "count" : "ns";
}

static void write_node(FILE *out, const Query *query, guint node, const char *name, const char *detail,
                       Cost cost)
{
    uint64_t whole_ns = times_wall(query->times);
    uint64_t total_ns = times_wall(cost.total), self_ns = times_wall(cost.self);
    fprintf(out, "  n%u [label=\"", node);
    write_label_line(out, name);
    write_label_line(out, detail);
    fprintf(out, "total %s (%s)", amount_text(query, total_ns).text, percent_text(total_ns, whole_ns).text);
    if (self_ns)
        fprintf(out, "\\nself %s (%s)", amount_text(query, self_ns).text,
                percent_text(self_ns, whole_ns).text);
    fprintf(out, "\" fillcolor=\"%s\" fontsize=%.0f total_%s=%" PRIu64 " self_%s=%" PRIu64 "]\n",
            fill_colour(cost.total), 10 + 14 * share_of(self_ns, whole_ns), unit_suffix(query), total_ns,
            unit_suffix(query), self_ns);
}

static void write_edge(FILE *out, const Query *query, const DotEdge *edge)
{
    double share = share_of(edge->wall_ns, times_wall(query->times));
    if (share >= LEAST_EDGE_SHARE)
        fprintf(out,
                "  n%" PRIuPTR " -> n%" PRIuPTR " [label=\" %s\" penwidth=%.1f style=%s total_%s=%" PRIu64
                "]\n",
                edge->key.caller, edge->key.callee, amount_text(query, edge->wall_ns).text, 1 + 4 * share,
                edge->direct ? "solid" : "dashed", unit_suffix(query), edge->wall_ns);
}

void dot_write(FILE *out, const Query *query)
{
    fputs("digraph wallprof {\n"
          "  graph [fontname=Helvetica fontsize=10 labelloc=t\n"
          "         label=\"",
          out);
    if (query->profile->early_end)
        write_label_line(out, "The recording is cut or damaged.");
    if (query->counter)
        write_label_line(out, query->counter->name);
    else
        fputs("Wall-clock time. Orange: mostly running. Yellow: runnable. Blue: blocked.", out);
    fputs("\"]\n"
          "  node [shape=box style=filled fontname=Helvetica]\n"
          "  edge [fontname=Helvetica fontsize=10]\n",
          out);
    write_node(out, query, ROOT, query->profile->start.target, count_text(query->threads->len, "thread").text,
               (Cost){.total = query->times});

    g_autoptr(GArray) nodes = choose_nodes(query);
    for (guint i = 0; i < nodes->len; i++) {
        const FlatRow *row = &g_array_index(nodes, FlatRow, i);
        g_autofree char *name = short_function_name(name_or_placeholder(row->frame->function));
        write_node(out, query, i + 1, name, row->frame->module->name, row->cost);
    }
    g_autoptr(Registry) edges = find_edges(query, nodes);
    for (guint i = 0; i < registry_size(edges); i++)
        write_edge(out, query, registry_at(edges, i));
    fputs("}\n", out);
}
