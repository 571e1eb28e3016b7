#include "sampler/cause/locks/bare_futex.h"

#include <linux/futex.h>
#include <string.h>

enum {
    CONTENDED = 2,
    CALL_SETUP_SIZE = 24, /* bytes of code that load a call's last arguments */
    MOST_READERS = 4096,
};

/* The state of Rust's RwLock. */
#define WRITE_LOCKED UINT32_C(0x3fffffff) /* in place of the number of readers */
#define READERS_WAIT (UINT32_C(1) << 30)
#define WRITERS_WAIT (UINT32_C(1) << 31)

/* The usual mutex is 0 when free, 1 when held and 2 when contended. A condition's counter passes through 2
 * too, but its waiter loads the value, where a mutex has it in its code. Only on x86-64 is the caller of
 * `syscall` at the top of the stack. */
static bool expects_constant_two(const Inquiry *inquiry)
{
    static const uint8_t mov_2_to_ecx[] = {0xb9, CONTENDED, 0, 0, 0};
    uint64_t caller;
    uint8_t code[CALL_SETUP_SIZE];
    return inquiry_read(inquiry, inquiry->waiter->call->sp, &caller, sizeof caller) &&
           inquiry_read(inquiry, caller - sizeof code, code, sizeof code) &&
           memmem(code, sizeof code, mov_2_to_ecx, sizeof mov_2_to_ecx);
}

/* With every bit set it is -1, which means too many other things. */
static bool is_held_rwlock(uint32_t state, uint32_t waiting)
{
    uint32_t holders = state & WRITE_LOCKED;
    return state & waiting && state != UINT32_MAX &&
           (holders == WRITE_LOCKED || (state & WRITERS_WAIT && holders > 0 && holders <= MOST_READERS));
}

bool bare_futex_recognize(const Inquiry *inquiry, const FutexWait *wait, SyncObject *object)
{
    if (inquiry->cause->flags & WAIT_TIMED)
        return false;
    *object = (SyncObject){.noun = "mutex", .is_lock = true, .start = wait->address};
    if (wait->expected == CONTENDED && expects_constant_two(inquiry))
        return true;
    if (wait->command != FUTEX_WAIT_BITSET || !wait->is_private)
        return false;

    /* Readers sleep on the state, and writers on a counter that follows it. */
    object->noun = "rwlock";
    if (is_held_rwlock(wait->expected, READERS_WAIT))
        return true;
    uint32_t before;
    memcpy(&before, wait->around + SYNC_REACH - sizeof before, sizeof before);
    object->start -= sizeof before;
    return wait->expected != UINT32_MAX && is_held_rwlock(before, WRITERS_WAIT);
}
