#include "unwind/walk/return_path.h"

#include "unwind/cpu/cpu.h"

enum {
    MAX_INSTRUCTIONS = 8000,
    MAX_PLAIN_INSTRUCTIONS = 200,
    MAX_EPILOGUE_INSTRUCTIONS = 16,
    MAX_NEAR_INSTRUCTIONS = 10,
    MAX_SAVES = 32,
    GOAL_RETURN = 0, /* in place of an address */
    WORD = sizeof(uint64_t),
};

typedef struct {
    Value slot;
    Value value;
} Save;

/* One way through the code, run on values that stand for the registers at its start. */
typedef struct {
    uint64_t address;
    ReturnPath now;
    bool is_plain; /* it must be short, and pass no call or computed jump */
    Value sp_at_call;
    size_t save_count;
    Save saves[MAX_SAVES];
} PathRun;

static PathRun run_from(uint64_t address)
{
    PathRun run = {.address = address};
    for (unsigned number = 0; number < cpu.register_count; number++)
        run.now.registers[number] = (Value){VALUE_SUM, number, 0};
    return run;
}

static Value plus(Value value, int64_t offset)
{
    if (value.kind == VALUE_SUM)
        return (Value){VALUE_SUM, value.base, value.offset + offset};
    return offset == 0 ? value : (Value){0};
}

static bool same_sum(Value a, Value b)
{
    return a.kind == VALUE_SUM && b.kind == VALUE_SUM && a.base == b.base && a.offset == b.offset;
}

static Save *save_at(PathRun *run, Value slot)
{
    for (Save *save = run->saves; save < run->saves + run->save_count; save++)
        if (same_sum(save->slot, slot))
            return save;
    return NULL;
}

static void store(PathRun *run, Value slot, unsigned number)
{
    Save *save = save_at(run, slot);
    if (!save && run->save_count == MAX_SAVES) {
        run->now.registers[cpu.sp] = (Value){0};
        return;
    }
    *(save ?: &run->saves[run->save_count++]) = (Save){slot, run->now.registers[number]};
}

static void load(PathRun *run, Value slot, unsigned number)
{
    const Save *save = save_at(run, slot);
    Value stored = slot.kind == VALUE_SUM ? (Value){VALUE_STORED, slot.base, slot.offset} : (Value){0};
    run->now.registers[number] = save ? save->value : stored;
}

/* What lies below sp is no longer saved. */
static void drop_freed_saves(PathRun *run)
{
    Value sp = run->now.registers[cpu.sp];
    for (size_t i = run->save_count; sp.kind == VALUE_SUM && i-- > 0;)
        if (run->saves[i].slot.base == sp.base && run->saves[i].slot.offset < sp.offset)
            run->saves[i] = run->saves[--run->save_count];
}

static void move_stacked(PathRun *run, const Instruction *instruction)
{
    Value slot = plus(run->now.registers[cpu.sp], instruction->slot);
    for (size_t i = 0; i < G_N_ELEMENTS(instruction->stacked); i++, slot = plus(slot, WORD))
        if (instruction->stacked[i] != NO_REGISTER)
            (instruction->loads ? load : store)(run, slot, instruction->stacked[i]);
    drop_freed_saves(run);
}

static void execute(PathRun *run, const Instruction *instruction)
{
    Value *registers = run->now.registers;
    uint64_t clobbered = instruction->clobbered;
    if (instruction->flow == FLOW_CALL) {
        clobbered = ~(cpu.callee_saved | UINT64_C(1) << cpu.sp);
        run->sp_at_call = registers[cpu.sp];
    }
    for (unsigned number = 0; number < cpu.register_count; number++)
        if (clobbered >> number & 1)
            registers[number] = (Value){0};
    if (instruction->assigned != NO_REGISTER)
        registers[instruction->assigned] = plus(registers[instruction->source], instruction->offset);
    move_stacked(run, instruction);
    run->address =
        instruction->flow == FLOW_JUMP && instruction->target ? instruction->target : instruction->next;
}

/* A run that passes a call which never returns falls into the next function, and comes out of that with the
 * stack pointer that it had at the call. */
static bool has_returned(const PathRun *run)
{
    Value sp = run->now.registers[cpu.sp];
    return sp.kind == VALUE_SUM && run->now.registers[cpu.pc].kind != VALUE_UNKNOWN &&
           !same_sum(plus(sp, -cpu_call_size()), run->sp_at_call);
}

