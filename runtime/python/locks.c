#include "runtime/python/locks.h"

#include "base/cache.h"
#include "runtime/python/attributes.h"

enum {
    /* With its two conditions and two mutexes. It is larger on aarch64, but the last futex is within this. */
    GIL_SIZE = 208,
    /* An RLock, which no header declares, is a lock and then its owner's pthread_t. */
    RLOCK_OWNER = 8,
    /* An int is a word that counts its digits and then the digits, of which a TID takes one. */
    INT_FIRST_DIGIT = 8,
    STACK_WORDS = 128, /* as far as the frame of the lock's method */
    OBJECT_ALIGNMENT = 16,
    MAX_WAITERS = 4096,
};

/* The outcome of a thread's latest search of its stack. */
typedef struct {
    uint64_t word;
    uint64_t sp;
    uint64_t rlock; /* 0 if there was none */
} RlockSearch;

struct PythonLocks {
    PythonProcess *process;
    PythonThreads *threads;
    PythonStacks *stacks;
    Cache searches; /* by TID */
};

PythonLocks *python_locks_new(PythonProcess *process, PythonThreads *threads, PythonStacks *stacks)
{
    PythonLocks locks = {
        .process = process, .threads = threads, .stacks = stacks, .searches = cache_new(MAX_WAITERS, g_free)};
    return g_memdup2(&locks, sizeof locks);
}

void python_locks_free(PythonLocks *locks)
{
    cache_free(locks->searches);
    g_free(locks);
}

static pid_t gil_holder(const PythonLocks *locks, const PythonThread *waiter)
{
    const PythonOffsets *at = &locks->process->layout.at;
    PythonRecord gil;
    if (!python_read_record(locks->process, waiter->gil, &gil) || python_u32(&gil, at->gil_locked) != 1)
        return 0;
    uint64_t state = python_u64(&gil, at->gil_holder);
    return state == waiter->address ? 0 : python_threads_tid_of_state(locks->threads, state);
}

/* To 3.13, an RLock points to a semaphore of its own. */
static bool has_semaphore(PythonProcess *process, uint64_t address, uint64_t word)
{
    PythonRecord object;
    return python_read_word(process, address + process->layout.at.object_body) == word &&
           python_read_object(process, address, PYTHON_RLOCK, &object);
}

/* Nothing leads back from the semaphore, but the waiter has the object on its stack. */
static uint64_t search_stack(PythonProcess *process, uint64_t word, uint64_t sp)
{
    uint64_t stack[STACK_WORDS];
    size_t count = address_space_read(process->space, sp, stack, sizeof stack) / sizeof *stack;
    for (size_t i = 0; i < count; i++) {
        bool is_candidate = stack[i] % OBJECT_ALIGNMENT == 0 && stack[i] - sp >= sizeof stack;
        for (size_t earlier = 0; is_candidate && earlier < i; earlier++)
            is_candidate = stack[earlier] != stack[i];
        if (is_candidate && has_semaphore(process, stack[i], word))
            return stack[i];
    }
    return 0;
}

/* The object that may be the RLock, or 0. */
static uint64_t find_rlock(PythonLocks *locks, pid_t tid, uint64_t word, uint64_t sp)
{
    PythonProcess *process = locks->process;
    /* From 3.14 the word is in the waiter's entry of the parking lot, behind the address of the mutex. */
    if (process->layout.minor >= 14)
        return python_read_word(process, word - sizeof(uint64_t)) - process->layout.at.object_body;
    const RlockSearch *last = cache_get(locks->searches, tid);
    if (last && last->word == word && last->sp == sp &&
        (!last->rlock || has_semaphore(process, last->rlock, word)))
        return last->rlock;
    RlockSearch search = {.word = word, .sp = sp, .rlock = search_stack(process, word, sp)};
    cache_put(locks->searches, tid, g_memdup2(&search, sizeof search));
    return search.rlock;
}

static bool explain_join(PythonLocks *locks, const PythonThread *waiter, ScriptLock *lock)
{
    static const char *const methods[] = {"join", "Thread.join", "_wait_for_tstate_lock",
                                          "Thread._wait_for_tstate_lock", NULL};
    PythonProcess *process = locks->process;
    uint64_t self = python_stacks_top_self(locks->stacks, waiter->address, "/threading.py", methods);
    PythonRecord id;
    if (!self || !python_read_object(process, python_attribute(process, self, "_native_id"), PYTHON_INT, &id))
        return false;
    pid_t tid = (pid_t)python_u32(&id, process->layout.at.object_body + INT_FIRST_DIGIT);
    PythonThread joined;
    if (!python_threads_find(locks->threads, tid, &joined))
        return false;
    *lock = (ScriptLock){
        .name = "thread exit", .holder = tid, .is_exclusive = true, .kind = SCRIPT_WAIT_THREAD_EXIT};
    return true;
}

bool python_locks_explain(PythonLocks *locks, pid_t tid, uint64_t word, uint64_t sp, ScriptLock *lock)
{
    PythonThread waiter;
    if (!python_threads_find(locks->threads, tid, &waiter))
        return false;
    if (word - waiter.gil < GIL_SIZE) {
        *lock = (ScriptLock){.name = "GIL", .holder = gil_holder(locks, &waiter)};
        return true;
    }
    uint64_t address = find_rlock(locks, tid, word, sp);
    PythonRecord rlock;
    if (!python_read_object(locks->process, address, PYTHON_RLOCK, &rlock))
        return explain_join(locks, &waiter, lock);
    uint64_t owner = python_u64(&rlock, locks->process->layout.at.object_body + RLOCK_OWNER);
    bool is_other = owner && owner != waiter.descriptor;
    *lock = (ScriptLock){
        .name = "RLock",
        .address = address,
        .holder = is_other ? python_threads_tid_of_descriptor(locks->threads, owner) : 0,
        .is_exclusive = true,
    };
    return true;
}
