#include "runtime/v8/closures.h"

enum {
    FUNCTION_TYPES = 20, /* constructors have types of their own, which follow that of plain functions */
    SHARED_DATA_OFFSET = 8,
    MAX_WRAPPERS = 2,
};

/* A function's bytecode may be wrapped in its baseline code, and in its own copy of the interpreter's entry.
 */
static bool has_bytecode(V8Heap *heap, const V8Object *shared, uint64_t bytecode)
{
    const V8Layout *layout = heap->layout;
    uint64_t data = v8_u64(shared, SHARED_DATA_OFFSET);
    V8Object object, moved;
    if (!v8_is_pointer(bytecode))
        return false;
    for (int i = 0; i <= MAX_WRAPPERS && data != bytecode && v8_read_any(heap, data, &object); i++) {
        /* While the collector moves it, either pointer may still be the old one. */
        if (object.type == layout->type.bytecode)
            return v8_read_any(heap, bytecode, &moved) && moved.pointer == object.pointer;
        if (object.type != layout->type.code && object.type != layout->type.interpreter_data)
            return false;
        data = v8_u64(&object, object.type == layout->type.code ? layout->at.code_data : V8_WORD);
    }
    return data == bytecode;
}

V8ClosureProof v8_closure_read(V8Heap *heap, V8FrameWords words, V8Object *shared)
{
    const V8Layout *layout = heap->layout;
    V8Object closure;
    bool has_type = v8_read_any(heap, words.closure, &closure);
    /* The collector pins an object by putting its own address in place of its map. */
    bool is_pinned = v8_u64(&closure, 0) + 1 == words.closure;
    if (!(has_type ? (unsigned)(closure.type - layout->type.function) < FUNCTION_TYPES : is_pinned) ||
        !v8_read(heap, v8_u64(&closure, layout->at.function_shared), layout->type.shared, shared))
        return V8_CLOSURE_UNREAD;
    if (has_bytecode(heap, shared, words.bytecode))
        return V8_CLOSURE_HAS_BYTECODE;
    /* Many closures share a context, so it must not overrule a frame's bytecode. */
    bool has_context = v8_u64(&closure, layout->at.function_context) == words.context &&
                       !v8_read(heap, words.bytecode, layout->type.bytecode, &(V8Object){0});
    return has_context ? V8_CLOSURE_HAS_CONTEXT : V8_CLOSURE_UNPROVEN;
}