static const Instruction *instruction_at(const CodeListing *listing, uint64_t address)
{
    Instruction *known = g_hash_table_lookup(listing->instructions, GSIZE_TO_POINTER(address)), decoded;
    if (!known && decoder_read(listing->decoder, &listing->code, address, &decoded)) {
        known = g_memdup2(&decoded, sizeof decoded);
        g_hash_table_insert(listing->instructions, GSIZE_TO_POINTER(address), known);
    }
    return known;
}

/* Follows one run until it ends or becomes doubtful, and then puts it at the back of the queue. A call may
 * not return. After a computed jump comes more of the same frame or, if it was a tail call, a function that
 * returns just as the callee would. */
static bool follow(PathRun *run, uint64_t goal, const CodeListing *listing, GQueue *waiting, GHashTable *seen)
{
    while (g_hash_table_size(seen) < (run->is_plain ? MAX_PLAIN_INSTRUCTIONS : MAX_INSTRUCTIONS) &&
           g_hash_table_add(seen, GSIZE_TO_POINTER(run->address))) {
        if (run->address == goal)
            return true;
        const Instruction *instruction = instruction_at(listing, run->address);
        if (!instruction || instruction->flow == FLOW_TRAP)
            break;
        execute(run, instruction);
        if (instruction->flow == FLOW_RETURN)
            return goal == GOAL_RETURN && has_returned(run);
        if (instruction->flow == FLOW_CALL || (instruction->flow == FLOW_JUMP && !instruction->target)) {
            if (!run->is_plain)
                g_queue_push_tail(waiting, g_memdup2(run, sizeof *run));
            break;
        }
        if (instruction->flow == FLOW_BRANCH) {
            PathRun *taken = g_memdup2(run, sizeof *run);
            taken->address = instruction->target;
            g_queue_push_head(waiting, taken);
        }
    }
    return false;
}

/* Replaces `run` with a continuation that reaches the goal. */
static bool search(PathRun *run, uint64_t goal, const CodeListing *listing)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    GQueue waiting = G_QUEUE_INIT;
    bool found;
    while (!(found = follow(run, goal, listing, &waiting, seen)) && waiting.length > 0) {
        g_autofree PathRun *next = g_queue_pop_head(&waiting);
        *run = *next;
    }
    g_queue_clear_full(&waiting, g_free);
    return found;
}

bool return_path_find(ReturnPath *path, const CodeListing *listing, uint64_t address, bool after_call)
{
    PathRun run = run_from(address);
    if (after_call)
        run.sp_at_call = run.now.registers[cpu.sp];
    bool found = search(&run, GOAL_RETURN, listing);
    *path = run.now;
    return found;
}

static bool is_on_stack(Value value)
{
    return value.kind == VALUE_SUM && value.base == cpu.sp;
}

/* Where the run saved the value that a register began with; unknown if it did not. */
static Value slot_of(const PathRun *run, unsigned number)
{
    for (size_t i = 0; i < run->save_count; i++)
        if (same_sum(run->saves[i].value, (Value){VALUE_SUM, number, 0}))
            return run->saves[i].slot;
    return (Value){0};
}

static bool retrace(ReturnPath *path, const CodeListing *listing, PathRun run, uint64_t address)
{
    if (!search(&run, address, listing))
        return false;
    /* A frame pointer also holds on ways to `address` that call alloca. */
    const Value *now = run.now.registers;
    unsigned base =
        same_sum(now[cpu.frame_pointer], slot_of(&run, cpu.frame_pointer)) ? cpu.frame_pointer : cpu.sp;
    int64_t first_sp = -now[base].offset;

    *path = (ReturnPath){0};
    for (unsigned number = 0; number < cpu.register_count; number++) {
        Value slot = slot_of(&run, number);
        if (is_on_stack(slot))
            path->registers[number] = (Value){VALUE_STORED, base, first_sp + slot.offset};
        else if (same_sum(now[number], (Value){VALUE_SUM, number, 0}))
            path->registers[number] = now[number];
    }
    path->registers[cpu.pc] =
        cpu_has_link() ? path->registers[cpu.link] : (Value){VALUE_STORED, base, first_sp};
    path->registers[cpu.sp] = (Value){VALUE_SUM, base, first_sp + cpu_call_size()};
    return is_on_stack(now[base]);
}

bool return_path_retrace(ReturnPath *path, const CodeListing *listing, uint64_t function_start,
                         uint64_t address)
{
    return retrace(path, listing, run_from(function_start), address);
}

