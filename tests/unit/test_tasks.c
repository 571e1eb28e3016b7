/* Suspended tasks: how a part of them is read fairly, and what is made of their counts. */
#include "sampler/suspended/task_census.h"
#include "tests/unit/script.h"
#include "tests/unit/unit.h"

enum {
    LOOKS = 8,
    LOOK_MS = 250,
};

/* Readers and writers of connections take turns, and every tenth slot is empty. */
static size_t count_slots(void *slots)
{
    return *(size_t *)slots;
}

static bool read_slot(G_GNUC_UNUSED void *slots, size_t slot, SuspendedTask *task)
{
    task->id = slot + 1;
    task->reason = slot % 2 ? "write" : "read";
    return slot % 10 != 9;
}

static const TaskPlace *place_of(const TaskLook *look, const char *reason)
{
    for (guint i = 0; i < look->places->len; i++)
        if (g_str_equal(((const TaskPlace *)look->places->pdata[i])->reason, reason))
            return look->places->pdata[i];
    fail_msg("no %s", reason);
    return NULL;
}

static TaskLook *take_look(size_t slots, size_t most_slots, GHashTable **known)
{
    static const TaskReaderType type = {.count_slots = count_slots, .read_slot = read_slot};
    TaskLook *look = task_look_new();
    TaskReader reader = {.type = &type, .reader = &slots};
    assert_true(
        task_census_take(&(TaskCensus){.reader = &reader, .most_slots = most_slots, .known = known}, look));
    return look;
}

TEST(a_part_of_many_tasks_stands_for_all_whatever_their_pattern)
{
    g_autoptr(GHashTable) known = NULL;
    TaskLook *look = take_look(100000, 5000, &known);
    /* The standard deviation is 710, so this allows 7 of them. */
    assert_in_range(look->weight * (double)place_of(look, "read")->seen, 45000, 55000);
    assert_in_range(look->weight * (double)place_of(look, "write")->seen, 35000, 45000);
    task_look_free(look);
}

TEST(few_tasks_are_counted_exactly_and_so_are_the_new_ones)
{
    g_autoptr(GHashTable) known = NULL;
    task_look_free(take_look(100, 1000, &known));
    TaskLook *look = take_look(120, 1000, &known);
    const TaskWaiters *readers = &g_array_index(place_of(look, "read")->waiters, TaskWaiters, 0);
    assert_true(look->weight == 1);
    assert_int_equal(readers->seen, 60);
    assert_int_equal(readers->newcomers, 10);
    task_look_free(look);
}

typedef struct {
    const char *frames;
    bool is_go;
    WaitSpec wait;
    uint32_t flags;
    uint64_t counts[LOOKS];
    uint64_t seen;  /* 0 for all */
    uint64_t churn; /* tasks that are replaced from look to look */
} Crowd;

#define STEADY(n)                                                                                            \
    {                                                                                                        \
        n, n, n, n, n, n, n, n                                                                               \
    }
#define RISING                                                                                               \
    {                                                                                                        \
        10, 20, 30, 40, 50, 60, 70, 80                                                                       \
    }

/* An idle server of one thread, with those tasks. The last Crowd is zeroed. */
static Script *server_with(const Crowd *crowds)
{
    Script *script = script_new();
    ThreadId thread = script_thread(script, 7, 7, "shop");
    script_block(script, thread, (uint64_t)LOOKS * LOOK_MS, "main;epoll_wait",
                 (WaitSpec){.kind = WAIT_POLL, .syscall = "epoll_wait", .flags = WAIT_LISTENING});
    for (uint64_t look = 0; look < LOOKS; look++) {
        for (const Crowd *crowd = crowds; crowd->frames; crowd++) {
            uint64_t count = crowd->counts[look], before = crowd->counts[look ? look - 1 : 0];
            TasksEvent event = {
                .process = 1,
                .language = crowd->is_go ? script_string(script, "go") : 0,
                .stack = script_stack(script, crowd->frames),
                .creator = script_stack(script, "spawn@shop.c:3"),
                .wait = script_wait(script, crowd->wait),
                .flags = crowd->flags,
                .count = count,
                .seen = crowd->seen ?: count,
                .newcomers = crowd->seen ? 0 : count - MIN(before, count) + crowd->churn,
                .time_ns = (look + 1) * LOOK_MS * MS,
                .length_ns = LOOK_MS * MS,
            };
            script_send(script, (Event){.type = EVENT_TASKS, .tasks = event});
        }
    }
    script_end(script, (uint64_t)LOOKS * LOOK_MS);
    return script;
}

