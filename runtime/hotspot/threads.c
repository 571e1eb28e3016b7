#include "runtime/hotspot/threads.h"

#include "base/cache.h"
#include "base/clock.h"

enum {
    MAX_THREADS = 65536,
    /* Listing the threads gets a twentieth of the time, after a burst. */
    LISTING_COST_FACTOR = 20,
    LISTING_BURST_NS = 200 * NS_PER_MS,
};

typedef struct {
    uint64_t address;
    uint64_t stack_base;
    uint64_t stack_size;
} ListedThread;

struct JavaThreads {
    const Vm *vm;
    GArray *listed;
    Cache by_tid;
    Cache others;     /* TIDs that were not in the list, such as the collector's */
    uint64_t version; /* of the JVM's list, when it was read */
    uint64_t paid_at_ns;
    uint64_t last_found;
};

JavaThreads *java_threads_new(const Vm *vm)
{
    JavaThreads *threads = g_new(JavaThreads, 1);
    *threads = (JavaThreads){.vm = vm,
                             .listed = g_array_new(false, false, sizeof(ListedThread)),
                             .by_tid = cache_new(MAX_THREADS + 1, NULL),
                             .others = cache_new(MAX_THREADS, NULL)};
    return threads;
}

void java_threads_free(JavaThreads *threads)
{
    g_array_unref(threads->listed);
    cache_free(threads->by_tid);
    cache_free(threads->others);
    g_free(threads);
}

pid_t java_thread_tid(const Vm *vm, uint64_t thread)
{
    uint64_t os_thread = thread ? vm_get(vm, thread, THREAD_OS_THREAD) : 0;
    return os_thread ? (pid_t)vm_get(vm, os_thread, OS_THREAD_ID) : 0;
}

static uint64_t list_address(const Vm *vm)
{
    return vm_get(vm, 0, vm_has(vm, VM_THREAD_LIST) ? VM_THREAD_LIST : VM_FIRST_THREAD);
}

/* It changes with nearly every thread that comes or goes. */
static uint64_t list_version(const Vm *vm)
{
    return list_address(vm) ^ vm_get(vm, 0, VM_THREAD_COUNT) << 48;
}

static bool add_thread(JavaThreads *threads, uint64_t address)
{
    const Vm *vm = threads->vm;
    pid_t tid = java_thread_tid(vm, address);
    if (tid <= 0 || threads->listed->len == MAX_THREADS || cache_get(threads->by_tid, tid))
        return false;
    ListedThread thread = {.address = address,
                           .stack_base = vm_get(vm, address, THREAD_STACK_BASE),
                           .stack_size = vm_get(vm, address, THREAD_STACK_SIZE)};
    g_array_append_val(threads->listed, thread);
    cache_put(threads->by_tid, tid, GSIZE_TO_POINTER(address));
    return true;
}

static void add_all_threads(JavaThreads *threads)
{
    const Vm *vm = threads->vm;
    uint64_t list = list_address(vm);
    if (!vm_has(vm, VM_THREAD_LIST)) {
        while (add_thread(threads, list))
            list = vm_get(vm, list, THREAD_NEXT);
        return;
    }
    uint64_t count = vm_get(vm, list, THREAD_LIST_LENGTH);
    g_autofree uint64_t *addresses = count <= MAX_THREADS ? g_new(uint64_t, count) : NULL;
    if (addresses && vm_read(vm, vm_get(vm, list, THREAD_LIST_THREADS), addresses, count * sizeof *addresses))
        for (size_t i = 0; i < count; i++)
            add_thread(threads, addresses[i]);
}

/* False if it keeps the list that it has. */
static bool list_again(JavaThreads *threads)
{
    uint64_t start_ns = clock_now_ns(), cpu_start_ns = clock_thread_cpu_ns();
    if (threads->paid_at_ns > start_ns + LISTING_BURST_NS)
        return false;
    uint64_t version = list_version(threads->vm);
    if (version != threads->version)
        g_hash_table_remove_all(threads->others.entries);
    threads->version = version;
    threads->last_found = 0;
    g_array_set_size(threads->listed, 0);
    g_hash_table_remove_all(threads->by_tid.entries);
    add_all_threads(threads);
    threads->paid_at_ns =
        MAX(threads->paid_at_ns, start_ns) + (clock_thread_cpu_ns() - cpu_start_ns) * LISTING_COST_FACTOR;
    return true;
}

static bool is_out_of_date(const JavaThreads *threads)
{
    return list_version(threads->vm) != threads->version;
}

uint64_t java_threads_with_tid(JavaThreads *threads, pid_t tid)
{
    uint64_t thread = GPOINTER_TO_SIZE(cache_get(threads->by_tid, tid));
    if (thread && java_thread_tid(threads->vm, thread) == tid)
        return thread;
    if ((cache_get(threads->others, tid) && !is_out_of_date(threads)) || !list_again(threads))
        return 0;
    thread = GPOINTER_TO_SIZE(cache_get(threads->by_tid, tid));
    if (!thread)
        cache_put(threads->others, tid, threads);
    return thread;
}

static uint64_t find_at(const JavaThreads *threads, uint64_t address)
{
    for (guint i = 0; i < threads->listed->len; i++) {
        const ListedThread *thread = &g_array_index(threads->listed, ListedThread, i);
        if (thread->address == address || thread->stack_base - 1 - address < thread->stack_size)
            return vm_get(threads->vm, thread->address, THREAD_STACK_BASE) == thread->stack_base
                       ? thread->address
                       : 0;
    }
    return 0;
}

uint64_t java_threads_at(JavaThreads *threads, uint64_t address)
{
    if (is_out_of_date(threads))
        list_again(threads);
    return find_at(threads, address);
}

uint64_t java_threads_search(JavaThreads *threads, JavaThreadTest *test, uint64_t value)
{
    if (is_out_of_date(threads))
        list_again(threads);
    if (threads->last_found && test(threads->vm, threads->last_found, value))
        return threads->last_found;
    for (guint i = 0; i < threads->listed->len; i++) {
        uint64_t thread = g_array_index(threads->listed, ListedThread, i).address;
        if (test(threads->vm, thread, value))
            return threads->last_found = thread;
    }
    return 0;
}

uint64_t java_thread_object(const Vm *vm, uint64_t thread)
{
    uint64_t object = vm_get(vm, thread, THREAD_OBJECT);
    return vm->fields[THREAD_OBJECT].is_handle ? vm_word(vm, object) : object;
}

JavaAnchor java_thread_anchor(const Vm *vm, uint64_t thread)
{
    uint8_t bytes[VM_MAX_STRUCT_SIZE];
    uint64_t last =
        MAX(vm->fields[ANCHOR_SP].offset, MAX(vm->fields[ANCHOR_PC].offset, vm->fields[ANCHOR_FP].offset));
    Cursor anchor = vm_copy(vm, thread ? vm_address(vm, thread, THREAD_ANCHOR) : 0, bytes,
                            MIN(last + sizeof last, sizeof bytes));
    uint64_t sp = vm_get_from_copy(vm, anchor, ANCHOR_SP);
    if (!sp)
        return (JavaAnchor){0};
    return (JavaAnchor){.sp = sp,
                        .pc = vm_get_from_copy(vm, anchor, ANCHOR_PC) ?: vm_word(vm, sp - sizeof sp),
                        .fp = vm_get_from_copy(vm, anchor, ANCHOR_FP)};
}
