#include "runtime/go/go_waits.h"

#include <limits.h>

enum {
    WORD = sizeof(uint64_t),
    LOWEST_ADDRESS = 64 * 1024,
};

typedef struct {
    const GoProcess *process;
    const Goroutine *goroutine;
    const GoWaitType *type;
    Cursor locals;
} GoWait;

struct GoWaitType {
    const char *function;
    void (*find)(const GoWait *wait, SuspendedTask *task);
    TaskAwaits awaits;
    /* For a wait on a semaphore: where that lies in its object, and what newer releases call the wait. */
    uint32_t semaphore_offset;
    const char *reason;
};

/* The next word of `locals` that may point to one of the runtime's objects, or 0. */
static uint64_t next_pointer(const GoWait *wait, Cursor *locals)
{
    const Goroutine *goroutine = wait->goroutine;
    while (locals->left >= WORD) {
        uint64_t word = cursor_u64(locals);
        bool is_own =
            word == goroutine->address || (word >= goroutine->stack_low && word < goroutine->stack_high);
        if (word >= LOWEST_ADDRESS && word % WORD == 0 && !is_own)
            return word;
    }
    return 0;
}

static bool has_word(Cursor locals, uint64_t word)
{
    while (locals.left >= WORD)
        if (cursor_u64(&locals) == word)
            return true;
    return false;
}

/* A field of the sudog at `address`; 0 unless that is the goroutine's own. */
static uint64_t sudog_field(const GoWait *wait, uint64_t address, uint32_t offset)
{
    const GoLayout *layout = wait->process->layout;
    uint8_t sudog[GO_MAX_STRUCT_SIZE];
    bool is_own = go_read(wait->process, address, sudog, layout->sudog.size) &&
                  go_word(sudog, layout->sudog.g) == wait->goroutine->address;
    return is_own ? go_word(sudog, offset) : 0;
}

static void find_channel(const GoWait *wait, SuspendedTask *task)
{
    task->address = sudog_field(wait, wait->goroutine->waiting, wait->process->layout->sudog.channel);
}

/* Before Go 1.26 only a local variable leads to the sudog. Another holds the semaphore's address. */
static void find_semaphore(const GoWait *wait, SuspendedTask *task)
{
    Cursor locals = wait->locals;
    uint64_t sudog = wait->goroutine->waiting ?: next_pointer(wait, &locals);
    for (; sudog && !task->address; sudog = next_pointer(wait, &locals)) {
        uint64_t semaphore = sudog_field(wait, sudog, wait->process->layout->sudog.element);
        if (semaphore >= LOWEST_ADDRESS && has_word(wait->locals, semaphore))
            task->address = semaphore - wait->type->semaphore_offset;
    }
}

/* A local variable points to the pollDesc, which names the goroutine as its reader or its writer. */
static void find_descriptor(const GoWait *wait, SuspendedTask *task)
{
    const GoLayout *layout = wait->process->layout;
    Cursor locals = wait->locals;
    for (uint64_t address; (address = next_pointer(wait, &locals));) {
        uint8_t desc[GO_MAX_STRUCT_SIZE];
        if (!go_read(wait->process, address, desc, layout->poll_desc.size) ||
            go_word(desc, layout->poll_desc.self) != address || go_word(desc, layout->poll_desc.fd) > INT_MAX)
            continue;
        bool writes = go_word(desc, layout->poll_desc.writer) == wait->goroutine->address;
        if (writes || go_word(desc, layout->poll_desc.reader) == wait->goroutine->address) {
            task->awaits = writes ? AWAITS_OUTPUT : AWAITS_INPUT;
            task->descriptor = (int)go_word(desc, layout->poll_desc.fd);
            return;
        }
    }
}

#define ON_SEMAPHORE(offset, name) .find = find_semaphore, .semaphore_offset = (offset), .reason = (name)

static const GoWaitType types[] = {
    {.function = "runtime.chanrecv", .awaits = AWAITS_CONDITION, .find = find_channel},
    {.function = "runtime.chansend", .awaits = AWAITS_CONDITION, .find = find_channel},
    {.function = "runtime.selectgo", .awaits = AWAITS_CONDITION},
    {.function = "runtime.block", .awaits = AWAITS_CONDITION},
    {.function = "runtime.coroswitch", .awaits = AWAITS_CONDITION},
    {.function = "sync.runtime_notifyListWait", .awaits = AWAITS_CONDITION},
    {.function = "time.Sleep", .awaits = AWAITS_TIMER},
    {.function = "runtime.netpollblock", .awaits = AWAITS_UNKNOWN, .find = find_descriptor},
    {.function = "sync.(*Mutex).lockSlow", .awaits = AWAITS_LOCK, ON_SEMAPHORE(4, "sync.Mutex.Lock")},
    {.function = "internal/sync.(*Mutex).lockSlow",
     .awaits = AWAITS_LOCK,
     ON_SEMAPHORE(4, "sync.Mutex.Lock")},
    {.function = "sync.(*RWMutex).Lock", .awaits = AWAITS_LOCK, ON_SEMAPHORE(8, "sync.RWMutex.Lock")},
    {.function = "sync.(*RWMutex).RLock", .awaits = AWAITS_LOCK, ON_SEMAPHORE(12, "sync.RWMutex.RLock")},
    {.function = "sync.(*WaitGroup).Wait", .awaits = AWAITS_TASKS, ON_SEMAPHORE(8, "sync.WaitGroup.Wait")},
    {.function = "internal/poll.(*fdMutex).rwlock", .awaits = AWAITS_LOCK, ON_SEMAPHORE(0, "semacquire")},
};

const GoWaitType *go_wait_type(const char *function)
{
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++)
        if (g_str_equal(types[i].function, function))
            return &types[i];
    return NULL;
}

void go_wait_explain(const GoProcess *process, const Goroutine *goroutine, const GoWaitType *type,
                     Cursor locals, SuspendedTask *task)
{
    if (goroutine->wait_reason < GO_WAIT_REASONS && process->layout->wait_reasons[goroutine->wait_reason][0])
        task->reason = process->layout->wait_reasons[goroutine->wait_reason];
    if (!type)
        return;
    task->awaits = type->awaits;
    task->reason = type->reason ?: task->reason;
    if (type->find)
        type->find(&(GoWait){.process = process, .goroutine = goroutine, .type = type, .locals = locals},
                   task);
}
