#include "runtime/hotspot/locks.h"

#include "runtime/hotspot/frames.h"

#include <string.h>

enum {
    THREAD_IN_NATIVE = 4,
    ANONYMOUS_OWNER = 1, /* it locked the object before that had a monitor */
    FIRST_REAL_OWNER = 3,
    LOCK_STACK_CAPACITY = 8,
};

static const char *without_package(const char *class)
{
    const char *dot = strrchr(class, '.');
    return dot ? dot + 1 : class;
}

static bool has_owner_id(const Vm *vm, uint64_t thread, uint64_t id)
{
    return vm_get(vm, thread, THREAD_OWNER_ID) == id;
}

/* The stack's top is an offset from the thread. */
static bool has_on_lock_stack(const Vm *vm, uint64_t thread, uint64_t object)
{
    uint64_t stack = vm_address(vm, thread, THREAD_LOCK_STACK), objects[LOCK_STACK_CAPACITY];
    uint64_t base = vm_address(vm, stack, LOCK_STACK_BASE),
             size = thread + vm_get(vm, stack, LOCK_STACK_TOP) - base;
    if (!object || size > sizeof objects || !vm_read(vm, base, objects, size))
        return false;
    for (size_t i = 0; i < size / sizeof *objects; i++)
        if (objects[i] == object)
            return true;
    return false;
}

static uint64_t monitor_object(const Vm *vm, uint64_t monitor)
{
    uint64_t object = vm_get(vm, monitor, MONITOR_OBJECT);
    return vm->release >= 16 ? vm_word(vm, object) : object;
}

/* Before release 24, the field holds the owner's address or one on its stack. */
static uint64_t monitor_owner(Jvm *jvm, uint64_t monitor)
{
    const Vm *vm = &jvm->vm;
    uint64_t owner = vm_get(vm, monitor, MONITOR_OWNER);
    if (owner == ANONYMOUS_OWNER) {
        uint64_t on_stack = vm_get(vm, monitor, MONITOR_STACK_LOCKER);
        return on_stack ? java_threads_at(jvm->threads, on_stack)
                        : java_threads_search(jvm->threads, has_on_lock_stack, monitor_object(vm, monitor));
    }
    if (owner < FIRST_REAL_OWNER)
        return 0;
    return vm_has(vm, THREAD_OWNER_ID) ? java_threads_search(jvm->threads, has_owner_id, owner)
                                       : java_threads_at(jvm->threads, owner);
}

static char *explain_monitor(Jvm *jvm, uint64_t thread, ScriptLock *lock)
{
    uint64_t monitor = vm_get(&jvm->vm, thread, THREAD_PENDING_MONITOR);
    if (!monitor)
        return NULL;
    /* One waiter wakes from time to time, in case a wake-up was lost. */
    *lock = (ScriptLock){.holder = java_thread_tid(&jvm->vm, monitor_owner(jvm, monitor)),
                         .is_exclusive = true,
                         .never_gives_up = true};
    const char *class = java_objects_class_name(jvm->objects, monitor_object(&jvm->vm, monitor));
    return class ? g_strconcat("monitor of ", without_package(class), NULL) : g_strdup("monitor");
}

/* A thread parks on a class within the lock's, such as ReentrantLock$NonfairSync. A semaphore's and a latch's
 * have the owner's field too, and leave it empty. */
static char *explain_park(Jvm *jvm, uint64_t thread, ScriptLock *lock)
{
    const Vm *vm = &jvm->vm;
    JavaObjects *objects = jvm->objects;
    uint64_t blocker = java_objects_follow(objects, java_thread_object(vm, thread), JAVA_THREAD_BLOCKER);
    uint64_t owner = java_objects_follow(objects, blocker, JAVA_LOCK_OWNER);
    uint64_t peer = vm_word(vm, java_objects_field(objects, owner, JAVA_THREAD_PEER));
    const char *class = java_objects_class_name(objects, blocker);
    if (!class)
        return NULL;
    g_autofree char *name = g_strndup(without_package(class), strcspn(without_package(class), "$"));
    if (!owner && !(g_str_has_prefix(class, "java.util.concurrent.locks.") && g_str_has_suffix(name, "Lock")))
        return NULL;
    *lock = (ScriptLock){.holder = peer ? java_thread_tid(vm, java_threads_at(jvm->threads, peer)) : 0,
                         .is_exclusive = true};
    return g_steal_pointer(&name);
}

/* The other native methods in which a thread waits of its own accord. */
static bool is_made_to_wait(const char *function)
{
    static const char *const patterns[] = {"*.Unsafe.park", "java.lang.Object.wait*",
                                           "java.lang.ref.Reference.wait*", "java.lang.VirtualThread.*",
                                           "jdk.*JVM.*"};
    for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++)
        if (g_pattern_match_simple(patterns[i], function))
            return true;
    return false;
}

static bool is_collecting(const Vm *vm)
{
    return vm_get(vm, vm_get(vm, 0, VM_HEAP), HEAP_IS_COLLECTING);
}

/* Bytecode waits for nothing but monitors, so anything else is the JVM's doing. */
static char *explain_by_frame(Jvm *jvm, uint64_t thread, ScriptLock *lock)
{
    const Vm *vm = &jvm->vm;
    const char *function;
    JavaTop top = java_frames_top(jvm, java_thread_anchor(vm, thread), &function);
    if (top == JAVA_TOP_NATIVE && g_str_has_prefix(function, "java.lang.Thread.sleep")) {
        *lock = (ScriptLock){.kind = SCRIPT_WAIT_SLEEP};
        return g_strdup("");
    }
    /* Object.wait is native, so this is the JVM's own wait, on a class's or a loader's monitor. */
    if (top == JAVA_TOP_BYTECODE && vm_has(vm, THREAD_WAITING_MONITOR) &&
        vm_get(vm, thread, THREAD_WAITING_MONITOR)) {
        *lock = (ScriptLock){.kind = SCRIPT_WAIT_LOCK};
        return g_strdup("class being loaded or initialised");
    }
    if (top == JAVA_TOP_UNKNOWN || (top == JAVA_TOP_NATIVE && is_made_to_wait(function)))
        return NULL;
    bool for_collector = is_collecting(vm);
    if (top == JAVA_TOP_NATIVE && (!for_collector || vm_get(vm, thread, THREAD_STATE) == THREAD_IN_NATIVE))
        return NULL;
    *lock = (ScriptLock){.kind = SCRIPT_WAIT_PAUSE};
    return g_strdup(for_collector ? "the garbage collector" : "the JVM");
}

bool java_locks_explain(Jvm *jvm, uint64_t thread, ScriptLock *lock, char **name)
{
    *name = explain_monitor(jvm, thread, lock) ?: explain_park(jvm, thread, lock) ?: explain_by_frame(jvm, thread, lock);
    lock->name = *name;
    return *name != NULL;
}
