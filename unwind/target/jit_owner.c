#include "unwind/target/jit_owner.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NODE_ADVICE "start Node with --perf-basic-prof --interpreted-frames-native-stack"

static const struct {
    const char *file_pattern;
    const char *advice;
} runtimes[] = {
    {"*/node", NODE_ADVICE},
    {"*/nodejs", NODE_ADVICE},
    {"*/libnode.so*", NODE_ADVICE},
    {"*/libjvm.so", "start Java with -XX:+PreserveFramePointer and run `jcmd PID Compiler.perfmap`"},
    {"*/libcoreclr.so", "start .NET with DOTNET_PerfMapEnabled=1"},
    {"*/beam.smp", "start Erlang with +JPperf map"},
};

const char *jit_advice_for(const char *path)
{
    for (size_t i = 0; i < G_N_ELEMENTS(runtimes); i++)
        if (g_pattern_match_simple(runtimes[i].file_pattern, path))
            return runtimes[i].advice;
    return NULL;
}

static const char *advice_for(const GArray *maps)
{
    const char *advice = NULL;
    for (guint i = 0; i < maps->len && !advice; i++)
        if (g_array_index(maps, Mapping, i).executable)
            advice = jit_advice_for(g_array_index(maps, Mapping, i).path);
    return advice;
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
    enum {
        START_FIELD_AFTER_NAME = 20
    };
    g_autofree char *stat = fd_read_file(NULL, "/proc/%d/stat", pid);
    const char *name_end = stat ? strrchr(stat, ')') : NULL;
    g_auto(GStrv) fields = g_strsplit(name_end ? name_end : "", " ", -1);
    if (g_strv_length(fields) <= START_FIELD_AFTER_NAME)
        return 0;
    struct timespec uptime;
    clock_gettime(CLOCK_BOOTTIME, &uptime);
    int64_t start_s = strtoll(fields[START_FIELD_AFTER_NAME], NULL, 10) / sysconf(_SC_CLK_TCK);
    return time(NULL) - uptime.tv_sec + start_s;
}

JitOwner jit_owner_of(pid_t tid, const GArray *maps)
{
    g_autofree char *status = fd_read_file(NULL, "/proc/%d/status", tid);
    return (JitOwner){
        .inner_pid = (pid_t)last_number_of(status, "\nNStgid:"),
        .user = (uid_t)last_number_of(status, "\nUid:"),
        .start_unix_s = start_unix_s((pid_t)last_number_of(status, "\nTgid:")),
        .advice = advice_for(maps),
    };
}
