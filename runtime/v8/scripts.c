#include "runtime/v8/scripts.h"

#include "runtime/v8/strings.h"

#include <string.h>

#define FILE_URL "file://"

enum {
    SOURCE_OFFSET = 8,
    NAME_OFFSET = 16,
    FIRST_LINE_OFFSET = 24,
    ID_OFFSET = 64,
    MAX_SCRIPTS = 1024,
    BLOCK_UNITS = 16 * 1024,
    MAX_POSITION = 32 << 20, /* counting further would hold up the tick */
};

/* V8 makes its own table of lines only when it needs one. */
typedef struct {
    V8ScriptKey key;
    GArray *lines_before; /* each block of the source, as far as it has been counted */
} KnownScript;

struct V8Scripts {
    V8Heap *heap;
    Cache known;
    uint16_t units[BLOCK_UNITS + 1];
};

static void free_known(void *known)
{
    g_array_unref(((KnownScript *)known)->lines_before);
    g_free(known);
}

V8Scripts *v8_scripts_new(V8Heap *heap)
{
    V8Scripts *scripts = g_new(V8Scripts, 1);
    scripts->heap = heap;
    scripts->known = cache_new(MAX_SCRIPTS, free_known);
    return scripts;
}

void v8_scripts_free(V8Scripts *scripts)
{
    cache_free(scripts->known);
    g_free(scripts);
}

V8ScriptKey v8_script_key(const V8Object *script)
{
    return (V8ScriptKey){.id = v8_u64(script, ID_OFFSET),
                         .name = v8_u64(script, NAME_OFFSET),
                         .source = v8_u64(script, SOURCE_OFFSET)};
}

char *v8_scripts_file(V8Scripts *scripts, const V8Object *script)
{
    V8Object name;
    if (!v8_read_any(scripts->heap, v8_script_key(script).name, &name))
        return NULL;
    bool has_name = name.type < scripts->heap->layout->type.first_nonstring;
    g_autofree char *text = has_name ? v8_string_text(scripts->heap, name.pointer) : g_strdup("");
    if (!text)
        return NULL;
    char *path =
        g_str_has_prefix(text, FILE_URL "/") ? g_uri_unescape_string(text + strlen(FILE_URL), NULL) : NULL;
    return path ?: g_strdup(*text ? text : "<eval>");
}

/* Adds the lines that end among `count` units. The unit after them tells whether a last CR is half of a pair.
 */
static bool count_lines(V8Scripts *scripts, uint64_t source, uint32_t start, uint32_t count, uint32_t *lines)
{
    uint16_t *units = scripts->units;
    if (!v8_string_copy(scripts->heap, source, start, count + 1, units))
        return false;
    for (uint32_t i = 0; i < count; i++)
        *lines += units[i] == '\n' || (units[i] == '\r' && units[i + 1] != '\n') || units[i] == 0x2028 ||
                  units[i] == 0x2029;
    return true;
}

static KnownScript *known_script(V8Scripts *scripts, const V8Object *script)
{
    V8ScriptKey key = v8_script_key(script);
    KnownScript *known = cache_get(scripts->known, script->pointer);
    if (known && memcmp(&known->key, &key, sizeof key) == 0)
        return known;
    KnownScript fresh = {.key = key, .lines_before = g_array_new(false, true, sizeof(uint32_t))};
    g_array_set_size(fresh.lines_before, 1);
    return cache_put(scripts->known, script->pointer, g_memdup2(&fresh, sizeof fresh));
}

uint32_t v8_scripts_line(V8Scripts *scripts, const V8Object *script, uint32_t position)
{
    if (position > MAX_POSITION)
        return 0;
    KnownScript *known = known_script(scripts, script);
    GArray *before = known->lines_before;
    uint32_t block = position / BLOCK_UNITS;
    while (before->len <= block) {
        uint32_t lines = g_array_index(before, uint32_t, before->len - 1);
        if (!count_lines(scripts, known->key.source, (before->len - 1) * BLOCK_UNITS, BLOCK_UNITS, &lines))
            return 0;
        g_array_append_val(before, lines);
    }
    uint32_t lines = g_array_index(before, uint32_t, block);
    if (position > 0 &&
        !count_lines(scripts, known->key.source, block * BLOCK_UNITS, position % BLOCK_UNITS, &lines))
        return 0;
    int64_t line = (int64_t)v8_smi(v8_u64(script, FIRST_LINE_OFFSET)) + lines + 1;
    return line > 0 ? (uint32_t)line : 0;
}
