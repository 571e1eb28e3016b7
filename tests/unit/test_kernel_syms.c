#include "kernel-syms/kallsyms.h"
#include "kernel-syms/kernel_stack.h"
#include "kernel-syms/module_layout.h"
#include "kernel-syms/syscalls.h"
#include "tests/unit/memory_file.h"
#include "tests/unit/unit.h"

#include <string.h>
#include <sys/syscall.h>

static const char symbols[] = "0000000000000000 A fixed_percpu_data\n"
                              "ffffffff81000000 T _stext\n"
                              "ffffffff81000000 T startup_64\n"
                              "ffffffff81000100 T __pfx_vfs_read\n"
                              "ffffffff81000110 T vfs_read\n"
                              "ffffffff81000120 t .Lretry\n"
                              "ffffffff81000200 t pipe_wait.constprop.0\n"
                              "ffffffff81000300 T __pi_memcpy\n"
                              "ffffffff81000300 T __memcpy\n"
                              "ffffffff81000300 T memcpy\n"
                              "ffffffff81000400 t __do_sys_sync\n"
                              "ffffffff81000400 T __ia32_sys_sync\n"
                              "ffffffff81000400 T __x64_sys_sync\n"
                              "ffffffff81000500 T _etext\n"
                              "ffffffff82000000 D jiffies\n"
                              "ffffffffc0020000 t tun_read\t[tun]\n"
                              "ffffffffc0002800 t ext4_last\t[ext4]\n"
                              "ffffffffc0000000 t ext4_sync_file\t[ext4]\n";

static Kallsyms *load(const char *text, GError **error)
{
    g_auto(MemoryFile) file = memory_file_new(text, strlen(text));
    return kallsyms_load(file.path, error);
}

/* `expected` is "FUNCTION", "FUNCTION MODULE" or empty. */
static void assert_named(uint64_t address, const char *expected)
{
    g_autoptr(Kallsyms) table = load(symbols, NULL);
    KernelSymbol symbol;
    g_autofree char *name = kallsyms_find(table, address, &symbol)
                                ? g_strjoin(" ", symbol.function, symbol.module, NULL)
                                : g_strdup("");
    assert_string_equal(name, expected);
}

TEST(a_function_holds_the_addresses_up_to_the_next_symbol)
{
    assert_named(0xffffffff81000110, "vfs_read");
    assert_named(0xffffffff810001ff, "vfs_read");
    assert_named(0xffffffff81000200, "pipe_wait");
}

TEST(padding_data_and_gaps_have_no_name)
{
    assert_named(0x10, "");
    assert_named(0xffffffff80ffffff, "");
    assert_named(0xffffffff81000108, "");
    assert_named(0xffffffff81000500, "");
    assert_named(0xffffffff82000004, "");
    assert_named(UINT64_MAX, "");
}

TEST(the_familiar_alias_is_chosen)
{
    assert_named(0xffffffff81000000, "startup_64");
    assert_named(0xffffffff81000300, "memcpy");
    assert_named(0xffffffff81000400, "__x64_sys_sync");
}

TEST(a_module_ends_with_the_page_of_its_last_function)
{
    assert_named(0xffffffffc0002000, "ext4_sync_file ext4");
    assert_named(0xffffffffc0002fff, "ext4_last ext4");
    assert_named(0xffffffffc0003000, "");
    assert_named(0xffffffffc0020010, "tun_read tun");
    assert_named(0xffffffffc0021000, "");
}

TEST(only_a_return_address_belongs_to_the_instruction_before_it)
{
    g_autoptr(Kallsyms) table = load("ffffffff81000100 T do_exit\n"
                                     "ffffffff81000200 T vfs_read\n"
                                     "ffffffff81000300 T asm_common_interrupt\n"
                                     "ffffffff81000400 T _etext\n",
                                     NULL);
    const uint64_t chain[] = {0xffffffff81000300, 0xffffffff81000200, 0xffffffff81000200, 0x10};
    const char *expected[] = {"asm_common_interrupt", "vfs_read", "do_exit", "[kernel]"};
    KernelSymbol named[G_N_ELEMENTS(chain)];
    kallsyms_name_chain(table, chain, G_N_ELEMENTS(chain), named);
    for (size_t i = 0; i < G_N_ELEMENTS(chain); i++)
        assert_string_equal(named[i].function, expected[i]);
}

