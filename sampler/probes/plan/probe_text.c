#include "sampler/probes/plan/probe_text.h"

#include <string.h>

const char *const probe_prefixes[] = {
    [PROBE_KERNEL] = "kernel:",
    [PROBE_USER] = "user:",
    [PROBE_SYSCALL] = "syscall:",
    [PROBE_TRACEPOINT] = "tracepoint:",
    NULL,
};

/* A path ends at the first colon that is not half of C++'s "::", nor in its "[abi:TAG]". */
static void split_off_path(ProbeText *probe_text)
{
    const char *colon = strchr(probe_text->pattern, ':');
    if (!colon || colon[1] == ':' || g_strstr_len(probe_text->pattern, colon - probe_text->pattern, "[abi"))
        return;
    probe_text->path = probe_text->pattern;
    probe_text->path_length = (size_t)(colon - probe_text->path);
    probe_text->pattern = colon + 1;
}

bool probe_text_parse(const char *text, ProbeText *probe_text)
{
    for (ProbeKind kind = 0; probe_prefixes[kind]; kind++) {
        if (!g_str_has_prefix(text, probe_prefixes[kind]))
            continue;
        *probe_text = (ProbeText){.kind = kind, .text = text, .pattern = text + strlen(probe_prefixes[kind])};
        if (kind == PROBE_USER)
            split_off_path(probe_text);
        return *probe_text->pattern && (!probe_text->path || probe_text->path_length > 0);
    }
    return false;
}
