#include "runtime/v8/functions.h"

#include "runtime/v8/scope_info.h"
#include "runtime/v8/scripts.h"
#include "runtime/v8/strings.h"

#include <string.h>

enum {
    CAPACITY = 16384,
    DEBUG_INFO_SCRIPT_OFFSET = 24,
    NUMBER_AFTER_FLAGS = 4,
    TOP_LEVEL_NUMBER = 0,
};

/* Tells a function from one that takes its address later. */
typedef struct {
    uint64_t name_or_scope;
    uint64_t number; /* within its script */
    V8ScriptKey script;
} FunctionKey;

typedef struct {
    FunctionKey key;
    V8Function function;
} KnownFunction;

struct V8Functions {
    V8Heap *heap;
    V8Scripts *scripts;
    Cache known;
};

V8Function v8_function_copy(const V8Function *function)
{
    return (V8Function){.name = g_ref_string_acquire(function->name),
                        .file = g_ref_string_acquire(function->file),
                        .line = function->line,
                        .is_internal = function->is_internal};
}

void v8_function_clear(V8Function *function)
{
    g_ref_string_release(function->name);
    g_ref_string_release(function->file);
}

static void free_known(void *known)
{
    v8_function_clear(&((KnownFunction *)known)->function);
    g_free(known);
}

V8Functions *v8_functions_new(V8Heap *heap)
{
    V8Functions functions = {
        .heap = heap, .scripts = v8_scripts_new(heap), .known = cache_new(CAPACITY, free_known)};
    return g_memdup2(&functions, sizeof functions);
}

void v8_functions_free(V8Functions *functions)
{
    cache_free(functions->known);
    v8_scripts_free(functions->scripts);
    g_free(functions);
}

/* A builtin has some other object there. */
static bool read_key(V8Heap *heap, const V8Object *shared, V8Object *script, FunctionKey *key)
{
    const V8Layout *layout = heap->layout;
    if (!v8_read_any(heap, v8_u64(shared, layout->at.shared_script), script) ||
        (script->type == layout->type.debug_info &&
         !v8_read_any(heap, v8_u64(script, DEBUG_INFO_SCRIPT_OFFSET), script)))
        return false;
    *key = (FunctionKey){
        .name_or_scope = v8_u64(shared, layout->at.shared_name),
        .number = v8_u32(shared, layout->at.shared_flags + NUMBER_AFTER_FLAGS),
        .script = script->type == layout->type.script ? v8_script_key(script) : (V8ScriptKey){0},
    };
    return true;
}

/* Empty if the slot holds no string; NULL if it cannot be read. */
static char *optional_text(V8Heap *heap, uint64_t slot)
{
    V8Object object;
    if (!v8_is_pointer(slot))
        return g_strdup("");
    if (!v8_read_any(heap, slot, &object))
        return NULL;
    return object.type < heap->layout->type.first_nonstring ? v8_string_text(heap, slot) : g_strdup("");
}

/* Views add up functions by name, and a file has many anonymous ones, so the line is part of theirs. */
static char *read_name(V8Heap *heap, const V8Scope *scope, uint32_t line)
{
    const uint64_t names[] = {scope->name, scope->inferred_name};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        char *name = optional_text(heap, names[i]);
        if (!name || *name)
            return name;
        g_free(name);
    }
    return line ? g_strdup_printf("<anonymous:%u>", line) : g_strdup("<anonymous>");
}

static bool read_function(V8Functions *functions, const FunctionKey *key, const V8Object *script,
                          V8Function *function)
{
    V8Heap *heap = functions->heap;
    bool has_script = script->type == heap->layout->type.script;
    bool is_top_level = has_script && key->number == TOP_LEVEL_NUMBER;
    V8Object scope_info;
    V8Scope scope = {.name = key->name_or_scope};
    if (has_script && !is_top_level &&
        !(v8_read(heap, key->name_or_scope, heap->layout->type.scope_info, &scope_info) &&
          v8_scope_read(heap, &scope_info, &scope)))
        return false;
    uint32_t line = has_script ? v8_scripts_line(functions->scripts, script, scope.position) : 0;
    g_autofree char *name = is_top_level ? g_strdup("<top level>") : read_name(heap, &scope, line);
    g_autofree char *file =
        has_script ? v8_scripts_file(functions->scripts, script) : g_strdup(V8_BUILTIN_FILE);
    if (!name || !file)
        return false;
    *function = (V8Function){
        .name = g_ref_string_new_intern(name),
        .file = g_ref_string_new_intern(file),
        .line = line,
        .is_internal = !has_script || g_str_has_prefix(file, "node:internal/"),
    };
    return true;
}

/* Whether the collector left it alone while its texts were read. */
static bool has_stayed(V8Heap *heap, uint64_t pointer, const FunctionKey *key)
{
    V8Object shared, script;
    FunctionKey now;
    return v8_read(heap, pointer, heap->layout->type.shared, &shared) &&
           read_key(heap, &shared, &script, &now) && memcmp(key, &now, sizeof now) == 0;
}

const V8Function *v8_functions_get(V8Functions *functions, const V8Object *shared)
{
    V8Object script;
    KnownFunction fresh;
    if (!read_key(functions->heap, shared, &script, &fresh.key))
        return NULL;
    KnownFunction *known = cache_get(functions->known, shared->pointer);
    if (known && memcmp(&known->key, &fresh.key, sizeof fresh.key) == 0)
        return &known->function;
    if (!read_function(functions, &fresh.key, &script, &fresh.function))
        return NULL;
    if (!has_stayed(functions->heap, shared->pointer, &fresh.key)) {
        v8_function_clear(&fresh.function);
        return NULL;
    }
    known = cache_put(functions->known, shared->pointer, g_memdup2(&fresh, sizeof fresh));
    return &known->function;
}
