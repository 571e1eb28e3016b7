/* The reader of goroutines, on a made-up program. tests/e2e/test_go.py has real ones. */
#include "tests/unit/fake_go.h"
#include "tests/unit/unit.h"

static FakeGo open_sound_program(void)
{
    FakeGo fake = fake_go_new(0);
    fake_go_open_reader(&fake);
    return fake;
}

static bool read_parked(const FakeGo *fake, SuspendedTask *task)
{
    g_autoptr(GArray) addresses = g_array_new(false, false, sizeof(uint64_t));
    *task = (SuspendedTask){.addresses = addresses, .descriptor = -1};
    bool is_read = go_tasks.count_slots(fake->reader) == 2 && go_tasks.read_slot(fake->reader, 1, task);
    task->addresses = NULL;
    return is_read;
}

TEST(offsets_and_wait_reasons_come_from_the_program)
{
    for (unsigned offset_shift = 0; offset_shift <= 1; offset_shift++) {
        g_auto(FakeGo) fake = fake_go_new(offset_shift);
        fake_go_open_reader(&fake);
        SuspendedTask task;
        assert_true(read_parked(&fake, &task));
        assert_int_equal(task.id, 7);
        assert_int_equal(task.creator, fake.contents->parked.created_at - 1);
        assert_string_equal(task.reason, "IO wait");
        assert_null(go_tasks.note(fake.reader));
    }
}

TEST(a_field_that_is_missing_or_out_of_bounds_or_of_another_size_gives_a_note)
{
    for (size_t word = 0; word < 3; word++) {
        g_auto(FakeGo) fake = fake_go_new(0);
        uint64_t *field = (uint64_t *)((uint8_t *)fake.image + fake.goid_field);
        const uint64_t wrong[] = {0, fake_in_file(&fake, fake.contents->rodata), sizeof(FakeG) - 4};
        field[word] = wrong[word];
        fake_go_open_reader(&fake);
        assert_int_equal(go_tasks.count_slots(fake.reader), 0);
        assert_non_null(strstr(go_tasks.note(fake.reader), "layout"));
    }
}

TEST(a_runtime_has_time_to_start_before_its_list_is_noted_as_missing)
{
    g_auto(FakeGo) fake = open_sound_program();
    fake.contents->main.id = 0;
    assert_int_equal(go_tasks.count_slots(fake.reader), 0);
    assert_null(go_tasks.note(fake.reader));
    for (int look = 1; look < 16; look++)
        go_tasks.count_slots(fake.reader);
    assert_non_null(strstr(go_tasks.note(fake.reader), "not found"));

    fake.contents->main.id = 1;
    assert_int_equal(go_tasks.count_slots(fake.reader), 2);
    assert_null(go_tasks.note(fake.reader));
}

TEST(another_pointer_to_the_entries_is_not_taken_for_the_list)
{
    g_auto(FakeGo) fake = open_sound_program();
    memcpy(fake.contents->bss, (uint64_t[]){(uintptr_t)fake.contents->allgs, 3, 3}, 24);
    assert_int_equal(go_tasks.count_slots(fake.reader), 2);
}

TEST(only_a_parked_goroutine_is_a_task)
{
    g_auto(FakeGo) fake = open_sound_program();
    FakeG *g = &fake.contents->parked;
    SuspendedTask task;
    for (g->status = 0; g->status < 12; g->status++)
        assert_int_equal(read_parked(&fake, &task), g->status == FAKE_WAITING || g->status == 10);
    g->status = FAKE_WAITING | 0x1000;
    assert_true(read_parked(&fake, &task));
    g->pc = (uintptr_t)fake.contents->text[0] + 8;
    assert_false(read_parked(&fake, &task));
}

TEST(a_goroutine_has_changed_if_it_ran_or_its_stack_moved)
{
    g_auto(FakeGo) fake = open_sound_program();
    FakeG *g = &fake.contents->parked;
    Goroutine before;
    assert_true(goroutine_read(&fake.process, (uintptr_t)g, &before));
    assert_true(goroutine_is_unchanged(&fake.process, &before));
    g->stops++;
    assert_false(goroutine_is_unchanged(&fake.process, &before));
    g->stops--;
    g->stack_low -= 8;
    assert_false(goroutine_is_unchanged(&fake.process, &before));
}

TEST(an_object_is_named_only_if_it_points_back_at_the_goroutine)
{
    g_auto(FakeGo) fake = open_sound_program();
    assert_int_equal(fake_go_wait(&fake, "sync.(*Mutex).lockSlow").address, 0x500000);
    assert_int_equal(fake_go_wait(&fake, "runtime.netpollblock").descriptor, 9);
    assert_int_equal(fake_go_wait(&fake, "runtime.netpollblock").awaits, AWAITS_OUTPUT);
    fake.contents->parked.waiting = (uintptr_t)&fake.contents->sudog;
    assert_int_equal(fake_go_wait(&fake, "runtime.chansend").address, 0x600000);

    fake.contents->sudog.g = fake.contents->desc.writer = (uintptr_t)&fake.contents->main;
    assert_int_equal(fake_go_wait(&fake, "sync.(*Mutex).lockSlow").address, 0);
    assert_int_equal(fake_go_wait(&fake, "runtime.netpollblock").descriptor, -1);
    assert_int_equal(fake_go_wait(&fake, "runtime.chansend").address, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(offsets_and_wait_reasons_come_from_the_program),
        cmocka_unit_test(a_field_that_is_missing_or_out_of_bounds_or_of_another_size_gives_a_note),
        cmocka_unit_test(a_runtime_has_time_to_start_before_its_list_is_noted_as_missing),
        cmocka_unit_test(another_pointer_to_the_entries_is_not_taken_for_the_list),
        cmocka_unit_test(only_a_parked_goroutine_is_a_task),
        cmocka_unit_test(a_goroutine_has_changed_if_it_ran_or_its_stack_moved),
        cmocka_unit_test(an_object_is_named_only_if_it_points_back_at_the_goroutine),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
