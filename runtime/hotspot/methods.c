#include "runtime/hotspot/methods.h"

#include "base/cache.h"
#include "base/clock.h"

#include <string.h>

enum {
    CAPACITY = 8192,
    /* A running method's address is reused only after its class has been collected and another loaded. */
    TRUST_NS = 250 * NS_PER_MS,
    HAS_LINE_TABLE = 1,
    MAX_LINE_TABLE_SIZE = 16 * 1024,
    LINE_ESCAPE = 255,
    LINE_STEP_BITS = 3,
};

struct JavaMethods {
    const Vm *vm;
    Cache known;
};

static void method_free(void *data)
{
    JavaMethod *method = data;
    g_ref_string_release(method->function);
    g_ref_string_release(method->file);
    g_bytes_unref(method->lines);
    g_free(method);
}

JavaMethods *java_methods_new(const Vm *vm)
{
    JavaMethods *methods = g_new(JavaMethods, 1);
    *methods = (JavaMethods){.vm = vm, .known = cache_new(CAPACITY, method_free)};
    return methods;
}

void java_methods_free(JavaMethods *methods)
{
    cache_free(methods->known);
    g_free(methods);
}

void java_class_name_tidy(char *name)
{
    char *lambda = strstr(name, "$$Lambda");
    char *address = strstr(name, "+0x") ?: strstr(name, "/0x");
    if (lambda)
        lambda[strlen("$$Lambda")] = '\0';
    else if (address)
        *address = '\0';
    g_strdelimit(name, "/", '.');
}

static char *source_path(const Vm *vm, uint64_t pool, uint64_t class, const char *class_name)
{
    uint64_t index = vm_get(vm, pool, POOL_SOURCE_FILE) ?: vm_get(vm, class, CLASS_SOURCE_FILE);
    g_autofree char *file = vm_pool_symbol(vm, pool, index);
    const char *dot = strrchr(class_name, '.');
    if (!file || !dot)
        return g_strdup(file ?: "");
    g_autofree char *folder = g_strdelimit(g_strndup(class_name, dot - class_name), ".", '/');
    return g_strconcat(folder, "/", file, NULL);
}

/* The table follows the bytecode, and other tables follow it. */
static GBytes *read_lines(const Vm *vm, Cursor header, uint64_t start)
{
    uint64_t before = vm->sizes[SIZE_OF_CONST_METHOD] + vm_get_from_copy(vm, header, CONST_METHOD_CODE_SIZE);
    uint64_t whole = vm_get_from_copy(vm, header, CONST_METHOD_WORDS) * sizeof(uint64_t);
    uint8_t bytes[MAX_LINE_TABLE_SIZE];
    size_t size = whole > before ? MIN(whole - before, sizeof bytes) : 0;
    bool has_table = vm_get_from_copy(vm, header, CONST_METHOD_FLAGS) & HAS_LINE_TABLE;
    return g_bytes_new(bytes, has_table && vm_read(vm, start + before, bytes, size) ? size : 0);
}

static JavaMethod *read_method(const Vm *vm, uint64_t address)
{
    uint8_t bytes[VM_MAX_STRUCT_SIZE];
    uint64_t start = vm_get(vm, address, METHOD_CONST);
    Cursor header = vm_copy(vm, start, bytes, vm->sizes[SIZE_OF_CONST_METHOD]);
    if (header.left == 0)
        return NULL;
    uint64_t pool = vm_get_from_copy(vm, header, CONST_METHOD_POOL);
    uint64_t class = vm_get(vm, pool, POOL_CLASS);
    /* A class that has been redefined has a new pool, which leads back to it as well. */
    if (!class || vm_get(vm, vm_get(vm, class, CLASS_POOL), POOL_CLASS) != class)
        return NULL;
    g_autofree char *class_name = vm_symbol(vm, vm_get(vm, class, CLASS_NAME));
    g_autofree char *name = vm_pool_symbol(vm, pool, vm_get_from_copy(vm, header, CONST_METHOD_NAME));
    if (!class_name || !name)
        return NULL;
    java_class_name_tidy(class_name);
    g_autofree char *function = g_strconcat(class_name, ".", name, NULL);
    g_autofree char *file = source_path(vm, pool, class, class_name);
    JavaMethod *method = g_new(JavaMethod, 1);
    *method = (JavaMethod){
        .function = g_ref_string_new(function),
        .file = g_ref_string_new(file),
        .bytecode = start + header.left,
        .bytecode_size = vm_get_from_copy(vm, header, CONST_METHOD_CODE_SIZE),
        .lines = read_lines(vm, header, start),
        .read_ns = clock_now_ns(),
    };
    return method;
}

const JavaMethod *java_methods_at(JavaMethods *methods, uint64_t address)
{
    if (address == 0 || address % sizeof address)
        return NULL;
    JavaMethod *method = cache_get(methods->known, address);
    if (method && clock_now_ns() - method->read_ns < TRUST_NS)
        return method;
    method = read_method(methods->vm, address);
    return method ? cache_put(methods->known, address, method) : NULL;
}

static uint32_t signed_step(Cursor *table, bool avoids_zeros)
{
    uint32_t zigzag = vm_unsigned5(table, avoids_zeros);
    return (zigzag >> 1) ^ -(zigzag & 1);
}

/* The entries are in no particular order. */
uint32_t java_line_at(Cursor table, bool avoids_zeros, uint32_t index)
{
    uint32_t at = 0, line = 0, best_at = 0, best_line = 0;
    for (uint8_t byte; (byte = cursor_u8(&table));) {
        at += byte == LINE_ESCAPE ? signed_step(&table, avoids_zeros) : byte >> LINE_STEP_BITS;
        line += byte == LINE_ESCAPE ? signed_step(&table, avoids_zeros) : byte % (1U << LINE_STEP_BITS);
        if (at == index && !table.failed)
            return line;
        if (at < index && at >= best_at) {
            best_at = at;
            best_line = line;
        }
    }
    return table.failed ? 0 : best_line;
}

ScriptFrame java_method_call(const Vm *vm, const JavaMethod *method, uint32_t index)
{
    size_t size;
    const void *table = g_bytes_get_data(method->lines, &size);
    uint32_t line = index < method->bytecode_size
                        ? java_line_at(cursor_over(table, size), vm_avoids_zeros(vm), index)
                        : 0;
    return (ScriptFrame){.function = method->function, .file = method->file, .line = line};
}
