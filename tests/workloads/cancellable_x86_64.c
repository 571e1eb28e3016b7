/* A library whose `read` reaches the kernel as that of glibc 2.41 does in a program with threads. */
#include "tests/workloads/workload.h"

#include <sys/syscall.h>

typedef long Call(long fd, void *bytes, size_t size, long number);
typedef ssize_t Read(int fd, void *bytes, size_t size);
#define INNER(name) __asm__(name) __attribute__((visibility("hidden")))
Call enter_kernel INNER("__syscall_cancel_arch");
Call choose_way INNER("__internal_syscall_cancel");
Call set_errno INNER("__syscall_cancel");

static volatile int is_single_threaded;

__asm__(".text\n"
        ".type __syscall_cancel_arch, @function\n"
        "__syscall_cancel_arch: .cfi_startproc\n"
        "    mov %rcx, %rax\n"
        "    syscall\n"
        "    ret\n"
        ".cfi_endproc\n"
        ".size __syscall_cancel_arch, . - __syscall_cancel_arch\n");

FRAME long choose_way(long fd, void *bytes, size_t size, long number)
{
    if (!is_single_threaded)
        return enter_kernel(fd, bytes, size, number);
    __asm__ volatile("syscall" : "+a"(number) : "D"(fd), "S"(bytes), "d"(size) : "rcx", "r11", "memory");
    return number;
}

FRAME long set_errno(long fd, void *bytes, size_t size, long number)
{
    long result = choose_way(fd, bytes, size, number);
    return result < 0 ? -1 : result;
}

#ifdef TAIL_CALL /* as on ARM, where the arguments fit in registers */
__asm__(".globl read\n"
        ".type read, @function\n"
        "read: .cfi_startproc\n"
        "    xor %ecx, %ecx\n"
        "    {disp32} jmp __syscall_cancel\n"
        ".cfi_endproc\n"
        ".size read, . - read\n");
#elif defined FALSE_SIZE /* by a jump that wallprof does not know, so it would search on */
__asm__(".globl read\n"
        ".type read, @function\n"
        "read: xor %ecx, %ecx\n"
        "    lea __syscall_cancel(%rip), %rax\n"
        "    jmp *%rax\n"
        ".size read, 1 << 62\n");
#else
Read imitated_read __asm__("read");

ssize_t imitated_read(int fd, void *bytes, size_t size)
{
    return set_errno(fd, bytes, size, SYS_read);
}
#endif

/* Where glibc states its release. */
const char banner[] = "stable release version 2.41.";
