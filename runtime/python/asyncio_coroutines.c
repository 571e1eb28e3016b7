#include "runtime/python/asyncio_coroutines.h"

#include "runtime/python/asyncio_awaited.h"

#include <string.h>

enum {
    WORD = sizeof(uint64_t),
    MAX_LINKS = 256,
    /* Among a Future's first members. */
    FIRST_CALLBACK = 1 * WORD,
    MORE_CALLBACKS = 3 * WORD,
};

#define ANY_OF(...) ((const char *const[]){__VA_ARGS__, NULL})

static bool has_frame(const char *type)
{
    return g_strv_contains(ANY_OF("coroutine", "generator", "async_generator"), type);
}

/* Its first member is what it stands for. */
static bool is_wrapper(const char *type)
{
    return g_strv_contains(
        ANY_OF("coroutine_wrapper", "async_generator_asend", "async_generator_athrow", "anext_awaitable"),
        type);
}

/* A future gives up its callbacks when it is done. The task then waits only for its turn. */
static bool is_pending(const PythonProcess *process, uint64_t future)
{
    PythonRecord record;
    size_t body = process->layout.at.object_body;
    return python_read_record(process, future, &record) &&
           (python_u64(&record, body + FIRST_CALLBACK) || python_u64(&record, body + MORE_CALLBACKS));
}

/* It is on top of the frame's stack of values. From 3.15 an index lies above it. */
static uint64_t awaited_by(const PythonProcess *process, uint64_t address, const PythonRecord *frame)
{
    const PythonLayout *layout = &process->layout;
    uint64_t top = layout->minor >= 14 ? python_u64(frame, layout->at.frame_stack)
                                       : address + layout->at.frame_locals +
                                             (uint64_t)WORD * python_u32(frame, layout->at.frame_stack);
    return python_untag(python_read_word(process, top - (uint64_t)WORD * (layout->minor >= 15 ? 2 : 1)));
}

/* Puts the coroutine's frame before those of the task so far, and sets `next` to what it awaits. */
static bool add_frame(PythonProcess *process, PythonStacks *stacks, uint64_t *next, GArray *frames,
                      GArray *arguments)
{
    const PythonOffsets *at = &process->layout.at;
    uint64_t address = *next + at->generator_frame;
    PythonRecord generator, record;
    if (!python_read_record(process, *next, &generator) ||
        python_u8(&generator, at->generator_state) != process->layout.awaiting_state)
        return false;
    record = (PythonRecord){0};
    memcpy(record.bytes, generator.bytes + at->generator_frame, sizeof record - at->generator_frame);
    PythonFrame frame = python_parse_frame(&process->layout, address, &record);
    ScriptFrame named;
    if (!python_stacks_name(stacks, &frame, &named))
        return false;
    FrameArguments first = {.values = {python_untag(python_u64(&record, at->frame_locals)),
                                       python_untag(python_u64(&record, at->frame_locals + WORD))}};
    g_array_prepend_val(frames, named);
    g_array_prepend_val(arguments, first);
    *next = awaited_by(process, address, &record);
    return true;
}

/* The chain ends at a future, or at a coroutine that is compiled to machine code. */
static bool read_chain(PythonProcess *process, PythonStacks *stacks, uint64_t next, GArray *frames,
                       GArray *arguments)
{
    for (int link = 0; link < MAX_LINKS; link++) {
        const char *type = python_type_name(process, next);
        if (is_wrapper(type))
            next = python_read_word(process, next + process->layout.at.object_body);
        else if (!has_frame(type))
            return frames->len > 0;
        else if (!add_frame(process, stacks, &next, frames, arguments))
            return false;
    }
    return false;
}

bool asyncio_read_task(PythonProcess *process, PythonStacks *stacks, AsyncioTasks *tasks, size_t index,
                       SuspendedTask *task)
{
    AsyncioTask members;
    task->id = asyncio_tasks_read(tasks, index, &members);
    if (!task->id || !is_pending(process, members.future))
        return false;
    g_autoptr(GArray) arguments = g_array_new(false, false, sizeof(FrameArguments));
    if (!read_chain(process, stacks, members.coroutine, task->frames, arguments))
        return false;
    const char *future = python_type_name(process, members.future);
    asyncio_explain_wait(process, (const FrameArguments *)arguments->data, future, task);
    /* If it ran meanwhile, it has let go of that future. */
    return python_read_word(process, task->id) == members.future;
}
