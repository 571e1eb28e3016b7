#include "runtime/perf_map/perf_map.h"

#include "unwind/cpu/code.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    CodeRange range;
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
    return g_tree_new_full(compare_ranges, NULL, NULL, g_free);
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
    while (g_tree_remove(map, &entry->range)) {
    }
    g_tree_insert(map, &entry->range, entry);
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
        address < UINT64_MAX ? g_tree_lookup(map, &(CodeRange){address, address + 1}) : NULL;
    return entry ? entry->name : NULL;
}
