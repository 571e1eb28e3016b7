/* Small facts about other processes. Any of them may be gone, or hidden from this user. */
#pragma once

#include "base/fd.h"

#include <dirent.h>
#include <stdbool.h>
#include <stdint.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(DIR, closedir)

/* Stands for the calling thread wherever an ID is taken. */
#define PROC_SELF G_MININT

/* /proc/ID/, and then the formatted rest. */
ShortPath process_path(pid_t id, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* That file: opened, read whole, or where the link leads. -1 or NULL, and errno, on failure. */
#define process_open(id, ...) fd_open("%s", process_path(id, __VA_ARGS__).text)
#define process_read_all(id, ...) fd_read_file(NULL, "%s", process_path(id, __VA_ARGS__).text)
#define process_link(id, ...) g_file_read_link(process_path(id, __VA_ARGS__).text, NULL)

/* /proc/ID/FOLDER, or NULL. */
DIR *process_open_folder(pid_t id, const char *folder);

/* The next entry that is a number: a process, thread or descriptor. -1 at the end, or if `folder` is NULL. */
int process_next_number(DIR *folder);

/* The start of /proc/TID/task/TID/FILE, ended with a NUL. Its length, or -1. */
ssize_t process_read(pid_t tid, const char *file, char *text, size_t size);

/* A number from the status file, such as "Tgid:". 0 if unknown. */
uint64_t process_status_field(pid_t tid, const char *key);

/* How often it has been given a CPU. 0 if unknown. */
uint64_t process_runs(pid_t tid);

/* For ProcessEvent's `user`. Empty if it has several identities, as a setuid program has, or another root
 * directory, as in a container. */
char *process_user(pid_t tid);

/* How many descriptors it has open, or before Linux 6.2 has room for. */
uint64_t process_descriptor_count(pid_t tid);

/* Identifies a namespace such as "net" of a thread. 0 if unknown. */
uint64_t process_namespace(pid_t tid, const char *type);

typedef GArray PidList;
PidList *pid_list_new(void);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PidList, g_array_unref)

static inline pid_t pid_list_at(const PidList *list, unsigned index)
{
    return g_array_index(list, pid_t, index);
}

/* Adds `pid` unless it is there. */
void pid_list_add(PidList *list, pid_t pid);

/* The children that one thread started, oldest first. */
PidList *process_children_of_thread(pid_t tid);

/* The children of all threads. NULL if there are too many threads to ask. */
PidList *process_children(pid_t pid);

/* Whether its first thread is blocked until a child exits or calls exec. */
bool process_waits_for_child(pid_t pid);
