/* The parsers of maps and perf maps, and the readers of machine code. */
#include "proc/maps.h"
#include "runtime/perf_map/perf_map.h"
#include "tests/fuzz/fuzz.h"
#include "unwind/walk/frame_size.h"
#include "unwind/walk/return_path.h"

#include <string.h>

static void check_maps(const char *text)
{
    g_autofree char *copy = g_strdup(text);
    g_autoptr(GArray) maps = maps_parse(copy);
    for (guint i = 0; i < maps->len; i++) {
        const Mapping *mapping = &g_array_index(maps, Mapping, i);
        g_assert(mapping->start < mapping->end);
        g_assert(maps_find(maps, mapping->start) == mapping && maps_find(maps, mapping->end - 1) == mapping);
        g_assert(strstr(text, mapping->path) && !strchr(mapping->path, '\n'));
    }
}

static void check_perf_map(const uint8_t *data, size_t size)
{
    g_autoptr(PerfMap) map = perf_map_new();
    size_t used = perf_map_add_lines(map, (const char *)data, size);
    g_assert(used <= size && (used == 0 || data[used - 1] == '\n'));
    for (uint64_t address = 0; address < 256; address++) {
        const char *name = perf_map_name_at(map, address);
        g_assert(!name || (*name && memmem(data, used, name, strlen(name))));
    }
}

static void check_code(const uint8_t *data, size_t size)
{
    Code code = {0x1000, data, size};
    uint64_t middle = code.start + size / 2;
    g_autoptr(GHashTable) instructions = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    CodeListing listing = {code, decoder_new(), instructions};
    ReturnPath path;
    return_path_find(&path, &listing, code.start, size % 2);
    return_path_find_near(&path, listing.decoder, &code, middle);
    g_assert(frame_size_at(listing.decoder, &code, (CodeRange){code.start, code.start + size}, middle) >=
             FRAME_SIZE_UNKNOWN);
    code_call_before(&code, middle);
    code_stub_slot(&code, middle);
    decoder_free(listing.decoder);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = fuzz_text(data, size);
    check_maps(text);
    check_perf_map(data, size);
    check_code(data, size);
    return 0;
}