static void assert_findings(const Crowd *crowds, const char *fields, const char *expected)
{
    g_autoptr(Script) script = server_with(crowds);
    assert_string_equal(script_digest(script, "summary", (Filter){0}, fields), expected);
}

#define CROWDS(...) ((const Crowd[]){__VA_ARGS__, {0}})

static const WaitSpec on_mutex = {.kind = WAIT_LOCK, .resource = "stock_lock"};
static const WaitSpec on_channel = {.kind = WAIT_CONDITION, .event = "chan receive"};
static const WaitSpec on_upstream = {
    .kind = WAIT_NETWORK, .resource = "tcp -> db:5432", .flags = WAIT_OUTBOUND | WAIT_AWAITS_REPLY};

TEST(a_group_has_its_most_and_its_time_which_is_no_threads)
{
    g_autoptr(Script) script =
        server_with(CROWDS({.frames = "buy", .wait = on_mutex, .counts = {0, 0, 4, 8, 4, 0, 0, 0}}));
    assert_string_equal(script_digest(script, "tasks", (Filter){0}, "tasks:pid count seconds kind resource"),
                        "7 8 4000 lock stock_lock");
    assert_string_equal(script_digest(script, "tasks", (Filter){.from_ns = 1100 * MS}, "tasks:count seconds"),
                        "4 600");
    assert_string_equal(script_digest(script, "threads", (Filter){0}, "threads:wall_s"), "2000");
}

TEST(a_queue_for_a_lock_comes_with_the_wait_beside_it_and_no_holder)
{
    assert_findings(CROWDS({.frames = "buy@shop.c:11", .wait = on_mutex, .counts = STEADY(30)},
                           {.frames = "buy;charge@shop.c:31", .wait = on_upstream, .counts = STEADY(1)}),
                    "findings:text",
                    "30 tasks wait for the lock stock_lock at buy shop.c:11., "
                    "1 task waits for tcp -> db:5432 at charge shop.c:31 < buy.");
}

TEST(tasks_are_said_to_wait_for_one_lock_only_if_nearly_all_do)
{
    WaitSpec first = {.kind = WAIT_LOCK, .resource = "lock at 0x10", .resource_type = RESOURCE_FUTEX};
    WaitSpec second = first;
    second.resource = "lock at 0x20";
    assert_findings(CROWDS({.frames = "buy", .wait = first, .counts = STEADY(11)},
                           {.frames = "buy", .wait = second, .counts = STEADY(9)}),
                    "findings:text", "20 tasks wait for a lock at buy.");
    assert_findings(CROWDS({.frames = "buy", .wait = on_mutex, .counts = STEADY(11)},
                           {.frames = "buy", .wait = second, .counts = STEADY(9)}),
                    "findings:text", "20 tasks wait for a lock at buy.");
    assert_findings(CROWDS({.frames = "buy", .wait = first, .counts = STEADY(98)},
                           {.frames = "buy", .wait = second, .counts = STEADY(2)}),
                    "findings:text", "100 tasks wait for one lock at buy.");
}

TEST(tasks_that_wait_for_work_or_only_now_and_then_hold_nothing_up)
{
    assert_findings(
        CROWDS({.frames = "serve", .wait = {.kind = WAIT_NETWORK, .flags = WAIT_INBOUND}, .counts = RISING},
               {.frames = "pool",
                .wait = {.kind = WAIT_NETWORK, .flags = WAIT_OUTBOUND | WAIT_KEPT_ALIVE},
                .counts = STEADY(500)},
               {.frames = "tick", .wait = {.kind = WAIT_SLEEP}, .counts = STEADY(500)},
               {.frames = "collect", .wait = on_mutex, .flags = TASKS_INTERNAL, .counts = STEADY(8)},
               {.frames = "buy", .wait = on_mutex, .counts = {0, 20, 0, 0, 0, 9, 0, 0}}),
        "findings:kind", "none");
}

