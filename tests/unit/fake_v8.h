/* A made-up V8 heap in our own memory, laid out as in Node 22, or with Node 24's scopes. The fuzz target uses
 * it too. */
#pragma once

#include "runtime/v8/heap.h"
#include "tests/unit/fake_memory.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    FAKE_V8_SIZE = 65536,
    FAKE_V8_CODE_SIZE = 64,
    FAKE_V8_MAPS = 64,
};

/* Instance types. Those of strings are flags. */
enum {
    FAKE_TWO_BYTE = 0,
    FAKE_FLAT = 8,
    FAKE_JOINED = 9,
    FAKE_EXTERNAL = 10,
    FAKE_SLICED = 11,
    FAKE_FORWARDED = 13,
    FAKE_UNCACHED = 26,
    FAKE_MAP = 32,
    FAKE_SHARED,
    FAKE_SCOPE,
    FAKE_SCRIPT,
    FAKE_BYTECODE,
    FAKE_CODE,
    FAKE_INSTRUCTIONS,
    FAKE_BYTES,
    FAKE_ARRAY,
    FAKE_CLOSURE,
};

typedef struct {
    V8Layout layout;
    uint8_t *memory;
    size_t used;
    uint64_t maps[FAKE_V8_MAPS];
    AddressSpace *space;
    V8Heap heap;
} FakeV8;

static inline uint64_t fake_smi(int64_t value)
{
    return (uint64_t)value << 32;
}

/* Its word number `index`; the map is number 0. */
static inline uint64_t *fake_field(uint64_t object, size_t index)
{
    return (uint64_t *)(object - 1) + index;
}

static inline uint64_t fake_v8_allocate(FakeV8 *fake, size_t size)
{
    uint64_t object = (uintptr_t)fake->memory + fake->used + 1;
    fake->used += (size + 15) / 16 * 16;
    g_assert(fake->used <= FAKE_V8_SIZE);
    return object;
}

static inline uint64_t fake_map(FakeV8 *fake, uint16_t type)
{
    if (!fake->maps[type]) {
        fake->maps[type] = fake_v8_allocate(fake, 2 * V8_WORD);
        *fake_field(fake->maps[type], 0) = fake_map(fake, FAKE_MAP);
        *fake_field(fake->maps[type], 1) = (uint64_t)type << 32;
    }
    return fake->maps[type];
}

static inline uint64_t fake_v8_object(FakeV8 *fake, uint16_t type, const void *fields, size_t size)
{
    uint64_t map = fake_map(fake, type), object = fake_v8_allocate(fake, V8_WORD + size);
    *fake_field(object, 0) = map;
    memcpy(fake_field(object, 1), fields, size);
    return object;
}

#define FAKE_OBJECT(fake, type, ...)                                                                         \
    fake_v8_object(fake, type, (uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}))

/* For strings and arrays of bytes, whose lengths lie alike. */
static inline uint64_t fake_sequence(FakeV8 *fake, uint16_t type, size_t length, const void *bytes,
                                     size_t size)
{
    uint64_t object = FAKE_OBJECT(fake, type, fake_smi((int64_t)length));
    memcpy(fake_field(fake_v8_allocate(fake, size), 0), bytes, size);
    return object;
}

static inline uint64_t fake_string(FakeV8 *fake, const char *text)
{
    return fake_sequence(fake, FAKE_FLAT, strlen(text), text, strlen(text));
}

static inline uint64_t fake_script(FakeV8 *fake, int id, const char *name, const char *source)
{
    return FAKE_OBJECT(fake, FAKE_SCRIPT, fake_string(fake, source), fake_string(fake, name), 0, 0, 0, 0, 0,
                       fake_smi(id));
}

/* It has one local, called "local". */
static inline uint64_t fake_shared(FakeV8 *fake, uint64_t script, const char *name, int position)
{
    uint64_t local = fake_string(fake, "local"), own = fake_string(fake, name), has_name = 3 << 12;
    uint64_t start = fake_smi(position), end = fake_smi(position + 1);
    uint64_t scope =
        fake->layout.at.scope_first_local_index == 3
            ? FAKE_OBJECT(fake, FAKE_SCOPE, has_name << 32, 0, fake_smi(1), local, 0, own, 0, start, end)
            : FAKE_OBJECT(fake, FAKE_SCOPE, has_name, 0, fake_smi(1), start, end, local, 0, own, 0);
    return FAKE_OBJECT(fake, FAKE_SHARED, FAKE_OBJECT(fake, FAKE_BYTECODE, 0), scope, 0, script, 0, end);
}

