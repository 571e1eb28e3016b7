#include "runtime/hotspot/objects.h"

#include "base/cache.h"
#include "base/clock.h"
#include "runtime/hotspot/methods.h"

#include <string.h>

enum {
    CLASS_CAPACITY = 1024,
    CLASS_TRUST_NS = NS_PER_S, /* a class may be unloaded */
    MAX_SUPERCLASSES = 32,
    MAX_FIELD_TABLE_SIZE = 4096,
    MAX_TEXT_LENGTH = 256,
    MARK_FORWARDED = 3,
    COMPACT_CLASS_SHIFT = 42,
    /* A field's entry before release 21, in 16-bit words. */
    ENTRY_WORDS = 6,
    ENTRY_TAG_BITS = 2,
    /* From 21, the flags that each add a number to an entry. */
    OPTIONAL_NUMBER_FLAGS = 1 << 0 | 1 << 2 | 1 << 4,
};

typedef enum {
    OPTION_NARROW_OOPS,
    OPTION_NARROW_CLASSES,
    OPTION_COMPACT_HEADERS,
    OPTION_ZGC,
    OPTION_COUNT,
} HeapOption;

static const char *const option_names[OPTION_COUNT] = {"UseCompressedOops", "UseCompressedClassPointers",
                                                       "UseCompactObjectHeaders", "UseZGC"};

static const struct {
    const char *class;
    const char *name;
} declarations[JAVA_FIELD_COUNT] = {
    [JAVA_THREAD_NAME] = {.class = "java.lang.Thread", .name = "name"},
    [JAVA_THREAD_BLOCKER] = {.class = "java.lang.Thread", .name = "parkBlocker"},
    [JAVA_THREAD_PEER] = {.class = "java.lang.Thread", .name = "eetop"},
    [JAVA_LOCK_OWNER] = {.class = "java.util.concurrent.locks.AbstractOwnableSynchronizer",
                         .name = "exclusiveOwnerThread"},
    [JAVA_STRING_VALUE] = {.class = "java.lang.String", .name = "value"},
    [JAVA_STRING_CODER] = {.class = "java.lang.String", .name = "coder"},
};

typedef struct {
    char *name;
    bool has[JAVA_FIELD_COUNT];
    uint64_t read_ns;
} JavaClass;

/* How a 32-bit reference becomes an address. */
typedef struct {
    uint64_t base;
    unsigned shift;
} Compression;

struct JavaObjects {
    const Vm *vm;
    bool options[OPTION_COUNT];
    Compression oops;
    Compression classes;
    uint32_t offsets[JAVA_FIELD_COUNT]; /* 0 until found */
    Cache known;
};

static void class_free(void *class)
{
    g_free(((JavaClass *)class)->name);
    g_free(class);
}

JavaObjects *java_objects_new(const Vm *vm)
{
    JavaObjects *objects = g_new(JavaObjects, 1);
    *objects = (JavaObjects){
        .vm = vm,
        .oops = {.base = vm_get(vm, 0, VM_OOP_BASE), .shift = vm_get(vm, 0, VM_OOP_SHIFT) % 32},
        .classes = {.base = vm_get(vm, 0, VM_CLASS_BASE), .shift = vm_get(vm, 0, VM_CLASS_SHIFT) % 32},
        .known = cache_new(CLASS_CAPACITY, class_free),
    };
    vm_read_options(vm, option_names, OPTION_COUNT, objects->options);
    return objects;
}

void java_objects_free(JavaObjects *objects)
{
    cache_free(objects->known);
    g_free(objects);
}

bool java_objects_are_readable(const JavaObjects *objects)
{
    return !objects->options[OPTION_ZGC];
}

typedef struct {
    uint32_t name; /* in the class's pool */
    uint32_t offset;
} FieldEntry;

static FieldEntry next_packed_entry(Cursor *table)
{
    uint32_t words[ENTRY_WORDS];
    for (size_t i = 0; i < ENTRY_WORDS; i++)
        words[i] = cursor_u16(table);
    return (FieldEntry){.name = words[1], .offset = (words[4] | words[5] << 16) >> ENTRY_TAG_BITS};
}

/* A name, a signature, an offset, access flags, and flags that say what else follows. */
static FieldEntry next_streamed_entry(Cursor *table)
{
    uint32_t numbers[5];
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        numbers[i] = vm_unsigned5(table, true);
    for (int left = __builtin_popcount(numbers[4] & OPTIONAL_NUMBER_FLAGS); left > 0; left--)
        vm_unsigned5(table, true);
    return (FieldEntry){.name = numbers[0], .offset = numbers[2]};
}

/* Either table is an Array, whose elements follow its 32-bit length. A stream begins with two counts. */
static uint32_t find_offset(const Vm *vm, uint64_t class, const char *name)
{
    bool is_stream = vm_has(vm, CLASS_FIELD_STREAM);
    uint64_t array = vm_get(vm, class, is_stream ? CLASS_FIELD_STREAM : CLASS_FIELDS);
    uint64_t pool = vm_get(vm, class, CLASS_POOL);
    uint64_t size = vm_number(vm, array, sizeof(uint32_t)) * (is_stream ? 1 : sizeof(uint16_t));
    uint8_t bytes[MAX_FIELD_TABLE_SIZE];
    Cursor table = vm_copy(vm, array + sizeof(uint32_t), bytes, MIN(size, sizeof bytes));
    for (int counts = is_stream ? 2 : 0; counts > 0; counts--)
        vm_unsigned5(&table, true);
    for (;;) {
        FieldEntry entry = is_stream ? next_streamed_entry(&table) : next_packed_entry(&table);
        if (table.failed)
            return 0;
        g_autofree char *found = vm_pool_symbol(vm, pool, entry.name);
        if (g_strcmp0(found, name) == 0)
            return entry.offset;
    }
}

