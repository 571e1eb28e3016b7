#include "analysis/model/sample_list.h"
#include "base/spool.h"
#include "tests/unit/unit.h"

#include <stdbool.h>
#include <sys/resource.h>
#include <unistd.h>

/* Every number of bytes is about as likely. */
static uint64_t random_number(GRand *random)
{
    uint64_t value = (uint64_t)g_rand_int(random) << 32;
    value |= g_rand_int(random);
    int bits = g_rand_int_range(random, 0, 65);
    return bits ? value >> (64 - bits) : 0;
}

static void assert_same(const TimedSample *read, const TimedSample *written)
{
    assert_memory_equal(read->sample, written->sample, sizeof(Sample));
    TimedSample expected = *written;
    expected.sample = read->sample;
    assert_memory_equal(read, &expected, sizeof expected);
}

TEST(samples_come_back_unchanged_while_more_are_added)
{
    static const Sample samples[] = {{.state = 1}, {.state = 2, .flags = 16}, {0}};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(SampleStore) store = sample_store_new();
    g_autoptr(SampleList) list = sample_list_new(store);
    TimedSample written[5 * SAMPLE_BLOCK_LENGTH];
    for (size_t i = 0; i < G_N_ELEMENTS(written); i++) {
        written[i] = (TimedSample){&samples[i % 3], .time_ns = i * i * i * i * i * i * i};
        written[i].still_ns = random_number(random);
        written[i].running_ns = random_number(random);
        written[i].runnable_ns = random_number(random);
        written[i].user_ns = random_number(random);
        written[i].system_ns = random_number(random);
        sample_list_append(list, &written[i]);
        assert_same(sample_list_at(list, i), &written[i]);
        if (i % 5 == 0)
            assert_same(sample_list_at(list, i / 2), &written[i / 2]);
    }
    const Sample *first = sample_list_at(list, 0)->sample;
    assert_ptr_equal(sample_list_at(list, 300)->sample, first);
}

TEST(lists_that_share_a_cache_keep_their_own_samples)
{
    g_autoptr(SampleStore) store = sample_store_new();
    g_autoptr(GPtrArray) lists = g_ptr_array_new_with_free_func((GDestroyNotify)sample_list_free);
    for (guint i = 0; i < 5000; i++) {
        g_ptr_array_add(lists, sample_list_new(store));
        sample_list_append(lists->pdata[i], &(TimedSample){&(Sample){0}, .time_ns = i});
    }
    for (guint i = 0; i < lists->len; i++)
        assert_int_equal(sample_list_at(lists->pdata[i], 0)->time_ns, i);
}

/* Three samples share each time, so that some such runs cross the end of a block. */
TEST(the_last_sample_at_or_before_an_instant_is_found)
{
    g_autoptr(SampleStore) store = sample_store_new();
    g_autoptr(SampleList) list = sample_list_new(store);
    assert_int_equal(sample_list_find(list, 7), 0);
    for (size_t i = 0; i <= 3 * (size_t)SAMPLE_BLOCK_LENGTH; i++) {
        sample_list_append(list, &(TimedSample){&(Sample){0}, .time_ns = 2 + i / 3 * 2});
        for (uint64_t time_ns = 0; time_ns < list->last_ns + 2; time_ns++)
            assert_int_equal(sample_list_find(list, time_ns), time_ns < 2 ? 0 : MIN(time_ns / 2 * 3 - 1, i));
    }
}

static bool spool_keeps_everything(void)
{
    g_autoptr(Spool) spool = spool_new(100);
    bool same = true;
    for (uint64_t i = 0; i < 1000; i++)
        same &= spool_append(spool, &i, sizeof i) == i * sizeof i;
    for (uint64_t i = 0, read; i < 1000; i++) {
        spool_read(spool, i * sizeof i, &read, sizeof read);
        same &= read == i;
    }
    return same;
}

TEST(a_spool_leaves_no_file_and_loses_nothing_when_its_file_fails)
{
    g_autofree char *directory = g_dir_make_tmp("wallprof-XXXXXX", NULL);
    g_setenv("TMPDIR", directory, TRUE);
    assert_true(spool_keeps_everything());

    struct rlimit saved;
    getrlimit(RLIMIT_FSIZE, &saved);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){1000, saved.rlim_max});
    bool kept = spool_keeps_everything();
    setrlimit(RLIMIT_FSIZE, &saved);
    assert_true(kept);

    assert_int_equal(rmdir(directory), 0);
    assert_true(spool_keeps_everything());
    g_unsetenv("TMPDIR");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(samples_come_back_unchanged_while_more_are_added),
        cmocka_unit_test(lists_that_share_a_cache_keep_their_own_samples),
        cmocka_unit_test(the_last_sample_at_or_before_an_instant_is_found),
        cmocka_unit_test(a_spool_leaves_no_file_and_loses_nothing_when_its_file_fails),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
