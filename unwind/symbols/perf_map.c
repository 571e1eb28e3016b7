#include "unwind/symbols/perf_map.h"

#include "unwind/target/target_file.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    CHUNK_SIZE = 256 * 1024,
    MAX_FILE_SIZE = 1 << 30,
    /* A process's start is known only to the second. */
    START_TOLERANCE_S = 2,
};

typedef struct {
    CodeRange range;
    char name[];
} PerfMapEntry;

struct PerfMap {
    GTree *entries; /* no two overlap */
    struct stat file;
    off_t consumed;
    char last_bytes[64]; /* before `consumed`; they change if the file is written anew */
};

/* Ranges that overlap are equal. */
static int compare_ranges(gconstpointer first, gconstpointer second, G_GNUC_UNUSED gpointer unused)
{
    const CodeRange *a = first, *b = second;
    return a->end <= b->start ? -1 : a->start >= b->end;
}

PerfMap *perf_map_new(void)
{
    PerfMap *map = g_new0(PerfMap, 1);
    map->entries = g_tree_new_full(compare_ranges, NULL, NULL, g_free);
    return map;
}

void perf_map_free(PerfMap *map)
{
    if (!map)
        return;
    g_tree_unref(map->entries);
    g_free(map);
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
    while (g_tree_remove(map->entries, &entry->range)) {
    }
    g_tree_insert(map->entries, &entry->range, entry);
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

static void read_last_bytes(const PerfMap *map, Fd fd, char *bytes)
{
    off_t size = MIN(map->consumed, (off_t)sizeof map->last_bytes);
    memset(bytes, 0, sizeof map->last_bytes);
    if (pread(fd, bytes, (size_t)size, map->consumed - size) != size)
        bytes[0] = '\0';
}

static void read_new_lines(PerfMap *map, Fd fd)
{
    char last_bytes[sizeof map->last_bytes];
    read_last_bytes(map, fd, last_bytes);
    if (memcmp(last_bytes, map->last_bytes, sizeof last_bytes) != 0) {
        g_tree_unref(map->entries);
        map->entries = g_tree_new_full(compare_ranges, NULL, NULL, g_free);
        map->consumed = 0;
    }
    g_autofree char *chunk = g_malloc(CHUNK_SIZE);
    for (ssize_t size;
         map->consumed < MAX_FILE_SIZE && (size = pread(fd, chunk, CHUNK_SIZE, map->consumed)) > 0;) {
        size_t used = perf_map_add_lines(map, chunk, (size_t)size);
        if (used == 0 && size < CHUNK_SIZE)
            break;
        map->consumed += (off_t)(used ?: CHUNK_SIZE);
    }
    read_last_bytes(map, fd, map->last_bytes);
}

static bool is_unchanged(const struct stat *a, const struct stat *b)
{
    return a->st_ino == b->st_ino && a->st_size == b->st_size && a->st_mtim.tv_sec == b->st_mtim.tv_sec &&
           a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

bool perf_map_update(PerfMap *map, const CodeModule *jit)
{
    g_auto(Fd) fd = target_file_open(jit->root, jit->path);
    struct stat file;
    /* Anyone can write to /tmp, and an earlier process with this PID may have left its map there. */
    if (fd < 0 || fstat(fd, &file) != 0 || (file.st_uid != jit->jit.user && file.st_uid != 0) ||
        file.st_mtime < jit->jit.start_unix_s - START_TOLERANCE_S)
        return map->consumed > 0;
    if (!is_unchanged(&file, &map->file))
        read_new_lines(map, fd);
    map->file = file;
    return true;
}

const char *perf_map_name_at(const PerfMap *map, uint64_t address)
{
    const PerfMapEntry *entry =
        address < UINT64_MAX ? g_tree_lookup(map->entries, &(CodeRange){address, address + 1}) : NULL;
    return entry ? entry->name : NULL;
}
