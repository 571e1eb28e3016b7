/* Root causes, and the sentences with which the first screen opens. */
#include "analysis/idle/user_rules.h"
#include "analysis/render/finding_text.h"
#include "analysis/render/phrases.h"
#include "tests/unit/script.h"
#include "tests/unit/unit.h"

#define START "libc.so.6!start_thread;"
#define COND_WAIT ";libc.so.6!pthread_cond_wait"

static const WaitSpec condition = {WAIT_CONDITION, .syscall = "futex"};
static const WaitSpec napping = {WAIT_SLEEP, "clock_nanosleep", .flags = WAIT_TIMED};
static const WaitSpec accepting = {WAIT_NETWORK, "accept", .flags = WAIT_LISTENING};
static const WaitSpec reaping = {WAIT_CHILD, .syscall = "wait4"};

static const char *findings(Script *script, const char *fields)
{
    g_autofree char *path = g_strconcat("findings:", fields, NULL);
    return script_digest(script, "summary", (Filter){0}, path);
}

static const char *causes(Script *script)
{
    return script_digest(script, "causes", (Filter){0}, "causes:kind pid seconds own_s");
}

static ThreadId child(Script *script, uint32_t pid, const char *name)
{
    return script_process(script, (ProcessEvent){.pid = pid, .parent_pid = 1, .name = name});
}

static void end_command(Script *script, uint64_t ms)
{
    script_send(script,
                (Event){EVENT_END, .progress = {ms * MS, .ticks = ms / 10, .flags = PROGRESS_WHOLE_COMMAND}});
}

/* For the whole second, on the first process. */
static void leave_pending(Script *script, BacklogType type, uint64_t count, uint64_t oldest_ms)
{
    script_send(script, (Event){EVENT_BACKLOG,
                                .backlog = {1, type, .count = count, .limit = 8, .oldest_ns = oldest_ms * MS,
                                            .time_ns = 1000 * MS, .length_ns = 1000 * MS}});
}

static Script *server_with_a_timer(void)
{
    Script *script = script_new();
    script_block(script, script_thread(script, 1, 1, "shop"), 1000, "main;serve", accepting);
    script_block(script, script_thread(script, 1, 2, "metrics"), 1000, START "report", napping);
    return script;
}

static void add_requests(Script *script, const char *frames, WaitSpec wait)
{
    for (uint32_t tid = 3; tid < 7; tid++)
        script_block(script, script_thread(script, 1, tid, "request"), 1000, frames, wait);
}

TEST(a_timer_beside_a_server_at_rest_holds_nothing_up)
{
    g_autoptr(Script) script = server_with_a_timer();
    script_end(script, 1000);
    assert_string_equal(findings(script, "kind"), "none");
    assert_contains(script_view(script, "summary", (Filter){0}),
                    "Background: 1 thread in report (--idle show)\n");
}

TEST(where_nothing_else_works_a_sleeper_and_a_parked_first_thread_are_both_named)
{
    g_autoptr(Script) script = script_new();
    script_block(script, script_thread(script, 1, 1, "job"), 1000, "main" COND_WAIT, condition);
    script_block(script, script_thread(script, 1, 2, "job"), 1000, START "upload", napping);
    script_end(script, 1000);
    assert_string_equal(findings(script, "kind function"), "sleep upload, condition main");
}

TEST(a_sleeper_that_holds_a_lock_is_no_background)
{
    g_autoptr(Script) script = server_with_a_timer();
    add_requests(script, START "handle;count", (WaitSpec){WAIT_LOCK, "futex", "stats_lock", .holder = 2});
    script_end(script, 1000);
    assert_string_equal(findings(script, "kind function"), "lock count, sleep report");
    assert_string_equal(causes(script), "sleep 1 5000 1000");
}

TEST(parked_threads_are_stuck_once_as_many_requests_go_unanswered)
{
    for (int pending = 0; pending < 2; pending++) {
        g_autoptr(Script) script = server_with_a_timer();
        add_requests(script, START "handle;load;borrow" COND_WAIT, condition);
        leave_pending(script, pending ? BACKLOG_UNANSWERED : BACKLOG_NONE, pending ? 4 : 0, 5000);
        script_end(script, 1000);
        assert_contains(findings(script, "text"),
                        pending ? "4 request threads are stuck on a condition at borrow < load < handle"
                                : "but 4 request threads are parked on a condition at borrow");
        assert_string_equal(script_digest(script, "summary", (Filter){0}, "waits:role"),
                            pending ? "active, idle, background" : "parked, idle, background");
    }
}

TEST(sleeping_handlers_are_told_from_a_timer_by_their_number)
{
    g_autoptr(Script) script = server_with_a_timer();
    add_requests(script, START "handle", napping);
    leave_pending(script, BACKLOG_UNANSWERED, 4, 100);
    script_end(script, 1000);
    assert_string_equal(findings(script, "kind function"), "sleep handle");
}

TEST(requests_that_no_thread_accounts_for_are_not_laid_on_a_timer)
{
    g_autoptr(Script) script = server_with_a_timer();
    leave_pending(script, BACKLOG_UNANSWERED, 30, 5000);
    script_end(script, 1000);
    assert_string_equal(findings(script, "kind"), "network");
    assert_contains(findings(script, "text"), "has 30 requests read but not answered");
}

