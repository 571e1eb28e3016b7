/* A made-up CPython in our own memory, whose one thread is in `inner`, called by `_bootstrap`. The fuzz
 * target uses it too. */
#pragma once

#include "runtime/python/binary.h"
#include "runtime/python/layout.h"
#include "tests/unit/fake_memory.h"
#include "unwind/target/address_space.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static const PythonLayout fake_layouts[] = {
#include "runtime/python/layouts.inc"
};

enum {
    FAKE_SIZE = 32768,
    FAKE_TID = 77,
    FAKE_OBJECT_SIZE = 256,
    FAKE_CODE_SIZE = 16,
};

typedef struct {
    const PythonLayout *layout;
    PythonBinary binary;
    uint8_t *memory;
    size_t used;
    uint64_t state, gil;
    uint64_t inner, outer; /* frames */
    uint64_t inner_code;
    AddressSpace *space;
    void *reader;
} FakePython;

static inline uint64_t fake_allocate(FakePython *fake, size_t size)
{
    fake->used += size;
    return (uintptr_t)fake->memory + fake->used - size;
}

static inline uint64_t fake_object(FakePython *fake, uint64_t type, uint64_t length)
{
    uint64_t object = fake_allocate(fake, FAKE_OBJECT_SIZE);
    fake_put(object + fake->layout->at.object_type, type, 8);
    fake_put(object + fake->layout->at.object_body, length, 8);
    return object;
}

static inline uint64_t fake_type(FakePython *fake, const char *name)
{
    uint64_t type = fake_allocate(fake, 64), text = fake_allocate(fake, 16);
    g_strlcpy((char *)text, name, 16);
    fake_put(type + fake->layout->at.type_name, text, 8);
    return type;
}

static inline uint64_t fake_str(FakePython *fake, uint64_t type, const char *text)
{
    const PythonLayout *layout = fake->layout;
    uint64_t str = fake_object(fake, type, strlen(text));
    fake_put(str + layout->at.string_state,
             1 << layout->string_kind_bit | 1 << layout->string_compact_bit | 1 << layout->string_ascii_bit,
             4);
    g_strlcpy((char *)str + layout->at.string_ascii_data, text, 64);
    return str;
}

typedef struct {
    uint64_t code, str, bytes;
} FakeTypes;

/* All of its instructions are on its first line. */
static inline uint64_t fake_code(FakePython *fake, FakeTypes types, const char *name, int line)
{
    const PythonOffsets *at = &fake->layout->at;
    uint64_t code = fake_object(fake, types.code, FAKE_CODE_SIZE / 2),
             lines = fake_object(fake, types.bytes, 2);
    fake_put(lines + at->bytes_data, fake->layout->minor >= 11 ? 0x87 : FAKE_CODE_SIZE, 2);
    fake_put(code + at->code_lines, lines, 8);
    fake_put(code + at->code_name, fake_str(fake, types.str, name), 8);
    fake_put(code + at->code_file, fake_str(fake, types.str, "/lib/threading.py"), 8);
    fake_put(code + at->code_first_line, line, 4);
    if (fake->layout->minor < 11)
        fake_put(code + at->code_bytecode, fake_object(fake, types.bytes, FAKE_CODE_SIZE), 8);
    return code;
}

static inline uint64_t fake_frame(FakePython *fake, uint64_t code, uint64_t caller)
{
    const PythonOffsets *at = &fake->layout->at;
    uint64_t frame = fake_allocate(fake, 384);
    fake_put(frame + at->frame_code, code, 8);
    fake_put(frame + at->frame_caller, caller, 8);
    fake_put(frame + at->frame_instruction, fake->layout->minor >= 11 ? code + at->code_bytecode : 0, 8);
    return frame;
}

/* A Thread that has a dict, and in it its name. */
static inline uint64_t fake_thread(FakePython *fake, FakeTypes types)
{
    const PythonOffsets *at = &fake->layout->at;
    bool is_old = fake->layout->minor < 11;
    uint64_t type = fake_allocate(fake, 320), dict = fake_allocate(fake, 64), keys = fake_allocate(fake, 128);
    uint64_t thread = fake_object(fake, type, dict), entry = keys + (is_old ? 56 : at->keys_indices + 16);
    fake_put(is_old ? type + at->type_dict_offset : thread - at->dict_before_object,
             is_old ? at->object_body : dict, 8);
    fake_put(dict + at->dict_keys, keys, 8);
    fake_put(keys + (is_old ? 8 : at->keys_log2_index_bytes), is_old ? 8 : 3, 1);
    fake_put(keys + (is_old ? 32 : at->keys_count), 1, 8);
    fake_put(entry, fake_str(fake, types.str, "_name"), 8);
    fake_put(entry + 8, fake_str(fake, types.str, "worker"), 8);
    return thread;
}

