/* The memory and mappings of one program in one process. It keeps up with dlopen and dlclose by itself; an
 * exec needs a new one. Use it from the thread that walks stacks. */
#pragma once

#include "proc/mm_guard.h"
#include "unwind/target/task_reader.h"

#include <stdbool.h>
#include <sys/types.h>

typedef struct AddressSpace AddressSpace;

/* `tid` is any live thread of the process, since its first thread may have exited. Fails, with errno set, if
 * the memory cannot be opened, and with ENOEXEC for a program of another word size or architecture. */
AddressSpace *address_space_open(ModuleCache *cache, pid_t pid, pid_t tid);
/* The same, with less care, for a program that has only just begun, and so cannot be hanging yet. */
AddressSpace *address_space_open_newborn(ModuleCache *cache, pid_t pid, pid_t tid);
void address_space_free(AddressSpace *space);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(AddressSpace, address_space_free)

/* False once the process has called exec or exited. `stack_start` is as /proc/PID/stat has just given it
 * while the first thread lives, which makes this one small read; else 0. */
bool address_space_is_current(AddressSpace *space, uint64_t stack_start);

/* Whether it has put off reading the maps, to spare the target, so that a walk may have ended early. */
bool address_space_is_behind(const AddressSpace *space);

/* Whether a walk may have ended early because the memory or a remote file did not answer in time. */
bool address_space_was_held_up(const AddressSpace *space);

/* Makes up for both if it is time. True if neither holds any more. */
bool address_space_catch_up(AddressSpace *space);

/* When it last read the maps, which is how it learns of new code. */
uint64_t address_space_maps_read_ns(const AddressSpace *space);

/* Reads the maps again if it has a module whose file is deleted, to let go of one that is unmapped too. */
void address_space_review(AddressSpace *space);

/* Whether a module has been found unmapped since the last call. */
bool address_space_take_unmapped(AddressSpace *space);

/* Closes its descriptors, for when they are scarce. The next use opens them again. */
void address_space_release_descriptors(AddressSpace *space);

/* Reads up to `size` bytes and returns how many it got. Never waits for a userfaultfd page, and never reads a
 * device's. */
size_t address_space_read(AddressSpace *space, uint64_t address, void *bytes, size_t size);

/* For other reads that take the process's mmap lock. */
MmGuard *address_space_guard(AddressSpace *space);

/* Whether it is certain that touching the page would fault. */
bool address_space_lacks_page(AddressSpace *space, uint64_t address);

/* How many bytes lie between `sp` and the end of its mapping; 0 if it has none. */
size_t address_space_stack_size(AddressSpace *space, uint64_t sp);

/* For code or data, .bss included. */
ModuleAddress address_space_locate(AddressSpace *space, uint64_t address);

/* The path of the file mapped at `address`, or NULL. Valid until the next call on `space`. */
const char *address_space_file_at(AddressSpace *space, uint64_t address);

/* Where the start of the file with that name and inode is mapped, or 0. */
uint64_t address_space_find_file(AddressSpace *space, const char *path, uint64_t inode);

typedef struct {
    CodeModule *module;
    const InterpreterType *type;
    void *reader;
} Interpreter;

/* NULL until a walk has passed through the module of one. Valid until the maps are next read. */
const Interpreter *address_space_interpreter(const AddressSpace *space);

typedef struct {
    CodeModule *module;
    const TaskReaderType *type;
    void *reader;
} TaskReader;

/* Likewise, for a runtime that has tasks. */
const TaskReader *address_space_task_reader(const AddressSpace *space);

/* For a reader that walks a stack itself, which may read the maps: it is not closed while it is kept. */
void address_space_keep_task_reader(AddressSpace *space, bool is_kept);

/* Asks the program's runtime what the process waits for. False if it does not say. */
bool address_space_runtime_wait(AddressSpace *space, RuntimeWait *wait);