static inline uint64_t fake_closure(FakeV8 *fake, uint64_t shared, uint64_t context)
{
    return FAKE_OBJECT(fake, FAKE_CLOSURE, 0, 0, 0, shared, context);
}

/* The address of optimised code for `outer`, which has `inner` inlined from its byte 16 to its byte 31. */
static inline uint64_t fake_optimised(FakeV8 *fake, uint64_t outer, uint64_t inner)
{
    static const uint8_t steps[] = {32, 0x80, 0x80, 0x80, 0x80, 0x10, 32, 0xff, 0xff, 0xff, 0xff, 0x0f, 8, 0};
    static const uint64_t inlining[2] = {0};
    uint64_t positions = fake_sequence(fake, FAKE_BYTES, sizeof steps, steps, sizeof steps);
    uint64_t inlinings = fake_sequence(fake, FAKE_BYTES, sizeof inlining, inlining, sizeof inlining);
    uint64_t literals = FAKE_OBJECT(fake, FAKE_ARRAY, fake_smi(1), inner | 2);
    uint64_t data =
        FAKE_OBJECT(fake, FAKE_ARRAY, fake_smi(8), 0, 0, literals, 0, 0, fake_smi(1), outer, inlinings);
    uint64_t kind = fake->layout.baseline_kind + 1;
    uint64_t code =
        FAKE_OBJECT(fake, FAKE_CODE, data, positions, 0, 0, 0, fake_smi(FAKE_V8_CODE_SIZE) | kind);
    FAKE_OBJECT(fake, FAKE_INSTRUCTIONS, code);
    return *fake_field(code, 5) = fake_v8_allocate(fake, FAKE_V8_CODE_SIZE) - 1;
}

static inline FakeV8 *fake_v8_new(void)
{
    FakeV8 *fake = g_new0(FakeV8, 1);
    fake->layout = (V8Layout){
        .is_known = true,
        .type = {.map = FAKE_MAP,
                 .first_nonstring = FAKE_MAP,
                 .function = FAKE_CLOSURE,
                 .shared = FAKE_SHARED,
                 .scope_info = FAKE_SCOPE,
                 .script = FAKE_SCRIPT,
                 .bytecode = FAKE_BYTECODE,
                 .code = FAKE_CODE,
                 .instruction_stream = FAKE_INSTRUCTIONS,
                 .bytes = FAKE_BYTES,
                 .trusted_bytes = V8_NO_TYPE,
                 .shared_wrapper = V8_NO_TYPE,
                 .debug_info = V8_NO_TYPE,
                 .interpreter_data = V8_NO_TYPE},
        .at = {.function_shared = 32,
               .function_context = 40,
               .shared_name = 16,
               .shared_script = 32,
               .shared_flags = 48,
               .scope_first_local_index = 3,
               .code_data = 8,
               .code_flags = 48,
               .code_start = 40,
               .code_size = 52,
               .deopt_literals_index = 2,
               .deopt_id_index = 5,
               .deopt_shared_index = 6,
               .deopt_inlinings_index = 7},
        .baseline_kind = 10,
        .regexp_kind = 3,
    };
    fake->memory = mmap(NULL, FAKE_V8_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    fake->space = fake_own_space();
    g_assert(fake->memory != MAP_FAILED);
    fake->heap = v8_heap_new(fake->space, &fake->layout);
    return fake;
}

/* Empties the heap, which is quicker than making a new one. */
static inline void fake_v8_reset(FakeV8 *fake, bool has_later_scopes)
{
    memset(fake->memory, 0, fake->used);
    memset(fake->maps, 0, sizeof fake->maps);
    fake->used = 0;
    fake->layout.at.scope_first_local_index = has_later_scopes ? 5 : 3;
    g_hash_table_remove_all(fake->heap.map_types.entries);
}

static inline void fake_v8_free(FakeV8 *fake)
{
    v8_heap_clear(&fake->heap);
    munmap(fake->memory, FAKE_V8_SIZE);
    g_free(fake);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FakeV8, fake_v8_free)