TEST(a_group_that_keeps_growing_is_a_leak)
{
    assert_findings(
        CROWDS({.frames = "feed@shop.c:9", .wait = on_channel, .counts = RISING}), "findings:text",
        "It seems to leak tasks: those that wait in chan receive at feed shop.c:9 kept growing, from 10 to "
        "80 in 2.0 s. They are started in spawn shop.c:3.");
}

TEST(neither_a_step_nor_a_rising_load_nor_noise_is_a_leak)
{
    assert_findings(CROWDS({.frames = "start", .wait = on_channel, .counts = {0, 30, 60, 60, 60, 60, 60, 60}},
                           {.frames = "load", .wait = on_channel, .counts = RISING, .churn = 10},
                           {.frames = "rare", .wait = on_channel, .counts = RISING, .seen = 2}),
                    "findings:kind", "none");
}

TEST(many_parked_tasks_get_a_word)
{
    assert_findings(
        CROWDS({.frames = "feed", .wait = on_channel, .counts = STEADY(2500)}), "findings:kind text",
        "none Nothing is seen to hold it up, but 2,500 tasks are parked in chan receive at feed, and "
        "wallprof cannot tell idle from stuck.");
}

TEST(a_lucky_draw_is_not_given_as_the_most)
{
    g_autoptr(Script) script =
        server_with(CROWDS({.frames = "rare", .wait = on_channel, .counts = {0, 0, 80}, .seen = 3}));
    assert_string_equal(script_digest(script, "tasks", (Filter){0}, "tasks:count"), "10");
}

#define HANDLER "runtime.goexit;net/http.serverHandler.ServeHTTP@server.go:9;"
#define ROUND_TRIP ";net/http.(*Transport).roundTrip@t.go:5;net/http.(*persistConn).roundTrip@t.go:7"
#define READ_LOOP "runtime.goexit;net/http.(*persistConn).readLoop@t.go:8"
#define GOROUTINES(n, stack, what)                                                                           \
    {                                                                                                        \
        .frames = (stack), .is_go = true, .wait = (what), .counts = STEADY(n)                                \
    }

static const WaitSpec in_select = {.kind = WAIT_CONDITION, .event = "select"};

static void assert_role(Crowd crowd, const char *expected)
{
    g_autoptr(Script) script = server_with(CROWDS(crowd));
    assert_string_equal(script_digest(script, "tasks", (Filter){.idle = IDLE_SHOW}, "tasks:role"), expected);
}

TEST(a_goroutine_is_idle_only_in_its_own_loop)
{
    const char *loop = "runtime.goexit;main.main.gowrap1;main.work;runtime.selectgo";
    WaitSpec on_shared = on_channel, sending = {.kind = WAIT_CONDITION, .event = "chan send"};
    on_shared.resource = "object at 0x10";
    on_shared.resource_type = RESOURCE_FUTEX;
    assert_role((Crowd)GOROUTINES(3, loop, in_select), "idle");
    assert_role((Crowd)GOROUTINES(500, loop, on_shared), "idle");
    assert_role((Crowd)GOROUTINES(500, loop, on_channel), "parked");
    assert_role((Crowd)GOROUTINES(3, loop, sending), "active");
    assert_role((Crowd)GOROUTINES(3, "runtime.goexit;main.work;main.take", on_channel), "parked");
    assert_role((Crowd)GOROUTINES(1, "runtime.goexit;runtime.main;main.main", on_channel), "parked");
    assert_role((Crowd)GOROUTINES(3, HANDLER "main.buy;time.Sleep", (WaitSpec){.kind = WAIT_SLEEP}),
                "active");
}

