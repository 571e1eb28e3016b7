/* Names generated code from the file that its process writes, which grows as the process runs. */
#include "base/clock.h"
#include "proc/parsers.h"
#include "runtime/perf_map/perf_map.h"
#include "runtime/runtime.h"
#include "unwind/symbols/debug_info.h"
#include "unwind/target/module_private.h"
#include "unwind/target/target_file.h"

#include "proc/process.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define NODE_ADVICE "start Node with --perf-basic-prof --interpreted-frames-native-stack"

enum {
    CHUNK_SIZE = 256 * 1024,
    MAX_READ_SIZE = 32 << 20, /* at one look; reading more would hold up all other names */
    START_TOLERANCE_S = 2,    /* a process's start is known only to the second */
    TRUST_MS = 5,             /* how long a known name is used without a look at the file */
};

typedef struct {
    PerfMap *map;
    uint64_t updated_ns;
    struct stat file;
    off_t consumed;
    bool has_skipped;
    char last_bytes[64]; /* before `consumed`; they change if the file is written anew */
    uid_t user;
    int64_t start_unix_s;
    const char *advice; /* how to make the process write a map */
} JitProcess;

static const struct {
    const char *file_pattern;
    const char *advice;
} compilers[] = {
    {"*/node", NODE_ADVICE},
    {"*/nodejs", NODE_ADVICE},
    {"*/libnode.so*", NODE_ADVICE},
    {"*/libjvm.so", "start Java with -XX:+PreserveFramePointer and run `jcmd PID Compiler.perfmap`"},
    {"*/libcoreclr.so", "start .NET with DOTNET_PerfMapEnabled=1"},
    {"*/beam.smp", "start Erlang with +JPperf map"},
};

static const char *advice_for_file(const char *path)
{
    for (size_t i = 0; i < G_N_ELEMENTS(compilers); i++)
        if (g_pattern_match_simple(compilers[i].file_pattern, path))
            return compilers[i].advice;
    return NULL;
}

static const char *advice_for_process(const GArray *maps)
{
    const char *advice = NULL;
    for (guint i = 0; i < maps->len && !advice; i++)
        if (g_array_index(maps, Mapping, i).executable)
            advice = advice_for_file(g_array_index(maps, Mapping, i).path);
    return advice ?: "make its runtime write /tmp/perf-PID.map";
}

static unsigned long last_number_of(const char *status, const char *key)
{
    const char *line = status ? strstr(status, key) : NULL;
    if (!line)
        return 0;
    const char *tab = memrchr(line, '\t', (size_t)(strchrnul(line + 1, '\n') - line));
    return tab ? strtoul(tab, NULL, 10) : 0;
}

static int64_t start_unix_s(pid_t pid)
{
    ProcStat stat;
    if (!proc_read_stat(pid, pid, &stat))
        return 0;
    struct timespec uptime;
    clock_gettime(CLOCK_BOOTTIME, &uptime);
    return time(NULL) - uptime.tv_sec + (int64_t)(proc_ticks_ns(stat.start_ticks) / NS_PER_S);
}

/* The map is read later, when the process may have gone. */
static void *attach(CodeModule *module, pid_t tid, const GArray *maps)
{
    if (!maps) {
        module->is_jit_compiler = advice_for_file(module->path) != NULL;
        return NULL;
    }
    g_autofree char *status = process_read_all(tid, "status");
    module->path = g_strdup_printf("/tmp/perf-%lu.map", last_number_of(status, "\nNStgid:"));
    JitProcess process = {
        .map = perf_map_new(),
        .user = (uid_t)last_number_of(status, "\nUid:"),
        .start_unix_s = start_unix_s((pid_t)last_number_of(status, "\nTgid:")),
        .advice = advice_for_process(maps),
    };
    return g_memdup2(&process, sizeof process);
}

static void jit_process_free(void *process)
{
    perf_map_free(((JitProcess *)process)->map);
    g_free(process);
}

static void read_last_bytes(const JitProcess *process, Fd fd, char *bytes)
{
    off_t size = MIN(process->consumed, (off_t)sizeof process->last_bytes);
    memset(bytes, 0, sizeof process->last_bytes);
    if (pread(fd, bytes, (size_t)size, process->consumed - size) != size)
        bytes[0] = '\0';
}

static void start_over(JitProcess *process, off_t offset)
{
    perf_map_free(process->map);
    process->map = perf_map_new();
    process->consumed = offset;
}

/* The lines that are skipped may replace any earlier one, so those go too. */
static void skip_to_tail(JitProcess *process, Fd fd, off_t file_size, char *chunk)
{
    off_t offset = file_size - MAX_READ_SIZE;
    ssize_t size = pread(fd, chunk, CHUNK_SIZE, offset);
    const char *line_end = size > 0 ? memchr(chunk, '\n', (size_t)size) : NULL;
    start_over(process, offset + (line_end ? line_end + 1 - chunk : 0));
    process->has_skipped = true;
}

static void read_new_lines(JitProcess *process, Fd fd, off_t file_size)
{
    char last_bytes[sizeof process->last_bytes];
    read_last_bytes(process, fd, last_bytes);
    if (memcmp(last_bytes, process->last_bytes, sizeof last_bytes) != 0)
        start_over(process, 0);
    g_autofree char *chunk = g_malloc(CHUNK_SIZE);
    if (file_size - process->consumed > MAX_READ_SIZE)
        skip_to_tail(process, fd, file_size, chunk);
    for (ssize_t size;
         process->consumed < file_size && (size = pread(fd, chunk, CHUNK_SIZE, process->consumed)) > 0;) {
        size_t used = perf_map_add_lines(process->map, chunk, (size_t)size);
        if (used == 0 && size < CHUNK_SIZE)
            break;
        process->consumed += (off_t)(used ?: CHUNK_SIZE);
    }
    read_last_bytes(process, fd, process->last_bytes);
}

static bool is_unchanged(const struct stat *a, const struct stat *b)
{
    return a->st_ino == b->st_ino && a->st_size == b->st_size && a->st_mtim.tv_sec == b->st_mtim.tv_sec &&
           a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

/* Anyone can write to /tmp, and an earlier process with this PID may have left its map there. */
static bool update(JitProcess *process, const CodeModule *module)
{
    process->updated_ns = clock_now_ns();
    g_auto(Fd) fd = target_file_open(module->root, module->path);
    struct stat file;
    if (fd < 0 || fstat(fd, &file) != 0 || (file.st_uid != process->user && file.st_uid != 0) ||
        file.st_mtime < process->start_unix_s - START_TOLERANCE_S)
        return process->consumed > 0;
    if (!is_unchanged(&file, &process->file))
        read_new_lines(process, fd, file.st_size);
    process->file = file;
    return true;
}

static char *describe(void *state, ModuleAddress code, GArray *lines)
{
    JitProcess *process = state;
    bool is_fresh = clock_now_ns() - process->updated_ns < TRUST_MS * NS_PER_MS;
    bool has_map = (is_fresh && perf_map_name_at(process->map, code.address)) || update(process, code.module);
    g_array_append_vals(lines,
                        &(SourceLine){.function = g_strdup(perf_map_name_at(process->map, code.address))}, 1);
    if (process->has_skipped || perf_map_has_overflowed(process->map))
        return g_strdup_printf(
            "Some generated code may have no names: %s is so large that only its latest lines "
            "are used; have the runtime write it anew.",
            code.module->path);
    return has_map ? NULL : g_strdup_printf("Generated code has no names: %s.", process->advice);
}

const RuntimeType perf_map_runtime = {
    .attach = attach,
    .free = jit_process_free,
    .describe = describe,
};