TEST(a_unix_upstream_is_blamed_unless_the_clients_are_seen_not_to_wait)
{
    const struct {
        ResourceType clients;
        bool is_watched;
        BacklogType pending;
        uint32_t flags;
        const char *kind;
    } cases[] = {
        {RESOURCE_TCP, true, BACKLOG_NONE, 0, "none"},
        {RESOURCE_TCP, true, BACKLOG_UNANSWERED, 0, "poll"},
        {RESOURCE_TCP, false, BACKLOG_NONE, 0, "poll"},
        {RESOURCE_OTHER, true, BACKLOG_NONE, WAIT_INBOUND, "poll"},
        {RESOURCE_OTHER, true, BACKLOG_NONE, 0, "none"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Script) script = script_new();
        script_block(script, script_thread(script, 1, 1, "proxy"), 1000, "main;loop",
                     (WaitSpec){WAIT_POLL, "epoll_wait", "unix /run/app, listener",
                                .flags = WAIT_LISTENING | WAIT_OUTBOUND | cases[i].flags,
                                .resource_type = cases[i].clients});
        if (cases[i].is_watched)
            leave_pending(script, cases[i].pending, cases[i].pending != BACKLOG_NONE, 100);
        script_end(script, 1000);
        assert_string_equal(findings(script, "kind"), cases[i].kind);
    }
}

static Script *server_with_a_lock_held_in(const char *frames, WaitSpec wait, BacklogType pending)
{
    Script *script = script_new();
    script_block(script, script_thread(script, 1, 1, "shop"), 1000, "main;serve",
                 (WaitSpec){WAIT_NETWORK, "accept", "tcp 0.0.0.0:80", .flags = WAIT_LISTENING,
                            .resource_type = RESOURCE_TCP});
    script_block(script, script_thread(script, 1, 2, "request"), 1000, frames, wait);
    add_requests(script, START "work;libc.so.6!pthread_mutex_lock",
                 (WaitSpec){WAIT_LOCK, .syscall = "futex"});
    leave_pending(script, pending, pending == BACKLOG_NONE ? 0 : 5, 100);
    script_end(script, 1000);
    return script;
}

TEST(now_and_then_a_fresh_request_is_no_sign_of_a_slow_upstream)
{
    for (uint64_t age_ms = 2; age_ms <= 200; age_ms *= 100) {
        g_autoptr(Script) script = script_new();
        script_block(script, script_thread(script, 1, 1, "proxy"), 1000, "main;loop",
                     (WaitSpec){WAIT_POLL, "epoll_wait", "unix /run/app, tcp 0.0.0.0:80",
                                .flags = WAIT_LISTENING | WAIT_OUTBOUND, .resource_type = RESOURCE_TCP});
        script_send(script, (Event){EVENT_BACKLOG,
                                    .backlog = {1, BACKLOG_UNANSWERED, .count = 1, .oldest_ns = age_ms * MS,
                                                .time_ns = 400 * MS, .length_ns = 400 * MS}});
        script_send(script, (Event){EVENT_BACKLOG, .backlog = {1, BACKLOG_NONE, .time_ns = 1000 * MS,
                                                               .length_ns = 600 * MS}});
        script_end(script, 1000);
        assert_string_equal(findings(script, "kind"), age_ms == 2 ? "none" : "poll");
    }
}

TEST(a_pool_that_takes_turns_to_wait_for_work_is_no_convoy)
{
    g_autoptr(Script) calm = server_with_a_lock_held_in(START "work;take" COND_WAIT, condition, BACKLOG_NONE);
    assert_string_equal(findings(calm, "kind"), "none");
    assert_contains(findings(calm, "text"), "cannot tell idle from stuck");

    g_autoptr(Script) owing =
        server_with_a_lock_held_in(START "work;take" COND_WAIT, condition, BACKLOG_UNANSWERED);
    assert_string_equal(findings(owing, "kind"), "lock");
    g_autoptr(Script) unrelated = server_with_a_lock_held_in(START "reap" COND_WAIT, condition, BACKLOG_NONE);
    assert_string_equal(findings(unrelated, "kind"), "lock");
    g_autoptr(Script) syncing = server_with_a_lock_held_in(
        START "work;save", (WaitSpec){WAIT_DISK, .syscall = "fsync"}, BACKLOG_NONE);
    assert_string_equal(findings(syncing, "kind"), "lock, disk");
}

TEST(a_stripped_pool_takes_turns_below_the_frames_of_its_lock)
{
    g_autoptr(Script) script = script_new();
    script_block(script, script_thread(script, 1, 2, "request"), 1000, START "app+0x10;app+0x20;app+0x50",
                 (WaitSpec){WAIT_NETWORK, "accept", "tcp 0.0.0.0:80", .flags = WAIT_LISTENING,
                            .resource_type = RESOURCE_TCP});
    add_requests(script, START "app+0x10;app+0x20;app+0x30;app+0x40",
                 (WaitSpec){WAIT_LOCK, .syscall = "futex"});
    leave_pending(script, BACKLOG_NONE, 0, 0);
    script_end(script, 1000);
    assert_string_equal(findings(script, "kind"), "none");
}

TEST(handlers_that_retry_on_a_timed_condition_are_told_from_a_pool_by_their_number)
{
    for (uint64_t requests = 4; requests <= 40; requests *= 10) {
        g_autoptr(Script) script = server_with_a_timer();
        for (uint32_t tid = 3; tid < 7; tid++) {
            ThreadId thread = script_thread(script, 1, tid, "request");
            for (int round = 0; round < 10; round++) {
                script_block(script, thread, 99, START "handle;nap" COND_WAIT,
                             (WaitSpec){WAIT_CONDITION, "futex", .flags = WAIT_TIMED});
                script_run(script, thread, 1, START "handle;dial");
            }
        }
        leave_pending(script, BACKLOG_UNANSWERED, requests, 5000);
        script_end(script, 1000);
        assert_contains(findings(script, "text"),
                        requests == 4 ? "on a condition at nap < handle" : "No thread works on them");
    }
}

