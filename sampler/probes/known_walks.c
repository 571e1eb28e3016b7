#include "sampler/probes/known_walks.h"

#include "base/cursor.h"
#include "unwind/cpu/cpu.h"

enum {
    SET_COUNT = 256,
    WALKS_PER_SET = 16,
};

typedef struct {
    uint64_t version;
    uint64_t pc;
    uint64_t sp;
    size_t count;
    BacktraceFrame frames[KNOWN_WALK_MAX_FRAMES];
} KnownWalk;

typedef struct {
    KnownWalk walks[WALKS_PER_SET];
    unsigned oldest;
} Set;

struct KnownWalks {
    Set sets[SET_COUNT];
    Backtrace trace;
};

KnownWalks *known_walks_new(void)
{
    return g_new0(KnownWalks, 1);
}

void known_walks_free(KnownWalks *walks)
{
    g_free(walks);
}

static bool is_still_there(const BacktraceFrame *caller, const Registers *registers, const StackCopy *stack)
{
    if (backtrace_frame_is_linked(caller))
        return backtrace_frame_matches(caller, registers->value[cpu.link]);
    Cursor bytes = cursor_over(stack->bytes, stack->size);
    return cursor_take(&bytes, caller->pc_slot - stack->start) &&
           backtrace_frame_matches(caller, cursor_u64(&bytes));
}

static bool is_same(const KnownWalk *known, uint64_t version, const Registers *registers,
                    const StackCopy *stack)
{
    if (known->version != version || known->sp != stack->start || known->pc != registers_pc(registers))
        return false;
    for (size_t i = 1; i < known->count; i++)
        if (!is_still_there(&known->frames[i], registers, stack))
            return false;
    return true;
}

static void walk_anew(KnownWalk *known, Backtrace *trace, AddressSpace *space, const Registers *registers,
                      const StackCopy *stack)
{
    backtrace_walk(trace, space, registers, stack);
    for (size_t i = 0; i < MIN(trace->count, KNOWN_WALK_MAX_FRAMES) && trace->frames[i].code.module; i++)
        known->frames[known->count++] = trace->frames[i];
}

static const KnownWalk *find_or_walk(KnownWalks *walks, AddressSpace *space, uint64_t version,
                                     const Registers *registers, const StackCopy *stack)
{
    uint64_t pc = registers_pc(registers);
    Set *set = &walks->sets[((pc ^ stack->start ^ version) * UINT64_C(0x9e3779b97f4a7c15) >> 32) % SET_COUNT];
    /* A walk that found no caller would match every stack. */
    for (size_t i = 0; i < WALKS_PER_SET; i++)
        if (set->walks[i].count > 1 && is_same(&set->walks[i], version, registers, stack))
            return &set->walks[i];
    KnownWalk *known = &set->walks[set->oldest++ % WALKS_PER_SET];
    *known = (KnownWalk){.version = version, .pc = pc, .sp = stack->start};
    walk_anew(known, &walks->trace, space, registers, stack);
    return known;
}

size_t known_walks_walk(KnownWalks *walks, AddressSpace *space, uint64_t version, const Registers *registers,
                        const StackCopy *stack, ModuleAddress frames[KNOWN_WALK_MAX_FRAMES])
{
    const KnownWalk *known = find_or_walk(walks, space, version, registers, stack);
    for (size_t i = 0; i < known->count; i++)
        frames[i] = known->frames[i].code;
    return known->count;
}