static char *read_class_name(const Vm *vm, uint64_t class)
{
    char *name = vm_symbol(vm, vm_get(vm, class, CLASS_NAME));
    if (name)
        java_class_name_tidy(name);
    return name;
}

static JavaClass *read_class(JavaObjects *objects, uint64_t address)
{
    const Vm *vm = objects->vm;
    JavaClass class = {.name = read_class_name(vm, address), .read_ns = clock_now_ns()};
    for (int depth = 0; class.name && address && depth < MAX_SUPERCLASSES; depth++) {
        g_autofree char *name = read_class_name(vm, address);
        for (JavaField field = 0; field < JAVA_FIELD_COUNT; field++) {
            if (g_strcmp0(name, declarations[field].class) != 0)
                continue;
            objects->offsets[field] =
                objects->offsets[field] ?: find_offset(vm, address, declarations[field].name);
            class.has[field] = objects->offsets[field] != 0;
        }
        address = vm_get(vm, address, CLASS_SUPER);
    }
    return class.name ? g_memdup2(&class, sizeof class) : NULL;
}

static uint64_t expand(Compression compression, uint32_t narrow)
{
    return narrow ? compression.base + ((uint64_t)narrow << compression.shift) : 0;
}

static const JavaClass *class_of(JavaObjects *objects, uint64_t object)
{
    uint64_t header[2];
    if (!object || !java_objects_are_readable(objects) ||
        !vm_read(objects->vm, object, header, sizeof header) ||
        (header[0] & MARK_FORWARDED) == MARK_FORWARDED)
        return NULL;
    uint64_t address =
        objects->options[OPTION_COMPACT_HEADERS]  ? expand(objects->classes, header[0] >> COMPACT_CLASS_SHIFT)
        : objects->options[OPTION_NARROW_CLASSES] ? expand(objects->classes, (uint32_t)header[1])
                                                  : header[1];
    JavaClass *class = cache_get(objects->known, address);
    if (class && clock_now_ns() - class->read_ns < CLASS_TRUST_NS)
        return class;
    class = read_class(objects, address);
    return class ? cache_put(objects->known, address, class) : NULL;
}

const char *java_objects_class_name(JavaObjects *objects, uint64_t object)
{
    const JavaClass *class = class_of(objects, object);
    return class ? class->name : NULL;
}

uint64_t java_objects_field(JavaObjects *objects, uint64_t object, JavaField field)
{
    const JavaClass *class = class_of(objects, object);
    return class && class->has[field] ? object + objects->offsets[field] : 0;
}

uint64_t java_objects_follow(JavaObjects *objects, uint64_t object, JavaField field)
{
    uint64_t slot = java_objects_field(objects, object, field);
    if (!slot || !objects->options[OPTION_NARROW_OOPS])
        return vm_word(objects->vm, slot);
    return expand(objects->oops, vm_number(objects->vm, slot, sizeof(uint32_t)));
}

/* Copies the start of an array of bytes or chars, and returns the size of the copy. */
static size_t read_array(JavaObjects *objects, uint64_t array, void *bytes, size_t capacity)
{
    const char *type = java_objects_class_name(objects, array);
    size_t element_size = g_strcmp0(type, "[B") == 0 ? 1 : g_strcmp0(type, "[C") == 0 ? 2 : 0;
    uint64_t length = array + (objects->options[OPTION_COMPACT_HEADERS]  ? 8
                               : objects->options[OPTION_NARROW_CLASSES] ? 12
                                                                         : 16);
    uint64_t elements = length + sizeof(uint32_t);
    if (objects->vm->release < 23) /* they began at a whole word */
        elements += elements % sizeof elements;
    uint64_t size = vm_number(objects->vm, length, sizeof(uint32_t)) * element_size;
    size = MIN(size, capacity);
    return vm_read(objects->vm, elements, bytes, size) ? size : 0;
}

char *java_objects_text(JavaObjects *objects, uint64_t object)
{
    uint64_t coder = java_objects_field(objects, object, JAVA_STRING_CODER);
    uint64_t array = java_objects_follow(objects, object, JAVA_STRING_VALUE) ?: object;
    gunichar2 units[MAX_TEXT_LENGTH];
    if (!coder || vm_number(objects->vm, coder, 1) != 0) {
        size_t size = read_array(objects, array, units, sizeof units);
        return size ? g_utf16_to_utf8(units, (glong)(size / sizeof *units), NULL, NULL, NULL) : NULL;
    }
    uint8_t latin1[MAX_TEXT_LENGTH];
    size_t length = read_array(objects, array, latin1, sizeof latin1);
    for (size_t i = 0; i < length; i++)
        units[i] = latin1[i];
    return length ? g_utf16_to_utf8(units, (glong)length, NULL, NULL, NULL) : NULL;
}