TEST(an_upstream_is_named_once_whatever_else_is_polled_with_it)
{
    g_autoptr(Script) script = script_new();
    const char *const sets[] = {"tcp -> db:1", "tcp -> db:1, pipe", "tcp -> db:12"};
    for (uint32_t i = 0; i < G_N_ELEMENTS(sets); i++) {
        g_autofree char *frames = g_strdup_printf("loop@loop.c:%u", i + 1);
        script_block(script, script_thread(script, 1, i + 1, "proxy"), 1000 - 100 * i, frames,
                     (WaitSpec){WAIT_POLL, "epoll_wait", sets[i], .flags = WAIT_OUTBOUND});
    }
    script_end(script, 1000);
    assert_string_equal(findings(script, "resource"), "tcp -> db:1, tcp -> db:12");
}

TEST(a_build_that_polls_its_children_is_bound_by_them)
{
    g_autoptr(Script) script = script_new();
    script_block(script, script_thread(script, 1, 1, "forge"), 1000, "main",
                 (WaitSpec){WAIT_POLL, "ppoll", .resource = "pipe from cc1"});
    script_run(script, child(script, 2, "cc1"), 1000, "main;parse");
    script_run(script, child(script, 3, "cc1"), 1000, "main;parse");
    end_command(script, 1000);
    assert_string_equal(findings(script, "function"), "parse, parse");
}

TEST(outside_a_server_parked_threads_are_the_finding)
{
    g_autoptr(Script) script = script_new();
    script_block(script, script_thread(script, 1, 1, "job"), 1000, "main" COND_WAIT, condition);
    add_requests(script, START "work;borrow" COND_WAIT, condition);
    script_end(script, 1000);
    assert_string_equal(findings(script, "text"), "4 request threads are parked on a condition at borrow < "
                                                  "work, and wallprof cannot tell idle from stuck.");
}

TEST(a_pipeline_is_bound_by_its_slow_stage_and_its_causes_add_up_to_the_run)
{
    g_autoptr(Script) script = script_new();
    script_block(script, script_thread(script, 1, 1, "sh"), 1000, "main", reaping);
    ThreadId tar = child(script, 2, "tar"), xz = child(script, 3, "xz"), sum = child(script, 4, "sum");
    script_block(script, tar, 1000, "main",
                 (WaitSpec){WAIT_PIPE, "write", .flags = WAIT_WRITING, .holder = xz});
    for (int i = 0; i < 10; i++) {
        g_autofree char *frames =
            g_strdup_printf("main;liblzma.so.5!lzma_code;liblzma.so.5!liblzma.so.5+0x%d0", i + 1);
        script_run(script, xz, 100, frames);
    }
    script_block(script, sum, 1000, "main", (WaitSpec){WAIT_PIPE, "read", .holder = xz});
    end_command(script, 1000);
    assert_string_equal(causes(script), "computing 3 1000 1000");
    assert_string_equal(findings(script, "text"),
                        "xz (pid 3) computes for 100% of the run, in lzma_code (liblzma.so.5).");
}

TEST(children_that_run_side_by_side_share_the_elapsed_time)
{
    g_autoptr(Script) script = script_new();
    script_block(script, script_thread(script, 1, 1, "make"), 1000, "main", reaping);
    script_run(script, child(script, 2, "cc1"), 1000, "main;optimise");
    ThreadId quick = child(script, 3, "cc1");
    script_run(script, quick, 400, "main;parse");
    script_skip(script, quick, 600);
    end_command(script, 1000);
    assert_string_equal(causes(script), "computing 2 800 1000, computing 3 200 400");
}

TEST(a_watchdog_beside_a_job_is_no_cause)
{
    g_autoptr(Script) script = script_new();
    script_block(script, script_thread(script, 1, 1, "sh"), 1000, "main", reaping);
    script_block(script, child(script, 2, "sleep"), 1000, "main", napping);
    script_run(script, child(script, 3, "job"), 1000, "main;solve");
    end_command(script, 1000);
    assert_string_equal(causes(script), "computing 3 1000 1000");
}

static Script *threads_per_connection(BacklogType pending)
{
    Script *script = server_with_a_timer();
    for (uint32_t tid = 3; tid < 7; tid++) {
        ThreadId thread = script_thread(script, 1, tid, "connection");
        for (int round = 0; round < 10; round++) {
            script_block(script, thread, 99, START "serve",
                         (WaitSpec){WAIT_NETWORK, "read", .flags = WAIT_INBOUND});
            script_run(script, thread, 1, START "serve");
        }
    }
    leave_pending(script, pending, pending == BACKLOG_NONE ? 0 : 4, 50);
    script_end(script, 1000);
    return script;
}

TEST(threads_that_read_from_clients_are_idle_between_requests_and_not_within_one)
{
    g_autoptr(Script) resting = threads_per_connection(BACKLOG_NONE);
    assert_string_equal(findings(resting, "kind"), "none");
    g_autoptr(Script) uploading = threads_per_connection(BACKLOG_UNANSWERED);
    assert_string_equal(findings(uploading, "kind function"), "network serve");
}

TEST(a_chain_across_processes_is_charged_to_its_end_and_named)
{
    g_autoptr(Script) script = script_new();
    ThreadId front = script_thread(script, 1, 1, "proxy"), app = script_thread(script, 2, 2, "app");
    ThreadId store = script_thread(script, 3, 3, "store");
    script_block(script, front, 1000, "main;forward",
                 (WaitSpec){WAIT_NETWORK, "recv", "tcp a", .holder = app});
    script_block(script, app, 1000, "main;query", (WaitSpec){WAIT_NETWORK, "recv", "tcp b", .holder = store});
    script_block(script, store, 1000, "main;commit", (WaitSpec){WAIT_DISK, "fsync", .resource = "/db"});
    script_end(script, 1000);
    assert_string_equal(causes(script), "disk 3 3000 1000");
    assert_contains(findings(script, "text"),
                    "As a result, proxy waits for app, which waits for store (pid 3).");
}