TEST(an_http_call_gets_its_upstream_only_if_the_numbers_prove_it)
{
    assert_findings(CROWDS(GOROUTINES(9, HANDLER "main.buy@shop.go:4" ROUND_TRIP, in_select),
                           GOROUTINES(9, READ_LOOP, on_upstream)),
                    "findings:function resource", "main.buy tcp -> db:5432");
    g_autoptr(Script) script =
        server_with(CROWDS(GOROUTINES(9, HANDLER "main.buy@shop.go:4" ROUND_TRIP, in_select),
                           GOROUTINES(7, HANDLER "main.sell@shop.go:8" ROUND_TRIP, in_select),
                           GOROUTINES(8, READ_LOOP, on_upstream)));
    assert_string_equal(script_digest(script, "tasks", (Filter){0}, "tasks:count kind"),
                        "9 condition, 8 network, 7 condition");
}

TEST(http_calls_from_several_lines_share_their_one_upstream)
{
    assert_findings(CROWDS(GOROUTINES(9, HANDLER "main.buy@shop.go:4" ROUND_TRIP, in_select),
                           GOROUTINES(7, HANDLER "main.sell@shop.go:8" ROUND_TRIP, in_select),
                           GOROUTINES(16, READ_LOOP, on_upstream)),
                    "findings:function resource", "main.buy tcp -> db:5432, main.sell tcp -> db:5432");
}

TEST(the_wait_inside_the_locking_function_comes_before_a_larger_one)
{
    assert_findings(CROWDS(GOROUTINES(30, HANDLER "main.buy@shop.go:4;sync.(*Mutex).Lock", on_mutex),
                           GOROUTINES(9, HANDLER "main.browse@shop.go:20", on_upstream),
                           GOROUTINES(1, HANDLER "main.buy@shop.go:5;main.pay@shop.go:9", in_select)),
                    "findings:function", "main.buy, main.pay");
}

TEST(a_growing_queue_for_a_lock_is_not_called_a_leak)
{
    assert_findings(
        CROWDS({.frames = "main.buy@shop.go:4", .is_go = true, .wait = on_mutex, .counts = RISING}),
        "findings:text",
        "The queue of goroutines that wait for the lock stock_lock at main.buy shop.go:4 kept growing, "
        "from 10 to 80 in 2.0 s.");
}

TEST(a_queue_at_a_channel_comes_with_the_worker_and_not_with_another_queue)
{
    assert_findings(CROWDS(GOROUTINES(9, HANDLER "main.submit", on_channel),
                           GOROUTINES(4, HANDLER "main.collect", on_channel),
                           GOROUTINES(1, "runtime.goexit;main.work", on_upstream)),
                    "findings:function", "main.submit, main.work");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_part_of_many_tasks_stands_for_all_whatever_their_pattern),
        cmocka_unit_test(few_tasks_are_counted_exactly_and_so_are_the_new_ones),
        cmocka_unit_test(a_group_has_its_most_and_its_time_which_is_no_threads),
        cmocka_unit_test(a_queue_for_a_lock_comes_with_the_wait_beside_it_and_no_holder),
        cmocka_unit_test(tasks_are_said_to_wait_for_one_lock_only_if_nearly_all_do),
        cmocka_unit_test(tasks_that_wait_for_work_or_only_now_and_then_hold_nothing_up),
        cmocka_unit_test(a_group_that_keeps_growing_is_a_leak),
        cmocka_unit_test(neither_a_step_nor_a_rising_load_nor_noise_is_a_leak),
        cmocka_unit_test(many_parked_tasks_get_a_word),
        cmocka_unit_test(a_lucky_draw_is_not_given_as_the_most),
        cmocka_unit_test(a_goroutine_is_idle_only_in_its_own_loop),
        cmocka_unit_test(an_http_call_gets_its_upstream_only_if_the_numbers_prove_it),
        cmocka_unit_test(http_calls_from_several_lines_share_their_one_upstream),
        cmocka_unit_test(the_wait_inside_the_locking_function_comes_before_a_larger_one),
        cmocka_unit_test(a_growing_queue_for_a_lock_is_not_called_a_leak),
        cmocka_unit_test(a_queue_at_a_channel_comes_with_the_worker_and_not_with_another_queue),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
