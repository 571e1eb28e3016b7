#include "analysis/html/entry_list.h"

#include "analysis/blame/wakers.h"
#include "analysis/export/json_stream.h"
#include "analysis/html/capture.h"
#include "analysis/html/holder_probes.h"
#include "analysis/model/registry.h"
#include "analysis/render/causes.h"
#include "analysis/render/entries.h"
#include "analysis/render/wait_remark.h"

enum {
    MAX_ENTRIES = 2000, /* of waits, and of places that compute */
    MAX_HOLDINGS = 100, /* of idle waits, and of the others */
};

/* The rows of an entry for which its words are the same. */
typedef struct {
    struct {
        uintptr_t entry;
        const char *resource;
        const char *remark;
        uintptr_t is_probed;
    } key;
    const Row *example;
} EntryPart;

typedef struct {
    FILE *json;
    const Query *query;
    CapturedText *text;
    Page page; /* writes to `text` */
    HolderProbes *probes;
    Registry *parts;
    GHashTable *parts_by_row;
    guint count;
} EntryList;

static void add_parts(EntryList *list, const Group *group)
{
    for (guint i = 0; i < group->rows->len; i++) {
        const Row *row = rows_next(group->rows, i);
        const Wait *wait = row->wait;
        const EntryPart part = {
            .key = {.entry = list->count,
                    .resource = row_resource(row),
                    .remark = wait ? wait_remark(wait) : NULL,
                    .is_probed = wait && (wait->holder || row_leads_to_waker(list->query, row))},
            .example = row,
        };
        g_hash_table_insert(list->parts_by_row, (Row *)row,
                            GUINT_TO_POINTER(1 + registry_number(list->parts, &part)));
    }
}

static void write_entry(EntryList *list, const Group *group, bool has_holders)
{
    const EntryStyle style = {.query = list->query, .brief = true, .bare = true};
    const Wait *wait = group->typical->wait;
    g_autoptr(Holding) holding = has_holders ? holders_explain(list->probes->holders, group) : NULL;
    if (wait)
        wait_entry_print(&list->page, group, holding, style);
    else
        hot_spot_print(&list->page, group, style);
    fputs(json_stream_comma(list->count), list->json);
    capture_move(list->text, list->json, "{\"text\":");
    if (holding) {
        json_stream_text(list->json, ",\"relation\":", holder_relation(wait));
        fputs(",\"probes\":", list->json);
        holder_probes_write(list->probes, list->json, group);
    }
    fputc('}', list->json);
    add_parts(list, group);
    list->count++;
}

static void write_part(EntryList *list, const EntryPart *part)
{
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    g_ptr_array_add(rows, (Row *)part->example);
    if (part->example->wait)
        wait_line_print(&list->page,
                        &(Group){.typical = part->example, .times = part->example->times, .rows = rows}, "");
    fprintf(list->json, "{\"entry\":%u", (guint)part->key.entry);
    capture_move(list->text, list->json, ",\"wait\":");
    json_stream_text(list->json, ",\"remark\":", part->key.remark ?: "");
    json_stream_flag(list->json, ",\"named\":", part->key.resource);
    json_stream_flag(list->json, ",\"probed\":", part->key.is_probed);
    fputc('}', list->json);
}

static GPtrArray *waits_to_explain(const GPtrArray *waits)
{
    GPtrArray *chosen = g_ptr_array_new();
    guint idle = 0, others = 0;
    for (guint i = 0; i < waits->len; i++) {
        Group *group = waits->pdata[i];
        if ((group->typical->role == ROLE_IDLE ? idle++ : others++) < MAX_HOLDINGS)
            g_ptr_array_add(chosen, group);
    }
    return chosen;
}

GHashTable *entry_list_write(FILE *json, const Query *query)
{
    g_autoptr(GPtrArray) waits = groups_of_waits(query->rows, MERGE_CALLERS);
    g_autoptr(GPtrArray) hot_spots = groups_of_hot_spots(query->rows);
    g_autoptr(GPtrArray) explained = waits_to_explain(waits);
    g_autoptr(Holders) holders = holders_new(query, explained);
    g_auto(HolderProbes) probes = holder_probes_init(query, holders);
    g_autoptr(Registry) parts = REGISTRY_OF(EntryPart);
    g_auto(CapturedText) text = {0};
    EntryList list = {
        .json = json,
        .query = query,
        .text = &text,
        .page = capture_page(&text),
        .probes = &probes,
        .parts = parts,
        .parts_by_row = g_hash_table_new(NULL, NULL),
    };

    fputs(",\"entries\":[", json);
    for (guint i = 0; i < MIN(waits->len, MAX_ENTRIES); i++)
        write_entry(&list, waits->pdata[i], g_ptr_array_find(explained, waits->pdata[i], NULL));
    for (guint i = 0; i < MIN(hot_spots->len, MAX_ENTRIES); i++)
        write_entry(&list, hot_spots->pdata[i], false);
    fputs("],\"parts\":[", json);
    for (guint i = 0; i < registry_size(parts); i++) {
        fputs(json_stream_comma(i), json);
        write_part(&list, registry_at(parts, i));
    }
    fputs("],\"links\":", json);
    holder_probes_write_links(&probes, json);
    return list.parts_by_row;
}