TEST(two_that_wait_for_each_other_keep_their_own_time)
{
    g_autoptr(Script) script = script_new();
    ThreadId client = script_thread(script, 1, 1, "client"), server = script_thread(script, 2, 2, "server");
    script_block(script, client, 1000, "main;ask",
                 (WaitSpec){WAIT_NETWORK, "recv", "tcp a", .holder = server});
    script_block(script, server, 1000, "main;answer",
                 (WaitSpec){WAIT_NETWORK, "recv", "tcp b", .holder = client});
    script_end(script, 1000);
    assert_string_equal(causes(script), "network 1 1000 1000, network 2 1000 1000");
}

TEST(a_call_keeps_its_waiting_and_its_kernel_time_in_one_row)
{
    g_autoptr(Script) script = script_new();
    ThreadId thread = script_thread(script, 1, 1, "app");
    script_block(script, thread, 600, "main;save@db.c:4;libc.so.6!fsync",
                 (WaitSpec){WAIT_DISK, "fsync", .resource = "/db"});
    script_run(script, thread, 400, "main;save@db.c:4;libc.so.6!fsync");
    script_end(script, 1000);
    assert_contains(script_view(script, "summary", (Filter){0}),
                    "  1.0 s 100%  disk   fsync /db\n"
                    "              save db.c:4 < main\n"
                    "              40% of that went on running in the call\n");
}

TEST(a_crowd_of_small_functions_stands_under_their_caller)
{
    g_autoptr(Script) script = script_new();
    ThreadId thread = script_thread(script, 1, 1, "app");
    for (int i = 0; i < 25; i++) {
        g_autofree char *frames = g_strdup_printf("main;render;glyph%d", i);
        script_run(script, thread, 30, frames);
    }
    script_run(script, thread, 250, "main;hash");
    script_end(script, 1000);
    assert_contains(script_view(script, "summary", (Filter){0}),
                    " 750 ms  75%  under render < main\n 250 ms  25%  hash < main\n");
}

TEST(a_filter_on_stacks_leaves_no_findings)
{
    g_autoptr(Script) script = server_with_a_timer();
    script_end(script, 1000);
    assert_string_equal(script_digest(script, "summary", (Filter){.focus = g_regex_new("serve", 0, 0, NULL)},
                                      "findings:kind"),
                        "");
}

static UserRules *parse(const char *text, GError **error)
{
    return user_rules_parse(text, strlen(text), "rules", error);
}

TEST(a_users_rules_come_first_however_their_file_was_saved)
{
    g_autoptr(Script) script = server_with_a_timer();
    add_requests(script, START "work;borrow" COND_WAIT, condition);
    script_end(script, 1000);
    const char *text =
        "\xef\xbb\xbf# ours\r\n\r\n  Idle\tfunction  lend | \"borr*\" # the pool\r\nactive thread metrics";
    assert_string_equal(script_digest(script, "summary", (Filter){.rules = parse(text, NULL)}, "waits:role"),
                        "idle, idle, active");
    assert_contains(script_json(script, "summary", (Filter){.rules = parse(text, NULL)}),
                    "\"idle_rule\":\"user:3\"");
}

TEST(a_wrong_rule_is_refused_with_its_line)
{
    static const char *const wrong[] = {"#\nlazy function f", "#\nidle method f", "#\nidle thread "};
    for (size_t i = 0; i < G_N_ELEMENTS(wrong); i++) {
        g_autoptr(GError) error = NULL;
        assert_null(parse(wrong[i], &error));
        assert_contains(error->message, "rules, line 2: ");
    }
    g_autoptr(GError) error = NULL;
    assert_null(user_rules_parse("i\0d\0", 4, "rules", &error));
    assert_contains(error->message, "save it as UTF-8");
}

static ThreadId outside_backend(Script *script, uint32_t pid)
{
    return script_process(script, (ProcessEvent){.pid = pid, .name = "postgres", .flags = PROCESS_OUTSIDE});
}

TEST(a_chain_goes_on_through_holders_that_tell_what_they_wait_for)
{
    g_autoptr(Script) script = script_new();
    ThreadId shop = script_thread(script, 1, 1, "shop");
    WaitSpec resting = {.kind = WAIT_POLL, .flags = WAIT_IN_TRANSACTION, .event = "Client:ClientRead"};
    WaitSpec locked = {.kind = WAIT_LOCK,
                       .resource = "Lock:tuple",
                       .event = "Lock:tuple",
                       .holder = outside_backend(script, 8),
                       .holder_wait = script_wait(script, resting)};
    WaitSpec asking = {.kind = WAIT_NETWORK,
                       .syscall = "poll",
                       .resource = "db",
                       .flags = WAIT_OUTBOUND,
                       .holder = outside_backend(script, 7),
                       .holder_state = "running"};
    script_block(script, shop, 250, "main;order", asking);
    asking.holder_state = "sleeping in epoll_wait";
    asking.holder_wait = script_wait(script, locked);
    script_block(script, shop, 750, "main;order", asking);
    script_end(script, 1000);
    assert_non_null(strstr(findings(script, "text"),
                           "The other end spends 75% of that time waiting for the lock Lock:tuple. "
                           "That is held by postgres (pid 8), which is idle in transaction."));
}

