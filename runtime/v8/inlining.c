#include "runtime/v8/inlining.h"

enum {
    /* A source position has a flag, an offset in the script, and its inlining's number plus one. */
    INLINING_SHIFT = 31,
    INLINING_MASK = 0xffff,
    INLINING_SIZE = 16, /* the position of the call, and the callee's index among the code's literals */
    MAX_DEPTH = 64,
};

static uint64_t take_zigzag(Cursor *table)
{
    uint64_t value = cursor_varint(table);
    return value >> 1 ^ -(value & 1);
}

static Cursor cursor_over_bytes(GBytes *bytes)
{
    return cursor_over(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
}

/* The table has pairs of steps, in the code and in the source. After its last entry come the exits for
 * deoptimisation, which may be of any inlined function, so they count as the outermost's. */
static uint64_t position_at(const V8Layout *layout, Cursor table, uint64_t offset)
{
    uint64_t position = 0;
    for (uint64_t reached = 0; table.left > 0 && !table.failed; position += take_zigzag(&table)) {
        reached += cursor_varint(&table) >> (layout->positions_have_flags ? 2 : 1);
        if (reached > offset)
            return position;
    }
    return 0;
}

static bool add_call(V8Heap *heap, V8Functions *functions, uint64_t pointer, GArray *calls)
{
    V8Object shared;
    if (!v8_read_any(heap, pointer, &shared) || (shared.type == heap->layout->type.shared_wrapper &&
                                                 !v8_read_any(heap, v8_u64(&shared, V8_WORD), &shared)))
        return false;
    const V8Function *function =
        shared.type == heap->layout->type.shared ? v8_functions_get(functions, &shared) : NULL;
    if (!function)
        return false;
    V8Function copy = v8_function_copy(function);
    g_array_append_val(calls, copy);
    return true;
}

bool v8_inlining_read(V8Heap *heap, V8Functions *functions, const V8Object *code, const V8Object *data,
                      uint64_t offset, GArray *calls)
{
    const V8Offsets *at = &heap->layout->at;
    uint64_t outermost = v8_read_element(heap, data, at->deopt_shared_index);
    g_autoptr(GBytes) inlinings = v8_read_bytes(heap, v8_read_element(heap, data, at->deopt_inlinings_index));
    if (!inlinings)
        return false;
    if (g_bytes_get_size(inlinings) == 0)
        return add_call(heap, functions, outermost, calls);

    g_autoptr(GBytes) positions = v8_read_bytes(heap, v8_u64(code, at->code_data + V8_WORD));
    V8Object literals;
    if (!positions || !v8_read_any(heap, v8_read_element(heap, data, at->deopt_literals_index), &literals))
        return false;
    uint64_t position = position_at(heap->layout, cursor_over_bytes(positions), offset);
    for (size_t number; (number = position >> INLINING_SHIFT & INLINING_MASK) > 0;) {
        Cursor inlining = cursor_over_bytes(inlinings);
        cursor_take(&inlining, (number - 1) * INLINING_SIZE);
        position = cursor_u64(&inlining);
        uint32_t index = cursor_u32(&inlining);
        uint64_t callee = index == UINT32_MAX ? outermost : v8_read_element(heap, &literals, index);
        if (inlining.failed || calls->len == MAX_DEPTH || !add_call(heap, functions, callee, calls))
            return false;
    }
    return add_call(heap, functions, outermost, calls);
}
