/* Runs briefly through frames of every shape that compilers make. */
#include "tests/workloads/workload.h"

#include <alloca.h>

#define KEEP(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

FRAME static int leaf(int number)
{
    char text[32];
    return snprintf(text, sizeof text, "%d", number);
}

FRAME static int many_arguments(int a, int b, int c, int d, int e, int f, int g, int h, int i)
{
    return leaf(a + b + c + d + e + f + g + h + i) + 1;
}

FRAME static int with_alloca(int size)
{
    char *bytes = alloca((size_t)size);
    KEEP(bytes);
    return many_arguments(size, 2, 3, 4, 5, 6, 7, 8, 9) + 1;
}

FRAME static int with_variable_array(int size, int depth)
{
    char bytes[size];
    KEEP(bytes);
    return (depth > 0 ? with_variable_array(size / 2, depth - 1) : with_alloca(size)) + 1;
}

FRAME static int realigned(int number)
{
    _Alignas(256) char bytes[256];
    KEEP(bytes);
    return leaf(number) + 1;
}

FRAME static int realigned_with_alloca(int size)
{
    _Alignas(64) char bytes[64];
    KEEP(bytes);
    KEEP(alloca((size_t)size));
    return many_arguments(size, 2, 3, 4, 5, 6, 7, 8, 9) + 1;
}

FRAME static int large(int number)
{
    char bytes[70000];
    KEEP(bytes);
    return leaf(number) + 1;
}

FRAME __attribute__((cold)) static int seldom(int number)
{
    return leaf(number) + 1;
}

FRAME static int with_cold_part(int number)
{
    int result = leaf(number);
    if (number > 2000)
        result += seldom(number) * seldom(result);
    return result + 1;
}

#ifdef __x86_64__
/* Its rules tell where it saves vector registers. */
FRAME __attribute__((ms_abi)) static int of_windows(int number)
{
    return leaf(number) + 1;
}

int without_rules(int (*function)(int));
int by_scratch_register(void);

/* Assembly as crypto and bignum libraries write it. */
__asm__(".pushsection .text\n"
        "without_rules: push %rbx; push %rbp; sub $40, %rsp\n"
        "    mov %rdi, %rbx; lea 1f(%rip), %rbp; jmp *%rbp\n"
        "1:  mov $7, %edi; call *%rbx\n"
        "    add $40, %rsp; pop %rbp; pop %rbx; ret\n"
        "by_scratch_register: .cfi_startproc\n"
        "    mov %rsp, %rax; .cfi_def_cfa_register %rax\n"
        "    sub $256, %rsp; and $-128, %rsp; call 2f\n"
        "    mov %rax, %rsp; .cfi_def_cfa_register %rsp\n"
        "    ret; .cfi_endproc\n"
        "2:  .cfi_startproc; nop; ret; .cfi_endproc\n"
        ".popsection");

FRAME static int in_assembly(int number)
{
    by_scratch_register();
    return without_rules(leaf) + of_windows(number);
}
#else
#define in_assembly leaf
#endif

FRAME static int with_switch(int number)
{
    switch (number % 6) {
    case 0:
        return with_variable_array(number, 2) + 1;
    case 1:
        return realigned(number) + 2;
    case 2:
        return realigned_with_alloca(number) + 3;
    case 3:
        return large(number) + 4;
    case 4:
        return with_cold_part(number) + 5;
    default:
        return in_assembly(number) + 6;
    }
}

FRAME static int compare(const void *a, const void *b)
{
    return with_alloca(*(const int *)a) - with_alloca(*(const int *)b);
}

int main(void)
{
    int sizes[] = {3000, 60, 1200};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++)
        for (int shape = 0; shape < 6; shape++)
            with_switch(sizes[i] + shape);
    qsort(sizes, sizeof sizes / sizeof *sizes, sizeof *sizes, compare);
    now_ns();
    return 0;
}
