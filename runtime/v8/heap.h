/* Reads V8's objects out of a process. The collector moves them, so any pointer may be stale, and every
 * object's type is checked. Pointers are kept as V8 has them: the address plus one. */
#pragma once

#include "base/cache.h"
#include "runtime/peek.h"
#include "runtime/v8/layout.h"

enum {
    V8_WORD = 8,
    V8_OBJECT_SIZE = 128,
    V8_ARRAY_HEADER_SIZE = 16, /* a map and a length, for arrays of every kind */
};

typedef struct {
    AddressSpace *space;
    const V8Layout *layout;
    Cache map_types;
} V8Heap;

/* The start of an object. What could not be read, or lies beyond it, counts as zeros. */
typedef struct {
    uint64_t pointer;
    uint16_t type;
    uint8_t bytes[V8_OBJECT_SIZE];
} V8Object;

V8Heap v8_heap_new(AddressSpace *space, const V8Layout *layout);
void v8_heap_clear(V8Heap *heap);

uint64_t v8_u64(const V8Object *object, size_t offset);
uint32_t v8_u32(const V8Object *object, size_t offset);

static inline bool v8_is_pointer(uint64_t word)
{
    return (word & (V8_WORD - 1)) == 1 && word >> 56 == 0;
}

/* A small integer fills the upper half of its word. */
static inline int32_t v8_smi(uint64_t word)
{
    return (int32_t)(word >> 32);
}

/* The type of the objects whose map is there, or V8_NO_TYPE if it is none. */
uint16_t v8_map_type(V8Heap *heap, uint64_t pointer);

/* False if no object is there, though `object` still has the bytes. One that has only just been moved is
 * followed. */
bool v8_read_any(V8Heap *heap, uint64_t pointer, V8Object *object);
bool v8_read(V8Heap *heap, uint64_t pointer, uint16_t type, V8Object *object);

/* An array's element, as a strong pointer even if the array is weak. 0 if it has no such one. */
uint64_t v8_read_element(V8Heap *heap, const V8Object *array, size_t index);

/* The contents of an array of bytes, or NULL. */
GBytes *v8_read_bytes(V8Heap *heap, uint64_t pointer);
