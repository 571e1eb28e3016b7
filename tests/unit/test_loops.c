/* Loops: how they are found in a graph, and how their time is counted. */
#include "tests/unit/script.h"
#include "tests/unit/unit.h"
#include "unwind/loops/nesting.h"

#define ALL ((Filter){0})

/* `edges` is like "ab bc", and a is the entry. `heads` has each node's head, and `parents` each head's
 * parent. */
static void assert_nesting(const char *edges, const char *heads, const char *parents)
{
    g_autoptr(GArray) list = g_array_new(FALSE, FALSE, sizeof(Edge));
    for (size_t i = 0; i < strlen(edges); i += 3)
        g_array_append_vals(list, &(Edge){edges[i] - 'a', edges[i + 1] - 'a'}, 1);
    size_t count = strlen(heads);
    g_autofree Nesting *nesting = nesting_find(count, list, 0);
    g_autofree char *found_heads = g_strnfill(count, '.');
    g_autofree char *found_parents = g_strnfill(count, '.');
    for (size_t i = 0; i < count; i++) {
        if (nesting[i].head != NO_NODE)
            found_heads[i] = (char)('a' + nesting[i].head);
        if (nesting[i].parent != NO_NODE)
            found_parents[i] = (char)('a' + nesting[i].parent);
    }
    assert_string_equal(found_heads, heads);
    assert_string_equal(found_parents, parents);
}

TEST(a_backward_jump_alone_is_no_loop)
{
    assert_nesting("ab ad bc db", "....", "....");
}

TEST(loops_nest_or_follow_one_another)
{
    assert_nesting("ab bb bc", ".b.", "...");
    assert_nesting("ab bc cd dc de eb ef", ".bccb.", "..b...");
    assert_nesting("ab bc cb cd de ed ef", ".bbdd.", "......");
}

TEST(a_loop_holds_its_blocks_wherever_they_lie_but_not_its_exits)
{
    assert_nesting("ab bc bf cb cd be fc", ".bb..b", "......");
    assert_nesting("ac bc cb cd", ".cc.", "....");
}

TEST(code_that_nothing_reaches_has_loops_but_spoils_none)
{
    assert_nesting("ab bc cb de ed ec", ".bbdd", ".....");
}

TEST(a_cycle_with_two_entrances_is_one_loop)
{
    assert_nesting("ac ab bc cb cd", ".bb.", "....");
    assert_nesting("ad ac ab bd bc cb cd db dc", ".bbb", "....");
}

TEST(nesting_stops_at_its_limit_and_needs_no_recursion)
{
    const uint32_t count = 200000;
    g_autoptr(GArray) edges = g_array_new(FALSE, FALSE, sizeof(Edge));
    for (uint32_t i = 0; i + 1 < count; i++)
        g_array_append_vals(edges, (Edge[]){{i, i + 1}, {i + 1, i}}, 2);
    g_autofree Nesting *nesting = nesting_find(count, edges, 0);
    assert_int_equal(nesting[count - 1].head, NESTING_MAX_DEPTH - 1);
}

static LoopId add_loop(Script *script, const char *function, LoopId parent, uint32_t first, uint32_t last)
{
    return script_loop(script, function, "src/a.c",
                       (LoopEvent){.parent = parent, .first_line = first, .last_line = last});
}

static Script *looping_program(void)
{
    Script *script = script_new();
    LoopId outer = add_loop(script, "work", 0, 10, 20);
    add_loop(script, "work", outer, 12, 13);
    add_loop(script, "work", outer, 12, 14); /* the same, unswitched */
    add_loop(script, "work", 0, 30, 31);
    add_loop(script, "sum", outer, 40, 41); /* inlined */
    add_loop(script, "sum", 0, 40, 41);
    add_loop(script, "work", outer, 10, 11); /* made by a `continue` */
    add_loop(script, "unsampled", 0, 50, 51);

    ThreadId thread = script_thread(script, 1, 1, "app");
    script_run(script, thread, 10, "main;work#1");
    script_run(script, thread, 100, "main;work#2");
    script_run(script, thread, 200, "main;work#3;libm.so!sqrt");
    script_run(script, thread, 40, "main;work#5;sum#5");
    script_run(script, thread, 20, "main;sum#6");
    script_run(script, thread, 5, "main;work#7;work#1");
    script_block(script, thread, 600, "main;work#4;libc.so.6!fsync",
                 (WaitSpec){WAIT_DISK, .syscall = "fsync"});
    script_run(script, thread, 25, "main;work");
    script_end(script, 1000);
    return script;
}

TEST(a_loop_has_its_callees_its_waits_and_all_its_copies)
{
    g_autoptr(Script) script = looping_program();
    assert_string_equal(
        script_digest(script, "loops", ALL,
                      "loops:function first_line last_line parent self_s running_s blocked_s"),
        "work 30 31 null 600 0 600, work 10 20 null 15 355 0, work 12 14 1 300 300 0, sum 40 41 null 60 60 "
        "0");
    assert_contains(script_json(script, "loops", ALL), "\"outside_s\":0.025000000");
    assert_contains(script_view(script, "loops", ALL),
                    " 600 ms  600 ms  60%     -    - 100%  a.c:30-31 in work\n"
                    "  15 ms  355 ms  36%  100%    -    -  a.c:10-20 in work\n"
                    " 300 ms  300 ms  30%  100%    -    -    a.c:12-14\n"
                    "  60 ms   60 ms   6%  100%    -    -  a.c:40-41 in sum\n");
}

TEST(loops_obey_filters)
{
    g_autoptr(Script) script = looping_program();
    const char *fields = "loops:first_line seconds";
    assert_string_equal(script_digest(script, "loops", (Filter){.state = STATE_BLOCKED}, fields), "30 600");
    assert_string_equal(script_digest(script, "loops", (Filter){.module = g_strdup("libm")}, fields),
                        "10 200, 12 200");
    assert_string_equal(script_digest(script, "loops", (Filter){.to_ns = 50 * MS}, fields), "10 50, 12 40");
    assert_contains(script_view(script, "loops", (Filter){.from_ns = 980 * MS}), "No sample was in a loop");
}

TEST(loops_without_lines_go_by_address)
{
    g_autoptr(Script) script = script_new();
    LoopId outer = script_loop(script, "f", NULL, (LoopEvent){.address = 0x10});
    script_loop(script, "f", NULL, (LoopEvent){.parent = outer, .address = 0x20});
    script_run(script, script_thread(script, 1, 1, "app"), 100, "f#2");
    script_end(script, 100);
    assert_contains(script_view(script, "loops", ALL),
                    "-  0x10 in f\n 100 ms  100 ms 100%  100%    -    -    0x20\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_backward_jump_alone_is_no_loop),
        cmocka_unit_test(loops_nest_or_follow_one_another),
        cmocka_unit_test(a_loop_holds_its_blocks_wherever_they_lie_but_not_its_exits),
        cmocka_unit_test(code_that_nothing_reaches_has_loops_but_spoils_none),
        cmocka_unit_test(a_cycle_with_two_entrances_is_one_loop),
        cmocka_unit_test(nesting_stops_at_its_limit_and_needs_no_recursion),
        cmocka_unit_test(a_loop_has_its_callees_its_waits_and_all_its_copies),
        cmocka_unit_test(loops_obey_filters),
        cmocka_unit_test(loops_without_lines_go_by_address),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
