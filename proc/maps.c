#include "proc/maps.h"

#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

static bool take_number(char **text, int base, char separator, uint64_t *value)
{
    char *end;
    *value = strtoull(*text, &end, base);
    if (end == *text || *end != separator)
        return false;
    *text = end + 1;
    return true;
}

char *maps_trim_path(char *name)
{
    static const char deleted[] = " (deleted)";
    if (g_str_has_suffix(name, deleted))
        name[strlen(name) - strlen(deleted)] = '\0';
    return name;
}

static bool parse_line(char *line, Mapping *mapping)
{
    const size_t permissions_size = strlen("r-xp ");
    uint64_t major, minor;
    if (!take_number(&line, 16, '-', &mapping->start) || !take_number(&line, 16, ' ', &mapping->end) ||
        strnlen(line, permissions_size) < permissions_size)
        return false;
    mapping->executable = line[2] == 'x';
    mapping->read_only = g_str_has_prefix(line, "r--");
    line += permissions_size;
    if (!take_number(&line, 16, ' ', &mapping->offset) || !take_number(&line, 16, ':', &major) ||
        !take_number(&line, 16, ' ', &minor))
        return false;
    mapping->device = makedev(major, minor);
    mapping->inode = strtoull(line, &line, 10);
    mapping->path = maps_trim_path(line + strspn(line, " "));
    return mapping->start < mapping->end;
}

GArray *maps_parse(char *text)
{
    GArray *maps = g_array_sized_new(false, false, sizeof(Mapping), 64);
    for (char *line; (line = strsep(&text, "\n"));) {
        Mapping mapping = {0};
        if (!parse_line(line, &mapping))
            continue;
        /* The kernel writes a page at a time, so a change can repeat a range. The later line is newer. */
        while (maps->len > 0 && g_array_index(maps, Mapping, maps->len - 1).end > mapping.start)
            g_array_set_size(maps, maps->len - 1);
        g_array_append_val(maps, mapping);
    }
    return maps;
}

void maps_overlay(GArray *maps, const Mapping *mapping)
{
    guint place = 0;
    while (place < maps->len && g_array_index(maps, Mapping, place).end <= mapping->start)
        place++;
    while (place < maps->len && g_array_index(maps, Mapping, place).start < mapping->end) {
        Mapping below = g_array_index(maps, Mapping, place), above = below;
        g_array_remove_index(maps, place);
        below.end = mapping->start;
        above.offset += mapping->end - above.start;
        above.start = mapping->end;
        if (below.start < below.end)
            g_array_insert_val(maps, place++, below);
        if (above.start < above.end)
            g_array_insert_val(maps, place, above);
    }
    g_array_insert_vals(maps, place, mapping, 1);
}

static int compare_with_mapping(const void *key, const void *element)
{
    uint64_t address = *(const uint64_t *)key;
    const Mapping *mapping = element;
    return address < mapping->start ? -1 : address >= mapping->end;
}

const Mapping *maps_find(const GArray *maps, uint64_t address)
{
    return maps->len ? bsearch(&address, maps->data, maps->len, sizeof(Mapping), compare_with_mapping) : NULL;
}

bool mapping_is_device(const Mapping *mapping)
{
    static const char *const plain_memory[] = {"/dev/shm/", "/dev/zero", "/dev/hugepages",
                                               "anon_inode:[io_uring]"};
    for (size_t i = 0; i < G_N_ELEMENTS(plain_memory); i++)
        if (g_str_has_prefix(mapping->path, plain_memory[i]))
            return false;
    return g_str_has_prefix(mapping->path, "/dev/") || g_str_has_prefix(mapping->path, "/sys/") ||
           g_str_has_prefix(mapping->path, "anon_inode:");
}

bool maps_own_file_is_deleted(const void *start, size_t size)
{
    uint64_t page_size = (uint64_t)getpagesize();
    Mapping mapping = {.start = (uintptr_t)start,
                       .end = ((uintptr_t)start + size + page_size - 1) & -page_size};
    g_autofree char *path = g_file_read_link(mapping_file_path(getpid(), &mapping).text, NULL);
    return path && g_str_has_suffix(path, " (deleted)");
}
