#include "sampler/probes/plan/spec.h"

#include <string.h>

const char *const probe_prefixes[] = {
    [PROBE_KERNEL] = "kernel:",
    [PROBE_USER] = "user:",
    [PROBE_SYSCALL] = "syscall:",
    [PROBE_TRACEPOINT] = "tracepoint:",
    NULL,
};

/* A path ends at the first colon that is not half of C++'s "::", nor in its "[abi:TAG]". */
static void split_off_path(ProbeSpec *spec)
{
    const char *colon = strchr(spec->pattern, ':');
    if (!colon || colon[1] == ':' || g_strstr_len(spec->pattern, colon - spec->pattern, "[abi"))
        return;
    spec->path = spec->pattern;
    spec->path_length = (size_t)(colon - spec->path);
    spec->pattern = colon + 1;
}

bool probe_spec_parse(const char *text, ProbeSpec *spec)
{
    for (ProbeKind kind = 0; probe_prefixes[kind]; kind++) {
        if (!g_str_has_prefix(text, probe_prefixes[kind]))
            continue;
        *spec = (ProbeSpec){.kind = kind, .text = text, .pattern = text + strlen(probe_prefixes[kind])};
        if (kind == PROBE_USER)
            split_off_path(spec);
        return *spec->pattern && (!spec->path || spec->path_length > 0);
    }
    return false;
}