bool return_path_retrace_plainly(ReturnPath *path, const CodeListing *listing, uint64_t function_start,
                                 uint64_t address)
{
    PathRun run = run_from(function_start);
    run.is_plain = true;
    return retrace(path, listing, run, address);
}

/* Whether the straight code before a jump takes a frame down, which makes the jump a tail call. */
static bool follows_epilogue(const CodeListing *listing, uint64_t jump, uint64_t instruction_size)
{
    bool restores_link = false, frees_stack = false;
    for (uint64_t i = 1; i <= MAX_EPILOGUE_INSTRUCTIONS; i++) {
        const Instruction *before = instruction_at(listing, jump - i * instruction_size);
        if (!before || before->flow != FLOW_NEXT)
            break;
        restores_link |= instruction_loads(before, cpu.link);
        frees_stack |= before->assigned == cpu.sp && before->source == cpu.sp && before->offset > 0;
    }
    return restores_link && frees_stack;
}

bool return_path_find_in_epilogue(ReturnPath *path, const CodeListing *listing, uint64_t address)
{
    PathRun run = run_from(address);
    const Instruction *instruction = instruction_at(listing, address);
    for (size_t i = 0; i < MAX_EPILOGUE_INSTRUCTIONS && instruction && instruction->flow == FLOW_NEXT; i++) {
        execute(&run, instruction);
        instruction = instruction_at(listing, run.address);
    }
    if (instruction && instruction->flow == FLOW_RETURN)
        execute(&run, instruction);
    else if (instruction && instruction->flow == FLOW_JUMP &&
             follows_epilogue(listing, run.address, instruction->next - run.address))
        run.now.registers[cpu.pc] = run.now.registers[cpu.link];
    else
        return false;
    *path = run.now;
    return has_returned(&run);
}

static void leave_frame(PathRun *run)
{
    Value record = run->now.registers[cpu.frame_pointer];
    load(run, record, cpu.frame_pointer);
    load(run, plus(record, WORD), cpu.pc);
    run->now.registers[cpu.sp] = plus(record, 2 * WORD);
}

bool return_path_find_near(ReturnPath *path, Decoder *decoder, const Code *code, uint64_t address)
{
    PathRun run = run_from(address);
    Instruction instruction;
    for (size_t i = 0; i < MAX_NEAR_INSTRUCTIONS && decoder_read(decoder, code, run.address, &instruction);
         i++) {
        execute(&run, &instruction);
        bool sets_up_frame = instruction.assigned == cpu.frame_pointer && instruction.source == cpu.sp;
        if (sets_up_frame)
            leave_frame(&run);
        if (sets_up_frame || instruction.flow == FLOW_RETURN) {
            *path = run.now;
            return has_returned(&run);
        }
        if (instruction.flow != FLOW_NEXT && instruction.flow != FLOW_BRANCH)
            break;
    }
    return false;
}

ReturnPath return_path_by_frame_pointer(void)
{
    PathRun run = {0};
    run.now.registers[cpu.frame_pointer] = (Value){VALUE_SUM, cpu.frame_pointer, 0};
    leave_frame(&run);
    return run.now;
}

StepResult return_path_step(const ReturnPath *path, StackMemory *stack, const StepFrame *frame,
                            StepFrame *caller)
{
    caller->base = path->registers[cpu.sp].base;
    if (!registers_has(&frame->registers, caller->base))
        return STEP_NEEDS_REGISTERS;
    const Value *pc = &path->registers[cpu.pc];
    if (pc->kind == VALUE_SUM && pc->base == cpu.link && !registers_has(&frame->registers, cpu.link))
        return frame_lacks_link(frame, caller);
    uint64_t wanted = cpu.callee_saved | UINT64_C(1) << cpu.sp | UINT64_C(1) << cpu.pc;
    for (unsigned number = 0; number < cpu.register_count; number++) {
        const Value *rule = &path->registers[number];
        if (!(wanted >> number & 1) || rule->kind == VALUE_UNKNOWN ||
            !registers_has(&frame->registers, rule->base))
            continue;
        uint64_t value = frame->registers.value[rule->base] + (uint64_t)rule->offset;
        if (rule->kind == VALUE_STORED && number == cpu.pc)
            caller->pc_slot = value;
        if (rule->kind == VALUE_SUM ||
            (value >= registers_sp(&frame->registers) && stack_memory_read(stack, value, &value)))
            registers_set(&caller->registers, number, value);
    }
    return registers_has(&caller->registers, cpu.pc) ? STEP_DONE : STEP_FAILED;
}
