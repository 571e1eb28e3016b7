/* What `wallprof doctor` checks. Each check tries the thing instead of reading a version, and none stops or
 * signals the process that it is asked about. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

typedef struct {
    const char *name;
    const char *gives;
    const char *without; /* what is lost */
    bool essential;      /* a profile is of little use without it */
    char *(*attempt)(pid_t tid);
} Check;

/* Ends with an entry that has no name. */
extern const Check checks[];

/* A live thread of the process, to check. Fails if there is none. */
pid_t check_choose_thread(pid_t pid, GError **error);

/* NULL if it works on that thread, else "CAUSE; FIX". The attempt is made by a child, which a seccomp filter
 * may kill, and to which the caller is like any process that it did not start. Call it with one thread. */
char *check_run(const Check *check, pid_t tid);
