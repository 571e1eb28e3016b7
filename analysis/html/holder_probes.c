#include "analysis/html/holder_probes.h"

#include "analysis/export/json_stream.h"
#include "analysis/html/slices.h"
#include "analysis/model/registry.h"
#include "analysis/render/causes.h"
#include "analysis/render/words.h"
#include "base/clock.h"

#include <inttypes.h>

enum {
    CHAIN_COLUMNS = 70,
};

typedef struct {
    struct {
        const Thread *thread;
        const void *activity;
        const Stack *stack;
        const Wait *wait;
        uintptr_t is_waker;
        uintptr_t is_process;
        uintptr_t next; /* a link's number plus one, or 0 */
    } key;
    const char *state;
    bool is_seen;
} PageLink;

typedef struct {
    struct {
        uintptr_t thread;
        uintptr_t slice;
        uintptr_t link;
    } key;
    uint64_t weight_ns;
} PageProbe;

HolderProbes holder_probes_init(const Query *query, Holders *holders)
{
    return (HolderProbes){
        .holders = holders, .slice_ns = slices_length_ns(query->range), .links = REGISTRY_OF(PageLink)};
}

void holder_probes_clear(HolderProbes *probes)
{
    registry_free(probes->links);
}

/* Plus one; 0 for NULL. */
static guint link_number(Registry *links, const Holding *holding)
{
    if (!holding)
        return 0;
    const PageLink link = {
        .key = {.thread = holding->thread,
                .activity = holding->activity,
                .stack = holding->sample ? stack_plain(holding->sample->stack) : NULL,
                .wait = holding->wait,
                .is_waker = holding->is_waker,
                .is_process = holding->is_one_process,
                .next = link_number(links, holding->next)},
        .state = holding->state,
        .is_seen = holding->sample || holding->wait,
    };
    return 1 + registry_number(links, &link);
}

void holder_probes_write(HolderProbes *probes, FILE *json, const Group *group)
{
    const GArray *instants = holders_probes(probes->holders, group);
    g_autoptr(Registry) sums = REGISTRY_OF(PageProbe);
    for (guint i = 0; i < instants->len; i++) {
        const WaitProbe *instant = &g_array_index(instants, WaitProbe, i);
        g_autoptr(Holding) chain = holders_explain_probe(probes->holders, instant);
        const PageProbe wanted = {.key = {.thread = instant->row->thread->id,
                                          .slice = instant->time_ns / probes->slice_ns,
                                          .link = link_number(probes->links, chain)}};
        ((PageProbe *)registry_item(sums, &wanted))->weight_ns += instant->weight_ns;
    }
    fputc('[', json);
    for (guint i = 0; i < registry_size(sums); i++) {
        const PageProbe *sum = registry_at(sums, i);
        fprintf(json, "%s[%" PRIuPTR ",%" PRIuPTR ",%" PRIuPTR ",%" PRIu64 "]", json_stream_comma(i),
                sum->key.thread, sum->key.slice, sum->key.link, sum->weight_ns / NS_PER_US);
    }
    fputc(']', json);
}

static void write_doing(FILE *json, const char *before, const PageLink *link, bool with_resource)
{
    g_autoptr(GString) text = g_string_new(link->is_seen ? "" : link->state);
    if (link->is_seen)
        holder_append_doing(text, &(Page){0},
                            &(Holding){.wait = link->key.wait, .scattered = !with_resource});
    json_stream_text(json, before, text->str);
}

static void write_link(FILE *json, const PageLink *link, Registry *activities)
{
    const Thread *thread = link->key.thread;
    const Wait *wait = link->key.wait;
    g_autofree char *name = thread_text(thread);
    g_autofree char *process =
        link->key.is_process ? holder_process_text(&(Page){0}, thread->process) : g_strdup("");
    g_autofree char *place = link->key.stack ? call_chain_text(&(Page){0}, stack_own_code(link->key.stack),
                                                               UINT32_MAX, CHAIN_COLUMNS)
                                             : g_strdup("");
    fprintf(json, "{\"tid\":%u,\"activity\":%u,\"next\":%" PRIuPTR, thread->tid,
            registry_number(activities, &link->key.activity), link->key.next);
    json_stream_text(json, ",\"name\":", name);
    json_stream_text(json, ",\"process\":", process);
    write_doing(json, ",\"doing\":", link, true);
    write_doing(json, ",\"call\":", link, false);
    json_stream_text(json, ",\"place\":", place);
    json_stream_flag(json, ",\"waker\":", link->key.is_waker);
    json_stream_flag(json, ",\"transaction\":", wait && wait->flags & WAIT_IN_TRANSACTION);
    fputc('}', json);
}

void holder_probes_write_links(const HolderProbes *probes, FILE *json)
{
    g_autoptr(Registry) activities = REGISTRY_OF_POINTERS();
    fputc('[', json);
    for (guint i = 0; i < registry_size(probes->links); i++) {
        fputs(json_stream_comma(i), json);
        write_link(json, registry_at(probes->links, i), activities);
    }
    fputc(']', json);
}
