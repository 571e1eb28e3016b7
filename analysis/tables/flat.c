#include "analysis/tables/flat.h"

#include "analysis/model/ranking.h"
#include "base/hash.h"

typedef struct {
    const char *name;
    const char *module;
    uint32_t line;
} FlatRowKey;

typedef struct {
    FlatRowKey key;
    const Frame *frame;
    Account account;
} FlatEntry;

typedef struct {
    FlatKey kind;
    GHashTable *by_key;
    FlatEntry **by_frame;
    GPtrArray *entries;
} FlatBuilder;

static FlatRowKey key_of(FlatKey kind, const Frame *frame)
{
    if (kind == FLAT_BY_LINE)
        return (FlatRowKey){.name = frame->file, .line = frame->line};
    return (FlatRowKey){.name = kind == FLAT_BY_FUNCTION ? frame->function : NULL,
                        .module = frame->module->name};
}

static guint key_hash(const void *pointer)
{
    const FlatRowKey *key = pointer;
    return hash_mix(HASH_POINTERS(key->name, key->module), key->line);
}

static gboolean key_equal(const void *left, const void *right)
{
    const FlatRowKey *a = left, *b = right;
    return a->name == b->name && a->module == b->module && a->line == b->line;
}

static FlatEntry *find_entry(FlatBuilder *table, const Frame *frame)
{
    FlatEntry wanted = {.key = key_of(table->kind, frame), .frame = frame};
    FlatEntry *entry = g_hash_table_lookup(table->by_key, &wanted.key);
    if (!entry) {
        entry = g_memdup2(&wanted, sizeof wanted);
        g_hash_table_insert(table->by_key, &entry->key, entry);
        g_ptr_array_add(table->entries, entry);
    }
    return entry;
}

static void book(const StackVisit *visit, void *context)
{
    FlatBuilder *table = context;
    const Frame *frame = visit->stack->frame;
    if (!table->by_frame[frame->id])
        table->by_frame[frame->id] = find_entry(table, frame);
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
    g_autoptr(GHashTable) by_key = g_hash_table_new(key_hash, key_equal);
    g_autofree FlatEntry **by_frame = g_new0(FlatEntry *, query->profile->frames->len + 1);
    g_autoptr(GPtrArray) entries = g_ptr_array_new_with_free_func(g_free);
    stack_costs_walk(query, scope, book, &(FlatBuilder){key, by_key, by_frame, entries});

    GArray *rows = g_array_sized_new(FALSE, FALSE, sizeof(FlatRow), entries->len);
    for (guint i = 0; i < entries->len; i++) {
        const FlatEntry *entry = entries->pdata[i];
        g_array_append_vals(rows, &(FlatRow){entry->frame, entry->account.cost}, 1);
    }
    g_array_sort(rows, compare_rows);
    return rows;
}
