#include "unwind/walk/call_stack.h"

#include "unwind/target/module_private.h"
#include "unwind/walk/frame_names.h"

#include <string.h>

/* A stack has one reference for each run of frames in one module. */
static CodeModule *module_entered_at(const CallStack *stack, size_t index)
{
    CodeModule *module = stack->frames[index].code.module;
    return index == 0 || module != stack->frames[index - 1].code.module ? module : NULL;
}

static void release_frames(gpointer data)
{
    const CallStack *stack = data;
    for (size_t i = 0; i < stack->count; i++) {
        module_unref(module_entered_at(stack, i));
        frame_names_unref(stack->frames[i].names);
    }
}

CallStack *call_stack_new(const BacktraceFrame *frames, size_t count, BacktraceEnd end)
{
    CallStack *stack = g_atomic_rc_box_alloc(sizeof *stack + count * sizeof *frames);
    stack->end = end;
    stack->memo = 0;
    stack->count = count;
    memcpy(stack->frames, frames, count * sizeof *frames);
    for (size_t i = 0; i < count; i++) {
        module_ref(module_entered_at(stack, i));
        frame_names_ref(frames[i].names);
    }
    return stack;
}

CallStack *call_stack_ref(CallStack *stack)
{
    return stack ? g_atomic_rc_box_acquire(stack) : NULL;
}

void call_stack_unref(CallStack *stack)
{
    if (stack)
        g_atomic_rc_box_release_full(stack, release_frames);
}

bool call_stack_has_unmapped_code(const CallStack *stack)
{
    for (size_t i = 0; i < stack->count; i++)
        if (module_entered_at(stack, i) && !module_is_mapped(stack->frames[i].code.module))
            return true;
    return false;
}

bool call_stack_frames_equal(const BacktraceFrame *a, const BacktraceFrame *b, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (a[i].pc != b[i].pc || a[i].pc_slot != b[i].pc_slot || a[i].code.module != b[i].code.module ||
            !frame_names_equal(a[i].names, b[i].names))
            return false;
    return true;
}

static bool read_slot(const StackCopy *copy, uint64_t slot, uint64_t *word)
{
    if (slot < copy->start || copy->size < sizeof *word || slot - copy->start > copy->size - sizeof *word)
        return false;
    memcpy(word, copy->bytes + (slot - copy->start), sizeof *word);
    return true;
}

static bool has_same_names(const BacktraceFrame *frame, const StackCopy *copy)
{
    for (size_t i = 0; frame->names && i < FRAME_WITNESS_COUNT; i++) {
        StackWord witness = frame->names->witnesses[i];
        uint64_t word;
        if (witness.slot && !(read_slot(copy, witness.slot, &word) && word == witness.word))
            return false;
    }
    return true;
}

static bool is_in_place(const BacktraceFrame *frame, const StackCopy *copy)
{
    uint64_t word;
    return read_slot(copy, frame->pc_slot, &word) && backtrace_frame_matches(frame, word) &&
           has_same_names(frame, copy);
}

size_t call_stack_frames_in_place(const CallStack *stack, const StackCopy *copy)
{
    size_t in_place = 0;
    for (size_t i = stack->count; i-- > 0;) {
        if (is_in_place(&stack->frames[i], copy))
            in_place = stack->count - i;
        else if (!backtrace_frame_is_linked(&stack->frames[i]))
            break;
    }
    return in_place;
}

bool call_stack_is_in_place(const CallStack *stack, const StackCopy *copy)
{
    size_t slotless = stack->count > 1 && backtrace_frame_is_linked(&stack->frames[1]) ? 2 : 1;
    for (size_t i = 0; i < MIN(slotless, stack->count); i++)
        if (!has_same_names(&stack->frames[i], copy))
            return false;
    return call_stack_frames_in_place(stack, copy) + slotless >= stack->count;
}
