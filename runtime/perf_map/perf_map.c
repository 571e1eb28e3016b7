#include "runtime/perf_map/perf_map.h"

#include "unwind/cpu/code.h"

#include <stdlib.h>
#include <string.h>

enum {
    ENTRY_OVERHEAD = 80 /* its node of the tree, and malloc's headers */
};

struct PerfMap {
    GTree *by_range;
    GQueue by_age; /* the oldest first */
    size_t size;
    bool has_overflowed;
};

typedef struct {
    CodeRange range;
    GList link; /* in `by_age` */
    char name[];
} PerfMapEntry;

/* Ranges that overlap are equal. */
static int compare_ranges(gconstpointer first, gconstpointer second, G_GNUC_UNUSED gpointer unused)
{
    const CodeRange *a = first, *b = second;
    return a->end <= b->start ? -1 : a->start >= b->end;
}

PerfMap *perf_map_new(void)
{
    PerfMap *map = g_new0(PerfMap, 1);
    map->by_range = g_tree_new_full(compare_ranges, NULL, NULL, g_free);
    return map;
}

void perf_map_free(PerfMap *map)
{
    g_tree_unref(map->by_range);
    g_free(map);
}

bool perf_map_has_overflowed(const PerfMap *map)
{
    return map->has_overflowed;
}

static size_t size_of(const PerfMapEntry *entry)
{
    return ENTRY_OVERHEAD + sizeof *entry + strlen(entry->name);
}

static void remove_entry(PerfMap *map, PerfMapEntry *entry)
{
    map->size -= size_of(entry);
    g_queue_unlink(&map->by_age, &entry->link);
    g_tree_remove(map->by_range, &entry->range);
}

static bool take_number(char **text, uint64_t *number)
{
    if (!g_ascii_isxdigit(**text))
        return false;
    *number = strtoull(*text, text, 16);
    size_t blanks = strspn(*text, " \t");
    *text += blanks;
    return blanks > 0;
}

static void add_line(PerfMap *map, char *line)
{
    uint64_t start, size;
    if (!take_number(&line, &start) || !take_number(&line, &size) || !*g_strchomp(line) ||
        start + size <= start)
        return;
    size_t name_size = strlen(line) + 1;
    PerfMapEntry *entry = g_malloc(sizeof *entry + name_size);
    entry->range = (CodeRange){start, start + size};
    memcpy(entry->name, line, name_size);
    for (PerfMapEntry *replaced; (replaced = g_tree_lookup(map->by_range, &entry->range));)
        remove_entry(map, replaced);
    g_tree_insert(map->by_range, &entry->range, entry);
    entry->link = (GList){.data = entry};
    g_queue_push_tail_link(&map->by_age, &entry->link);
    map->size += size_of(entry);
    while (map->size > (size_t)PERF_MAP_MAX_MIB << 20) {
        remove_entry(map, g_queue_peek_head(&map->by_age));
        map->has_overflowed = true;
    }
}

size_t perf_map_add_lines(PerfMap *map, const char *text, size_t size)
{
    size_t used = 0;
    for (const char *end; used < size && (end = memchr(text + used, '\n', size - used));
         used = (size_t)(end - text) + 1) {
        g_autofree char *line = g_strndup(text + used, (size_t)(end - text) - used);
        add_line(map, line);
    }
    return used;
}

const char *perf_map_name_at(PerfMap *map, uint64_t address)
{
    const PerfMapEntry *entry =
        address < UINT64_MAX ? g_tree_lookup(map->by_range, &(CodeRange){address, address + 1}) : NULL;
    return entry ? entry->name : NULL;
}
