/* PostgreSQL's heavyweight locks, which a backend waits for in epoll_wait like for anything else. They are
 * read from its shared memory, without taking the lock that guards them. */
#include "runtime/runtime.h"
#include "unwind/elf/symbol_table.h"
#include "unwind/target/address_space.h"
#include "unwind/target/module_private.h"

#include <string.h>

enum {
    MAX_PROCLOCKS = 128,
    LOCK_MODES = 8,
};

/* Of two exported variables, in the module. */
typedef struct {
    uint64_t my_proc;
    uint64_t my_proc_pid;
} PostgresSymbols;

/* Offsets in PGPROC. The one whose `pid` holds MyProcPid is the server's. */
typedef struct {
    uint8_t pid;
    uint8_t wait_lock;
    uint8_t wait_lock_mode;
} PgprocLayout;

static const PgprocLayout layouts[] = {
    {64, 112, 128}, /* 14 to 16 */
    {60, 112, 128}, /* 17 and 18 */
    {52, 96, 112},  /* 13 */
};

/* The starts of LOCK and PROCLOCK, which are alike from 13 to 18. */
typedef struct {
    uint8_t tag[14];
    uint8_t tag_type;
    uint8_t method;
    uint32_t masks[2];
    uint64_t last_proclock;
    uint64_t first_proclock;
} PgLock;

typedef struct {
    uint64_t lock;
    uint64_t proc;
    uint64_t group_leader;
    uint32_t hold_mask;
    uint32_t release_mask;
    uint64_t previous;
    uint64_t next;
} PgProclock;

/* By LockTagType, as pg_stat_activity has them. */
static const char *const lock_names[] = {
    "Lock:relation", "Lock:extend",        "Lock:frozenid",   "Lock:page",
    "Lock:tuple",    "Lock:transactionid", "Lock:virtualxid", "Lock:spectoken",
    "Lock:object",   "Lock:userlock",      "Lock:advisory",   "Lock:applytransaction",
};

/* For each mode from AccessShareLock, 1, to AccessExclusiveLock, 8: a bit for each mode that it conflicts
 * with. */
static const uint32_t conflicts[LOCK_MODES + 1] = {0, 0x100, 0x180, 0x1e0, 0x1f0, 0x1d8, 0x1f8, 0x1fc, 0x1fe};

static void *attach(CodeModule *module, G_GNUC_UNUSED pid_t tid, G_GNUC_UNUSED const GArray *maps)
{
    if (!module->walk_file || !(strstr(module->name, "postgres") || strstr(module->name, "postmaster")))
        return NULL;
    const ElfFile *file = module->walk_file;
    SymbolTable *table = symbol_table_new(SYMBOLS_OF_DATA, &file, 1);
    size_t count;
    const Symbol *symbols = symbol_table_all(table, &count);
    PostgresSymbols found = {0};
    for (size_t i = 0; i < count; i++) {
        if (strcmp(symbols[i].name, "MyProc") == 0)
            found.my_proc = symbols[i].address;
        else if (strcmp(symbols[i].name, "MyProcPid") == 0)
            found.my_proc_pid = symbols[i].address;
    }
    symbol_table_free(table);
    return found.my_proc && found.my_proc_pid ? g_memdup2(&found, sizeof found) : NULL;
}

#define READ(space, address, into)                                                                           \
    (address_space_read(space, address, into, sizeof *(into)) == sizeof *(into))

static const PgprocLayout *layout_of(AddressSpace *space, uint64_t proc, int32_t own_pid)
{
    int32_t words[17];
    bool is_read = own_pid > 0 && READ(space, proc, &words);
    for (size_t i = 0; is_read && i < G_N_ELEMENTS(layouts); i++)
        if (words[layouts[i].pid / sizeof *words] == own_pid)
            return &layouts[i];
    return NULL;
}

/* The PGPROC of a backend outside the waiter's lock group that holds the lock in one of `modes`. 0 if the
 * waiter is only queued behind others that want it, or if the list changed under us. */
static uint64_t find_holder(AddressSpace *space, uint64_t address, const PgLock *lock, uint64_t waiter,
                            uint32_t modes)
{
    PgProclock entries[MAX_PROCLOCKS];
    size_t count = 0;
    uint64_t own_group = 0, head = address + offsetof(PgLock, last_proclock);
    for (uint64_t link = lock->first_proclock; link != head && count < MAX_PROCLOCKS;
         link = entries[count++].next) {
        if (!READ(space, link - offsetof(PgProclock, previous), &entries[count]) ||
            entries[count].lock != address)
            return 0;
        own_group = entries[count].proc == waiter ? entries[count].group_leader : own_group;
    }
    /* A waiter far down a long list is taken to be in no group, as all but parallel workers are. */
    own_group = own_group ?: waiter;
    for (size_t i = 0; i < count; i++)
        if (entries[i].group_leader != own_group && entries[i].hold_mask & modes)
            return entries[i].proc;
    return 0;
}

static bool find_lock(const void *state, AddressSpace *space, uint64_t bias, RuntimeLock *found)
{
    const PostgresSymbols *symbols = state;
    uint64_t proc, address, address_after;
    int32_t own_pid, mode, holder_pid;
    if (!READ(space, bias + symbols->my_proc, &proc) || !proc ||
        !READ(space, bias + symbols->my_proc_pid, &own_pid))
        return false;
    const PgprocLayout *layout = layout_of(space, proc, own_pid);
    PgLock lock;
    if (!layout || !READ(space, proc + layout->wait_lock, &address) || !address ||
        !READ(space, address, &lock) || !READ(space, proc + layout->wait_lock_mode, &mode) || mode < 1 ||
        mode > LOCK_MODES || lock.tag_type >= G_N_ELEMENTS(lock_names) ||
        (lock.method != 1 && lock.method != 2))
        return false;
    uint64_t holder = find_holder(space, address, &lock, proc, conflicts[mode]);
    bool knows_holder = holder && READ(space, holder + layout->pid, &holder_pid) && holder_pid > 0 &&
                        READ(space, proc + layout->wait_lock, &address_after) && address_after == address;
    *found = (RuntimeLock){lock_names[lock.tag_type], knows_holder ? holder_pid : 0};
    return true;
}

const RuntimeType postgres_runtime = {.attach = attach, .free = g_free, .find_lock = find_lock};
