/* What to call another process, looking through the shell that merely started it. */
#pragma once

#include "proc/process.h"
#include "sampler/cause/common/inquiry.h"

typedef struct {
    char *text;    /* NULL if the process is gone */
    pid_t worker;  /* the process itself, or the descendant that it waits for as a shell */
    bool unclear;  /* it is a shell whose arguments cannot be read, or has not called exec */
    bool starting; /* and that is about to change */
    bool is_blank; /* it is such a shell, as in the middle of its exec or exit, so `text` says nothing */
} Command;

Command command_of(pid_t pid);
void command_clear(Command *command);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Command, command_clear)

/* The text for a list of arguments that ends with NULL. NULL for a shell script of several commands. */
char *command_text(const char *path, char *const *words);

/* The commands of several processes, as a name list. */
char *command_list(const PidList *pids);

/* Gives a starting process a moment to show what it will run. NULL if it does not. */
char *command_await(const Completion *completion, pid_t pid);
