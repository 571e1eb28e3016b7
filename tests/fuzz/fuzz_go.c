/* Go's tables, type descriptors and goroutines. The input damages a sound program, word by word. */
#include "tests/fuzz/fuzz.h"
#include "tests/unit/fake_go.h"

#include <stdlib.h>

static uint8_t *take_place(const FakeGo *fake, Cursor *input)
{
    const size_t word = sizeof(uint64_t);
    return (uint8_t *)fake->contents + word * (cursor_u16(input) % (sizeof *fake->contents / word));
}

static void damage(const FakeGo *fake, Cursor *input)
{
    uint8_t *place = take_place(fake, input), kind = cursor_u8(input) % 4;
    uint64_t value = kind == 0   ? (uintptr_t)take_place(fake, input)
                     : kind == 1 ? fake_in_file(fake, take_place(fake, input))
                     : kind == 2 ? cursor_u8(input)
                                 : cursor_u64(input);
    memcpy(place, &value, sizeof value);
}

static void read_all(const FakeGo *fake)
{
    const size_t most_slots = 8;
    size_t count = go_tasks.count_slots(fake->reader);
    for (size_t slot = 0; slot < MIN(count, most_slots); slot++) {
        g_autoptr(GArray) addresses = g_array_new(false, false, sizeof(uint64_t));
        SuspendedTask task = {.addresses = addresses, .descriptor = -1};
        if (go_tasks.read_slot(fake->reader, slot, &task) &&
            (addresses->len == 0 || (task.reason && strlen(task.reason) >= GO_WAIT_REASON_SIZE)))
            abort();
    }
    go_tasks.note(fake->reader);
    if (!fake->program->has_layout)
        return;
    fake_go_wait(fake, "runtime.chanrecv");
    fake_go_wait(fake, "runtime.netpollblock");
    fake_go_wait(fake, "sync.(*Mutex).lockSlow");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Cursor input = cursor_over(data, size);
    g_auto(FakeGo) fake = fake_go_new(cursor_u8(&input) % 2);
    /* The first round reaches the file too. The second makes wrong what the reader has found. */
    while (input.left > size / 2 && !input.failed)
        damage(&fake, &input);
    fake_go_open(&fake);
    read_all(&fake);
    while (input.left > 0 && !input.failed)
        damage(&fake, &input);
    read_all(&fake);
    return 0;
}
