#include "analysis/tables/flat.h"

#include "analysis/model/ranking.h"

typedef struct {
    const char *name;
    const char *module;
    uintptr_t line;
} FlatRowKey;

typedef struct {
    FlatRowKey key;
    const Frame *frame;
    Account account;
} FlatEntry;

typedef struct {
    FlatKey kind;
    FlatEntry **by_frame;
    Registry *entries;
} FlatBuilder;

static FlatRowKey key_of(FlatKey kind, const Frame *frame)
{
    if (kind == FLAT_BY_LINE)
        return (FlatRowKey){.name = frame->file, .line = frame->line};
    return (FlatRowKey){.name = kind == FLAT_BY_FUNCTION ? frame->function : NULL,
                        .module = frame->module->name};
}

static void book(const StackVisit *visit, void *context)
{
    FlatBuilder *table = context;
    const Frame *frame = visit->stack->frame;
    if (!table->by_frame[frame->id])
        table->by_frame[frame->id] =
            registry_item(table->entries, &(FlatEntry){key_of(table->kind, frame), .frame = frame});
    account_book(&table->by_frame[frame->id]->account, visit);
}

static int compare_rows(const void *left, const void *right)
{
    const FlatRow *a = left, *b = right;
    return heavier_first(times_wall(a->cost.self), times_wall(b->cost.self))
               ?: heavier_first(times_wall(a->cost.total), times_wall(b->cost.total));
}

GArray *flat_table(const Query *query, Scope scope, FlatKey key)
{
    g_autofree FlatEntry **by_frame = g_new0(FlatEntry *, query->profile->frames->len + 1);
    g_autoptr(Registry) entries = REGISTRY_OF(FlatEntry);
    stack_costs_walk(query, scope, book, &(FlatBuilder){key, by_frame, entries});

    GArray *rows = g_array_sized_new(FALSE, FALSE, sizeof(FlatRow), registry_size(entries));
    for (guint i = 0; i < registry_size(entries); i++) {
        const FlatEntry *entry = registry_at(entries, i);
        g_array_append_vals(rows, &(FlatRow){entry->frame, entry->account.cost}, 1);
    }
    g_array_sort(rows, compare_rows);
    return rows;
}
