#include "analysis/model/stack_table.h"

#include "base/hash.h"

typedef struct {
    struct {
        const Stack *caller;
        const Frame *frame;
    } key;
    Stack *stack;
} PlainStack;

Registry *plain_stacks_new(void)
{
    return REGISTRY_OF(PlainStack);
}

static Stack *stack_new(Profile *profile, const Stack *caller, const Frame *frame)
{
    Stack made = {
        .id = profile->stacks->len + 1,
        .depth = caller ? caller->depth + 1 : 1,
        .frame = frame,
        .caller = caller,
        .truncated = caller ? caller->truncated : frame->flags & FRAME_TRUNCATED,
        .lines_hash =
            hash_mix(hash_mix(caller ? caller->lines_hash : 0, (uintptr_t)frame->function), frame->line),
        .script = caller ? caller->script : NULL,
    };
    Stack *stack = arena_copy(&profile->items, &made, sizeof made);
    if (frame->origin && (!stack->script || frame->origin >= stack->script->frame->origin))
        stack->script = stack;
    return stack;
}

/* A stack's root always stays, so that no stack becomes the empty one. */
static const Stack *plain_stack_of(Profile *profile, const Stack *caller, const Frame *frame)
{
    caller = stack_plain(caller);
    if (caller && frame->flags & FRAME_MACHINERY)
        return caller;
    PlainStack *known = registry_item(profile->plain_stacks, &(PlainStack){.key = {caller, frame}});
    known->stack = known->stack ?: stack_new(profile, caller, frame);
    return known->stack;
}

void stack_table_add(Profile *profile, const Stack *caller, const Frame *frame)
{
    bool is_interpreted =
        frame->flags & FRAME_MACHINERY || frame->origin || (caller && (caller->script || caller->plain));
    const Stack *plain = is_interpreted ? plain_stack_of(profile, caller, frame) : NULL;
    if (plain && profile->hides_machinery) {
        g_ptr_array_add(profile->stacks, (Stack *)plain);
        return;
    }
    Stack *stack = stack_new(profile, caller, frame);
    stack->plain = plain;
    g_ptr_array_add(profile->stacks, stack);
}