TEST(a_transaction_that_has_ended_is_named_as_it_was_during_the_wait)
{
    g_autoptr(Script) script = script_new();
    ProcessEvent backend = {.pid = 1, .name = "postgres", .title = "postgres: shop idle in transaction"};
    ThreadId holder = script_process(script, backend), waiter = script_thread(script, 2, 2, "postgres");
    WaitSpec reading = {.kind = WAIT_POLL, .syscall = "epoll_wait", .event = "Client:ClientRead"},
             holding = reading;
    holding.flags = WAIT_IN_TRANSACTION;
    script_block(script, holder, 400, "main;secure_read", holding);
    script_block(
        script, waiter, 400, "main;ProcSleep",
        (WaitSpec){.kind = WAIT_LOCK, .resource = "Lock:tuple", .event = "Lock:tuple", .holder = holder});
    backend = (ProcessEvent){.id = 1, .pid = 1, .name = "postgres", .title = "postgres: shop INSERT"};
    script_send(script, (Event){.type = EVENT_PROCESS, .process = backend});
    script_block(script, holder, 600, "main;secure_read", reading);
    script_block(script, waiter, 600, "main;secure_read", reading);
    script_end(script, 1000);
    assert_non_null(strstr(findings(script, "text"), "It is held by postgres: shop (pid 1)."));
    assert_non_null(
        strstr(findings(script, "text"), "Its holder spends 100% of that time idle in transaction."));
}

TEST(a_full_pool_that_gets_through_its_jobs_is_not_called_stuck)
{
    g_autoptr(Script) script = server_with_a_timer();
    for (uint32_t tid = 3; tid < 7; tid++) {
        ThreadId thread = script_thread(script, 1, tid, "request");
        for (int round = 0; round < 2; round++) {
            script_block(script, thread, 499,
                         "start;Shop.serve@/Shop.java:4;java.util.concurrent.Semaphore.acquire@/"
                         "Semaphore.java:1" COND_WAIT,
                         condition);
            script_run(script, thread, 1, "start;Shop.serve@/Shop.java:5");
        }
    }
    leave_pending(script, BACKLOG_UNANSWERED, 4, 2000);
    script_end(script, 1000);
    assert_contains(findings(script, "text"),
                    "4 request threads wait in Semaphore.acquire at Shop.serve Shop.java:4");
}

TEST(one_request_more_than_the_busy_threads_is_not_laid_on_a_timer)
{
    g_autoptr(Script) script = server_with_a_timer();
    for (uint32_t tid = 3; tid < 9; tid++)
        script_block(script, script_thread(script, 1, tid, "request"), 1000, START "handle",
                     (WaitSpec){WAIT_DISK, .syscall = "fsync"});
    leave_pending(script, BACKLOG_UNANSWERED, 7, 100);
    script_end(script, 1000);
    assert_string_equal(findings(script, "kind"), "disk");
}

TEST(a_sleep_after_a_failed_connect_is_named_as_a_possible_retry)
{
    g_autoptr(Script) script = server_with_a_timer();
    script_block(script, script_thread(script, 1, 3, "feed"), 1000, START "dial@feed.c:7",
                 (WaitSpec){WAIT_SLEEP, "clock_nanosleep", "after ECONNREFUSED", .flags = WAIT_TIMED});
    script_end(script, 1000);
    assert_string_equal(findings(script, "kind text"),
                        "none Nothing is seen to hold it up, but feed (tid 3) sleeps at dial feed.c:7; its "
                        "last failed call was a connect, so it may be retrying.");
}

TEST(a_sleep_under_a_line_of_a_script_names_the_library_that_sleeps)
{
    g_autoptr(Script) script = script_new();
    script_block(script, script_thread(script, 1, 1, "job"), 1000,
                 "save@/job.py:3;libdb.so!db_step;libdb.so!db_busy;libc.so.6!usleep", napping);
    script_end(script, 1000);
    assert_contains(findings(script, "text"), "sleeps in db_busy at save job.py:3");
}

#define PYTHON(function, file) ";" function "@/usr/lib/python3.11/multiprocessing/" file ":1"
#define POOL_WORKER "<module>@/shop.py:9" PYTHON("worker", "pool.py")
#define POOL_GET PYTHON("SimpleQueue.get", "queues.py")

TEST(a_process_pool_is_idle_on_its_own_queue_and_not_on_that_of_a_job)
{
    const WaitSpec reading = {WAIT_PIPE, .syscall = "read"};
    for (int in_job = 0; in_job < 2; in_job++) {
        g_autoptr(Script) script = server_with_a_timer();
        script_block(script, script_thread(script, 1, 3, "results"), 1000,
                     "start" PYTHON("Pool._handle_results", "pool.py")
                         PYTHON("Connection._recv", "connection.py"),
                     reading);
        script_block(script, child(script, 10, "shop"), 1000, POOL_WORKER POOL_GET, condition);
        script_block(script, child(script, 11, "shop"), 1000,
                     in_job ? POOL_WORKER ";crop@/shop.py:2" POOL_GET : POOL_WORKER POOL_GET, reading);
        script_end(script, 1000);
        assert_string_equal(findings(script, "kind"), in_job ? "pipe" : "none");
    }
}

TEST(a_child_that_reads_from_its_server_is_idle_unless_the_server_waits_for_it)
{
    for (int is_awaited = 0; is_awaited < 2; is_awaited++) {
        g_autoptr(Script) script = server_with_a_timer();
        ThreadId filter = child(script, 10, "filter");
        script_block(script, filter, 1000, "main;copy",
                     (WaitSpec){WAIT_PIPE, "read", .flags = WAIT_HOLDER_IS_PROCESS, .holder = 1});
        if (is_awaited)
            add_requests(script, START "handle", (WaitSpec){WAIT_CHILD, "wait4", .holder = filter});
        script_end(script, 1000);
        assert_contains(findings(script, "kind"), is_awaited ? "pipe" : "none");
    }
}

