#include "runtime/go/go_stacks.h"

#include "base/cache.h"
#include "base/hash.h"
#include "unwind/cpu/cpu.h"
#include "unwind/walk/backtrace.h"

enum {
    MAX_COPY_SIZE = 32 * 1024, /* a walk reads the rest from the process */
    KEPT_WALKS = 512,
    WAIT_FRAMES = 4, /* as in gopark, semacquire1, runtime_SemacquireMutex and lockSlow */
    MAX_LOCALS_SIZE = 1024,
};

struct GoStacks {
    const GoProcess *process;
    Cache walks;
    Backtrace trace;
    uint8_t bytes[MAX_COPY_SIZE];
};

GoStacks *go_stacks_new(const GoProcess *process)
{
    GoStacks *stacks = g_new(GoStacks, 1);
    stacks->process = process;
    stacks->walks = cache_new(KEPT_WALKS, g_free);
    return stacks;
}

void go_stacks_free(GoStacks *stacks)
{
    cache_free(stacks->walks);
    g_free(stacks);
}

/* Empty outside the program's own Go code. */
static const char *function_at(const GoProcess *process, uint64_t address)
{
    GoFunction function;
    return go_table_function_at(process->table, address - process->bias, &function) ? function.name : "";
}

/* The function that tells may be inlined, as RWMutex.RLock is. */
static const GoWaitType *wait_type_at(const GoProcess *process, uint64_t address)
{
    GoFunction function;
    if (!go_table_function_at(process->table, address - process->bias, &function))
        return NULL;
    GoLine innermost = go_table_line(process->table, &function, address - process->bias);
    return go_wait_type(innermost.function) ?: go_wait_type(function.name);
}

static void classify(const GoProcess *process, GoStack *stack)
{
    const char *innermost = function_at(process, stack->calls[0].address);
    stack->is_parked =
        g_str_equal(innermost, "runtime.gopark") || g_str_equal(innermost, "runtime.coroswitch");
    for (size_t i = 0; i < MIN(stack->count, WAIT_FRAMES) && !stack->wait; i++)
        stack->wait = wait_type_at(process, stack->calls[i].address);
    stack->is_internal = stack->is_whole;
    for (size_t i = 0; i < stack->count && stack->is_internal; i++)
        stack->is_internal = g_str_has_prefix(function_at(process, stack->calls[i].address), "runtime.");
}

static GoStack *walk(GoStacks *stacks, const Goroutine *goroutine, const StackCopy *copy)
{
    Backtrace *trace = &stacks->trace;
    Registers registers = {0};
    registers_set(&registers, cpu.sp, goroutine->sp);
    registers_set(&registers, cpu.pc, goroutine->pc - 1); /* it is a return address */
    address_space_keep_task_reader(stacks->process->space, true);
    backtrace_walk(trace, stacks->process->space, &registers, copy);
    address_space_keep_task_reader(stacks->process->space, false);

    GoStack *stack = g_malloc0(sizeof *stack + trace->count * sizeof *stack->calls);
    stack->calls[stack->count++] = (struct GoCall){.address = goroutine->pc - 1, .pc = goroutine->pc};
    for (; stack->count < trace->count; stack->count++) {
        const BacktraceFrame *frame = &trace->frames[stack->count];
        if (frame->pc_slot >= goroutine->stack_high)
            break;
        bool was_interrupted = frame->code.address + stacks->process->bias == frame->pc; /* as by a fault */
        stack->calls[stack->count] = (struct GoCall){
            .address = frame->pc - !was_interrupted, .pc = frame->pc, .slot = frame->pc_slot - goroutine->sp};
    }
    stack->is_whole = trace->end == BACKTRACE_COMPLETE && stack->count == trace->count;
    stack->locals_size =
        MIN(trace->frames[MIN(stack->count - 1, WAIT_FRAMES)].sp - goroutine->sp, MAX_LOCALS_SIZE);
    classify(stacks->process, stack);
    return stack;
}

static bool is_in_place(const GoStack *stack, const Goroutine *goroutine, const StackCopy *copy)
{
    if (!stack || !stack->is_whole || stack->calls[0].pc != goroutine->pc)
        return false;
    for (const struct GoCall *call = stack->calls + 1; call < stack->calls + stack->count; call++)
        if (call->slot > copy->size - sizeof call->pc || go_word(copy->bytes, call->slot) != call->pc)
            return false;
    return true;
}

const GoStack *go_stacks_read(GoStacks *stacks, const Goroutine *goroutine, Cursor *locals)
{
    uint64_t depth = goroutine->stack_high - goroutine->sp;
    StackCopy copy = {.start = goroutine->sp, .bytes = stacks->bytes, .size = MIN(depth, MAX_COPY_SIZE)};
    if (copy.size < sizeof(uint64_t) || !go_read(stacks->process, copy.start, stacks->bytes, copy.size))
        return NULL;
    guint key = hash_mix(hash_mix(hash_mix(0, goroutine->start), depth), goroutine->wait_reason);
    const GoStack *stack = cache_get(stacks->walks, key);
    if (!is_in_place(stack, goroutine, &copy))
        stack = cache_put(stacks->walks, key, walk(stacks, goroutine, &copy));
    *locals = cursor_over(copy.bytes, MIN(stack->locals_size, copy.size));
    return stack;
}