/* Returns what the thread state points to. */
static inline uint64_t fake_frames(FakePython *fake)
{
    const PythonLayout *layout = fake->layout;
    FakeTypes types = {
        .code = fake_type(fake, "code"), .str = fake_type(fake, "str"), .bytes = fake_type(fake, "bytes")};
    uint64_t marker = layout->first_marker_owner ? fake_frame(fake, 0, 0) : 0;
    if (marker)
        fake_put(marker + layout->at.frame_owner, layout->first_marker_owner, 1);
    fake->outer = fake_frame(fake, fake_code(fake, types, "_bootstrap", 10), marker);
    fake_put(fake->outer + layout->at.frame_locals, fake_thread(fake, types), 8);
    if (layout->at.frame_is_entry)
        fake_put(fake->outer + layout->at.frame_is_entry, true, 1);
    fake->inner_code = fake_code(fake, types, "inner", 20);
    fake->inner = fake_frame(fake, fake->inner_code, fake->outer);
    if (!layout->at.cframe_previous)
        return fake->inner;
    uint64_t cframe = fake_allocate(fake, 32);
    fake_put(cframe + layout->at.cframe_frame, fake->inner, 8);
    return cframe;
}

static inline void fake_publish(const FakePython *fake)
{
    const uint16_t *offsets = (const uint16_t *)&fake->layout->at,
                   *positions = (const uint16_t *)&fake->layout->published;
    fake_put(fake->binary.runtime, 0x7970677562656478, 8); /* xdebugpy */
    fake_put(fake->binary.runtime + 8, fake->binary.version, 8);
    fake_put(fake->binary.runtime + 16, fake->layout->is_free_threaded, 8);
    for (size_t i = 0; i < sizeof fake->layout->at / sizeof *offsets; i++)
        if (positions[i])
            fake_put(fake->binary.runtime + positions[i], offsets[i], 8);
}

static inline void fake_states(FakePython *fake, uint64_t top)
{
    const PythonOffsets *at = &fake->layout->at;
    uint64_t runtime = fake->binary.runtime = fake_allocate(fake, 2048), descriptor = fake_allocate(fake, 16);
    fake->state = fake_allocate(fake, FAKE_OBJECT_SIZE);
    fake->gil = at->runtime_gil ? runtime + at->runtime_gil : fake_allocate(fake, FAKE_OBJECT_SIZE);
    uint64_t interpreter = fake_allocate(fake, MAX(at->interpreter_threads, at->interpreter_gil) + 512);
    if (fake->layout->minor >= 13)
        fake_publish(fake);
    fake_put(runtime + at->runtime_initialized, 1, 4);
    fake_put(runtime + at->runtime_interpreters, interpreter, 8);
    fake_put(interpreter + at->interpreter_threads, fake->state, 8);
    if (at->interpreter_gil)
        fake_put(interpreter + at->interpreter_gil, fake->gil, 8);
    fake_put(fake->state + at->thread_interpreter, interpreter, 8);
    fake_put(fake->state + at->thread_descriptor, descriptor, 8);
    fake_put(fake->state + at->thread_frame, top, 8);
    fake_put(at->thread_tid ? fake->state + at->thread_tid : descriptor, FAKE_TID, 4);
}

static inline FakePython fake_python_new(const PythonLayout *layout)
{
    FakePython fake = {
        .layout = layout,
        .binary.version = 0x030009f0 | layout->minor << 16,
        .memory = mmap(NULL, FAKE_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
    };
    fake_states(&fake, fake_frames(&fake));
    fake.space = fake_own_space();
    g_assert(fake.used <= FAKE_SIZE);
    fake.reader = python_runtime.interpreter->open(&fake.binary, fake.space, 0);
    return fake;
}

static inline void fake_python_clear(FakePython *fake)
{
    python_runtime.interpreter->close(fake->reader);
    munmap(fake->memory, FAKE_SIZE);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FakePython, fake_python_clear)