TEST(a_slow_child_comes_with_the_line_that_waits_for_it)
{
    g_autoptr(Script) script = server_with_a_timer();
    ThreadId convert = child(script, 10, "convert");
    script_run(script, convert, 1000, "main;scale");
    script_block(script, script_thread(script, 1, 3, "request"), 1000, START "handle@shop.c:8",
                 (WaitSpec){WAIT_CHILD, "wait4", .flags = WAIT_HOLDER_EXCLUSIVE, .holder = convert});
    script_end(script, 1000);
    assert_contains(findings(script, "text"),
                    "As a result, shop waits for convert (pid 10) at handle shop.c:8.");
}

TEST(the_mutex_of_a_mostly_idle_pools_own_queue_holds_nothing_up)
{
    for (int is_own = 0; is_own < 2; is_own++) {
        g_autoptr(Script) script = server_with_a_timer();
        for (uint32_t tid = 3; tid < 11; tid++) {
            ThreadId thread = script_thread(script, 1, tid, "worker");
            script_block(script, thread, 800, START "work;next_job@pool.c:5" COND_WAIT, condition);
            script_block(script, thread, 200,
                         is_own ? START "work;next_job@pool.c:4;libc.so.6!pthread_mutex_lock"
                                : START "work;count;libc.so.6!pthread_mutex_lock",
                         (WaitSpec){WAIT_LOCK, .syscall = "futex"});
        }
        script_end(script, 1000);
        assert_string_equal(findings(script, "kind"), is_own ? "none" : "lock");
    }
}

TEST(a_long_list_of_polled_sockets_is_cut_between_names)
{
    g_autoptr(Script) script = script_new();
    script_block(script, script_thread(script, 1, 1, "proxy"), 1000, "main;loop",
                 (WaitSpec){WAIT_POLL, "epoll_wait",
                            "tcp 10.0.0.2 -> 10.0.0.3:5432, unix /run/proxy/clients.sock, eventfd",
                            .flags = WAIT_LISTENING | WAIT_OUTBOUND});
    script_end(script, 1000);
    assert_contains(findings(script, "text"), "waits for tcp 10.0.0.2 -> 10.0.0.3:5432 and others at loop");
}

static Script *tcp_server_with(BacklogType pending)
{
    Script *script = script_new();
    script_block(script, script_thread(script, 1, 1, "shop"), 1000, "main;serve",
                 (WaitSpec){WAIT_NETWORK, "accept", "tcp 0.0.0.0:80", .flags = WAIT_LISTENING,
                            .resource_type = RESOURCE_TCP});
    leave_pending(script, pending, pending == BACKLOG_NONE ? 0 : 4, pending == BACKLOG_NONE ? 0 : 2000);
    return script;
}

TEST(partly_busy_consumers_wait_for_work_in_a_server_that_owes_nothing)
{
    for (int owes = 0; owes < 2; owes++) {
        g_autoptr(Script) script = tcp_server_with(owes ? BACKLOG_UNANSWERED : BACKLOG_NONE);
        for (uint32_t tid = 2; tid < 4; tid++) {
            ThreadId thread = script_thread(script, 1, tid, "mailer");
            script_block(script, thread, 700,
                         tid == 2 ? START "pump;next" COND_WAIT : START "pump;libc.so.6!sem_wait", condition);
            script_run(script, thread, 300, START "pump;deliver");
        }
        script_end(script, 1000);
        assert_contains(findings(script, "kind"), owes ? "condition" : "none");
    }
}

TEST(a_servers_helper_on_an_upstream_is_held_up_only_if_a_reply_is_owed)
{
    const struct {
        WaitKind kind;
        uint32_t flags;
        const char *text;
    } cases[] = {
        {WAIT_POLL, WAIT_KEPT_ALIVE, "Nothing holds it up"},
        {WAIT_POLL, WAIT_AWAITS_REPLY, "feed (tid 2) waits for tcp -> db:1"},
        {WAIT_NETWORK, 0, "but feed (tid 2) is parked for tcp -> db:1"},
        {WAIT_NETWORK, WAIT_AWAITS_REPLY, "feed (tid 2) waits for tcp -> db:1"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Script) script = tcp_server_with(BACKLOG_NONE);
        script_block(script, script_thread(script, 1, 2, "feed"), 1000, START "follow",
                     (WaitSpec){cases[i].kind, .resource = "tcp -> db:1",
                                .flags = WAIT_OUTBOUND | cases[i].flags, .resource_type = RESOURCE_TCP});
        script_end(script, 1000);
        assert_contains(findings(script, "text"), cases[i].text);
    }
}

TEST(workers_that_sleep_while_requests_queue_for_them_are_no_timers)
{
    g_autoptr(Script) script = tcp_server_with(BACKLOG_UNANSWERED);
    add_requests(script, START "handle;enqueue" COND_WAIT, condition);
    script_block(script, script_thread(script, 1, 7, "metrics"), 1000, START "report", napping);
    for (uint32_t tid = 8; tid < 10; tid++)
        script_block(script, script_thread(script, 1, tid, "worker"), 1000, START "work;pace", napping);
    script_end(script, 1000);
    assert_contains(findings(script, "function"), "pace, enqueue");
    assert_contains(script_view(script, "summary", (Filter){0}), "Background: 1 thread in report");
}

static const WaitSpec polling_upstream = {WAIT_POLL, "epoll_wait", "db",
                                          .flags = WAIT_OUTBOUND | WAIT_AWAITS_REPLY};

