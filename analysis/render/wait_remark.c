#include "analysis/render/wait_remark.h"

#include "analysis/model/frames.h"

#include <string.h>

/* The first row that fits counts. */
static const struct {
    WaitKind kind;
    uint32_t flag;
    const char *resource;
    const char *text;
} remarks[] = {
    {WAIT_LOCK, WAIT_LOCKED_AT_FORK, .text = "it was locked when the process forked"},
    {WAIT_LOCK, WAIT_OWNER_GONE, .text = "the thread that locked it is gone"},
    {WAIT_LOCK, WAIT_RETRYING, .text = "it sleeps after a refused call, while the file is locked"},
    {WAIT_LOCK, WAIT_KIND_BY_NAME, .text = "a lock, going by the names of its callers"},
    {WAIT_NETWORK, WAIT_IN_TRANSACTION, .text = IN_TRANSACTION},
    {WAIT_POLL, WAIT_IN_TRANSACTION, .text = IN_TRANSACTION},
    {WAIT_PIPE, WAIT_LEFT_OPEN, .text = "a child has exited, but another process keeps the pipe open"},
    {WAIT_STOPPED, WAIT_FROZEN, .text = "its cgroup is frozen"},
    {WAIT_STOPPED, 0, "SIGSTOP", "stopped by SIGSTOP; SIGCONT resumes it"},
    {WAIT_STOPPED, 0, "SIGTSTP", "stopped by SIGTSTP, as from Ctrl-Z"},
    {WAIT_STOPPED, 0, "SIGTTIN", "stopped by SIGTTIN: it read from the terminal in the background"},
    {WAIT_STOPPED, 0, "SIGTTOU", "stopped by SIGTTOU: it wrote to or set up the terminal in the background"},
    {WAIT_STOPPED, WAIT_IN_BACKGROUND, .text = "it needs the terminal, but is in the background"},
};

const char *wait_remark(const Wait *wait)
{
    if (wait->flags & WAIT_AT_MEMORY_LIMIT)
        return wait->flags & WAIT_AT_IO_LIMIT ? "its cgroup is at its memory and I/O limits"
                                              : "its cgroup is at its memory limit";
    if (wait->flags & WAIT_AT_IO_LIMIT)
        return "its cgroup is at its I/O limit";
    if (wait_follows_failed_connect(wait))
        return "its last failed call was a connect, so it may be retrying";
    for (size_t i = 0; i < G_N_ELEMENTS(remarks); i++)
        if (remarks[i].kind == wait->kind && (wait->flags & remarks[i].flag) == remarks[i].flag &&
            (!remarks[i].resource || strcmp(remarks[i].resource, wait->resource) == 0))
            return remarks[i].text;
    return NULL;
}
