/* PostgreSQL waits in epoll_wait for nearly everything, but each process notes what for in its PGPROC. That
 * is what pg_stat_activity shows as wait_event. */
#include "runtime/postgres/blocker.h"
#include "runtime/runtime.h"
#include "unwind/elf/symbol_table.h"
#include "unwind/target/module_private.h"

#include <string.h>

typedef enum {
    MY_PROC,
    MY_PROC_PID,
    MY_PROC_PORT,
    STATEMENT, /* only whether it is NULL is looked at, never the text */
    TRANSACTION,
    IS_AUTHENTICATING,
    MY_WAIT_EVENT, /* since 14 */
    VARIABLE_COUNT,
} PgVariable;

/* All are exported, for extensions. */
static const char *const variable_names[VARIABLE_COUNT] = {
    [MY_PROC] = "MyProc",
    [MY_PROC_PID] = "MyProcPid",
    [MY_PROC_PORT] = "MyProcPort",
    [STATEMENT] = "debug_query_string",
    [TRANSACTION] = "TopTransactionResourceOwner",
    [IS_AUTHENTICATING] = "ClientAuthInProgress",
    [MY_WAIT_EVENT] = "my_wait_event_info",
};

typedef struct {
    const PgVersion *version;
    uint64_t variables[VARIABLE_COUNT]; /* in the module */
} PgServer;

typedef struct {
    const PgServer *server;
    AddressSpace *space;
    uint64_t bias;
} PgBackend;

/* The name stands for events that are not in the table, such as an extension's. */
static const struct {
    const char *name;
    RuntimeReason reason;
} classes[PG_CLASS_COUNT] = {
    [PG_CLASS_LWLOCK] = {.name = "LWLock", .reason = REASON_LOCK},
    [PG_CLASS_LOCK] = {.name = "Lock", .reason = REASON_QUEUED_LOCK},
    [PG_CLASS_BUFFERPIN] = {.name = "BufferPin", .reason = REASON_LOCK},
    [PG_CLASS_ACTIVITY] = {.name = "Activity"},
    [PG_CLASS_CLIENT] = {.name = "Client"},
    [PG_CLASS_EXTENSION] = {.name = "Extension"},
    [PG_CLASS_IPC] = {.name = "IPC", .reason = REASON_OTHER_PROCESS},
    [PG_CLASS_TIMEOUT] = {.name = "Timeout", .reason = REASON_TIMER},
    [PG_CLASS_IO] = {.name = "IO", .reason = REASON_DISK},
};

static bool find_variables(const ElfFile *file, uint64_t *addresses)
{
    SymbolTable *table = symbol_table_new(SYMBOLS_OF_DATA, &file, 1);
    size_t count;
    const Symbol *symbols = symbol_table_all(table, &count);
    for (size_t i = 0; i < count; i++)
        for (PgVariable variable = 0; variable < VARIABLE_COUNT; variable++)
            if (strcmp(symbols[i].name, variable_names[variable]) == 0)
                addresses[variable] = symbols[i].address;
    symbol_table_free(table);
    for (PgVariable variable = 0; variable < MY_WAIT_EVENT; variable++)
        if (!addresses[variable])
            return false;
    return true;
}

static void *attach(CodeModule *module, G_GNUC_UNUSED pid_t tid, G_GNUC_UNUSED const GArray *maps)
{
    if (!module->walk_file || !(strstr(module->name, "postgres") || strstr(module->name, "postmaster")))
        return NULL;
    PgServer server = {.version = pg_version_of(module->walk_file)};
    bool is_known = server.version && find_variables(module->walk_file, server.variables);
    return is_known ? g_memdup2(&server, sizeof server) : NULL;
}

static uint64_t address_of(PgBackend backend, PgVariable variable)
{
    return backend.bias + backend.server->variables[variable];
}

/* 0 if it cannot be read. */
static uint64_t pointer_in(PgBackend backend, PgVariable variable)
{
    uint64_t pointer;
    return PG_READ(backend.space, address_of(backend, variable), &pointer) ? pointer : 0;
}

/* 0 if the process has no PGPROC, like the postmaster, or one with another layout than its version's. */
static uint64_t find_proc(PgBackend backend)
{
    const PgVersion *version = backend.server->version;
    uint64_t proc = pointer_in(backend, MY_PROC);
    int32_t own_pid, pid;
    bool fits = proc && PG_READ(backend.space, address_of(backend, MY_PROC_PID), &own_pid) && own_pid > 0 &&
                PG_READ(backend.space, proc + version->pid, &pid) && pid == own_pid &&
                (!backend.server->variables[MY_WAIT_EVENT] ||
                 pointer_in(backend, MY_WAIT_EVENT) == proc + version->wait_event);
    return fits ? proc : 0;
}

static void note_progress(PgBackend backend, RuntimeWait *wait)
{
    uint8_t is_authenticating; /* which is done in a transaction, though not the client's */
    wait->in_statement = pointer_in(backend, STATEMENT);
    wait->in_transaction =
        !wait->in_statement && pointer_in(backend, TRANSACTION) &&
        PG_READ(backend.space, address_of(backend, IS_AUTHENTICATING), &is_authenticating) &&
        !is_authenticating;
}

static void note_client(PgBackend backend, RuntimeWait *wait)
{
    bool is_writing = g_str_equal(wait->name, "Client:ClientWrite");
    if (g_str_equal(wait->name, "Client:ClientRead"))
        note_progress(backend, wait);
    if ((is_writing || wait->in_statement || wait->in_transaction) &&
        PG_READ(backend.space, pointer_in(backend, MY_PROC_PORT), &wait->socket))
        wait->reason = is_writing ? REASON_CLIENT_OUTPUT : REASON_CLIENT_INPUT;
}

static bool find_wait(const void *state, AddressSpace *space, uint64_t bias, RuntimeWait *wait)
{
    PgBackend backend = {.server = state, .space = space, .bias = bias};
    const PgVersion *version = backend.server->version;
    uint64_t proc = find_proc(backend);
    uint32_t info;
    if (!proc || !PG_READ(space, proc + version->wait_event, &info))
        return false;
    uint32_t class = info >> 24, id = info & 0xffffff;
    if (class >= PG_CLASS_COUNT || !classes[class].name || id > UINT16_MAX)
        return false;
    PgEvents events = version->events[class];
    const char *name = id < events.count ? events.names[id] : NULL;
    *wait = (RuntimeWait){.name = name ?: classes[class].name, .reason = classes[class].reason};
    if (class == PG_CLASS_LOCK)
        wait->holder = pg_find_blocker(space, version, proc, id);
    if (class == PG_CLASS_CLIENT)
        note_client(backend, wait);
    return true;
}

const RuntimeType postgres_runtime = {.attach = attach, .free = g_free, .find_wait = find_wait};