static void await_replies(Script *script, uint64_t count, ThreadId holder)
{
    script_send(script, (Event){EVENT_BACKLOG,
                                .backlog = {1, BACKLOG_REPLIES, script_string(script, "db"), holder,
                                            .count = count, .time_ns = 1000 * MS, .length_ns = 1000 * MS}});
}

static WaitSpec polling_backend(Script *script, const char *state)
{
    WaitSpec wait = polling_upstream;
    wait.holder = outside_backend(script, 70);
    wait.holder_state = state;
    return wait;
}

static WaitSpec behind_row_lock(Script *script, WaitSpec wait)
{
    wait.holder = outside_backend(script, 70);
    wait.holder_wait =
        script_wait(script, (WaitSpec){WAIT_LOCK, .resource = "Lock:tuple", .event = "Lock:tuple"});
    return wait;
}

TEST(a_loop_with_many_connections_is_told_what_its_upstream_waits_for)
{
    g_autoptr(Script) script = script_new();
    ThreadId loop = script_thread(script, 1, 1, "shop");
    script_block(script, loop, 1000, "main;loop", behind_row_lock(script, polling_upstream));
    await_replies(script, 4, 0);
    script_end(script, 1000);
    assert_string_equal(findings(script, "kind"), "network, lock");
}

TEST(a_drained_pool_is_followed_to_what_its_connections_wait_for)
{
    g_autoptr(Script) script = server_with_a_timer();
    add_requests(script, START "handle;acquire" COND_WAIT, condition);
    WaitSpec asking =
        behind_row_lock(script, (WaitSpec){WAIT_NETWORK, "recvfrom", "db", .flags = polling_upstream.flags});
    for (uint32_t tid = 7; tid < 9; tid++)
        script_block(script, script_thread(script, 1, tid, "request"), 1000, START "handle;ask", asking);
    await_replies(script, 2, 0);
    script_profile(script)->has_schedstat = true;
    script_end(script, 1000);
    assert_string_equal(findings(script, "kind"), "condition, network, lock");
}

TEST(a_loops_upstream_is_said_to_be_stopped_only_if_it_was_throughout)
{
    for (int resumes = 0; resumes < 2; resumes++) {
        g_autoptr(Script) script = script_new();
        ThreadId loop = script_thread(script, 1, 1, "proxy");
        WaitSpec wait = polling_backend(script, "stopped");
        script_block(script, loop, 500, "main;loop", wait);
        wait.holder_state = resumes ? "running" : "stopped";
        script_block(script, loop, 500, "main;loop", wait);
        await_replies(script, 4, wait.holder);
        script_end(script, 1000);
        assert_int_equal(strstr(findings(script, "text"), "(pid 70). That process is stopped.") != NULL,
                         !resumes);
    }
}

TEST(a_poll_of_a_child_among_other_things_comes_before_that_child)
{
    g_autoptr(Script) script = script_new();
    ThreadId parent = script_thread(script, 1, 1, "shop");
    script_run(script, parent, 100, "main;render");
    script_block(script, parent, 900, "main;convert",
                 (WaitSpec){WAIT_POLL, "epoll_wait", .resource = "socket pair from tool, eventfd"});
    script_block(script, child(script, 10, "tool"), 1000, "main;nap", napping);
    leave_pending(script, BACKLOG_UNANSWERED, 1, 100);
    script_end(script, 1000);
    assert_string_equal(findings(script, "function"), "convert, nap");
}

#define PACKAGE(function) function "@/venv/lib/python3.11/site-packages/jobs/pool.py:1"

TEST(busy_workers_wait_for_work_in_a_packages_start_function_and_not_below_it)
{
    for (int is_below = 0; is_below < 2; is_below++) {
        g_autoptr(Script) script = script_new();
        script_block(script, script_thread(script, 1, 1, "shop"), 1000, "main;serve", accepting);
        for (uint32_t tid = 2; tid < 6; tid++) {
            ThreadId worker = script_thread(script, 1, tid, "worker thread");
            script_run(script, worker, 300, START PACKAGE("work") ";score@/shop.py:2");
            script_block(script, worker, 700,
                         is_below ? START PACKAGE("work") ";" PACKAGE("borrow") : START PACKAGE("work"),
                         (WaitSpec){WAIT_CONDITION, "futex", .resource = "Queue"});
        }
        script_end(script, 1000);
        assert_int_equal(strstr(findings(script, "text"), "of 4 worker threads wait on a Queue") != NULL,
                         is_below);
    }
}

TEST(a_task_queue_at_rest_is_parked_unless_its_broker_is_stopped)
{
    for (int is_stopped = 0; is_stopped < 2; is_stopped++) {
        g_autoptr(Script) script = script_new();
        ThreadId parent = script_thread(script, 1, 1, "jobs");
        WaitSpec asking = polling_backend(script, is_stopped ? "stopped" : "sleeping in epoll_wait");
        script_block(script, parent, 1000, PACKAGE("fetch"), asking);
        for (uint32_t pid = 10; pid < 12; pid++)
            script_block(script, child(script, pid, "jobs"), 1000, PACKAGE("receive"),
                         (WaitSpec){WAIT_PIPE, "read", .resource = "pipe from jobs"});
        script_end(script, 1000);
        assert_string_equal(findings(script, "function"), "fetch");
        assert_contains(findings(script, "text"),
                        is_stopped ? "(pid 70), stopped" : "cannot tell idle from stuck");
    }
}

TEST(a_blocking_call_under_uvloop_blocks_its_event_loop)
{
    g_autoptr(Script) script = script_new();
    script_block(script, script_thread(script, 1, 1, "shop"), 1000,
                 "<module>@/shop.py:9;loop.so!uv_run;handle@/shop.py:2", napping);
    script_end(script, 1000);
    assert_contains(findings(script, "text"), "That blocks its event loop.");
}

