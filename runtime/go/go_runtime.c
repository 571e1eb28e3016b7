#include "runtime/go/go_step.h"
#include "runtime/runtime.h"
#include "unwind/symbols/debug_info.h"
#include "unwind/target/module_private.h"

enum {
    MAX_INLINE_DEPTH = 256,
    MAX_PROLOGUE_SIZE = 128,
};

static void *attach(CodeModule *module, G_GNUC_UNUSED pid_t tid, G_GNUC_UNUSED const GArray *maps)
{
    return module->name_file ? go_table_new(module->name_file) : NULL;
}

static char *describe(void *table, ModuleAddress code, GArray *lines)
{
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

static bool function_at(const void *table, uint64_t address, RuntimeFunction *function)
{
    GoFunction found;
    if (!go_table_function_at(table, address, &found))
        return false;
    *function = (RuntimeFunction){
        .range = {found.entry, found.end},
        .name = found.name,
        .switches_stack = found.switches_stack,
        .root_of = g_str_equal(found.name, "runtime.goexit") ? STACK_OF_TASK : STACK_OF_SCHEDULER,
    };
    return true;
}

static uint64_t first_function(const void *table)
{
    return go_table_start(table);
}

/* A function starts over after its stack has grown or it has been preempted, but makes its frame once. */
static uint64_t past_stack_check(const void *table, uint64_t entry)
{
    GoFunction function;
    uint64_t end = go_table_function_at(table, entry, &function) ? function.end : entry;
    for (uint64_t address = entry; address < MIN(end, entry + MAX_PROLOGUE_SIZE); address++)
        if (go_table_frame_size(table, &function, address) > 0)
            return address;
    return entry;
}

const RuntimeType go_runtime = {
    .attach = attach,
    .free = g_free,
    .describe = describe,
    .function_at = function_at,
    .first_function = first_function,
    .probe_address = past_stack_check,
    .step = go_step,
};
