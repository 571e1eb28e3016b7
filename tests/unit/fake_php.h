/* A made-up PHP in our own memory: {main} calls Cart::total, which calls flock. The fuzz target uses it too.
 */
#pragma once

#include "runtime/php/binary.h"
#include "tests/unit/fake_memory.h"
#include "unwind/target/address_space.h"

#include <string.h>
#include <unistd.h>

static const PhpLayout fake_php_layouts[] = {
#include "runtime/php/layouts.inc"
};

enum {
    FAKE_PHP_SIZE = 4096,
    FAKE_PHP_PID = 77,
    FAKE_PHP_DO_FCALL = 60,
    FAKE_PHP_CALL_TOP = 1 << 17,
};

typedef struct {
    PhpBinary binary;
    uint8_t *memory;
    size_t used;
    uint64_t main, total, flock; /* frames */
    uint64_t method_name;
    void *reader;
} FakePhp;

static inline uint64_t fake_php_allocate(FakePhp *fake, size_t size)
{
    fake->used += size;
    return (uintptr_t)fake->memory + fake->used - size;
}

static inline uint64_t fake_php_string(FakePhp *fake, const char *text)
{
    const PhpLayout *layout = fake->binary.layout;
    uint64_t string = fake_php_allocate(fake, 40);
    fake_put(string + layout->string_type, 6, 4);
    fake_put(string + layout->string_length, strlen(text), 8);
    memcpy((void *)(string + layout->string_text), text, strlen(text));
    return string;
}

/* It stands at a call on that line. With line 0, its function is one in C. */
static inline uint64_t fake_php_frame(FakePhp *fake, uint64_t name, uint64_t class, int line, uint64_t caller)
{
    const PhpLayout *layout = fake->binary.layout;
    uint64_t instruction = fake_php_allocate(fake, layout->instruction_size);
    fake_put(instruction + layout->instruction_line, line, 4);
    fake_put(instruction + layout->instruction_opcode, FAKE_PHP_DO_FCALL, 1);

    uint64_t function = fake_php_allocate(fake, layout->function_file + 8);
    fake_put(function, line ? 2 : 1, 1);
    fake_put(function + layout->function_name, name, 8);
    fake_put(function + layout->function_class, class, 8);
    fake_put(function + layout->function_length, 1, 4);
    fake_put(function + layout->function_instructions, instruction, 8);
    fake_put(function + layout->function_file, fake_php_string(fake, "shop.php"), 8);

    uint64_t frame = fake_php_allocate(fake, 56);
    fake_put(frame + layout->frame_instruction, instruction, 8);
    fake_put(frame + layout->frame_function, function, 8);
    fake_put(frame + layout->frame_flags, caller ? 0 : FAKE_PHP_CALL_TOP, 4);
    fake_put(frame + layout->frame_caller, caller, 8);
    return frame;
}

static inline void fake_php_set_top(const FakePhp *fake, uint64_t frame)
{
    fake_put((uintptr_t)fake->memory, frame, 8);
}

static inline FakePhp fake_php_new(const PhpLayout *layout)
{
    FakePhp fake = {.memory = g_malloc0(FAKE_PHP_SIZE)};
    fake.binary =
        (PhpBinary){.layout = layout, .globals = fake_php_allocate(&fake, 8) - layout->globals_frame};
    uint64_t class = fake_php_allocate(&fake, 16);
    fake_put(class + layout->class_name, fake_php_string(&fake, "Cart"), 8);
    fake.method_name = fake_php_string(&fake, "total");
    fake.main = fake_php_frame(&fake, 0, 0, 30, 0);
    fake.total = fake_php_frame(&fake, fake.method_name, class, 12, fake.main);
    fake.flock = fake_php_frame(&fake, fake_php_string(&fake, "flock"), 0, 0, fake.total);
    fake_php_set_top(&fake, fake.flock);
    g_assert(fake.used <= FAKE_PHP_SIZE);
    fake.reader = php_runtime.interpreter->open(&fake.binary, fake_own_space(), 0);
    return fake;
}

static inline ScriptExtent fake_php_read(const FakePhp *fake, bool is_still, GArray *frames)
{
    ScriptThread thread = {.pid = FAKE_PHP_PID, .tid = FAKE_PHP_PID, .is_still = is_still};
    return php_runtime.interpreter->read_frames(fake->reader, thread, frames);
}

static inline void fake_php_clear(FakePhp *fake)
{
    php_runtime.interpreter->close(fake->reader);
    g_free(fake->memory);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FakePhp, fake_php_clear)
