/* Functions that begin with AVX instructions. It calls each CALLS times, and fails on a wrong result. */
#include "tests/workloads/workload.h"

#include <string.h>

enum {
    CALLS = 200
};

#define FUNCTION(name, code)                                                                                 \
    int name(int);                                                                                           \
    __asm__(".pushsection .text; .balign 256, 0xcc; .globl " #name "; .type " #name ", @function; " #name    \
            ": " code "; .size " #name ", . - " #name "; .balign 256, 0xcc; .popsection")

/* Each returns its argument. */
FUNCTION(like_outsb, "vmovd %edi, %xmm0; mov $0, %eax; vmovd %xmm0, %eax; ret");
FUNCTION(like_a_jump, "vpxor %xmm0, %xmm0, %xmm0; vpcmpeqb %xmm0, %xmm0, %xmm0; vmovd %xmm0, %eax;"
                      "and %edi, %eax; ret");
FUNCTION(loops_later, "vzeroupper; xor %eax, %eax; 1: inc %eax; cmp %edi, %eax; jne 1b; ret");

/* In these, more than their calls arrive at the second instruction. */
FUNCTION(loops_at_once, "vmovd %edi, %xmm0; 1: dec %edi; jnz 1b; vmovd %xmm0, %eax; ret");
FUNCTION(loops_by_pointer, "vmovd %edi, %xmm0; 1: lea 1b(%rip), %rax; dec %edi; jz 2f; jmp *%rax;"
                           "2: vmovd %xmm0, %eax; ret");
FUNCTION(shares_its_body, "vzeroupper; .Lbody: mov %edi, %eax; ret");
FUNCTION(borrower, "jmp .Lbody");
FUNCTION(has_two_entries,
         "vzeroupper; .type second, @function; second: mov %edi, %eax; ret; .size second, 3");

static char *(*volatile find_first)(const char *, int) = strchr;
static char *(*volatile find_last)(const char *, int) = strrchr;

int main(int argc, char **argv)
{
    (void)argv;
    for (int i = 1; argc == 1 && i <= CALLS; i++) {
        CHECK(like_outsb(i) == i && like_a_jump(i) == i && loops_later(i) == i);
        CHECK(loops_at_once(i) == i && loops_by_pointer(i) == i && shares_its_body(i) == borrower(i));
        CHECK(strlen(find_first("text", 't')) == 4 && strlen(find_last("text", 't')) == 1);
    }
    return 0;
}
