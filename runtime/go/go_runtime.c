#include "runtime/go/go_process.h"
#include "runtime/go/go_step.h"
#include "runtime/go/go_tasks.h"
#include "runtime/runtime.h"
#include "unwind/symbols/debug_info.h"
#include "unwind/target/module_private.h"

enum {
    MAX_INLINE_DEPTH = 256,
    MAX_PROLOGUE_SIZE = 128,
};

static void *attach(CodeModule *module, G_GNUC_UNUSED pid_t tid, G_GNUC_UNUSED const GArray *maps)
{
    GoTable *table = module->name_file ? go_table_new(module->name_file) : NULL;
    if (!table)
        return NULL;
    GoProgram *program = g_new0(GoProgram, 1);
    program->table = table;
    program->has_layout = go_table_is_known(table) && go_layout_read(&program->layout, module->name_file);
    return program;
}

static void free_program(void *state)
{
    GoProgram *program = state;
    g_free(program->table);
    g_free(program);
}

static const GoTable *table_of(const void *state)
{
    const GoProgram *program = state;
    return program->table;
}

static char *describe(void *state, ModuleAddress code, GArray *lines)
{
    const GoTable *table = table_of(state);
    GoFunction function;
    uint64_t address = go_table_function_at(table, code.address, &function) ? code.address : 0;
    while (address != 0 && lines->len < MAX_INLINE_DEPTH) {
        GoLine line = go_table_line(table, &function, address);
        g_array_append_vals(lines, &(SourceLine){g_strdup(line.function), line.file, line.line}, 1);
        address = line.inlined_at;
    }
    const char *loss = go_table_loss(table);
    return loss ? g_strdup_printf("%s was built by a Go whose tables this wallprof does not know, so %s.",
                                  code.module->name, loss)
                : NULL;
}

static bool function_at(const void *state, uint64_t address, RuntimeFunction *function)
{
    GoFunction found;
    if (!go_table_function_at(table_of(state), address, &found))
        return false;
    *function = (RuntimeFunction){
        .range = {found.entry, found.end},
        .name = found.name,
        .switches_stack = found.switches_stack,
        .root_of = g_str_equal(found.name, "runtime.goexit") ? STACK_OF_TASK : STACK_OF_SCHEDULER,
    };
    return true;
}

static uint64_t first_function(const void *state)
{
    return go_table_start(table_of(state));
}

/* A function starts over after its stack has grown or it has been preempted, but makes its frame once. */
static uint64_t past_stack_check(const void *state, uint64_t entry)
{
    const GoTable *table = table_of(state);
    GoFunction function;
    uint64_t end = go_table_function_at(table, entry, &function) ? function.end : entry;
    for (uint64_t address = entry; address < MIN(end, entry + MAX_PROLOGUE_SIZE); address++)
        if (go_table_frame_size(table, &function, address) > 0)
            return address;
    return entry;
}

static StepResult step(const void *state, const Code *code, StackMemory *stack, const StepFrame *frame,
                       StepFrame *caller)
{
    return go_step(table_of(state), code, stack, frame, caller);
}

#define GO_CODE                                                                                              \
    .attach = attach, .free = free_program, .describe = describe, .function_at = function_at,                \
    .first_function = first_function, .probe_address = past_stack_check, .step = step

const RuntimeType go_runtime = {GO_CODE, .tasks = &go_tasks};
const RuntimeType go_code_runtime = {GO_CODE};
