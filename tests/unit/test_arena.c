/* Items that are freed together. */
#include "base/arena.h"
#include "tests/unit/unit.h"

#include <string.h>

static void copies_of_any_size_are_aligned_and_stay_intact(G_GNUC_UNUSED void **state)
{
    enum {
        COPIES = 22
    };
    g_auto(Arena) arena = {0};
    const char *copies[COPIES];
    for (int i = 0; i < COPIES; i++) {
        g_autofree char *text = g_strnfill((size_t)1 << i, (char)('a' + i));
        copies[i] = arena_copy(&arena, text, strlen(text) + 1);
        assert_int_equal((uintptr_t)copies[i] % sizeof(void *), 0);
    }
    for (int i = 0; i < COPIES; i++) {
        g_autofree char *text = g_strnfill((size_t)1 << i, (char)('a' + i));
        assert_true(g_str_equal(copies[i], text));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(copies_of_any_size_are_aligned_and_stay_intact),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