TEST(hidden_addresses_are_refused_with_the_fix)
{
    g_autoptr(GError) error = NULL;
    assert_null(load("0000000000000000 T _stext\n0000000000000000 T vfs_read\n", &error));
    assert_contains(error->message, "only zeros");
    assert_contains(error->message, "kernel.kptr_restrict=0");
    assert_null(load("", NULL));
}

TEST(the_running_kernel_names_its_own_schedule)
{
    g_autoptr(Kallsyms) table = kallsyms_load("/proc/kallsyms", NULL);
    if (!table)
        skip();
    g_autofree char *text = fd_read_file(NULL, "/proc/kallsyms");
    const char *line_end = strstr(text, " T schedule\n");
    assert_non_null(line_end);
    KernelSymbol symbol;
    assert_true(kallsyms_find(table, g_ascii_strtoull(line_end - 16, NULL, 16) + 4, &symbol));
    assert_string_equal(symbol.function, "schedule");
    assert_null(symbol.module);
}

TEST(a_kernel_stack_keeps_modules_and_drops_offsets_and_bare_addresses)
{
    char text[] = "[<0>] jbd2_log_wait_commit+0xac/0x120 [jbd2]\n"
                  "[<0>] 0xffffffffc0001234\n"
                  "[<ffffffff81000000>] do_poll.constprop.0+0x1/0x2\n"
                  "[<0>] do_syscall_64+0x15a/0x340\n";
    KernelSymbol frames[2];
    assert_int_equal(kernel_stack_parse(text, frames, G_N_ELEMENTS(frames)), 2);
    assert_string_equal(frames[0].function, "jbd2_log_wait_commit");
    assert_string_equal(frames[0].module, "jbd2");
    assert_string_equal(frames[1].function, "do_poll");
    assert_null(frames[1].module);
}

TEST(a_wchan_of_zero_is_no_name)
{
    assert_null(kernel_wchan_parse((char[]){"0"}));
    assert_null(kernel_wchan_parse((char[]){""}));
    assert_string_equal(kernel_wchan_parse((char[]){"do_sigtimedwait.isra.0"}), "do_sigtimedwait");
}

TEST(a_call_with_no_arguments_gets_its_64_bit_name)
{
    assert_string_equal(kernel_wchan_parse((char[]){"__ia32_sys_pause"}), "__x64_sys_pause");
    assert_string_equal(kernel_wchan_parse((char[]){"__ia32_sys_sync_file_range"}),
                        "__ia32_sys_sync_file_range");
    KernelSymbol frame;
    assert_int_equal(kernel_stack_parse((char[]){"[<0>] __ia32_sys_sync+0xe/0x20\n"}, &frame, 1), 1);
    assert_string_equal(frame.function, "__x64_sys_sync");
}

TEST(the_layout_of_modules_leaves_out_who_uses_them)
{
    const char text[] = "brd 20480 1 - Live 0xffffffffc0a90000\n"
                        "fuse 176128 3 virtiofs,cuse, Live 0xffffffffc0a41000 (E)\n";
    g_auto(MemoryFile) file = memory_file_new(text, strlen(text));
    g_autofree char *layout = module_layout_read(file.path);
    assert_string_equal(layout, "brd 20480 0xffffffffc0a90000\nfuse 176128 0xffffffffc0a41000\n");
    g_autofree char *none = module_layout_read("/nonexistent");
    assert_string_equal(none, "");
}

TEST(system_calls_are_named_by_number)
{
    assert_string_equal(syscall_name(SYS_fdatasync), "fdatasync");
    assert_null(syscall_name(-1));
    assert_null(syscall_name(100000));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_function_holds_the_addresses_up_to_the_next_symbol),
        cmocka_unit_test(padding_data_and_gaps_have_no_name),
        cmocka_unit_test(the_familiar_alias_is_chosen),
        cmocka_unit_test(a_module_ends_with_the_page_of_its_last_function),
        cmocka_unit_test(only_a_return_address_belongs_to_the_instruction_before_it),
        cmocka_unit_test(hidden_addresses_are_refused_with_the_fix),
        cmocka_unit_test(the_running_kernel_names_its_own_schedule),
        cmocka_unit_test(a_kernel_stack_keeps_modules_and_drops_offsets_and_bare_addresses),
        cmocka_unit_test(a_wchan_of_zero_is_no_name),
        cmocka_unit_test(a_call_with_no_arguments_gets_its_64_bit_name),
        cmocka_unit_test(the_layout_of_modules_leaves_out_who_uses_them),
        cmocka_unit_test(system_calls_are_named_by_number),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
