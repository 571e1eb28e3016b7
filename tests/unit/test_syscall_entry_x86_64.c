/* Whether a thread in the kernel got there by a system call, whatever the CPU leaves in rcx. */
#include "runtime/runtime.h"
#include "tests/unit/unit.h"
#include "unwind/walk/backtrace.h"

#include <sys/mman.h>
#include <unistd.h>

enum {
    CODE_SIZE = 16
};

extern const char code_start[], after_syscall[], after_other[];
__asm__(".pushsection .text\n"
        "code_start: mov $39, %eax; syscall\n"
        "after_syscall: xor %eax, %eax\n"
        "after_other: ret; .skip 16\n"
        ".popsection");

/* As with FRED, rcx does not hold the pc. */
static bool made_syscall(const char *pc)
{
    g_autoptr(ModuleCache) cache = module_cache_new(runtime_table);
    g_autoptr(AddressSpace) space = address_space_open(cache, getpid(), getpid());
    Registers registers = registers_from_proc(0, (uintptr_t)pc, NULL);
    return backtrace_made_syscall(space, &registers);
}

TEST(a_system_call_is_known_by_its_instruction)
{
    assert_true(made_syscall(after_syscall));
    assert_false(made_syscall(after_other));
}

TEST(so_is_one_in_generated_code)
{
    char *code =
        mmap(NULL, CODE_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, code_start, CODE_SIZE);
    assert_true(made_syscall(code + (after_syscall - code_start)));
    assert_false(made_syscall(code + (after_other - code_start)));
    munmap(code, CODE_SIZE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_system_call_is_known_by_its_instruction),
        cmocka_unit_test(so_is_one_in_generated_code),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
