#include "runtime/go/go_tasks.h"

#include "runtime/go/go_stacks.h"

enum {
    MAIN_GOROUTINE = 1,
};

typedef struct {
    GoProcess process;
    bool has_layout;
    GoList list;
    GoStacks *stacks;
} GoReader;

static void *open_reader(const void *state, AddressSpace *space, uint64_t bias)
{
    const GoProgram *program = state;
    GoReader *reader = g_new0(GoReader, 1);
    reader->process =
        (GoProcess){.table = program->table, .layout = &program->layout, .space = space, .bias = bias};
    reader->has_layout = program->has_layout;
    reader->stacks = go_stacks_new(&reader->process);
    return reader;
}

static void close_reader(void *data)
{
    GoReader *reader = data;
    go_stacks_free(reader->stacks);
    g_free(reader);
}

static size_t count_slots(void *data)
{
    GoReader *reader = data;
    return reader->has_layout ? go_list_refresh(&reader->list, &reader->process) : 0;
}

static bool read_slot(void *data, size_t slot, SuspendedTask *task)
{
    GoReader *reader = data;
    const GoProcess *process = &reader->process;
    Goroutine goroutine;
    if (!goroutine_read(process, go_list_entry(&reader->list, process, slot), &goroutine) ||
        !goroutine_is_waiting(&goroutine))
        return false;
    Cursor locals;
    const GoStack *stack = go_stacks_read(reader->stacks, &goroutine, &locals);
    if (!stack || !stack->is_parked)
        return false;
    go_wait_explain(process, &goroutine, stack->wait, locals, task);
    if (!goroutine_is_unchanged(process, &goroutine))
        return false;

    for (size_t i = 0; i < stack->count; i++)
        g_array_append_val(task->addresses, stack->calls[i].address);
    task->is_truncated = !stack->is_whole;
    task->creator = goroutine.id != MAIN_GOROUTINE && goroutine.created_at ? goroutine.created_at - 1 : 0;
    task->id = goroutine.id;
    task->is_internal = stack->is_internal;
    return true;
}

static const char *note(void *data)
{
    const GoReader *reader = data;
    if (!reader->has_layout)
        return "Goroutines that wait are not shown: their layout in this program is unknown. wallprof reads "
               "Go 1.18 to 1.26.";
    if (go_list_is_missing(&reader->list))
        return "Goroutines that wait are not shown: their list was not found in the program's memory.";
    return NULL;
}

const TaskReaderType go_tasks = {
    .language = "go",
    .open = open_reader,
    .close = close_reader,
    .count_slots = count_slots,
    .read_slot = read_slot,
    .note = note,
};
