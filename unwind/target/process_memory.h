/* The memory of one program in one process, through /proc. It never reads what a later exec put there. */
#pragma once

#include "proc/mm_guard.h"

#include <stdbool.h>
#include <stdint.h>

enum {
    AUXV_CAPACITY = 64
};

typedef struct {
    struct {
        uint64_t type;
        uint64_t value;
    } entries[AUXV_CAPACITY];
} Auxv;

typedef struct {
    pid_t pid;
    pid_t tid;            /* a thread that was alive when last needed */
    Fd fd;                /* -1 while released */
    bool gone;            /* it has exited or called exec */
    Auxv auxv;            /* differs from one exec to the next */
    uint64_t stack_start; /* as /proc/PID/stat last gave it for this program */
    MmGuard guard;
    /* The mappings of remote_file.h's files, or NULL. A fault there could wait for ever, and with the
     * target's mmap lock held, so only pages that are present are read. */
    GArray *remote_maps;
    bool was_left_unread; /* the last read says nothing of what is there */
} ProcessMemory;

/* Fails with errno set; ENOEXEC for a program of another word size. */
bool process_memory_open(ProcessMemory *memory, pid_t pid, pid_t tid);

void process_memory_clear(ProcessMemory *memory);

/* The next read opens the descriptor again. */
void process_memory_release(ProcessMemory *memory);

/* Also brings `tid` up to date. */
bool process_memory_is_current(ProcessMemory *memory);

/* The same for a third of the cost, given where /proc/PID/stat has just put the stack's start, or 0. */
bool process_memory_is_current_at(ProcessMemory *memory, uint64_t stack_start);

/* How many bytes it got. */
size_t process_memory_read(ProcessMemory *memory, uint64_t address, void *bytes, size_t size);

/* Whether it is certain that touching the page would fault. */
bool process_memory_lacks_page(ProcessMemory *memory, uint64_t address);

/* The value of an AT_ entry, or 0. */
uint64_t process_memory_auxv(const ProcessMemory *memory, uint64_t type);
