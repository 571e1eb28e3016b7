/* A table that forgets everything when it is full. */
#include "base/cache.h"
#include "tests/unit/unit.h"

static void count_free(void *frees)
{
    ++*(int *)frees;
}

TEST(a_full_cache_frees_its_values_and_keeps_the_new_one)
{
    const uint64_t high = UINT64_C(1) << 32;
    int frees = 0;
    Cache cache = cache_new(2, count_free);
    cache_put(cache, 0, &frees);
    assert_null(cache_get(cache, high));
    assert_false(cache_trim(cache));
    cache_put(cache, high, &frees);
    assert_ptr_equal(cache_get(cache, 0), &frees);
    assert_int_equal(frees, 0);

    assert_ptr_equal(cache_put(cache, 1, &frees), &frees);
    assert_int_equal(frees, 2);
    assert_null(cache_get(cache, high));
    assert_ptr_equal(cache_get(cache, 1), &frees);
    cache_free(cache);
    assert_int_equal(frees, 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_full_cache_frees_its_values_and_keeps_the_new_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
