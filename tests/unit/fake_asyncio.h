/* Gives a made-up CPython one task, in which `ask` awaits a stream on descriptor 9. */
#pragma once

#include "tests/unit/fake_python.h"

enum {
    FAKE_DESCRIPTOR = 9,
    FAKE_TASK_MEMBERS = 136, /* any offset will do */
};

typedef struct {
    uint64_t coroutine; /* the outer */
    uint64_t future;
} FakeTask;

static inline uint64_t fake_text(FakePython *fake, const char *text)
{
    uint64_t address = fake_allocate(fake, 32);
    g_strlcpy((char *)address, text, 32);
    return address;
}

static inline uint64_t fake_instance(FakePython *fake, const char *type_name, uint64_t first_member)
{
    uint64_t type = fake_allocate(fake, 288);
    fake_put(type + fake->layout->at.type_name, fake_text(fake, type_name), 8);
    return fake_object(fake, type, first_member);
}

static inline uint64_t fake_get(uint64_t address)
{
    return *(const uint64_t *)address;
}

/* An instance of a class with one slot. */
static inline uint64_t fake_holder(FakePython *fake, const char *slot, uint64_t value)
{
    const PythonOffsets *at = &fake->layout->at;
    uint64_t holder = fake_instance(fake, "Holder", value), members = fake_allocate(fake, 80);
    fake_put(members, fake_text(fake, slot), 8);
    fake_put(members + 8, 16, 4);
    fake_put(members + 16, at->object_body, 8);
    fake_put(fake_get(holder + at->object_type) + at->type_members, members, 8);
    return holder;
}

static inline uint64_t fake_dict(FakePython *fake, FakeTypes types, const char *key, uint64_t value)
{
    const PythonOffsets *at = &fake->layout->at;
    uint64_t dict = fake_allocate(fake, 64), keys = fake_allocate(fake, 80);
    fake_put(dict + at->object_body, 1, 8);
    fake_put(dict + at->dict_keys, keys, 8);
    fake_put(keys + at->keys_log2_index_bytes, 3, 1);
    fake_put(keys + at->keys_count, 1, 8);
    fake_put(keys + at->keys_indices + 16, fake_str(fake, types.str, key), 8);
    fake_put(keys + at->keys_indices + 24, value, 8);
    return dict;
}

static inline uint64_t fake_coroutine(FakePython *fake, uint64_t code, uint64_t self, uint64_t awaited)
{
    const PythonLayout *layout = fake->layout;
    const PythonOffsets *at = &layout->at;
    uint64_t coroutine = fake_instance(fake, "coroutine", 0), frame = coroutine + at->generator_frame;
    uint64_t values = layout->minor >= 15 ? 3 : 2;
    fake_put(coroutine + at->generator_state, layout->awaiting_state, 1);
    fake_put(frame + at->frame_code, code, 8);
    fake_put(frame + at->frame_instruction, code + at->code_bytecode, 8);
    fake_put(frame + at->frame_locals, self, 8);
    fake_put(frame + at->frame_locals + 8, awaited, 8);
    if (layout->minor >= 14)
        fake_put(frame + at->frame_stack, frame + at->frame_locals + 8 * values, 8);
    else
        fake_put(frame + at->frame_stack, values, 4);
    return coroutine;
}

static inline void fake_put_in_set(FakePython *fake, FakeTypes types, uint64_t task)
{
    const PythonOffsets *at = &fake->layout->at;
    uint64_t set = fake_instance(fake, "set", 0), table = fake_allocate(fake, 32);
    fake_put(set + at->set_mask, 1, 8);
    fake_put(set + at->set_table, table, 8);
    fake_put(table, fake_object(fake, 0, task), 8);
    uint64_t weak_set = fake_allocate(fake, 64) + 32;
    fake_put(weak_set - at->dict_before_object, fake_dict(fake, types, "data", set), 8);
    const char *name = fake->layout->minor == 11 ? "_all_tasks" : "_scheduled_tasks";
    uint64_t module = fake_object(fake, 0, fake_dict(fake, types, name, weak_set));
    fake_put(fake_get(fake->state + at->thread_interpreter) + at->interpreter_modules,
             fake_dict(fake, types, "asyncio.tasks", module), 8);
}

static inline void fake_link(uint64_t head, uint64_t node)
{
    for (size_t link = 0; link <= 8; link += 8) {
        fake_put(head + link, node, 8);
        fake_put(node + link, head, 8);
    }
}

static inline FakeTask fake_asyncio_add(FakePython *fake)
{
    const PythonOffsets *at = &fake->layout->at;
    fake_allocate(fake, 512); /* the rest of the interpreter's state */
    FakeTypes types = {
        .code = fake_get(fake->inner_code + at->object_type),
        .str = fake_get(fake_get(fake->inner_code + at->code_name) + at->object_type),
        .bytes = fake_get(fake_get(fake->inner_code + at->code_lines) + at->object_type),
    };
    uint64_t read = fake_code(fake, types, "StreamReader._wait_for_data", 30),
             ask = fake_code(fake, types, "ask", 40);
    fake_put(read + at->code_file, fake_str(fake, types.str, "/asyncio/streams.py"), 8);
    uint64_t number = fake_instance(fake, "int", fake->layout->minor == 11 ? 1 : 8);
    fake_put(number + at->object_body + 8, FAKE_DESCRIPTOR, 4);
    uint64_t stream = fake_holder(fake, "_transport", fake_holder(fake, "_sock_fd", number));

    FakeTask made = {.future = fake_instance(fake, "_asyncio.Future", 0)};
    made.coroutine = fake_coroutine(fake, ask, 0, fake_coroutine(fake, read, stream, made.future));
    uint64_t task = fake_object(fake, 0, 0), members = task + FAKE_TASK_MEMBERS;
    fake_put(made.future + at->object_body + 8, task, 8);
    fake_put(members, made.future, 8);
    fake_put(members + 8, made.coroutine, 8);
    fake_put(members + 24, fake_instance(fake, "_contextvars.Context", 0), 8);
    if (fake->layout->minor >= 14)
        fake_link(fake->state + at->thread_tasks, members + 32);
    else
        fake_put_in_set(fake, types, task);
    g_assert(fake->used <= FAKE_SIZE);
    return made;
}
