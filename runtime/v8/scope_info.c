#include "runtime/v8/scope_info.h"

/* Slots are counted from the one after the map. */
enum {
    FLAGS_SLOT = 0,
    LOCAL_COUNT_SLOT = 2,
    FIXED_SLOTS = 3,       /* later versions have the start and end positions next; earlier ones, last */
    MAX_LISTED_NAMES = 74, /* of locals; more are in a hash table, which takes one slot */
    MAX_LOCALS = 1 << 20,
};

enum {
    HAS_CLASS_VARIABLE = 1 << 10,
    HAS_NAME = 3 << 12,
    HAS_INFERRED_NAME = 1 << 14,
};

static uint64_t slot_at(V8Heap *heap, const V8Object *scope_info, size_t slot)
{
    size_t offset = V8_WORD * (slot + 1);
    return offset < sizeof scope_info->bytes ? v8_u64(scope_info, offset)
                                             : peek_word(heap->space, scope_info->pointer - 1 + offset);
}

bool v8_scope_read(V8Heap *heap, const V8Object *scope_info, V8Scope *scope)
{
    /* A small integer, or in later versions the word's lower half. */
    uint64_t flags_word = slot_at(heap, scope_info, FLAGS_SLOT);
    uint32_t flags = (uint32_t)flags_word ?: (uint32_t)v8_smi(flags_word);
    uint32_t locals = (uint32_t)v8_smi(slot_at(heap, scope_info, LOCAL_COUNT_SLOT));
    if (locals > MAX_LOCALS)
        return false;
    size_t first_local = heap->layout->at.scope_first_local_index;
    size_t slot = first_local + (locals <= MAX_LISTED_NAMES ? locals : 1) + locals;
    slot += flags & HAS_CLASS_VARIABLE ? 1 : 0;

    *scope = (V8Scope){0};
    if (flags & HAS_NAME) {
        scope->name = slot_at(heap, scope_info, slot);
        slot += 2;
    }
    if (flags & HAS_INFERRED_NAME)
        scope->inferred_name = slot_at(heap, scope_info, slot++);
    slot = first_local > FIXED_SLOTS ? FIXED_SLOTS : slot;
    uint64_t start = slot_at(heap, scope_info, slot), end = slot_at(heap, scope_info, slot + 1);
    scope->position = (uint32_t)v8_smi(start);
    return (uint32_t)start == 0 && (uint32_t)end == 0 && start < end;
}
