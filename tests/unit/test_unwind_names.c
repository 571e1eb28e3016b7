/* Maps, perf maps, demangling, and names looked up in this very process. */
#include "base/clock.h"
#include "proc/maps.h"
#include "runtime/perf_map/perf_map.h"
#include "runtime/runtime.h"
#include "tests/unit/unit.h"
#include "unwind/elf/demangle.h"
#include "unwind/symbols/module_names.h"
#include "unwind/symbols/symbolizer.h"
#include "unwind/target/address_space_private.h"

#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

TEST(maps_keep_odd_paths_whole)
{
    char text[] = "1000-2000 r-xp 00003000 fe:01 77      /my (old) files/a b.so (deleted)\n"
                  "not a mapping\n"
                  "3000-5000 rw-p 00000000 00:00 0 \n";
    g_autoptr(GArray) maps = maps_parse(text);
    const Mapping *library = maps_find(maps, 0x1fff);
    assert_string_equal(library->path, "/my (old) files/a b.so");
    assert_true(library->executable && library->offset == 0x3000 && library->inode == 77);
    assert_null(maps_find(maps, 0x2000));
    assert_string_equal(maps_find(maps, 0x3000)->path, "");
}

TEST(a_range_that_changed_while_the_maps_were_read_takes_the_later_line)
{
    char text[] = "1000-3000 r-xp 00000000 00:00 1 /old\n2000-4000 r-xp 00000000 00:00 2 /new\n";
    g_autoptr(GArray) maps = maps_parse(text);
    assert_int_equal(maps->len, 1);
    assert_string_equal(maps_find(maps, 0x2000)->path, "/new");
}

TEST(a_perf_map_prefers_later_lines_and_waits_for_whole_ones)
{
    const char whole[] =
        "100 20 first\n120 20 second\n0x0000000000000200 0x10 void Shop.take()\n110 18 JS:*both a.js:1\n"
        "-1 2 negative\n300 0 empty\n";
    g_autofree char *text = g_strconcat(whole, "400 10 unfini", NULL);
    g_autoptr(PerfMap) map = perf_map_new();
    assert_int_equal(perf_map_add_lines(map, text, strlen(text)), strlen(whole));
    assert_string_equal(perf_map_name_at(map, 0x127), "JS:*both a.js:1");
    assert_string_equal(perf_map_name_at(map, 0x200), "void Shop.take()");
    const uint64_t unnamed[] = {0x100, 0x128, 0x210, 0x300, 0x400, UINT64_MAX};
    for (size_t i = 0; i < G_N_ELEMENTS(unnamed); i++)
        assert_null(perf_map_name_at(map, unnamed[i]));
}

