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

TEST(ageing_drops_what_was_not_used_since_the_last_time)
{
    CacheMark busy = {true}, stale = {true};
    Cache cache = cache_new(8, NULL);
    cache_put(cache, 1, &busy);
    cache_put(cache, 2, &stale);
    cache_age(cache.entries);
    assert_ptr_equal(cache_get(cache, 2), &stale);

    busy.is_used = true;
    cache_age(cache.entries);
    assert_ptr_equal(cache_get(cache, 1), &busy);
    assert_null(cache_get(cache, 2));
    cache_free(cache);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_full_cache_frees_its_values_and_keeps_the_new_one),
        cmocka_unit_test(ageing_drops_what_was_not_used_since_the_last_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
