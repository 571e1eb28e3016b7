#include "unwind/target/process_memory.h"

#include "proc/maps.h"

#include <elf.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

static bool read_auxv(pid_t pid, pid_t tid, Auxv *auxv)
{
    *auxv = (Auxv){0};
    g_auto(Fd) fd = process_open(pid, "task/%d/auxv", tid);
    if (fd < 0)
        return false;
    ssize_t size = read(fd, auxv, sizeof *auxv);
    if (size == 0)
        errno = ESRCH;
    return size > 0;
}

static bool out_of_descriptors(void)
{
    return errno == EMFILE || errno == ENFILE;
}

static bool read_auxv_of_any_thread(ProcessMemory *memory, Auxv *auxv)
{
    if (read_auxv(memory->pid, memory->tid, auxv))
        return true;
    if (out_of_descriptors())
        return false;
    g_autoptr(DIR) threads = process_open_folder(memory->pid, "task");
    for (pid_t tid; (tid = process_next_number(threads)) >= 0;) {
        memory->tid = tid;
        if (read_auxv(memory->pid, memory->tid, auxv))
            return true;
    }
    return false;
}

/* A 32-bit program's vector has a whole entry where ours has a type. */
static bool is_native(const ProcessMemory *memory)
{
    return memory->auxv.entries[0].type <= UINT32_MAX;
}

/* An exec fills the vector in, entry by entry, only after it has replaced the memory. */
static bool is_mid_exec(const ProcessMemory *memory)
{
    return is_native(memory) && process_memory_auxv(memory, AT_EXECFN) == 0;
}

static bool open_descriptor(ProcessMemory *memory)
{
    memory->fd = process_open(memory->pid, "task/%d/mem", memory->tid);
    return memory->fd >= 0;
}

bool process_memory_open(ProcessMemory *memory, pid_t pid, pid_t tid)
{
    *memory = (ProcessMemory){.pid = pid, .tid = tid, .fd = -1};
    if (!open_descriptor(memory) || !read_auxv(pid, tid, &memory->auxv))
        return false;
    errno = ENOEXEC;
    return is_native(memory);
}

void process_memory_release(ProcessMemory *memory)
{
    fd_close(&memory->fd);
}

void process_memory_clear(ProcessMemory *memory)
{
    process_memory_release(memory);
    mm_guard_clear(&memory->guard);
    g_clear_pointer(&memory->remote_maps, g_array_unref);
}

/* The descriptor cannot tell this: after vfork and exec, it goes on reading the parent's memory. */
static bool has_same_auxv(ProcessMemory *memory)
{
    Auxv auxv;
    if (!read_auxv_of_any_thread(memory, &auxv))
        /* A process that makes itself undumpable hides the vector, but an open descriptor still works. */
        return out_of_descriptors() || (errno == EACCES && memory->fd >= 0);
    if (is_mid_exec(memory))
        memory->auxv = auxv;
    return memcmp(&auxv, &memory->auxv, sizeof auxv) == 0 && is_native(memory);
}

/* An unmapped address gives an error; only memory that is no more gives nothing. */
static bool has_vanished(ProcessMemory *memory)
{
    char byte;
    return memory->fd >= 0 && mm_guard_pread(&memory->guard, memory->fd, &byte, 1, 0) == 0;
}

bool process_memory_is_current(ProcessMemory *memory)
{
    memory->gone = memory->gone || has_vanished(memory) || !has_same_auxv(memory);
    return !memory->gone;
}

bool process_memory_is_current_at(ProcessMemory *memory, uint64_t stack_start)
{
    /* An exec that leaves the stack where it was, as without address randomisation, ends the old memory. */
    bool is_unmoved = stack_start && stack_start == memory->stack_start && !is_mid_exec(memory);
    if (is_unmoved && !memory->gone && memory->tid == memory->pid && memory->fd >= 0 && !has_vanished(memory))
        return true;
    memory->stack_start = stack_start;
    return process_memory_is_current(memory);
}

static bool reopen(ProcessMemory *memory)
{
    if (process_memory_is_current(memory) && open_descriptor(memory) && process_memory_is_current(memory))
        return true;
    process_memory_release(memory);
    return false;
}

bool process_memory_lacks_page(ProcessMemory *memory, uint64_t address)
{
    g_auto(Fd) pagemap = process_open(memory->tid, "pagemap");
    uint64_t entry, offset = address / (uint64_t)getpagesize() * sizeof entry;
    return pagemap >= 0 &&
           mm_guard_pread(&memory->guard, pagemap, &entry, sizeof entry, offset) == sizeof entry &&
           entry >> 63 == 0;
}

static size_t size_before_remote_fault(ProcessMemory *memory, uint64_t address, size_t size)
{
    uint64_t page_size = (uint64_t)getpagesize();
    for (size_t done = 0; done < size; done += page_size - (address + done) % page_size)
        if (maps_find(memory->remote_maps, address + done) &&
            process_memory_lacks_page(memory, address + done))
            return done;
    return size;
}

size_t process_memory_read(ProcessMemory *memory, uint64_t address, void *bytes, size_t size)
{
    memory->was_left_unread = false;
    if (size == 0 || (memory->fd < 0 && !reopen(memory)))
        return 0;
    size_t safe_size = memory->remote_maps ? size_before_remote_fault(memory, address, size) : size;
    memory->was_left_unread = safe_size < size;
    if (safe_size == 0)
        return 0;
    ssize_t got = mm_guard_pread(&memory->guard, memory->fd, bytes, safe_size, address);
    memory->was_left_unread |= got < 0 && errno == EAGAIN;
    if (got == 0)
        memory->gone = true;
    return got > 0 ? (size_t)got : 0;
}

uint64_t process_memory_auxv(const ProcessMemory *memory, uint64_t type)
{
    for (size_t i = 0; i < AUXV_CAPACITY; i++)
        if (memory->auxv.entries[i].type == type)
            return memory->auxv.entries[i].value;
    return 0;
}