TEST(symbols_become_the_programmers_names)
{
    static const char *const cases[][2] = {
        {"parse.constprop.0.isra.0", "parse"},
        {"parse.cold", "parse"},
        {"lock.2", "lock"},
        {"pthread_cond_wait@@GLIBC_2.3.2", "pthread_cond_wait"},
        {"main.partition.func1", "main.partition.func1"},
        {"_ZN4shop5QueueIiE4takeERKi.part.0", "shop::Queue<int>::take"},
        {"_ZN4shop5tally17h0123456789abcdefE.llvm.42", "shop::tally"},
        {"_ZN32_$LT$a..part..B$u20$as$u20$C$GT$3run17h0123456789abcdefE", "<a::part::B as C>::run"},
        {"_RNvCs1234_4shop5tally", "shop::tally"},
        {"_Znonsense", "_Znonsense"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *name = demangle(cases[i][0]);
        assert_string_equal(name, cases[i][1]);
    }
}

TEST(a_very_long_name_is_demangled)
{
    g_autofree char *word = g_strnfill(3000, 'a');
    g_autofree char *symbol = g_strdup_printf("_ZN3000%s3runEv", word);
    g_autofree char *name = demangle(symbol);
    assert_true(g_str_has_prefix(name, word) && g_str_has_suffix(name, "::run"));
}

typedef struct {
    ModuleCache *cache;
    AddressSpace *space;
    Symbolizer *symbolizer;
} Self;

static int open_self(void **state)
{
    Self *self = *state = g_new(Self, 1);
    self->cache = module_cache_new(runtime_table);
    self->space = address_space_open(self->cache, getpid(), getpid());
    self->symbolizer = symbolizer_new(false, NULL);
    return self->space == NULL;
}

static int close_self(void **state)
{
    Self *self = *state;
    symbolizer_free(self->symbolizer);
    address_space_free(self->space);
    module_cache_free(self->cache);
    g_free(self);
    return 0;
}

static void assert_variable(Self *self, const void *address, const char *expected)
{
    g_autofree char *name =
        symbolizer_variable(self->symbolizer, address_space_locate(self->space, (uintptr_t)address));
    assert_string_equal(name ?: "none", expected);
}

static pthread_mutex_t ledger_lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static pthread_mutex_t locks[4];
static struct {
    char large[1 << 20];
    pthread_mutex_t lock;
    struct {
        int count;
        pthread_cond_t filled;
    } shards[2][3];
} server;

static void variables_are_named_down_to_the_lock(void **state)
{
    static pthread_rwlock_t inner_lock;
    assert_variable(*state, &ledger_lock, "ledger_lock");
    assert_variable(*state, &inner_lock, "inner_lock");
    assert_variable(*state, &locks[3], "locks[3]");
    assert_variable(*state, &server.lock, "server.lock");
    assert_variable(*state, (char *)&server.shards[1][2].filled + 40, "server.shards[1][2].filled");
    assert_variable(*state, &server.large[16], "server.large+0x10");
    g_autofree void *on_heap = g_malloc(8);
    assert_variable(*state, on_heap, "none");
    assert_variable(*state, &on_heap, "none");
}

static const char *function_at(Self *self, const void *address)
{
    size_t count;
    ModuleAddress code = address_space_locate(self->space, (uintptr_t)address);
    const SourceFrame *frames = symbolizer_frames(self->symbolizer, code, &count);
    return frames[count - 1].function;
}

static void the_public_alias_is_preferred(void **state)
{
    static const char *const names[] = {"read", "free", "open", "pwrite", "nanosleep", "pthread_cond_wait",
                                        "fputs"};
    void *libc = dlopen("libc.so.6", RTLD_NOW);
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        assert_string_equal(function_at(*state, dlsym(libc, names[i])), names[i]);
}

static void lines_are_the_same_after_the_units_are_shed(void **state)
{
    Self *self = *state;
    ModuleAddress here = address_space_locate(self->space, (uintptr_t)symbolizer_new);
    ModuleNames *names = module_names_new(name_files_find(here.module, false));
    g_autoptr(GArray) before = module_names_lines(names, here.address);
    SourceLine line = g_array_index(before, SourceLine, 0);
    g_autofree char *file = g_strdup(line.file);
    assert_true(line.line > 0 && g_str_has_suffix(file, "symbolizer.c"));

    const Mapping *code = maps_find(self->space->maps, (uintptr_t)symbolizer_new);
    for (uint64_t address = code->start; address < code->end; address += 512)
        g_array_unref(module_names_lines(names, address_space_locate(self->space, address).address));
    module_names_shed_units(names, clock_now_ns());
    assert_true(debug_info_units_read(module_names_debug_info(names)) > 16);
    module_names_shed_units(names, clock_now_ns() + 61 * NS_PER_S);
    assert_int_equal(debug_info_units_read(module_names_debug_info(names)), 0);

    g_autoptr(GArray) after = module_names_lines(names, here.address);
    assert_string_equal(g_array_index(after, SourceLine, 0).file, file);
    assert_int_equal(g_array_index(after, SourceLine, 0).line, line.line);
    module_names_free(names);
}

static void a_plt_stub_is_named_after_its_target(void **state)
{
#ifdef __x86_64__
    const void *stub;
    __asm__("lea getpgrp@PLT(%%rip), %0" : "=r"(stub));
    assert_string_equal(function_at(*state, stub), "getpgrp@plt");
#else
    (void)state;
    skip();
#endif
}

static void a_file_is_loaded_once_for_all_processes(void **state)
{
    Self *self = *state;
    g_autoptr(AddressSpace) second = address_space_open(self->cache, getpid(), getpid());
    CodeModule *module = address_space_locate(second, (uintptr_t)open_self).module;
    assert_non_null(module);
    assert_ptr_equal(module, address_space_locate(self->space, (uintptr_t)open_self).module);
}

static void descriptors_come_back_after_a_release(void **state)
{
    Self *self = *state;
    uint64_t word = 42, copy = 0;
    address_space_release_descriptors(self->space);
    assert_int_equal(address_space_read(self->space, (uintptr_t)&word, &copy, sizeof copy), sizeof copy);
    assert_int_equal(copy, word);
}

TEST(memory_that_may_be_a_device_is_told_from_the_rest)
{
    const char *devices[] = {"/dev/mem", "/dev/uio0", "/sys/devices/pci0000:00/0000:00:03.0/resource0",
                             "anon_inode:[vfio-device]"};
    const char *others[] = {
        "", "[stack]", "/dev/shm/locks", "/dev/zero", "/dev/hugepages/heap", "/develop/a.out"};
    for (size_t i = 0; i < G_N_ELEMENTS(devices); i++)
        assert_true(mapping_is_device(&(Mapping){.path = devices[i]}));
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
        assert_false(mapping_is_device(&(Mapping){.path = others[i]}));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(memory_that_may_be_a_device_is_told_from_the_rest),
        cmocka_unit_test(maps_keep_odd_paths_whole),
        cmocka_unit_test(a_range_that_changed_while_the_maps_were_read_takes_the_later_line),
        cmocka_unit_test(a_perf_map_prefers_later_lines_and_waits_for_whole_ones),
        cmocka_unit_test(symbols_become_the_programmers_names),
        cmocka_unit_test(a_very_long_name_is_demangled),
        cmocka_unit_test(variables_are_named_down_to_the_lock),
        cmocka_unit_test(the_public_alias_is_preferred),
        cmocka_unit_test(lines_are_the_same_after_the_units_are_shed),
        cmocka_unit_test(a_plt_stub_is_named_after_its_target),
        cmocka_unit_test(a_file_is_loaded_once_for_all_processes),
        cmocka_unit_test(descriptors_come_back_after_a_release),
    };
    return cmocka_run_group_tests(tests, open_self, close_self);
}
