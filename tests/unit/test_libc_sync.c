/* Layouts and calls of glibc releases other than this machine's, made by hand. */
#include "sampler/cause/locks/libc_sync.h"
#include "tests/unit/unit.h"

#include <linux/futex.h>

enum {
    START = 0x10000
};

/* One thread waits on the first futex word of a condition that has never been signalled. */
static FutexWait first_wait(const uint32_t condition[static 12], size_t word, int command)
{
    FutexWait wait = {.address = START + 4 * word, .command = command, .is_private = true};
    memcpy(wait.around + SYNC_REACH - 4 * word, condition, 12 * sizeof *condition);
    return wait;
}

static void assert_condition(FutexWait wait)
{
    SyncObject object;
    assert_true(libc_sync_recognize(&wait, &object));
    assert_string_equal(object.noun, "condition variable");
    assert_int_equal(object.start, START);
}

/* __wseq, __g_refs and __wrefs; later without __g_refs. */
static const uint32_t condition_of_2_28[12] = {[0] = 2, [4] = 2, [9] = 8};
static const uint32_t condition_of_2_41[12] = {[0] = 2, [7] = 8};

TEST(an_old_condition_is_known_by_either_command)
{
    assert_condition(first_wait(condition_of_2_28, 10, FUTEX_WAIT));
    assert_condition(first_wait(condition_of_2_28, 10, FUTEX_WAIT_BITSET));
}

TEST(a_new_condition_is_known_only_by_the_command_that_glibc_uses)
{
    assert_condition(first_wait(condition_of_2_41, 8, FUTEX_WAIT_BITSET));
    FutexWait other = first_wait(condition_of_2_41, 8, FUTEX_WAIT);
    assert_false(libc_sync_recognize(&other, &(SyncObject){0}));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_old_condition_is_known_by_either_command),
        cmocka_unit_test(a_new_condition_is_known_only_by_the_command_that_glibc_uses),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
