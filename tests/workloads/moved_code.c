/* Puts a copy of its own code where that was mapped, as servers do to get huge pages, and then waits for a
 * lock. As a library, it does so in plugin_run. The environment says how:
 *   MOVE=page|code|all   the page of `block`, its segment, or all the segments
 *   ONTO=anonymous|memfd|huge, the last with MOVE=page and -DALIGNMENT=the size of a huge page
 *   ALTER=1              changes the bytes around `block` */
#include "tests/workloads/workload.h"

#include <link.h>
#include <pthread.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>

#ifndef ALIGNMENT
#define ALIGNMENT (64 * 1024) /* the largest size of an ordinary page */
#endif

extern const Elf64_Ehdr __ehdr_start __attribute__((visibility("hidden")));
static pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;

void plugin_run(void);

FRAME __attribute__((aligned(ALIGNMENT))) static void block(void)
{
    pthread_mutex_lock(&gate);
    announce_ready();
    pthread_mutex_lock(&gate); /* line: block */
}

static bool is_set(const char *name, const char *value)
{
    return strcmp(getenv(name) ?: "", value) == 0;
}

static void move(uintptr_t start, uintptr_t end, int protection)
{
    uintptr_t page = is_set("ONTO", "huge") ? ALIGNMENT : (uintptr_t)getpagesize();
    start &= -page;
    size_t size = (end - start + page - 1) & -page;
    int file = is_set("ONTO", "memfd") ? memfd_create("huge", 0) : -1;
    CHECK(file < 0 || ftruncate(file, (off_t)size) == 0);
    int flags =
        (file < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED) | (is_set("ONTO", "huge") ? MAP_HUGETLB : 0);
    char *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, file, 0);
    CHECK(copy != MAP_FAILED);
    memcpy(copy, (void *)start, size);
    uintptr_t last_of_page = (uintptr_t)block + 4095 - start;
    if (is_set("ALTER", "1") && last_of_page < size)
        copy[last_of_page] ^= 1;
    __builtin___clear_cache(copy, copy + size);
    CHECK(mprotect(copy, size, protection) == 0);
    CHECK(mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) != MAP_FAILED);
}

static void move_segments(bool all)
{
    const Elf64_Phdr *segments = (const void *)((const char *)&__ehdr_start + __ehdr_start.e_phoff);
    uintptr_t bias = 0;
    for (const Elf64_Phdr *segment = segments; segment < segments + __ehdr_start.e_phnum; segment++) {
        if (segment->p_type != PT_LOAD)
            continue;
        if (segment->p_offset == 0)
            bias = (uintptr_t)&__ehdr_start - segment->p_vaddr;
        int protection = PROT_READ | (segment->p_flags & PF_X ? PROT_EXEC : 0) |
                         (segment->p_flags & PF_W ? PROT_WRITE : 0);
        if (all || protection & PROT_EXEC)
            move(bias + segment->p_vaddr, bias + segment->p_vaddr + segment->p_memsz, protection);
    }
}

/* Aligned too, so that `block` has its page to itself. */
FRAME __attribute__((aligned(ALIGNMENT))) void plugin_run(void)
{
    if (is_set("MOVE", "page"))
        move((uintptr_t)block, (uintptr_t)block + 1, PROT_READ | PROT_EXEC);
    else
        move_segments(is_set("MOVE", "all"));
    block(); /* line: plugin_run */
}

int main(void)
{
    plugin_run();
    return 0;
}