TEST(a_pause_is_a_wait_for_the_runtime)
{
    g_autoptr(GString) text = g_string_new("waited");
    const Wait pause = {.kind = WAIT_STOPPED, .syscall = "futex", .resource = "the JVM", .event = ""};
    phrase_wait(text, &pause, pause.resource, 1);
    assert_string_equal(text->str, "waited for the JVM");
}

TEST(one_look_gives_no_share_of_time_spent_waiting_for_a_cpu)
{
    g_autoptr(Script) script = script_new_snapshot();
    script_end(script, 10);
    const Finding lack = {FINDING_CPU, .ns = 99, .whole_ns = 100};
    g_autofree char *text = finding_text(&lack, script_query(script, (Filter){0}));
    assert_contains(text, "waits for a CPU at this moment");
    assert_null(strchr(text, '%'));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_timer_beside_a_server_at_rest_holds_nothing_up),
        cmocka_unit_test(where_nothing_else_works_a_sleeper_and_a_parked_first_thread_are_both_named),
        cmocka_unit_test(a_sleeper_that_holds_a_lock_is_no_background),
        cmocka_unit_test(parked_threads_are_stuck_once_as_many_requests_go_unanswered),
        cmocka_unit_test(sleeping_handlers_are_told_from_a_timer_by_their_number),
        cmocka_unit_test(requests_that_no_thread_accounts_for_are_not_laid_on_a_timer),
        cmocka_unit_test(a_unix_upstream_is_blamed_unless_the_clients_are_seen_not_to_wait),
        cmocka_unit_test(now_and_then_a_fresh_request_is_no_sign_of_a_slow_upstream),
        cmocka_unit_test(a_pool_that_takes_turns_to_wait_for_work_is_no_convoy),
        cmocka_unit_test(a_stripped_pool_takes_turns_below_the_frames_of_its_lock),
        cmocka_unit_test(handlers_that_retry_on_a_timed_condition_are_told_from_a_pool_by_their_number),
        cmocka_unit_test(an_upstream_is_named_once_whatever_else_is_polled_with_it),
        cmocka_unit_test(a_build_that_polls_its_children_is_bound_by_them),
        cmocka_unit_test(outside_a_server_parked_threads_are_the_finding),
        cmocka_unit_test(a_pipeline_is_bound_by_its_slow_stage_and_its_causes_add_up_to_the_run),
        cmocka_unit_test(children_that_run_side_by_side_share_the_elapsed_time),
        cmocka_unit_test(a_watchdog_beside_a_job_is_no_cause),
        cmocka_unit_test(threads_that_read_from_clients_are_idle_between_requests_and_not_within_one),
        cmocka_unit_test(a_chain_across_processes_is_charged_to_its_end_and_named),
        cmocka_unit_test(two_that_wait_for_each_other_keep_their_own_time),
        cmocka_unit_test(a_call_keeps_its_waiting_and_its_kernel_time_in_one_row),
        cmocka_unit_test(a_crowd_of_small_functions_stands_under_their_caller),
        cmocka_unit_test(a_filter_on_stacks_leaves_no_findings),
        cmocka_unit_test(a_users_rules_come_first_however_their_file_was_saved),
        cmocka_unit_test(a_wrong_rule_is_refused_with_its_line),
        cmocka_unit_test(a_chain_goes_on_through_holders_that_tell_what_they_wait_for),
        cmocka_unit_test(a_transaction_that_has_ended_is_named_as_it_was_during_the_wait),
        cmocka_unit_test(a_full_pool_that_gets_through_its_jobs_is_not_called_stuck),
        cmocka_unit_test(one_request_more_than_the_busy_threads_is_not_laid_on_a_timer),
        cmocka_unit_test(a_sleep_after_a_failed_connect_is_named_as_a_possible_retry),
        cmocka_unit_test(a_sleep_under_a_line_of_a_script_names_the_library_that_sleeps),
        cmocka_unit_test(a_process_pool_is_idle_on_its_own_queue_and_not_on_that_of_a_job),
        cmocka_unit_test(a_child_that_reads_from_its_server_is_idle_unless_the_server_waits_for_it),
        cmocka_unit_test(a_slow_child_comes_with_the_line_that_waits_for_it),
        cmocka_unit_test(the_mutex_of_a_mostly_idle_pools_own_queue_holds_nothing_up),
        cmocka_unit_test(a_long_list_of_polled_sockets_is_cut_between_names),
        cmocka_unit_test(partly_busy_consumers_wait_for_work_in_a_server_that_owes_nothing),
        cmocka_unit_test(a_servers_helper_on_an_upstream_is_held_up_only_if_a_reply_is_owed),
        cmocka_unit_test(workers_that_sleep_while_requests_queue_for_them_are_no_timers),
        cmocka_unit_test(a_loop_with_many_connections_is_told_what_its_upstream_waits_for),
        cmocka_unit_test(a_drained_pool_is_followed_to_what_its_connections_wait_for),
        cmocka_unit_test(a_loops_upstream_is_said_to_be_stopped_only_if_it_was_throughout),
        cmocka_unit_test(a_poll_of_a_child_among_other_things_comes_before_that_child),
        cmocka_unit_test(busy_workers_wait_for_work_in_a_packages_start_function_and_not_below_it),
        cmocka_unit_test(a_task_queue_at_rest_is_parked_unless_its_broker_is_stopped),
        cmocka_unit_test(a_blocking_call_under_uvloop_blocks_its_event_loop),
        cmocka_unit_test(a_pause_is_a_wait_for_the_runtime),
        cmocka_unit_test(one_look_gives_no_share_of_time_spent_waiting_for_a_cpu),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
