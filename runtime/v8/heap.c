#include "runtime/v8/heap.h"

enum {
    MAX_MAPS = 4096,
    MAP_TYPE_OFFSET = 12,
    WEAK_BIT = 2,
    MAX_BYTES = 1 << 20,
};

V8Heap v8_heap_new(AddressSpace *space, const V8Layout *layout)
{
    return (V8Heap){.space = space, .layout = layout, .map_types = cache_new(MAX_MAPS, NULL)};
}

void v8_heap_clear(V8Heap *heap)
{
    cache_free(heap->map_types);
}

uint64_t v8_u64(const V8Object *object, size_t offset)
{
    return peek_field(object->bytes, sizeof object->bytes, offset, sizeof(uint64_t));
}

uint32_t v8_u32(const V8Object *object, size_t offset)
{
    return (uint32_t)v8_u64(object, offset);
}

static bool read_start(V8Heap *heap, uint64_t pointer, V8Object *object)
{
    *object = (V8Object){.pointer = pointer, .type = V8_NO_TYPE};
    return v8_is_pointer(pointer) &&
           address_space_read(heap->space, pointer - 1, object->bytes, sizeof object->bytes) >= V8_WORD;
}

/* The maps of V8's own types are never moved or freed. */
uint16_t v8_map_type(V8Heap *heap, uint64_t pointer)
{
    void *known = cache_get(heap->map_types, pointer);
    if (known)
        return (uint16_t)(GPOINTER_TO_UINT(known) - 1);
    V8Object map, map_of_map;
    if (!read_start(heap, pointer, &map) || !read_start(heap, v8_u64(&map, 0), &map_of_map) ||
        (uint16_t)v8_u32(&map_of_map, MAP_TYPE_OFFSET) != heap->layout->type.map)
        return V8_NO_TYPE;
    uint16_t type = (uint16_t)v8_u32(&map, MAP_TYPE_OFFSET);
    cache_put(heap->map_types, pointer, GUINT_TO_POINTER(type + 1U));
    return type;
}

bool v8_read_any(V8Heap *heap, uint64_t pointer, V8Object *object)
{
    if (!read_start(heap, pointer, object))
        return false;
    /* The collector leaves the new address in place of the map. */
    uint64_t first = v8_u64(object, 0);
    if (first && v8_is_pointer(first + 1) && !read_start(heap, first + 1, object))
        return false;
    object->type = v8_map_type(heap, v8_u64(object, 0));
    return object->type != V8_NO_TYPE;
}

bool v8_read(V8Heap *heap, uint64_t pointer, uint16_t type, V8Object *object)
{
    return v8_read_any(heap, pointer, object) && object->type == type;
}

/* It is a small integer, or in later versions the word's lower half. */
static uint32_t length_of(const V8Object *array)
{
    return v8_u32(array, V8_WORD) ?: (uint32_t)v8_smi(v8_u64(array, V8_WORD));
}

uint64_t v8_read_element(V8Heap *heap, const V8Object *array, size_t index)
{
    if (index >= length_of(array))
        return 0;
    size_t offset = V8_ARRAY_HEADER_SIZE + V8_WORD * index;
    uint64_t word = offset < sizeof array->bytes ? v8_u64(array, offset)
                                                 : peek_word(heap->space, array->pointer - 1 + offset);
    return word & ~(uint64_t)WEAK_BIT;
}

GBytes *v8_read_bytes(V8Heap *heap, uint64_t pointer)
{
    V8Object array;
    const V8Types *types = &heap->layout->type;
    if (!v8_read_any(heap, pointer, &array) ||
        (array.type != types->bytes && array.type != types->trusted_bytes) || length_of(&array) > MAX_BYTES)
        return NULL;
    return peek_block(heap->space, array.pointer - 1 + V8_ARRAY_HEADER_SIZE, length_of(&array));
}
