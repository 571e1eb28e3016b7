#include "sampler/probes/plan/probe_text.h"

#include <string.h>

const char *const probe_prefixes[] = {
    [TAP_KERNEL] = "kernel:",
    [TAP_USER] = "user:",
    [TAP_SYSCALL] = "syscall:",
    [TAP_TRACEPOINT] = "tracepoint:",
    NULL,
};

/* A path ends at the first colon that is not half of C++'s "::", nor in its "[abi:TAG]". */
static void split_off_path(ProbeText *probe)
{
    const char *colon = strchr(probe->pattern, ':');
    if (!colon || colon[1] == ':' || g_strstr_len(probe->pattern, colon - probe->pattern, "[abi"))
        return;
    probe->path = probe->pattern;
    probe->path_length = (size_t)(colon - probe->path);
    probe->pattern = colon + 1;
}

bool probe_text_parse(const char *text, ProbeText *probe)
{
    for (TapKind kind = 0; probe_prefixes[kind]; kind++) {
        if (!g_str_has_prefix(text, probe_prefixes[kind]))
            continue;
        *probe = (ProbeText){.kind = kind, .text = text, .pattern = text + strlen(probe_prefixes[kind])};
        if (kind == TAP_USER)
            split_off_path(probe);
        return *probe->pattern && (!probe->path || probe->path_length > 0);
    }
    return false;
}
