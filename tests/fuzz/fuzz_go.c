/* Go's tables, type descriptors and goroutines. The input damages a sound program, word by word.
 * fuzz_unwind.c has the walk of a stack. */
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

static void read_goroutines(const FakeGo *fake, GoList *list)
{
    const size_t most_slots = 4;
    if (!fake->program->has_layout)
        return;
    size_t count = go_list_refresh(list, &fake->process);
    for (size_t slot = 0; slot < MIN(count, most_slots); slot++)
        goroutine_read(&fake->process, go_list_entry(list, &fake->process, slot), &(Goroutine){0});
    static const char *const functions[] = {"runtime.chanrecv", "runtime.netpollblock",
                                            "sync.(*Mutex).lockSlow"};
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++)
        if (strlen(fake_go_wait(fake, functions[i]).reason ?: "") >= GO_WAIT_REASON_SIZE)
            abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Cursor input = cursor_over(data, size);
    g_auto(FakeGo) fake = fake_go_new(cursor_u8(&input) % 2);
    GoList list = {0};
    /* The first round reaches the file too. The second makes wrong what the reader has found. */
    while (input.left > size / 2 && !input.failed)
        damage(&fake, &input);
    fake_go_open(&fake);
    read_goroutines(&fake, &list);
    while (input.left > 0 && !input.failed)
        damage(&fake, &input);
    read_goroutines(&fake, &list);
    return 0;
}
